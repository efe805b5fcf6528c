package keyspace

import (
	"errors"
)

// ErrSnapshotEnded means that a snapshot was cancelled, or its keyspace closed.
var ErrSnapshotEnded = errors.New("the snapshot was interrupted")

// Snapshot reads the keyspace as it was at one moment, in short steps, while it
// goes on changing.
//
// A cursor passes over the keys and captures each value. A value that is about
// to change is captured first. Capturing encodes a small value on the spot, and
// freezes a large one, to be walked later.
type Snapshot struct {
	space     *Keyspace
	databases []*database // those still to scan, as they were at the start
	cursor    uint64

	records []byte // encoded and not yet handed over
	large   []largeValue
	// owedBytes lengthens the next steps after many changes.
	owedBytes int
	// keptBytes counts what the data has given up since, of the startBytes that it held.
	keptBytes, startBytes int

	cancelled, ended bool
}

type largeValue struct {
	header []byte // nil once it has been written
	walk   walk
}

// StartSnapshot reads no key. There is one snapshot at a time: step it until it
// is done, after Cancel too.
func (s *Keyspace) StartSnapshot() *Snapshot {
	if s.snapshot != nil {
		panic("keyspace: a snapshot is already running")
	}
	s.epoch++
	databases := s.databases
	for _, d := range databases {
		d.users.Add(1)
	}
	s.snapshot = &Snapshot{space: s, databases: databases[:], records: appendState(nil, s), startBytes: s.SizeBytes()}
	return s.snapshot
}

// bytesPerChange take about as long to save as one change takes to apply. Matching
// the writers so keeps them from starving a snapshot, while the log that a restart
// has to replay grows without bound.
const bytesPerChange = 640

// beforeChange captures a value as it is.
func (n *Snapshot) beforeChange(db int, name []byte, value *Value) {
	n.owedBytes += bytesPerChange
	n.capture(db, name, value)
}

func (n *Snapshot) capture(db int, name []byte, value *Value) {
	if value.epoch == n.space.epoch {
		return
	}
	value.epoch = n.space.epoch
	if walk := value.freeze(); walk != nil {
		header := appendValueHeader(nil, tagLargeValue, db, name, value)
		if value.kind == SortedSet || value.kind == Set {
			header = appendInts(header, tagMemberCount, value.board().Len())
		}
		n.large = append(n.large, largeValue{header, walk})
	} else {
		n.records = value.appendItems(appendValueHeader(n.records, tagSmallValue, db, name, value))
	}
}

// Step returns whole records, which follow those of the last step: about sizeBytes,
// or up to ten times that under heavy writes. spare is a buffer that it may reuse.
func (n *Snapshot) Step(sizeBytes int, spare []byte) (records []byte, done bool, err error) {
	if n.ended {
		return nil, true, ErrSnapshotEnded
	}
	extraBytes := min(n.owedBytes, 9*sizeBytes)
	n.owedBytes, sizeBytes = n.owedBytes-extraBytes, sizeBytes+extraBytes
	// Some work yields no bytes, such as passing what is newer than the snapshot.
	const bytesPerItem = 16
	for budget := sizeBytes/bytesPerItem + 1; budget > 0 && len(n.records) < sizeBytes && !n.ended; {
		switch {
		case len(n.large) > 0:
			budget -= n.walkLargeValue(budget, sizeBytes)
		case len(n.databases) > 0:
			budget -= n.scanKeys()
		default:
			n.records = append(n.records, tagEnd)
			n.ended, n.space.snapshot = true, nil
		}
	}
	records, n.records = n.records, spare[:0]
	if n.cancelled {
		// With keys skipped, the records would pass for a whole snapshot.
		return records[:0], n.ended, ErrSnapshotEnded
	}
	return records, n.ended, nil
}

func (n *Snapshot) walkLargeValue(budget, sizeBytes int) (spent int) {
	value := &n.large[0]
	if value.header != nil {
		n.records, value.header = append(n.records, value.header...), nil
	} else {
		n.records = append(n.records, tagResume)
	}
	if !value.walk.step(n, budget, sizeBytes) {
		return budget
	}
	n.large[0], n.large = largeValue{}, n.large[1:]
	return 1
}

func (n *Snapshot) scanKeys() (spent int) {
	db := len(n.space.databases) - len(n.databases)
	n.cursor = n.databases[0].values.Scan(n.cursor, func(name []byte, value *Value) {
		n.capture(db, name, value)
		spent++
	})
	if n.cursor == 0 {
		n.leaveDatabase()
	}
	return spent + 1
}

func (n *Snapshot) leaveDatabase() {
	n.space.freeing.Go(n.databases[0].release)
	n.databases[0], n.databases = nil, n.databases[1:]
}

// Cancel skips the keys that were not reached. The steps that remain only thaw
// the large values that were frozen, and each returns ErrSnapshotEnded.
func (n *Snapshot) Cancel() {
	n.cancelled = true
	for len(n.databases) > 0 {
		n.leaveDatabase()
	}
}

func (n *Snapshot) abandon() {
	n.Cancel()
	for _, value := range n.large {
		value.walk.abandon()
	}
	n.large, n.ended, n.space.snapshot = nil, true, nil
}
