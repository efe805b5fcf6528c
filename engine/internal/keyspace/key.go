package keyspace

import "rankd/engine/internal/board"

// Key is a name that was looked up, whether or not it holds a value. It is
// valid until that name is changed by other means.
type Key struct {
	space *Keyspace
	db    int
	name  []byte
	value *Value
}

// Find looks a key up.
func (s *Keyspace) Find(db int, name []byte) Key {
	return Key{space: s, db: db, name: name, value: s.databases[db].values.Get(name)}
}

// Name is the name that was looked up.
func (k *Key) Name() []byte { return k.name }

// Exists reports whether the key holds a value.
func (k *Key) Exists() bool { return k.value != nil }

// Kind is the type of the key's value.
func (k *Key) Kind() Kind { return k.value.Kind() }

// Board is the key's board, for reading only. That of a missing key is empty.
func (k *Key) Board() *board.Board {
	if k.value == nil {
		return &k.space.empty
	}
	return &k.value.board
}

// Put gives the key a new value.
func (k *Key) Put(value *Value) {
	k.Delete()
	value.epoch = k.space.epoch
	k.value = value
	k.space.databases[k.db].values.Put(k.name, value)
}

// Delete removes the key, and reports whether it existed.
func (k *Key) Delete() bool {
	if k.value == nil {
		return false
	}
	k.space.discard(k.detach())
	return true
}

// MoveTo hands the key's value to another key, in O(1).
func (k *Key) MoveTo(target *Key) { target.Put(k.detach()) }

func (k *Key) detach() *Value {
	value := k.change()
	k.space.databases[k.db].values.Delete(k.name)
	k.value = nil
	return value
}

// change must come before any change to a value.
func (k *Key) change() *Value {
	if snapshot := k.space.snapshot; snapshot != nil {
		snapshot.capture(k.db, k.name, k.value)
	}
	return k.value
}

// SetScore adds or moves a member that was looked up in Board.
func (k *Key) SetScore(ref *board.Ref, score float64) {
	if k.value == nil {
		k.Put(NewSortedSet(board.New(k.space.layout)))
	}
	k.change().board.Set(ref, score)
}

// Remove takes out a member that was found in Board. The key goes with its last.
func (k *Key) Remove(ref *board.Ref) {
	if k.value.board.Len() == 1 {
		k.Delete()
	} else {
		k.change().board.Remove(ref)
	}
}

// RemoveRange takes out the members of ranks [from, to).
func (k *Key) RemoveRange(from, to int) {
	switch {
	case from >= to:
	case to-from == k.value.board.Len():
		k.Delete()
	default:
		k.change().board.RemoveRange(from, to)
	}
}
