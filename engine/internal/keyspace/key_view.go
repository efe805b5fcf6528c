package keyspace

import (
	"slices"
	"sync"
)

// KeyView lists the keys that a database had at one moment, for a reader that must not hold the
// lock for long. The reader scans the live keys in steps, and afterwards corrects its list for the
// keys that have come or gone. Its methods need the lock, at least for reading.
type KeyView struct {
	space *Keyspace
	// then has only the database and the time of the moment, so its scan hides the keys that had expired by then.
	then    Keyspace
	db      int
	filter  *slotFilter // as it was at the moment; nil without sharding
	cursor  uint64
	existed map[string]bool // says for each key that has come or gone whether it was there at the moment
}

// keyViews come and go under a shared lock, so they need a mutex among themselves. A writer has
// exclusive access, and reads the list without it.
type keyViews struct {
	mu   sync.Mutex
	list []*KeyView
}

// ViewKeys opens a view of a database. The caller must call End and then Release.
func (s *Keyspace) ViewKeys(db int) *KeyView {
	v := &KeyView{space: s, db: db, existed: map[string]bool{}}
	v.then.time, v.then.databases[db] = s.time, s.databases[db]
	if x := s.databases[db].slots; x != nil {
		v.filter = new(x.slotFilter)
	}
	s.databases[db].users.Add(1)
	s.keyViews.mu.Lock()
	defer s.keyViews.mu.Unlock()
	s.keyViews.list = append(s.keyViews.list, v)
	return v
}

func (v *KeyView) beforeChange(op Op, key *Key) {
	if op >= firstContentOp || key.database() != v.then.databases[v.db] {
		return
	}
	if v.filter != nil && !v.filter.shows(key.name, key.value.epoch) {
		return
	}
	if _, known := v.existed[string(key.name)]; !known {
		v.existed[string(key.name)] = op != Created && op != Stored && op != MovedIn && !v.then.isExpired(key.value)
	}
}

// Step visits a few keys, and reports whether the scan is complete.
func (v *KeyView) Step(visit func(name []byte)) (done bool) {
	v.cursor = v.then.scan(v.db, v.filter, v.cursor, func(name []byte, _ Kind) { visit(name) })
	return v.cursor == 0
}

// End returns the keys about which the scan may be wrong, and whether each of them belongs to the view.
func (v *KeyView) End() (existed map[string]bool) {
	views := &v.space.keyViews
	views.mu.Lock()
	defer views.mu.Unlock()
	views.list = slices.DeleteFunc(views.list, func(other *KeyView) bool { return other == v })
	return v.existed
}

// Release needs no lock. It takes long if the database has been flushed.
func (v *KeyView) Release() { v.then.databases[v.db].release() }
