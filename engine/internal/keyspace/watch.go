package keyspace

import "github.com/zeebo/xxh3"

// maxTombstones decides which watches abort, so it is part of the log's format.
const maxTombstones = 1 << 16

// Watch is the state of a key after some entry.
type Watch struct {
	Entry   int
	Existed bool
}

// Watch notes the key's state now.
func (k *Key) Watch() Watch { return Watch{Entry: k.space.entries, Existed: k.Exists()} }

// ChangedSince reports whether the key was changed or has expired. For a key that
// is missing at both times it may say so wrongly, when the evidence is gone.
func (k *Key) ChangedSince(w Watch) bool {
	s := k.space
	switch {
	case k.Exists() != w.Existed, s.trial != nil && s.trial.isTouched[keyName{k.db, string(k.name)}]:
		return true
	case k.Exists():
		return k.value.version > w.Entry
	case k.overdue != nil && k.overdue.version > w.Entry:
		return true
	}
	return max(s.tombstones.versions[k.hash()], s.tombstones.forgotten, k.database().flushedCreation) > w.Entry
}

func (k *Key) hash() uint64 { return xxh3.Hash(k.name) + uint64(k.db) }

// bury records the last version of a key that is about to go. Whoever watched
// its absence before that version has missed its whole life.
func (k *Key) bury() {
	if k.space.trial == nil && k.db != ownDatabase {
		k.space.tombstones.add(tombstone{k.hash(), k.value.version})
	}
}

type tombstone struct {
	hash    uint64
	version int
}

// tombstones remembers the keys that were deleted last.
type tombstones struct {
	queue     []tombstone // oldest first
	versions  map[uint64]int
	forgotten int // the highest version that has left the queue
}

func (t *tombstones) add(stone tombstone) {
	if t.versions == nil {
		t.versions = map[uint64]int{}
	}
	if len(t.queue) == maxTombstones {
		oldest := t.queue[0]
		if t.queue, t.forgotten = t.queue[1:], max(t.forgotten, oldest.version); t.versions[oldest.hash] <= t.forgotten {
			delete(t.versions, oldest.hash)
		}
	}
	t.queue = append(t.queue, stone)
	t.versions[stone.hash] = max(t.versions[stone.hash], stone.version)
}
