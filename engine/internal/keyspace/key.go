package keyspace

import "rankd/engine/internal/notify"

// Key is the result of looking up a name, whether or not the name holds a value. It is
// valid until that name is changed through another Key.
type Key struct {
	space   *Keyspace
	db      int
	name    []byte
	value   *value // nil if the key is missing
	expired *value // a value that is past its deadline, and has not been deleted yet
	changed bool   // a change has been recorded through this Key
}

// Find looks a key up.
func (s *Keyspace) Find(db int, name []byte) (key Key) {
	key.reset(s, db, name, s.databases[db].get(name))
	return key
}

func (k *Key) reset(s *Keyspace, db int, name []byte, stored *value) {
	k.space, k.db, k.name = s, db, name
	k.value, k.expired, k.changed = stored, nil, false
	if stored != nil && s.isExpired(stored) {
		k.value, k.expired = nil, stored
	}
}

// Space is the keyspace in which the key was looked up.
func (k *Key) Space() *Keyspace { return k.space }

// DB is the database in which the key was looked up.
func (k *Key) DB() int { return k.db }

// Name is the name that was looked up.
func (k *Key) Name() []byte { return k.name }

// Exists reports whether the key holds a value.
func (k *Key) Exists() bool { return k.value != nil }

// Kind is the type of the key's value, or None.
func (k *Key) Kind() Kind {
	if k.value == nil {
		return None
	}
	return k.value.kind
}

// Content is the key's data, or nil if the key is missing.
func (k *Key) Content() Content {
	if k.value == nil {
		return nil
	}
	return k.value.content
}

func (k *Key) database() *database { return k.space.databases[k.db] }

// Create gives a missing key its content, which must be empty.
func (k *Key) Create(empty Content) { k.attach(Created, newValue(empty, 0)) }

// Put replaces whatever the key holds. A deadline of 0 is none.
func (k *Key) Put(content Content, deadline int) {
	old := k.Kind()
	k.attach(Stored, newValue(content, deadline))
	k.NotifyOverwritten(old)
}

// Delete removes the key, and reports whether it existed.
func (k *Key) Delete() bool {
	if k.value == nil {
		return false
	}
	k.space.Discard(k.detach(Deleted).content)
	return true
}

// MoveTo hands the key's content and deadline to another key, in O(1).
func (k *Key) MoveTo(target *Key) {
	if export := k.space.exportOf(k, target); export != nil {
		defer export.noteRenamed(k, target, export.copierOf(k))
	}
	target.attach(MovedIn, k.detach(MovedOut))
}

// CopyTo gives another key a copy of the content and the deadline.
func (k *Key) CopyTo(target *Key) { target.Put(k.value.content.Clone(k.space), k.value.deadline) }

// ExchangeItems records that two keys of one type trade their items, and calls exchange to do it.
func (k *Key) ExchangeItems(other *Key, exchange func()) {
	if export := k.space.exportOf(k, other); export != nil {
		defer export.noteExchanged([2]*Key{k, other}, [2]Copier{export.copierOf(k), export.copierOf(other)})
	}
	k.Record(&Change{Op: ItemsExchanged, Other: other.value.content})
	other.Record(&Change{Op: ItemsExchanged})
	exchange()
	if k.space.undoLog == nil {
		// The second record made the keyspace measure the first key, which had not changed yet.
		k.space.measureLater(k)
		k.space.measureLater(other)
	}
}

func (k *Key) attach(op Op, v *value) {
	k.deleteIfExpired()
	existed := k.Exists()
	if existed {
		k.space.Discard(k.detach(Overwritten).content)
	}
	if d := k.database(); d.slots != nil && d.slots.droppedKeys > 0 {
		k.space.evict(d, k.name)
	}
	v.epoch, v.isRecent = k.space.epoch, false
	k.value = v
	k.Record(&Change{Op: op, Existed: existed, Deadline: v.deadline})
	k.database().attach(k.name, v)
	if !existed {
		k.Notify(notify.New, "new")
	}
}

func (k *Key) detach(op Op) *value {
	k.Record(&Change{Op: op})
	v := k.value
	k.value = nil
	k.space.unmeasured = unmeasuredValue{}
	k.database().detach(k.name, v)
	return v
}
