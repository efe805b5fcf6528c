package keyspace

import "errors"

// ErrSnapshotEnded means that a snapshot was cancelled, or that its keyspace was closed.
var ErrSnapshotEnded = errors.New("the snapshot was interrupted")

// Snapshot reads the keyspace as it was at one moment. It works in short steps, and the
// keyspace goes on changing between them.
//
// A cursor passes over the keys and captures each value. A value that is about to change is
// captured ahead of its turn. Capturing encodes a small value at once, and freezes a large
// value so that later steps can walk it.
type Snapshot struct {
	space      *Keyspace
	level      int         // the feature level, which decides the records that may be used
	databases  []*database // those that remain to be scanned, as they were at the start
	labels     Labels      // as they were at the start
	cursor     uint64
	nameBuffer nameBuffer
	epoch      uint32
	filter     *slotFilter // as it was at the start; nil if no dropped key was left

	records []byte // encoded, and not yet returned by Step
	large   []largeValue
	// catchUpBytes grows with each change, and lengthens the next steps.
	catchUpBytes int
	// startBytes is the size of the data at the start, and retainedBytes is how much of that the data has replaced since.
	startBytes, retainedBytes int

	cancelled, ended bool
}

type largeValue struct {
	header []byte // nil once it has been written
	walk   Walk
}

// StartSnapshot fixes the moment, and reads no key yet. Only one snapshot can run at a time.
// The caller must call Step until the snapshot is done, even after Cancel.
func (s *Keyspace) StartSnapshot(level int) *Snapshot {
	if s.snapshot != nil {
		panic("keyspace: a snapshot is already running")
	}
	s.epoch++
	databases := s.databases
	for _, d := range databases {
		d.users.Add(1)
	}
	s.snapshot = &Snapshot{space: s, level: level, epoch: s.epoch, databases: databases[:], labels: s.labels, records: appendState(nil, s), startBytes: s.SizeBytes()}
	if x := databases[shardedDB].slots; x != nil && x.droppedKeys > 0 {
		s.snapshot.filter = new(x.slotFilter)
	}
	return s.snapshot
}

// Saving bytesPerChange takes about as long as applying one change. A snapshot saves this much
// more for each change, so that writers cannot starve it. If they could, the log that a restart
// has to replay would grow without bound.
const bytesPerChange = 640

func (n *Snapshot) beforeChange(key *Key) {
	n.catchUpBytes += bytesPerChange
	if key.value.epoch < n.epoch {
		n.capture(n.labels.Number(n.space.labels[key.db]), key.name, key.value)
	}
}

// needs reports whether a value was part of the data at the start, and has not been captured.
func (n *Snapshot) needs(db int, name []byte, epoch uint32) bool {
	return epoch < n.epoch && (n.filter == nil || db != shardedDB || !n.filter.isDropped(name, epoch))
}

func (n *Snapshot) capture(db int, name []byte, v *value) {
	if !n.needs(db, name, v.epoch) {
		return
	}
	v.epoch = n.epoch
	walk := v.content.Freeze(n.level)
	if walk != nil {
		n.large = append(n.large, largeValue{appendValueHeader(nil, tagLargeValue, db, name, v), walk})
		return
	}
	n.encodeSmall(db, name, v)
}

func (n *Snapshot) encodeSmall(db int, name []byte, v *value) {
	n.records = appendValueHeader(n.records, tagSmallValue, db, name, v)
	n.records = v.content.AppendItems(n.records)
}

// Step returns the next whole records. They take about sizeBytes, or up to ten times as much
// under heavy writes. Step may reuse the buffer spare.
func (n *Snapshot) Step(sizeBytes int, spare []byte) (records []byte, done bool, err error) {
	if n.ended {
		return nil, true, ErrSnapshotEnded
	}
	extraBytes := min(n.catchUpBytes, 9*sizeBytes)
	n.catchUpBytes -= extraBytes
	sizeBytes += extraBytes
	// The number of items is bounded too, because passing an item that is newer than the snapshot yields no bytes.
	const bytesPerItem = 16
	for budget := sizeBytes/bytesPerItem + 1; budget > 0 && len(n.records) < sizeBytes && !n.ended; {
		switch {
		case len(n.large) > 0:
			budget -= n.walkLargeValue(budget, sizeBytes)
		case len(n.databases) > 0:
			budget -= n.scanKeys()
		default:
			n.records = append(n.records, tagEnd)
			n.end()
		}
	}
	records, n.records = n.records, spare[:0]
	if n.cancelled {
		// Keys have been skipped, and the records must not be mistaken for a whole snapshot.
		return records[:0], n.ended, ErrSnapshotEnded
	}
	return records, n.ended, nil
}

func (n *Snapshot) walkLargeValue(budget, sizeBytes int) (spent int) {
	large := &n.large[0]
	if large.header != nil {
		n.records = append(n.records, large.header...)
		large.header = nil
	} else {
		n.records = append(n.records, tagResume)
	}
	var done bool
	n.records, done = large.walk.Step(n.records, budget, sizeBytes)
	if !done {
		return budget
	}
	*large = largeValue{}
	n.large = n.large[1:]
	return 1
}

func (n *Snapshot) scanKeys() (spent int) {
	db := len(n.space.databases) - len(n.databases)
	values := n.databases[0].values
	n.cursor = values.Scan(n.cursor, func(handle uint32) {
		name, _, _ := values.DecodeName(handle, n.nameBuffer[:])
		if !values.isCompact(handle) {
			n.capture(db, name, values.object(handle))
		} else if record := values.compactValue(handle); n.needs(db, name, record.epoch()) {
			record.setEpoch(n.epoch)
			n.encodeSmall(db, name, values.expand(handle, len(name)))
		}
		spent++
	})
	if n.cursor == 0 {
		n.leaveDatabase()
	}
	return spent + 1
}

func (n *Snapshot) leaveDatabase() {
	n.space.freeing.Go(n.databases[0].release)
	n.databases[0] = nil
	n.databases = n.databases[1:]
}

// Cancel skips the keys that have not been reached. The remaining steps only finish the walks
// of the large values that are frozen, and each returns ErrSnapshotEnded.
func (n *Snapshot) Cancel() {
	n.cancelled = true
	for len(n.databases) > 0 {
		n.leaveDatabase()
	}
}

func (n *Snapshot) abandon() {
	n.Cancel()
	for _, large := range n.large {
		large.walk.Abandon()
	}
	n.large = nil
	n.end()
}

func (n *Snapshot) end() {
	n.ended = true
	n.space.snapshot = nil
}
