// Package keyspace holds the keys of all databases, with their values and deadlines.
//
// It knows no particular value type. A type implements Content, and describes itself with a Type.
//
// Every mutation is announced by a Change, which reaches the running snapshot, WATCH, the
// undo log, the Observer and the Listener from one place.
//
// Nothing here is synchronised. Reads may run together, and anything else needs exclusive access.
package keyspace

import (
	"iter"
	"sync"

	"rankd/engine/handover"
	"rankd/engine/internal/board"
	"rankd/engine/internal/notify"
)

const (
	// Databases is the number of databases that clients can select.
	Databases = 16
	// InternalDB is one more database, which no client can select. State that is kept
	// there as ordinary values gets snapshots and undo with no further code.
	InternalDB = Databases
	// BacklogKey is the key of InternalDB that exists while some keys have work left to do on them.
	BacklogKey = "backlog"
)

// Keyspace is all the data. Close must be called to return its memory.
type Keyspace struct {
	Listener Listener // may be nil
	Observer Observer // may be nil
	Notifier *notify.Notifier
	Slots    *handover.Table // nil while sharding is off

	layout    *board.Layout
	types     *Types
	databases [Databases + 1]*database // the last is InternalDB
	labels    Labels                   // let a snapshot and the list of recent keys follow a database through swaps

	time       int // Unix milliseconds, from the log
	entries    int // the number of log entries that have been applied, including the one under way
	serial     int // the last number that TakeSerial returned
	tombstones tombstones
	lastSwaps  [Databases + 1]int // for each number, the latest entry that gave it another database, or 0

	unmeasured  unmeasuredValue
	recent      recentKeys
	expiredKeys int
	isQuiet     bool // see Quietly
	stamp       int  // see SetStamp

	undoLog  *UndoLog  // nil unless changes are to be undone
	snapshot *Snapshot // nil unless a snapshot is being taken
	export   *Export   // nil unless some slots are being copied to another group
	epoch    uint32    // rises when a snapshot starts, and when slots are dropped

	keyViews keyViews

	freeing sync.WaitGroup // counts the goroutines that are freeing memory
}

// New makes an empty keyspace for values of the given types.
func New(layout *board.Layout, types *Types) *Keyspace {
	s := &Keyspace{Notifier: new(notify.Notifier), layout: layout, types: types, labels: NewLabels()}
	for db := range s.databases {
		s.databases[db] = newDatabase(layout, types)
	}
	return s
}

// Close ends a running snapshot and frees everything.
func (s *Keyspace) Close() {
	if s.snapshot != nil {
		s.snapshot.abandon()
	}
	if s.export != nil {
		s.export.Close()
	}
	for _, d := range s.databases {
		d.release()
	}
	s.freeing.Wait()
}

// Layout is the layout for new values.
func (s *Keyspace) Layout() *board.Layout { return s.layout }

// Types lists the types that values can have.
func (s *Keyspace) Types() *Types { return s.types }

// Time is the log time, in Unix milliseconds.
func (s *Keyspace) Time() int { return s.time }

// Entries is the number of the latest log entry.
func (s *Keyspace) Entries() int { return s.entries }

// StartEntry must be called before the changes of a log entry. It never moves the time back.
func (s *Keyspace) StartEntry(time int) {
	s.time = max(s.time, time)
	s.entries++
	s.compactRecent()
}

// RewindTime moves the log time back. It first deletes every expired key, so that none comes back.
// The other keys keep their deadlines, because nothing records which deadlines were relative.
func (s *Keyspace) RewindTime(time int) {
	for more := true; more; {
		more = s.DeleteExpired()
	}
	s.time = time
}

// RaiseTime moves the log time forward within an entry. The keys that expire by it are deleted by later entries.
func (s *Keyspace) RaiseTime(time int) { s.time = max(s.time, time) }

// NextSerial is the number that TakeSerial will return next.
func (s *Keyspace) NextSerial() int { return s.serial + 1 }

// TakeSerial returns the next number of a counter that is part of the replicated data.
func (s *Keyspace) TakeSerial() int {
	s.serial++
	return s.serial
}

// HasInternalKeys reports whether InternalDB holds anything.
func (s *Keyspace) HasInternalKeys() bool { return s.databases[InternalDB].values.Len() > 0 }

// RaiseSerial makes TakeSerial return only numbers above taken, which another server has given out.
func (s *Keyspace) RaiseSerial(taken int) { s.serial = max(s.serial, taken) }

// HasBacklog reports whether BacklogKey exists. Every command asks, so it needs no lookup.
func (s *Keyspace) HasBacklog() bool { return s.databases[InternalDB].hasBacklog }

// Len is the number of keys in a database.
func (s *Keyspace) Len(db int) int {
	d := s.databases[db]
	return d.values.Len() - d.unseenKeys() - d.deadlines.countBelow(s.time)
}

// All yields the keys of a database, in no particular order.
func (s *Keyspace) All(db int) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for name, v := range s.databases[db].values.headers(s.databases[db].filter()) {
			if !s.isExpired(&v) && !yield(name) {
				return
			}
		}
	}
}

// Stored is like All, but includes the expired keys that have not been deleted yet.
func (s *Keyspace) Stored(db int) iter.Seq2[[]byte, Kind] {
	return func(yield func([]byte, Kind) bool) {
		for name, v := range s.databases[db].values.headers(s.databases[db].filter()) {
			if !yield(name, v.kind) {
				return
			}
		}
	}
}

// Scan visits a few keys and returns the cursor to continue from; see names.Table.Scan.
func (s *Keyspace) Scan(db int, cursor uint64, visit func(name []byte, kind Kind)) (next uint64) {
	return s.scan(db, s.databases[db].filter(), cursor, visit)
}

func (s *Keyspace) scan(db int, filter *slotFilter, cursor uint64, visit func(name []byte, kind Kind)) (next uint64) {
	values := s.databases[db].values
	return values.Scan(cursor, func(handle uint32) {
		if v := values.header(handle); !s.isExpired(&v) && values.passes(filter, handle) {
			visit(values.name(handle), v.kind)
		}
	})
}

// RandomKey picks a key of a database, whose VisibleLen must not be 0.
func (s *Keyspace) RandomKey(db int, random func(below int) int) []byte {
	values, filter := s.databases[db].values, s.databases[db].filter()
	for {
		handle := values.HandleAt(random(values.Len()))
		if v := values.header(handle); !s.isExpired(&v) && values.passes(filter, handle) && !s.IsPart(values.name(handle)) {
			return values.name(handle)
		}
	}
}

// Flush empties the databases [from, to), in O(1). It keeps the keys of slots that are not served.
func (s *Keyspace) Flush(from, to int) {
	s.emit(&Change{Op: Flushed, From: from, To: to}, nil)
	for db := from; db < to; db++ {
		s.replaceDatabase(db)
	}
}

func (s *Keyspace) replaceDatabase(db int) {
	old := s.databases[db]
	if old.isEmpty() {
		return
	}
	if old.hasHiddenKeys() {
		s.flushServed(old)
		return
	}
	s.UpdateSize()
	fresh := newDatabase(s.layout, s.types)
	fresh.lastCreation, fresh.flushedCreation = old.lastCreation, old.lastCreation
	if old.slots != nil {
		fresh.indexSlots(old.slots.served)
	}
	s.databases[db] = fresh
	if s.undoLog != nil {
		return // The undo log will put the old database back.
	}
	if s.snapshot != nil && old.users.Load() > 1 {
		s.snapshot.retainedBytes += old.sizeBytes
	}
	s.freeing.Go(old.release)
}

// Discard frees content that no key holds any more. While there is an undo log it does
// nothing, because undoing the change will put the content back.
func (s *Keyspace) Discard(unused Content) {
	if s.undoLog == nil {
		s.CountRetained(unused, unused.SizeBytes())
		s.Free(unused)
	}
}

// Free frees content that no key has ever held, so that no undo can need it.
func (s *Keyspace) Free(unused Content) {
	// Freeing less than this takes less time than starting a goroutine.
	const largeBytes = 512 << 10
	if unused.SizeBytes() >= largeBytes {
		s.freeing.Go(unused.Release)
	} else {
		unused.Release()
	}
}
