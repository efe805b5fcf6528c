package keyspace

// Take removes each name as it yields it.
func (s *NameSet) Take(yield func(name []byte) bool) {
	for name := range s.names {
		delete(s.names, name)
		s.sizeBytes -= notedNameBytes + len(name)
		if !yield([]byte(name)) {
			break
		}
	}
	if len(s.names) == 0 {
		s.names = nil // A map never shrinks.
	}
}
