package streams

// Position says how far a group has read.
type Position struct {
	LastID ID
	// EntriesRead is how many entries the stream had added up to LastID, or Unknown.
	EntriesRead int
}

// Unknown is a count that a deletion, or an ID that a client chose, has made impossible to tell.
const Unknown = -1

// Advance returns the position after a group has read its next entry. firstID is the ID of the stream's first entry.
func (v *Value) Advance(p Position, id, firstID ID) Position {
	switch {
	case p.EntriesRead != Unknown && !p.LastID.Less(firstID) && !v.hasDeletedFrom(p.LastID):
		p.EntriesRead++
	case v.header.EntriesAdded > 0:
		p.EntriesRead = v.countAddedUpTo(id, firstID)
	}
	p.LastID = id
	return p
}

// Lag is the number of entries that a group has yet to read. Like Redis, it uses only the counters, which may not tell.
func (v *Value) Lag(p Position) (lag int, isKnown bool) {
	firstID := v.First().ID
	switch {
	case v.header.EntriesAdded == 0 || v.len == 0:
		return 0, true
	case p.LastID.Less(firstID) && v.header.MaxDeletedID.Less(firstID):
		return v.len, true
	case p.EntriesRead == Unknown || v.hasDeletedFrom(p.LastID):
		p.EntriesRead = v.countAddedUpTo(p.LastID, firstID)
	}
	return v.header.EntriesAdded - p.EntriesRead, p.EntriesRead != Unknown
}

func (v *Value) hasDeletedFrom(id ID) bool {
	return !v.header.MaxDeletedID.IsZero() && !v.header.MaxDeletedID.Less(id)
}

// countAddedUpTo can tell the count only at either end of the stream, which must not be empty.
func (v *Value) countAddedUpTo(id, firstID ID) int {
	h := &v.header
	switch hasGaps := !h.MaxDeletedID.Less(firstID); {
	case !id.IsZero() && id.Less(h.MaxDeletedID):
		return Unknown
	case id == h.LastID:
		return h.EntriesAdded
	case hasGaps || firstID.Less(id):
		return Unknown
	case id == firstID:
		return h.EntriesAdded - v.len + 1
	}
	return h.EntriesAdded - v.len
}
