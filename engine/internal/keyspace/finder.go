package keyspace

// Finder looks keys up and caches the last result, since a pipeline mostly repeats one key.
type Finder struct {
	database   *database // nil if nothing is cached
	generation int
	name       []byte
	stored     *value
	key        Key
}

// Find is like Keyspace.Find, but does not copy the Key. The next call overwrites it.
func (f *Finder) Find(s *Keyspace, db int, name []byte) *Key {
	const maxCachedNameBytes = 256
	d := s.databases[db]
	switch {
	case len(name) > maxCachedNameBytes:
		f.database, f.stored = nil, d.get(name)
	case d != f.database || d.generation != f.generation || string(name) != string(f.name):
		f.database, f.generation = d, d.generation
		f.name, f.stored = append(f.name[:0], name...), d.get(name)
	}
	f.key.reset(s, db, name, f.stored)
	return &f.key
}

// Forget drops the cached value, which may be large and may have been deleted since.
func (f *Finder) Forget() { *f = Finder{name: f.name} }
