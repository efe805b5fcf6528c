package keyspace

// Finder looks keys up and remembers the last, since a pipeline mostly repeats one.
type Finder struct {
	database *database // nil if it remembers nothing
	bindings int
	name     []byte
	stored   *Value
}

// Find is Keyspace.Find.
func (f *Finder) Find(s *Keyspace, db int, name []byte) Key {
	const maxKeptBytes = 256
	if len(name) > maxKeptBytes {
		return s.Find(db, name)
	}
	if d := s.databases[db]; d != f.database || d.bindings != f.bindings || string(name) != string(f.name) {
		f.database, f.bindings, f.name, f.stored = d, d.bindings, append(f.name[:0], name...), d.values.Get(name)
	}
	return s.keyOf(db, name, f.stored)
}

// Forget lets go of the last value, which may be large and since deleted.
func (f *Finder) Forget() { f.database, f.stored = nil, nil }
