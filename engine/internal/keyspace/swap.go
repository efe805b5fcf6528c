package keyspace

import "slices"

// Labels gives for each database number a label, which stays with the keys when databases are swapped.
// A list that names databases by their labels needs no rewriting at a swap.
type Labels [Databases + 1]byte

// NewLabels labels each database with its present number.
func NewLabels() (labels Labels) {
	for db := range labels {
		labels[db] = byte(db)
	}
	return labels
}

// Swap follows a swap of two databases.
func (l *Labels) Swap(a, b int) { l[a], l[b] = l[b], l[a] }

// Number returns the number of the database with a label.
func (l *Labels) Number(label byte) int { return slices.Index(l[:], label) }

// Swap exchanges the keys of two different databases, in O(1).
func (s *Keyspace) Swap(a, b int) {
	s.emit(&Change{Op: Swapped, From: a, To: b}, nil)
	// To a watch of a missing key, a swap is a flush that is followed by the creation of keys.
	first, second := s.databases[a], s.databases[b]
	first.flushedCreation, second.flushedCreation = second.lastCreation, first.lastCreation
	first.lastCreation, second.lastCreation = s.entries, s.entries
	s.lastSwaps[a], s.lastSwaps[b] = s.entries, s.entries
	s.exchangeDatabases(a, b)
}

func (s *Keyspace) exchangeDatabases(a, b int) {
	s.databases[a], s.databases[b] = s.databases[b], s.databases[a]
	s.labels.Swap(a, b)
}

func (u *UndoLog) recordSwap(a, b int) {
	s := u.space
	for _, db := range []int{a, b} {
		d := s.databases[db]
		lastCreation, flushedCreation, lastSwap := d.lastCreation, d.flushedCreation, s.lastSwaps[db]
		u.Add(0, func() { d.lastCreation, d.flushedCreation, s.lastSwaps[db] = lastCreation, flushedCreation, lastSwap })
	}
	u.Add(0, func() { s.exchangeDatabases(a, b) })
}
