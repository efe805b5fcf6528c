package names

import "iter"

// Store keeps byte strings in the same way as a Table, but has no index, so it may hold duplicates.
type Store struct{ records }

// Add stores a string. Its word starts at zero.
func (s *Store) Add(data []byte) (handle uint32) { return s.add(data, &Extras{}) }

// Remove deletes a string. Another string may take over its handle, as in Table.Remove.
func (s *Store) Remove(handle uint32) (moved uint32) { return s.remove(handle) }

// Overwrite replaces a string in place if the new one has the same length, and reports whether it
// did.
func (s *Store) Overwrite(handle uint32, data []byte) bool {
	old := s.Name(handle)
	return len(old) == len(data) && copy(old, data) == len(old)
}

// SizeBytes is the memory that the store holds.
func (s *Store) SizeBytes() int { return s.sizeBytes() }

// Release empties the store and returns its memory.
func (s *Store) Release() { s.release() }

// Handles yields every handle, in no particular order.
func (r *records) Handles() iter.Seq[uint32] {
	return func(yield func(uint32) bool) {
		for number := range r.pages {
			for slot := range r.pages[number].length {
				if !yield(uint32(number<<slotBits | slot)) {
					return
				}
			}
		}
	}
}

// HandleAt returns the handle that Handles yields at an index.
func (r *records) HandleAt(index int) uint32 {
	number := 0
	for ; index >= r.pages[number].length; number++ {
		index -= r.pages[number].length
	}
	return uint32(number<<slotBits | index)
}
