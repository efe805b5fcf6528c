package keyspace

import (
	"bytes"
	"math"
	"slices"
)

// UndoLog lets changes be made and then reversed. Such changes do not reach the Listener,
// and leave versions and tombstones alone. A running snapshot sees each as a change,
// followed by the opposite change.
type UndoLog struct {
	// HeldBytes is about the memory that the changes and the log keep alive. Once it is
	// above LimitBytes, a change may be left half done, and must be rolled back.
	HeldBytes, LimitBytes int

	space                 *Keyspace
	time, entries, serial int // the keyspace's, from before the log was started

	steps []func()
	// WATCH needs to know which keys have changed, since their versions do not show it.
	changedKeys []keyName
	isChanged   map[keyName]bool
}

type keyName struct {
	db   int
	name string
}

// Savepoint is a state that an undo log can roll back to.
type Savepoint struct{ steps, changedKeys, heldBytes int }

// StartUndoLog starts what would be the next log entry. UndoLog.End must be called afterwards.
func (s *Keyspace) StartUndoLog(time int) *UndoLog {
	s.UpdateSize()
	s.undoLog = &UndoLog{
		LimitBytes: math.MaxInt,
		space:      s, time: s.time, entries: s.entries, serial: s.serial,
		isChanged: map[keyName]bool{},
	}
	s.StartEntry(time)
	return s.undoLog
}

// HasUndoLog reports whether changes are going to be reversed.
func (s *Keyspace) HasUndoLog() bool { return s.undoLog != nil }

// IsUndoLogFull reports whether the undo log has passed its limit. A value type should then
// skip a large change that it has just recorded, because the log may be unable to reverse it.
func (s *Keyspace) IsUndoLogFull() bool {
	return s.undoLog != nil && s.undoLog.HeldBytes > s.undoLog.LimitBytes
}

// End reverses every change.
func (u *UndoLog) End() {
	u.RollBack(Savepoint{})
	s := u.space
	s.time, s.entries, s.serial = u.time, u.entries, u.serial
	s.undoLog = nil
}

// Len is the number of steps in the log. It grows with every change.
func (u *UndoLog) Len() int { return len(u.steps) }

// Save marks the present state.
func (u *UndoLog) Save() Savepoint { return Savepoint{len(u.steps), len(u.changedKeys), u.HeldBytes} }

// RollBack reverses the changes since a savepoint.
func (u *UndoLog) RollBack(to Savepoint) {
	for _, undo := range slices.Backward(u.steps[to.steps:]) {
		undo()
	}
	for _, name := range u.changedKeys[to.changedKeys:] {
		delete(u.isChanged, name)
	}
	u.steps = slices.Delete(u.steps, to.steps, len(u.steps))
	u.changedKeys = u.changedKeys[:to.changedKeys]
	u.HeldBytes = to.heldBytes
}

// Add appends a step that reverses a change. heldBytes is the memory that the two keep alive.
func (u *UndoLog) Add(heldBytes int, undo func()) {
	const closureBytes = 96
	u.steps = append(u.steps, undo)
	u.HeldBytes += closureBytes + heldBytes
}

// Free is for a step to return the memory of content that its change had made.
func (u *UndoLog) Free(unused Content) { u.space.Free(unused) }

// record adds the steps that reverse a change. The key is nil for a flush or a swap.
func (u *UndoLog) record(change *Change, key *Key) {
	if change.Op == Flushed {
		u.recordFlush(change.From, change.To)
		return
	}
	if change.Op == Swapped {
		u.recordSwap(change.From, change.To)
		return
	}
	if !change.RepeatsKey && change.DB != InternalDB {
		u.markChanged(change.DB, change.Key)
	}
	if change.Op < firstContentOp {
		u.recordKeyChange(change, key.database(), key.value)
		return
	}
	if change.Op == HeaderSet {
		// Steps run last to first, so this one sees the header after the type has restored it.
		d, v, name := key.database(), key.value, bytes.Clone(change.Key)
		u.Add(len(name), func() { d.indexHeader(name, v) })
	}
	key.value.content.PrepareUndo(*change, u)
}

func (u *UndoLog) recordKeyChange(change *Change, d *database, v *value) {
	name := bytes.Clone(change.Key)
	switch change.Op {
	case Created, Stored:
		u.Add(v.content.SizeBytes(), func() { u.Free(v.content) })
		u.Add(len(name), func() { d.detach(name, v) })
	case MovedIn:
		u.Add(len(name), func() { d.detach(name, v) })
	case Deleted, Expired, MovedOut, Overwritten:
		u.Add(len(name), func() { d.attach(name, v) })
	case DeadlineSet:
		previous := v.deadline
		u.Add(len(name), func() { d.setDeadline(name, v, previous) })
	}
}

func (u *UndoLog) recordFlush(from, to int) {
	databases := &u.space.databases
	for db := from; db < to; db++ {
		old := databases[db]
		if old.isEmpty() || old.hasHiddenKeys() {
			continue // Flush keeps such a database.
		}
		u.Add(0, func() {
			databases[db].release()
			databases[db] = old
		})
	}
}

func (u *UndoLog) markChanged(db int, name []byte) {
	if !u.hasChanged(db, name) {
		key := keyName{db, string(name)}
		u.changedKeys = append(u.changedKeys, key)
		u.isChanged[key] = true
	}
}

func (u *UndoLog) hasChanged(db int, name []byte) bool { return u.isChanged[keyName{db, string(name)}] }
