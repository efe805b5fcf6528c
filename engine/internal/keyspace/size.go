package keyspace

// uncounted is the value that changed last. Measuring a large one takes a while,
// so it waits until another changes.
type uncounted struct {
	database *database
	value    *Value
	nameLen  int
}

// Recount brings SizeBytes up to date.
func (s *Keyspace) Recount() {
	if u := s.uncounted; u.value != nil {
		sizeBytes := u.value.sizeBytes(u.nameLen)
		s.noteReplaced(u.value.content, u.value.countedBytes-sizeBytes)
		u.database.sizeBytes += sizeBytes - u.value.countedBytes
		u.value.countedBytes, s.uncounted = sizeBytes, uncounted{}
	}
}

func (s *Keyspace) countLater(k *Key) {
	if s.uncounted.value != k.value {
		s.Recount()
		s.uncounted = uncounted{k.database(), k.value, len(k.name)}
	}
}

// SizeBytes is the memory that all keys and values hold.
func (s *Keyspace) SizeBytes() (total int) {
	for _, d := range s.databases {
		total += d.sizeBytes
	}
	return total
}

// SizeBytes is the memory that the key and its value hold.
func (k *Key) SizeBytes() int {
	if k.value == nil {
		return 0
	}
	return k.value.sizeBytes(len(k.name))
}
