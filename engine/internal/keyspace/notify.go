package keyspace

import (
	"rankd/engine/internal/notify"
	"rankd/engine/part"
)

// The keyspace itself raises the events that every type shares: new, expired, and for Put, overwritten
// and type_changed. All other events are named after commands, so the commands raise them.

// Notify raises a keyspace notification, unless its change is going to be undone. Reads may call it too.
func (s *Keyspace) Notify(class notify.Flags, event string, db int, name []byte, fields ...[]byte) {
	if s.Notifier.Wants(class) {
		s.sendEvent(class, event, db, name, fields)
	}
}

func (s *Keyspace) sendEvent(class notify.Flags, event string, db int, name []byte, fields [][]byte) {
	if s.undoLog != nil || s.isQuiet || db == InternalDB {
		return
	}
	visible := s.VisibleName(name)
	if isPart := len(visible) < len(name); !isPart || class == notify.SortedSet && !s.isDormant(db, name) {
		s.Notifier.Raise(class, event, db, visible, fields) // A board's head raises the events that are not about rows.
	}
}

// VisibleName returns the name of a part's board, and any other name as it is.
func (s *Keyspace) VisibleName(name []byte) []byte {
	if s.Slots == nil {
		return name
	}
	return part.Visible(name)
}

// Dormant is content that may be a part which belongs to no board yet.
type Dormant interface{ IsDormant() bool }

func (s *Keyspace) isDormant(db int, name []byte) bool {
	key := s.Find(db, name)
	content, mayBeDormant := key.Content().(Dormant)
	return mayBeDormant && content.IsDormant()
}

// IsQuiet reports whether the caller is inside Quietly.
func (s *Keyspace) IsQuiet() bool { return s.isQuiet }

// Quietly makes changes that raise no event, except that a key may turn out to have expired.
func (s *Keyspace) Quietly(change func()) {
	wasQuiet := s.isQuiet
	s.isQuiet = true
	change()
	s.isQuiet = wasQuiet
}

// Notify is Keyspace.Notify for this key.
func (k *Key) Notify(class notify.Flags, event string) {
	if k.space.Notifier.Wants(class) {
		k.space.sendEvent(class, event, k.db, k.name, nil)
	}
}

// NotifyIfDeleted must follow the event of a removal, which deletes a key that it leaves empty.
func (k *Key) NotifyIfDeleted() {
	if !k.Exists() {
		k.Notify(notify.Generic, "del")
	}
}

// NotifyOverwritten announces that the key's value has replaced one of a kind. It does nothing for None.
func (k *Key) NotifyOverwritten(old Kind) {
	if old == None {
		return
	}
	k.Notify(notify.Overwritten, "overwritten")
	if old != k.Kind() {
		k.Notify(notify.TypeChanged, "type_changed")
	}
}

func (k *Key) notifyExpired() {
	wasQuiet := k.space.isQuiet
	k.space.isQuiet = false
	k.Notify(notify.Expired, "expired")
	k.space.isQuiet = wasQuiet
}
