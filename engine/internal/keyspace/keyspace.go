// Package keyspace holds the keys of all databases and their values.
//
// Every change goes through a method of Key, or Flush, so that a running
// snapshot learns of it in one place. Nothing here is synchronised: reads may
// run together, and anything else needs the keyspace to itself.
package keyspace

import (
	"iter"
	"sync"

	"rankd/engine/internal/board"
)

// Databases is the number of databases.
const Databases = 16

// Keyspace is all the data. Close must be called to return its memory.
type Keyspace struct {
	layout    *board.Layout
	databases [Databases]*database
	empty     board.Board // stands in for a missing key; never changed

	time int // Unix milliseconds, from the log

	snapshot *Snapshot // the one being taken, if any
	epoch    uint32    // counts snapshots

	freeing sync.WaitGroup
}

// New makes an empty keyspace.
func New(layout *board.Layout) *Keyspace {
	s := &Keyspace{layout: layout, empty: board.New(layout)}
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

// Advance moves the log's time forward. It never goes back.
func (s *Keyspace) Advance(time int) { s.time = max(s.time, time) }

// Len is the number of keys in a database.
func (s *Keyspace) Len(db int) int { return s.databases[db].values.Len() }

// All yields the keys of a database, in no set order.
func (s *Keyspace) All(db int) iter.Seq2[[]byte, *Value] { return s.databases[db].values.All() }

// Scan visits a few keys and returns the cursor to go on from; see names.Table.Scan.
func (s *Keyspace) Scan(db int, cursor uint64, visit func(name []byte, value *Value)) (next uint64) {
	return s.databases[db].values.Scan(cursor, visit)
}

// Flush empties a database in O(1).
func (s *Keyspace) Flush(db int) {
	if old := s.databases[db]; old.values.Len() > 0 {
		s.databases[db] = newDatabase(s.layout)
		s.freeing.Go(old.release)
	}
}

// discard frees a value that no key holds any more.
func (s *Keyspace) discard(value *Value) {
	// Below this, unmapping takes less time than starting a goroutine.
	const largeLen = 10_000
	if value.board.Len() >= largeLen {
		s.freeing.Go(value.release)
	} else {
		value.release()
	}
}
