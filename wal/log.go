package wal

import (
	"context"
	"errors"
	"fmt"

	"github.com/cockroachdb/pebble/v2"
	"github.com/hashicorp/raft"
)

// position identifies an entry. A zero Term means that the term is not known.
type position struct {
	Index uint64 `json:"index"`
	Term  uint64 `json:"term"`
}

// bounds is the extent of the log, which has no gaps. It is the zero value if the log is empty.
type bounds struct {
	first uint64
	last  position
}

func (b bounds) empty() bool { return b.first == 0 }

func (b bounds) overlaps(from, to uint64) bool {
	return !b.empty() && max(from, b.first) <= min(to, b.last.Index)
}

// extend adds an entry at the end. An empty log may start at any index, because it continues from a
// snapshot.
func (b *bounds) extend(next position) error {
	if next.Index == 0 || !b.empty() && next.Index != b.last.Index+1 {
		return fmt.Errorf("entry %d does not follow entry %d", next.Index, b.last.Index)
	}
	if b.empty() {
		b.first = next.Index
	}
	b.last = next
	return nil
}

func (s *Store) loadBounds() bounds {
	s.boundsMu.Lock()
	defer s.boundsMu.Unlock()
	return s.bounds
}

func (s *Store) storeBounds(b bounds) {
	s.boundsMu.Lock()
	defer s.boundsMu.Unlock()
	s.bounds = b
}

// IsMonotonic tells Raft to clear the log after a restore instead of leaving a gap.
func (s *Store) IsMonotonic() bool { return true }

// FirstIndex returns the index of the first entry, or 0 if the log is empty.
func (s *Store) FirstIndex() (uint64, error) { return s.loadBounds().first, nil }

// LastIndex returns the index of the last entry, or 0 if the log is empty.
func (s *Store) LastIndex() (uint64, error) { return s.loadBounds().last.Index, nil }

// GetLog reads one entry, or returns raft.ErrLogNotFound.
func (s *Store) GetLog(index uint64, entry *raft.Log) error {
	if err := s.acquire(); err != nil {
		return err
	}
	defer s.release()
	defer s.failOnPanic()

	b := s.loadBounds()
	if index < b.first || index > b.last.Index {
		return raft.ErrLogNotFound
	}
	key := entryKey(index)
	if value, _ := s.cache.get(index); value != nil {
		*entry = s.decode(key, value)
		return nil
	}
	value, closer, err := s.db.Get(key)
	if errors.Is(err, pebble.ErrNotFound) {
		return raft.ErrLogNotFound // The entry was deleted after the bounds were read.
	}
	if err != nil {
		s.fail(fmt.Errorf("read entry %d: %w", index, asDamage(err)))
	}
	*entry = s.decode(key, value)
	// The newest entries are usually in a memtable, where reading one at a time is cheaper.
	if len(value) <= maxReadAheadEntryBytes && b.last.Index-index >= recentEntries {
		if err := s.readAhead(index, b); err != nil {
			s.fail(fmt.Errorf("read the entries next to entry %d: %w", index, asDamage(err)))
		}
	}
	return closer.Close()
}

func (s *Store) decode(key, value []byte) raft.Log {
	entry, err := decodeEntry(key, value)
	if err != nil {
		s.fail(err)
	}
	return entry
}

// StoreLog appends one entry and syncs it.
func (s *Store) StoreLog(entry *raft.Log) error {
	return s.StoreLogs([]*raft.Log{entry})
}

// StoreLogs appends entries atomically, with one sync. They must continue the
// log without a gap.
func (s *Store) StoreLogs(entries []*raft.Log) error {
	if err := s.MakeWritable(); err != nil {
		return err
	}
	if err := s.acquire(); err != nil {
		return err
	}
	defer s.release()
	defer s.failOnPanic()
	s.appendMu.Lock()
	defer s.appendMu.Unlock()
	defer s.batch.Reset()

	extended := s.loadBounds()
	for _, entry := range entries {
		if err := extended.extend(position{Index: entry.Index, Term: entry.Term}); err != nil {
			return err
		}
		// Encoding straight into the batch saves a copy of the data.
		op := s.batch.SetDeferred(keyBytes, entryValueBytes(entry))
		encodeEntry(op.Key, op.Value, entry)
		if err := op.Finish(); err != nil {
			return err
		}
	}
	if err := s.batch.Commit(pebble.Sync); err != nil {
		s.fail(fmt.Errorf("append: %w", err))
	}
	s.storeBounds(extended)
	return nil
}

// DeleteRange durably removes the entries with indexes in [from, to]. They must be a prefix of the
// log, a suffix of it, or the whole log.
func (s *Store) DeleteRange(from, to uint64) error {
	if s.loadBounds().overlaps(from, to) {
		if err := s.MakeWritable(); err != nil {
			return err
		}
	}
	if err := s.acquire(); err != nil {
		return err
	}
	defer s.release()
	defer s.failOnPanic()
	s.deleteMu.Lock()
	defer s.deleteMu.Unlock()

	prefixEnd, err := s.shrink(from, to)
	if err != nil || prefixEnd == 0 {
		return err
	}
	// Unlike a tombstone, an excise drops whole tables at once and needs no compaction. Appends can
	// continue while it runs.
	span := pebble.KeyRange{Start: entryKey(0), End: entryKey(prefixEnd)}
	if err := s.db.Excise(context.Background(), span); err != nil {
		s.fail(fmt.Errorf("delete the entries before %d: %w", prefixEnd, err))
	}
	return nil
}

// shrink removes a range from the log's bounds. If the range is at the start of the log, it returns
// the index that follows the range. The caller can free the disk space below that index.
func (s *Store) shrink(from, to uint64) (prefixEnd uint64, err error) {
	s.appendMu.Lock()
	defer s.appendMu.Unlock()

	b := s.loadBounds()
	from, to = max(from, b.first), min(to, b.last.Index)
	switch {
	case !b.overlaps(from, to):
		return 0, nil
	case from == b.first && to == b.last.Index:
		s.truncateSuffix(from, to, bounds{})
		return to + 1, nil
	case from == b.first:
		s.storeBounds(bounds{first: to + 1, last: b.last})
		return to + 1, nil
	case to == b.last.Index:
		s.truncateSuffix(from, to, bounds{first: b.first, last: position{Index: from - 1}})
		return 0, nil
	default:
		return 0, fmt.Errorf("deleting entries %d to %d would leave a gap", from, to)
	}
}

// truncateSuffix deletes the end of the log. It lowers the mark first, so that a crash never leaves
// the mark past the end. It uses a tombstone rather than an excise, because a tombstone is written
// to Pebble's log. The entries that replace the suffix then cannot survive a crash unless the
// deletion does too.
func (s *Store) truncateSuffix(from, to uint64, remaining bounds) {
	s.storeBounds(remaining)
	if err := s.lowerMark(from - 1); err != nil {
		s.fail(err)
	}
	if err := s.db.DeleteRange(entryKey(from), entryKey(to+1), pebble.Sync); err != nil {
		s.fail(fmt.Errorf("delete the entries from %d: %w", from, err))
	}
	s.cache.clear()
}
