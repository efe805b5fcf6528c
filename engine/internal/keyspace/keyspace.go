// Package keyspace holds the keys of all databases and their values.
//
// Every change goes through a method of Key, or Flush, so that snapshots, WATCH,
// trials and listeners learn of it in one place. Nothing here is synchronised:
// reads may run together, and anything else needs the keyspace to itself.
package keyspace

import (
	"iter"
	"sync"

	"rankd/engine/internal/board"
	"rankd/engine/internal/dict"
	"rankd/engine/internal/schedule"
)

// Databases is the number of databases.
const Databases = 16

// Listener hears of changes, but not of those in a trial.
type Listener interface {
	KeyChanged(db int, name []byte)
	Flushed()
}

// Keyspace is all the data. Close must be called to return its memory.
type Keyspace struct {
	Listener Listener // may be nil

	layout    *board.Layout
	databases [Databases + 1]*database // the last is ownDatabase
	// These stand in for a missing key, and never change.
	emptyBoard board.Board
	emptyDict  *dict.Dict

	time       int // Unix milliseconds, from the log
	entries    int // how many have been applied, the one under way included
	serial     int // the last number given to a sorted set, or to a member that reached a score
	tombstones tombstones
	calendar   *schedule.Calendar // that of the latest entry

	uncounted   uncounted
	expiredKeys int

	trial    *Trial    // the one that is running, if any
	snapshot *Snapshot // the one being taken, if any
	epoch    uint32    // counts snapshots

	freeing sync.WaitGroup
}

// New makes an empty keyspace.
func New(layout *board.Layout) *Keyspace {
	s := &Keyspace{layout: layout, emptyBoard: board.New(layout), emptyDict: dict.New(layout)}
	for db := range s.databases {
		s.databases[db] = newDatabase(layout)
	}
	return s
}

// Close ends a running snapshot and frees everything.
func (s *Keyspace) Close() {
	if s.snapshot != nil {
		s.snapshot.abandon()
	}
	for _, d := range s.databases {
		d.release()
	}
	s.freeing.Wait()
}

// Layout is the layout for new boards.
func (s *Keyspace) Layout() *board.Layout { return s.layout }

// Time is the log's time, in Unix milliseconds.
func (s *Keyspace) Time() int { return s.time }

// Entries is the number of the latest entry.
func (s *Keyspace) Entries() int { return s.entries }

// StartEntry comes before the changes of a log entry. It never moves the time back.
func (s *Keyspace) StartEntry(time int, calendar *schedule.Calendar) {
	s.time, s.calendar = max(s.time, time), calendar
	s.entries++
	s.endSeasons()
	s.reap()
	s.forgetTokens()
}

// Len is the number of keys in a database.
func (s *Keyspace) Len(db int) int {
	return s.databases[db].values.Len() - s.databases[db].countOverdue(s.time)
}

// All yields the keys of a database, in no set order.
func (s *Keyspace) All(db int) iter.Seq2[[]byte, *Value] {
	return func(yield func([]byte, *Value) bool) {
		for name, value := range s.databases[db].values.All() {
			if !s.isOverdue(value) && !yield(name, value) {
				return
			}
		}
	}
}

// Scan visits a few keys and returns the cursor to go on from; see names.Table.Scan.
func (s *Keyspace) Scan(db int, cursor uint64, visit func(name []byte, value *Value)) (next uint64) {
	return s.databases[db].values.Scan(cursor, func(name []byte, value *Value) {
		if !s.isOverdue(value) {
			visit(name, value)
		}
	})
}

// RandomKey picks a key of a database that is not empty.
func (s *Keyspace) RandomKey(db int, random func(below int) int) []byte {
	for values := s.databases[db].values; ; {
		if name, value := values.At(random(values.Len())); !s.isOverdue(value) {
			return name
		}
	}
}

// Flush empties the databases from first to last, in O(1).
func (s *Keyspace) Flush(first, last int) {
	for db := first; db <= last; db++ {
		s.flush(db)
	}
	if last-first+1 == Databases {
		s.flushTokens()
	}
	if s.trial == nil && s.Listener != nil {
		s.Listener.Flushed()
	}
}

func (s *Keyspace) flush(db int) {
	old := s.databases[db]
	if old.values.Len() == 0 {
		return
	}
	s.Recount()
	fresh := newDatabase(s.layout)
	fresh.lastCreation, fresh.flushedCreation = old.lastCreation, old.lastCreation
	s.databases[db] = fresh
	if s.trial != nil {
		s.trial.note(0, func() {
			s.databases[db] = old
			fresh.release()
		})
		return
	}
	if s.snapshot != nil && old.users.Load() > 1 {
		s.snapshot.keptBytes += old.sizeBytes
	}
	s.freeing.Go(old.release)
}

// discard frees what no key holds any more.
func (s *Keyspace) discard(unused content) {
	// Below this, freeing takes less time than starting a goroutine.
	const largeBytes = 512 << 10
	s.noteReplaced(unused, unused.SizeBytes())
	if unused.SizeBytes() >= largeBytes {
		s.freeing.Go(unused.Release)
	} else {
		unused.Release()
	}
}
