package keyspace

import "bytes"

// Key is a name that was looked up, whether or not it holds a value. It is
// valid until that name is changed by other means.
type Key struct {
	space   *Keyspace
	db      int
	name    []byte
	value   *Value
	overdue *Value // still stored under the name, and no longer seen
	touched bool
}

// Find looks a key up.
func (s *Keyspace) Find(db int, name []byte) (key Key) {
	key.set(s, db, name, s.databases[db].values.Get(name))
	return key
}

func (k *Key) set(s *Keyspace, db int, name []byte, stored *Value) {
	k.space, k.db, k.name, k.value, k.overdue, k.touched = s, db, name, stored, nil, false
	if stored != nil && s.isOverdue(stored) {
		k.value, k.overdue = nil, stored
	}
}

// Name is the name that was looked up.
func (k *Key) Name() []byte { return k.name }

// Exists reports whether the key holds a value.
func (k *Key) Exists() bool { return k.value != nil }

// Kind is the type of the key's value.
func (k *Key) Kind() Kind { return k.value.Kind() }

func (k *Key) database() *database { return k.space.databases[k.db] }

// Put gives the key a new value.
func (k *Key) Put(value *Value) {
	if trial := k.space.trial; trial != nil {
		space := k.space // The closure would otherwise move every Key to the heap.
		trial.note(value.content.SizeBytes(), func() { space.discard(value.content) })
	}
	if value.kind == SortedSet {
		k.space.serial++
		value.serial = k.space.serial
	}
	k.attach(value)
}

// Delete removes the key, and reports whether it existed.
func (k *Key) Delete() bool {
	if k.value == nil {
		return false
	}
	k.bury()
	k.drop()
	return true
}

// MoveTo hands the key's value and deadline to another key, in O(1).
func (k *Key) MoveTo(target *Key) {
	k.bury()
	if target.attach(k.detach()); target.db != k.db && target.HasRules() {
		target.setLeague(target.value.league.withoutArchives(), target.value.traits)
	}
}

// CopyTo gives another key a copy of the value and the deadline.
func (k *Key) CopyTo(target *Key) { target.Put(k.value.clone(k.space.layout)) }

func (k *Key) drop() {
	if value := k.detach(); k.space.trial == nil {
		k.space.discard(value.content)
	}
}

func (k *Key) attach(value *Value) {
	if k.reap(); k.value != nil {
		k.drop()
	} else if k.space.trial == nil {
		k.database().lastCreation = k.space.entries
	}
	d := k.database()
	value.epoch, k.value = k.space.epoch, value
	d.attach(k.name, value)
	if k.change(); k.space.trial != nil {
		name := bytes.Clone(k.name)
		k.space.trial.note(len(name), func() { d.detach(name, value) })
	}
}

func (k *Key) detach() *Value {
	value, d := k.change(), k.database()
	k.space.uncounted = uncounted{}
	d.detach(k.name, value)
	if k.value = nil; k.space.trial != nil {
		name := bytes.Clone(k.name)
		k.space.trial.note(len(name), func() { d.attach(name, value) })
	}
	return value
}

// change must come before any change to a value.
func (k *Key) change() *Value {
	s := k.space
	if s.snapshot != nil {
		s.snapshot.beforeChange(k.db, k.name, k.value)
	}
	if s.trial == nil {
		k.value.version = s.entries
		s.countLater(k)
	}
	switch {
	case k.touched, k.db == ownDatabase:
	case s.trial != nil:
		s.trial.touch(k)
	case s.Listener != nil:
		s.Listener.KeyChanged(k.db, k.name)
	}
	k.touched = true
	return k.value
}

// changeOrCreate is change for a key that is missing or of a kind.
func (k *Key) changeOrCreate(kind Kind) *Value {
	if k.value == nil {
		k.Put(newValue(kind, k.space.layout))
	}
	return k.change()
}
