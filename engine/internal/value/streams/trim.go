package streams

import (
	"iter"
	"slices"

	"rankd/engine/internal/keyspace"
)

// References says how the removal of an entry treats the groups that refer to it.
type References uint8

// The choices are the options KEEPREF, DELREF and ACKED.
const (
	KeepReferences   References = iota + 1 // leaves the entry pending
	DeleteReferences                       // removes it from every pending list
	OnlyAcknowledged                       // spares it until every group has read and acknowledged it
)

// Trim says which of the oldest entries to remove.
type Trim struct {
	ByID   bool // MinID applies, and not MaxLen
	MinID  ID
	MaxLen int
	// IsApproximate spares a chunk that would lose only some of its entries. As in Redis, it does so only under KeepReferences.
	IsApproximate bool
	// Limit, unless 0, ends the trim before a chunk that could take the number of removed entries above it.
	Limit      int
	References References
}

// Trim removes old entries, and counts them.
func (e Editor) Trim(t *Trim) (removed int) {
	if !t.ByID && e.len <= t.MaxLen {
		return 0
	}
	for c := e.chunkFrom(ID{}); c.len > 0 && (t.Limit == 0 || removed+c.len <= t.Limit); c = e.chunkAfter(&c) {
		coversChunk := e.len-c.len >= t.MaxLen
		if t.ByID {
			coversChunk = c.top.Less(t.MinID)
		}
		rest := chunk{base: c.base}
		switch {
		case t.References != KeepReferences, !coversChunk && !t.IsApproximate:
			rest = e.trimEntries(&c, t)
		case !coversChunk:
			return removed
		}
		if rest.len < c.len {
			e.setChunk(keyspace.RangeRemoved, &c, &rest)
			removed += c.len - rest.len
		}
		if !coversChunk || e.key.Space().IsUndoLogFull() || t.References == OnlyAcknowledged && e.isUnread(c.top) {
			break
		}
	}
	return removed
}

// trimEntries returns what is left of a chunk whose entries are trimmed one by one.
func (e Editor) trimEntries(c *chunk, t *Trim) chunk {
	var buffer [MaxChunkLen]ID
	ids, groups := buffer[:0], e.groupsReferringTo(c, t.References)
	for entry := range c.entries() {
		if t.ByID && !entry.ID.Less(t.MinID) || !t.ByID && e.len-len(ids) <= t.MaxLen {
			break
		}
		if e.prepareRemoval(entry.ID, t.References, slices.Values(groups)) {
			ids = append(ids, entry.ID)
		}
	}
	return c.without(ids)
}

// groupsReferringTo returns the groups that matter to the removal of a chunk's entries, so that the others are not asked about each entry.
func (v *Value) groupsReferringTo(c *chunk, references References) (groups []*Group) {
	if references == KeepReferences {
		return nil
	}
	for g := range v.Groups() {
		id, _, found := g.NextPending(c.base)
		if found && !c.top.Less(id) || references == OnlyAcknowledged && g.position.LastID.Less(c.top) {
			groups = append(groups, g)
		}
	}
	return groups
}

// PrepareRemoval deals with the groups' references to an entry, and reports whether the entry may be removed.
func (e Editor) PrepareRemoval(id ID, references References) bool {
	return references == KeepReferences || e.prepareRemoval(id, references, e.Groups())
}

func (e Editor) prepareRemoval(id ID, references References, groups iter.Seq[*Group]) bool {
	for g := range groups {
		if references == DeleteReferences {
			e.Acknowledge(g, id)
		} else if _, isPending := g.Pending(id); isPending || g.position.LastID.Less(id) {
			return false
		}
	}
	return true
}

// isUnread reports whether some group has yet to reach an ID.
func (v *Value) isUnread(id ID) bool {
	for _, g := range v.groups.all() {
		if g.position.LastID.Less(id) {
			return true
		}
	}
	return false
}
