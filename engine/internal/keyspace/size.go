package keyspace

import "rankd/engine/slot"

// unmeasuredValue is the value that changed last. Measuring a large value takes a while,
// so that is put off until another value changes.
type unmeasuredValue struct {
	database *database
	value    *value
	nameLen  int
	slot     int // is set only under sharding
}

func (s *Keyspace) measureLater(k *Key) {
	if s.unmeasured.value != k.value {
		s.UpdateSize()
		s.unmeasured = unmeasuredValue{database: k.database(), value: k.value, nameLen: len(k.name)}
		if s.unmeasured.database.slots != nil {
			s.unmeasured.slot = slot.Of(k.name)
		}
	}
}

// UpdateSize brings SizeBytes up to date.
func (s *Keyspace) UpdateSize() {
	u := s.unmeasured
	if u.value == nil {
		return
	}
	sizeBytes := u.value.sizeBytes(u.nameLen)
	s.CountRetained(u.value.content, u.value.countedBytes-sizeBytes)
	u.database.sizeBytes += sizeBytes - u.value.countedBytes
	if u.database.slots != nil {
		u.database.slots.usage[u.slot].Bytes += sizeBytes - u.value.countedBytes
	}
	u.value.countedBytes = sizeBytes
	s.unmeasured = unmeasuredValue{}
}

// SizeBytes is the memory that all keys and values hold.
func (s *Keyspace) SizeBytes() (total int) {
	for _, d := range s.databases {
		total += d.sizeBytes + d.values.SpareBytes() + d.values.compact.SpareBytes()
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

// indexedTimeBytes is the memory of an entry in an index of deadlines or timers, apart from its name.
const indexedTimeBytes = 32

// compactBytes is the memory that a key with a compact value holds.
func (t *valueTable) compactBytes(handle uint32, nameLen, deadline int) int {
	// This covers the header and padding of the value's record, and the name's share of an index.
	const keyBytes = 18
	sizeBytes := keyBytes + t.RecordBytes(handle) + len(t.compactValue(handle))
	if deadline != 0 {
		sizeBytes += indexedTimeBytes + nameLen
	}
	return sizeBytes
}

func (v *value) sizeBytes(nameLen int) int {
	if v.isCopy {
		return v.countedBytes
	}
	// This covers the structs, the name's record and its share of an index.
	const keyBytes = 136
	sizeBytes := keyBytes + nameLen + v.content.SizeBytes()
	if v.deadline != 0 {
		sizeBytes += indexedTimeBytes + nameLen
	}
	if v.timer() != 0 {
		sizeBytes += indexedTimeBytes + nameLen
	}
	return sizeBytes
}

// RetainedBytes bounds the memory that the running snapshot keeps alive and the data no longer
// holds. It leaves out the old scores of members that moved. The snapshot speeds up under such
// changes, so those scores stay within a few percent of a board. It includes what an export holds.
func (s *Keyspace) RetainedBytes() int {
	if s.snapshot == nil {
		return s.exportBytes()
	}
	return s.exportBytes() + min(s.snapshot.retainedBytes, s.snapshot.startBytes) + len(s.snapshot.records)
}

// CountRetained must be called when content replaces some of its memory. If a snapshot has
// frozen the content, that memory stays in use.
func (s *Keyspace) CountRetained(content Content, sizeBytes int) {
	if s.snapshot != nil && s.undoLog == nil && sizeBytes > 0 && content.IsFrozen() {
		s.snapshot.retainedBytes += sizeBytes
	}
}
