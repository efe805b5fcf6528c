package keyspace

// Op says what a Change does. The comment on each names the fields of the record that it sets.
type Op uint8

// The keyspace records these changes itself.
const (
	// Created gives a missing key empty content.
	Created Op = iota + 1
	// Stored gives a key content that may already hold items, and MovedIn gives it the
	// content of another key. Both set Deadline and Existed.
	Stored
	MovedIn
	// Deleted, Expired and MovedOut remove a key.
	Deleted
	Expired
	MovedOut
	// Overwritten removes a key's value to make way for the Stored or MovedIn that follows.
	Overwritten
	// DeadlineSet sets Deadline.
	DeadlineSet
	// Flushed empties the databases [From, To). It names no key.
	Flushed
	// Swapped exchanges the keys of the databases From and To. It names no key.
	Swapped

	firstContentOp
)

// A value type records these changes to its content, and reverses them in Content.PrepareUndo.
const (
	// ItemSet adds or changes the Item. A hash sets Data. A set or a sorted set sets Score, Tie,
	// the member's detail as Data, and if the member Existed, PreviousScore and PreviousTie. A type
	// whose items have no names can give a position in From instead.
	ItemSet Op = iota + firstContentOp
	// ItemRemoved removes the Item. A set or a sorted set sets Existed, PreviousScore and PreviousTie.
	ItemRemoved
	// RangeRemoved removes the items at the positions [From, To). If the type does so by
	// rebuilding its content, Other holds the items that stay.
	RangeRemoved
	// DataSet replaces all the bytes of a value with Data.
	DataSet
	// DataWritten writes Data at the offset From, after padding a shorter value with zeros.
	DataWritten
	// ItemsExchanged gives a key the items of another. There is a record for each of the two
	// keys, and the first has the second key's content in Other.
	ItemsExchanged
	// ItemsReplaced gives a key the items of Other, which no key holds.
	ItemsReplaced
	// HiddenItemChanged adds, changes or removes an Item that no read sees, such as the row of a banned member.
	HiddenItemChanged
	// HeaderSet changes what Content.AppendHeader writes, such as the rules of a board. It may move the key's timer.
	HeaderSet
)

// Change is the record of one mutation. It is emitted just before the mutation is made, so
// a consumer can still read whatever is about to be removed. Its values are absolute: an
// increment is recorded as the score that results.
//
// The slices belong to the caller, so a consumer must copy what it keeps.
type Change struct {
	Op Op
	// Existed says that the item was there before, or for Stored and MovedIn, that the key was.
	Existed bool

	Item                 []byte // a member or a field
	Score, PreviousScore float64
	Tie, PreviousTie     int64
	Data                 []byte
	From, To             int
	Deadline             int
	Other                Content

	// The keyspace fills in the remaining fields.

	DB   int
	Key  []byte
	Kind Kind
	// RepeatsKey says that the same command has already recorded a change of this key. A
	// consumer that only needs to know which keys changed can skip such a record.
	RepeatsKey bool
	// Entry is the number of the log entry, which becomes the version of the key.
	Entry int
}

// NeedsRescan reports whether the record leaves out the items that the key gets. A consumer
// that follows the items has to read the key again once the command has ended.
func (c *Change) NeedsRescan() bool {
	return c.Op == Stored || c.Op == MovedIn || c.Op == ItemsExchanged || c.Op == ItemsReplaced
}

// Listener receives every change, except for those that an undo log will reverse. It must not change the keyspace.
type Listener interface {
	Changed(change Change)
}

// Observer is like Listener, but also gets the key's content as it is before the change, which is nil for
// a flush or a swap. It may change content whose own change has been recorded already.
type Observer interface {
	Observe(change Change, content Content)
}

// Record announces a change to a key that exists. It must be called just before the change is made.
func (k *Key) Record(change *Change) { k.space.emit(change, k) }

// emit completes a record, and hands it to each of its consumers. The key is nil for a flush or a swap.
func (s *Keyspace) emit(change *Change, key *Key) {
	change.Entry = s.entries
	if key != nil {
		if key.value.isCopy {
			key.database().adopt(key.name, key.value)
		}
		s.compactLater(key)
		change.DB, change.Key, change.Kind = key.db, key.name, key.value.kind
		change.RepeatsKey = key.changed
		key.changed = true
		if s.snapshot != nil {
			s.snapshot.beforeChange(key)
		}
		for _, view := range s.keyViews.list {
			view.beforeChange(change.Op, key)
		}
	}
	if s.undoLog != nil {
		s.undoLog.record(change, key)
		return
	}
	if s.export != nil {
		s.export.noteChange(*change, key)
	}
	var content Content
	if key != nil {
		s.recordForWatches(change, key)
		s.measureLater(key)
		content = key.value.content
	}
	if s.Observer != nil {
		s.Observer.Observe(*change, content)
	}
	if s.Listener != nil {
		s.Listener.Changed(*change)
	}
}
