package keyspace

// Finder looks keys up and remembers the last, since a pipeline mostly repeats one.
type Finder struct {
	database *database // nil if it remembers nothing
	bindings int
	name     []byte
	stored   *Value
	key      Key
}

// Find is Keyspace.Find without copying the key, which the next call overwrites.
func (f *Finder) Find(s *Keyspace, db int, name []byte) *Key {
	const maxKeptBytes = 256
	switch d := s.databases[db]; {
	case len(name) > maxKeptBytes:
		f.database, f.stored = nil, d.values.Get(name)
	case d != f.database || d.bindings != f.bindings || string(name) != string(f.name):
		f.database, f.bindings, f.name, f.stored = d, d.bindings, append(f.name[:0], name...), d.values.Get(name)
	}
	f.key.set(s, db, name, f.stored)
	return &f.key
}

// Forget lets go of the last value, which may be large and since deleted.
func (f *Finder) Forget() { *f = Finder{name: f.name} }
