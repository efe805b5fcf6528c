package keyspace

import (
	"encoding/binary"
	"errors"

	"rankd/engine/internal/names"
	"rankd/engine/internal/wire"
	"rankd/engine/slot"
)

// The errors of an Export. A new one starts from nothing.
var (
	errExportEnded   = errors.New("the copy was interrupted")
	errExportFlushed = errors.New("the keys were flushed during the copy")
	errExportBehind  = errors.New("the keys change faster than they can be copied")
)

// maxExportHeldBytes bounds what an export remembers of the changes that it has yet to send.
const maxExportHeldBytes = 64 << 20

// Export writes the records that give another keyspace the keys of some slots, while those keys go on changing.
//
// A cursor passes over the keys once. A change ahead of it costs nothing. A change behind it queues the key, which
// is then sent as it is by that time: whole if it is small, and otherwise as a patch. So the copy never equals
// the data of any one moment, until the changes stop and the queue is empty.
//
// An export changes no data. Its owner may call it under a shared lock, except for Close.
type Export struct {
	space *Keyspace
	slots slot.Set
	err   error

	cursor uint64
	walked bool
	// followed has the keys whose copies are out of date. It also has those that a rename or an exchange has
	// brought to the target ahead of the cursor.
	followed  map[string]*followedKey
	queue     []*followedKey
	heldBytes int

	batch Batch
	// passed is what the keys behind the cursor held when it reached them.
	passed SlotUsage
}

type followedKey struct {
	name     string
	isStale  bool   // The key has to be sent anew, or deleted.
	copier   Copier // nil if the key is stale or up to date
	isQueued bool
}

const followedKeyBytes = 96

// StartExport ends any earlier export. Sharding must be on.
func (s *Keyspace) StartExport(slots slot.Set) *Export {
	if s.export != nil {
		s.export.Close()
	}
	s.export = &Export{space: s, slots: slots, followed: map[string]*followedKey{}, walked: s.UsageOf(&slots).Keys == 0}
	return s.export
}

// IsExporting reports whether a Copier may be told of the next change.
func (s *Keyspace) IsExporting() bool { return s.export != nil }

// Close ends the export. It needs exclusive access.
func (x *Export) Close() { x.fail(errExportEnded) }

func (x *Export) fail(err error) {
	if x.err == nil {
		x.space.export = nil
		*x = Export{err: err}
	}
}

// Err says why the export has ended, or is nil. The other methods need an export that has not ended.
func (x *Export) Err() error { return x.err }

// Step writes records for about a millisecond, until the batch holds maxBytes or maxCost. It reports
// whether the records so far give the target all that the slots hold now.
func (x *Export) Step(maxBytes, maxCost int) (done bool) {
	const stepCost, keysPerStep = 4096, 8192
	x.batch.maxBytes, x.batch.maxCost = maxBytes, min(maxCost, x.batch.Cost+stepCost)
	for passed := 0; passed < keysPerStep && !x.batch.IsFull(); {
		switch {
		case len(x.queue) > 0:
			x.sendQueued()
		case !x.walked:
			passed += x.walk()
		default:
			return true
		}
	}
	return false
}

// Batch holds the records that have not been taken.
func (x *Export) Batch() *Batch { return &x.batch }

func (x *Export) walk() (passed int) {
	d := x.space.databases[shardedDB]
	var buffer nameBuffer
	var reached []*followedKey
	x.cursor = d.values.Scan(x.cursor, func(handle uint32) {
		passed++
		name, _, _ := d.values.DecodeName(handle, buffer[:])
		if n := slot.Of(name); !x.slots.Has(n) || d.values.epoch(handle) < d.slots.floors[n] {
			return
		}
		v := d.values.at(handle, len(name))
		x.passed.Keys++
		x.passed.Bytes += v.countedBytes
		switch f := x.followed[string(name)]; {
		case f != nil:
			reached = append(reached, f)
		case v.content.(Movable).IsLarge():
			x.markStale(x.follow(name))
		default:
			x.appendValue(name, v, true)
		}
	})
	x.walked = x.cursor == 0
	for _, f := range reached {
		x.enqueue(f) // It is forgotten once it is up to date.
	}
	return passed + 1
}

func (x *Export) isBehindCursor(name []byte) bool {
	return x.walked || names.IsBehind(x.space.databases[shardedDB].values.Hash(name), x.cursor)
}

func (x *Export) sendQueued() {
	f := x.queue[0]
	x.queue[0], x.queue = nil, x.queue[1:]
	f.isQueued = false
	key := x.space.findStored([]byte(f.name))
	switch {
	case !key.Exists():
		x.appendRecord(opDelete, key.name, nil)
	case f.isStale && !key.Content().(Movable).IsLarge():
		x.appendValue(key.name, key.value, true)
	case f.isStale:
		x.setCopier(f, x.startCopy(&key))
		return
	case f.copier != nil && !x.appendPatch(&key, f.copier):
		x.enqueue(f)
		return
	}
	x.dropCopier(f)
	f.isStale = false
	if !key.Exists() || x.isBehindCursor(key.name) {
		delete(x.followed, f.name)
		x.heldBytes -= followedKeyBytes + len(f.name)
	}
}

// startCopy gives the target a key without its items.
func (x *Export) startCopy(key *Key) Copier {
	x.appendValue(key.name, key.value, false)
	return key.Content().(Movable).NewCopier(false)
}

func (x *Export) appendValue(name []byte, v *value, withItems bool) {
	b := &x.batch
	start := b.startRecord(opValue, name)
	b.Records = v.content.AppendHeader(appendInts(b.Records, int(v.kind), v.deadline))
	if withItems {
		const bytesPerItem = 16
		b.Records = v.content.AppendItems(b.Records)
		b.Cost += (len(b.Records) - start) / bytesPerItem
	}
	b.endRecord(start)
}

func (x *Export) appendPatch(key *Key, copier Copier) (done bool) {
	b := &x.batch
	start := b.startRecord(opPatch, key.name)
	b.Records = wire.AppendInt(b.Records, key.Deadline())
	x.heldBytes -= copier.HeldBytes()
	done = copier.Append(b, key.Content())
	x.heldBytes += copier.HeldBytes()
	b.endRecord(start)
	if done {
		x.appendRecord(opCheck, key.name, wire.AppendUint64(nil, key.Content().(Movable).Fingerprint()))
	}
	return done
}

// AppendForeign passes on bytes that the caller of Import knows how to apply.
func (x *Export) AppendForeign(data []byte) { x.appendRecord(opForeign, nil, data) }

func (x *Export) appendRecord(op byte, name, rest []byte) {
	start := x.batch.startRecord(op, name)
	x.batch.Records = append(x.batch.Records, rest...)
	x.batch.endRecord(start)
}

func (b *Batch) startRecord(op byte, name []byte) (start int) {
	start = len(b.Records)
	b.Records = wire.AppendValue(append(binary.LittleEndian.AppendUint32(b.Records, 0), op), name)
	return start
}

func (b *Batch) endRecord(start int) {
	const costOfKey = 4
	binary.LittleEndian.PutUint32(b.Records[start:], uint32(len(b.Records)-start-recordLengthBytes))
	b.Cost += costOfKey
}

// Progress returns the number of keys that the cursor has passed, whether it has passed all, and an estimate
// of the memory of what has yet to be sent.
func (x *Export) Progress() (keys int, walked bool, leftBytes int) {
	const maxSamples = 256
	samples := min(len(x.queue), maxSamples)
	for i := range samples {
		f := x.queue[i*len(x.queue)/samples]
		key := x.space.findStored([]byte(f.name))
		switch { // A key that is up to date is queued only to be forgotten.
		case f.copier != nil:
			leftBytes += len(f.name) + f.copier.LeftBytes(key.Content())
		case f.isStale:
			leftBytes += len(f.name) + key.SizeBytes()
		}
	}
	leftBytes = leftBytes*len(x.queue)/max(samples, 1) + len(x.batch.Records)
	if !x.walked {
		leftBytes += max(0, x.space.UsageOf(&x.slots).Bytes-x.passed.Bytes)
	}
	return x.passed.Keys, x.walked, leftBytes
}

// exportBytes is the memory of the running export.
func (s *Keyspace) exportBytes() int {
	if s.export == nil {
		return 0
	}
	return s.export.heldBytes + len(s.export.batch.Records)
}
