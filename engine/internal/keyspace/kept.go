package keyspace

// KeptBytes bounds what the running snapshot keeps alive that the data no longer holds.
// It leaves out the old scores of members that moved: the snapshot speeds up under such
// changes, so they stay a few percent of a board.
func (s *Keyspace) KeptBytes() int {
	if s.snapshot == nil {
		return 0
	}
	return min(s.snapshot.keptBytes, s.snapshot.startBytes) + len(s.snapshot.records)
}

// noteReplaced comes when a value gives up some memory, which a snapshot that has frozen it still needs.
func (s *Keyspace) noteReplaced(value content, sizeBytes int) {
	if s.snapshot != nil && s.trial == nil && sizeBytes > 0 && value.IsFrozen() {
		s.snapshot.keptBytes += sizeBytes
	}
}
