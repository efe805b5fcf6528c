package keyspace

import "github.com/zeebo/xxh3"

// maxTombstones decides which watches abort, so it is part of the log's format.
const maxTombstones = 1 << 16

// Watch is the state of a key after some log entry.
type Watch struct {
	Entry   int
	Existed bool
}

// Watch returns the key's present state.
func (k *Key) Watch() Watch { return Watch{Entry: k.space.entries, Existed: k.Exists()} }

// ChangedSince reports whether the key was changed or has expired. For a key that is missing
// at both times it may wrongly report a change, after a flush or a swap, or once tombstones have been dropped.
func (k *Key) ChangedSince(w Watch) bool {
	s := k.space
	switch {
	case k.Exists() != w.Existed, s.undoLog != nil && s.undoLog.hasChanged(k.db, k.name):
		return true
	case k.Exists():
		return s.versionIn(k.db, k.value) > w.Entry
	case k.expired != nil && s.versionIn(k.db, k.expired) > w.Entry:
		return true
	}
	return max(s.tombstones.versions[k.hash()], s.tombstones.droppedVersion, k.database().flushedCreation) > w.Entry
}

// versionIn counts a swap as a change of every value that it brings to a database number.
func (s *Keyspace) versionIn(db int, v *value) int { return max(v.version, s.lastSwaps[db]) }

func (k *Key) hash() uint64 { return xxh3.Hash(k.name) + uint64(k.db) }

// recordForWatches keeps what ChangedSince needs to know of a change.
func (s *Keyspace) recordForWatches(change *Change, key *Key) {
	switch change.Op {
	case Created, Stored, MovedIn:
		if !change.Existed {
			key.database().lastCreation = change.Entry
		}
	case Deleted, Expired, MovedOut:
		// A client that began to watch the missing key before this version must learn
		// that the key has come and gone.
		if change.DB != InternalDB {
			s.tombstones.add(tombstone{key.hash(), s.versionIn(key.db, key.value)})
		}
	}
	key.value.version = change.Entry
}

// tombstone holds the last version of a key that was deleted.
type tombstone struct {
	hash    uint64
	version int
}

// tombstones remembers the keys that were deleted most recently.
type tombstones struct {
	queue          []tombstone // oldest first
	versions       map[uint64]int
	droppedVersion int // the highest version that has left the queue
}

func (t *tombstones) add(stone tombstone) {
	if t.versions == nil {
		t.versions = map[uint64]int{}
	}
	if len(t.queue) == maxTombstones {
		t.dropOldest()
	}
	t.queue = append(t.queue, stone)
	t.versions[stone.hash] = max(t.versions[stone.hash], stone.version)
}

func (t *tombstones) dropOldest() {
	oldest := t.queue[0]
	t.queue = t.queue[1:]
	t.droppedVersion = max(t.droppedVersion, oldest.version)
	if t.versions[oldest.hash] <= t.droppedVersion {
		delete(t.versions, oldest.hash)
	}
}
