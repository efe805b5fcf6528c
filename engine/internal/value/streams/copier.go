package streams

import (
	"cmp"
	"iter"

	"rankd/engine/internal/keyspace"
	"rankd/engine/internal/wire"
)

// part names one item of a stream. The zero part is the header.
type part struct {
	kind     partKind
	group    name
	consumer name
	key      ageKey // has only the ID for a chunk or a pending entry
}

type partKind uint8

// Parts sort as a snapshot lists them.
const (
	headerPart partKind = iota
	chunkPart
	groupPart
	consumerPart
	pendingPart
	tokenPart

	// These two stand for all the items that go at once.
	destroyedGroup
	clearedTokens
)

func (p part) isInGroup() bool { return p.kind >= groupPart && p.kind <= pendingPart }

func (p part) compare(other part) int {
	if p.isInGroup() && other.isInGroup() && p.group != other.group {
		return p.group.compare(other.group)
	}
	return cmp.Or(cmp.Compare(p.kind, other.kind), p.consumer.compare(other.consumer), p.key.compare(other.key))
}

func (p part) sizeBytes() int {
	const nodeShareBytes = 176
	return nodeShareBytes + len(p.group) + len(p.consumer) + len(p.key.Producer) + len(p.key.Name)
}

// partsFrom yields the parts in order. It leaves out most of those before from.
func (v *Value) partsFrom(from part) iter.Seq[part] {
	return func(yield func(part) bool) {
		if from.kind <= chunkPart {
			for c := v.chunkFrom(from.key.id); c.len > 0; c = v.chunkAfter(&c) {
				if !yield(part{kind: chunkPart, key: ageKey{id: c.base}}) {
					return
				}
			}
			from = part{}
		}
		if from.kind < tokenPart {
			for _, g := range v.groups.ascend(from.group) {
				if g.name != from.group {
					from = part{}
				}
				if !g.yieldParts(from, yield) {
					return
				}
			}
			from = part{}
		}
		for key := range v.tokens.byAge.ascend(from.key) {
			if !yield(part{kind: tokenPart, key: key}) {
				return
			}
		}
	}
}

func (g *Group) yieldParts(from part, yield func(part) bool) (more bool) {
	if !yield(part{kind: groupPart, group: g.name}) {
		return false
	}
	if from.kind < pendingPart {
		for consumer := range g.consumers.ascend(from.consumer) {
			if !yield(part{kind: consumerPart, group: g.name, consumer: consumer}) {
				return false
			}
		}
	}
	for id := range g.pending.ascend(from.key.id) {
		if !yield(part{kind: pendingPart, group: g.name, key: ageKey{id: id}}) {
			return false
		}
	}
	return true
}

// copier sends the parts in order, and those that change behind its cursor once more.
type copier struct {
	cursor part // the last part that the walk has sent
	walked bool
	// removals holds the records of destroyed groups and cleared tokens, which go out before any part.
	removals     []byte
	changed      tree[part, struct{}]
	changedBytes int
	walkedBytes  int
}

// IsLarge implements keyspace.Movable.
func (v *Value) IsLarge() bool { return v.SizeBytes() > maxSmallBytes }

// NewCopier implements keyspace.Movable.
func (v *Value) NewCopier(isSent bool) keyspace.Copier { return &copier{walked: isSent} }

func (c *copier) Note(_ *keyspace.Change, content keyspace.Content) bool {
	switch p := *content.(*Value).changing; p.kind {
	case headerPart: // Every patch has the header.
	case destroyedGroup:
		c.removals = wire.AppendBytes(append(c.removals, tagRemoveGroup), string(p.group))
	case clearedTokens:
		c.removals = append(c.removals, tagClearTokens)
	case pendingPart:
		c.note(part{kind: groupPart, group: p.group}) // The group counts its deliveries.
		c.note(p)
	default:
		c.note(p)
	}
	return true
}

func (c *copier) note(p part) {
	if _, found := c.changed.get(p); !found && (c.walked || p.compare(c.cursor) <= 0) {
		c.changed.set(p, struct{}{})
		c.changedBytes += p.sizeBytes()
	}
}

func (c *copier) Append(batch *keyspace.Batch, content keyspace.Content) (done bool) {
	w := patchWriter{batch: batch, stream: content.(*Value)}
	batch.Records = append(w.stream.AppendHeader(append(batch.Records, tagHeader)), c.removals...)
	c.removals = nil
	for c.changed.len() > 0 {
		if batch.IsFull() {
			return false
		}
		p, _, _ := c.changed.first()
		w.add(p)
		c.changed.delete(p)
		c.changedBytes -= p.sizeBytes()
	}
	if c.walked {
		return true
	}
	start := len(batch.Records)
	defer func() { c.walkedBytes += len(batch.Records) - start }()
	for p := range w.stream.partsFrom(c.cursor) {
		if batch.IsFull() {
			return false
		}
		if p.compare(c.cursor) > 0 {
			w.add(p)
			c.cursor = p
		}
	}
	c.walked = true
	return true
}

func (c *copier) HeldBytes() int {
	const structBytes = 160
	return structBytes + len(c.removals) + c.changedBytes
}

func (c *copier) LeftBytes(content keyspace.Content) int {
	if c.walked {
		return c.HeldBytes()
	}
	return c.HeldBytes() + max(0, content.SizeBytes()-c.walkedBytes)
}

// patchWriter writes the present state of parts, which may be that they are gone.
type patchWriter struct {
	batch  *keyspace.Batch
	stream *Value
	group  *Group // the group that the records so far have selected
}

func (w *patchWriter) add(p part) {
	const costOfPart = 8 // Most parts are in several trees.
	w.batch.Cost += costOfPart
	records, v := w.batch.Records, w.stream
	switch {
	case p.isInGroup():
		records = w.appendInGroup(records, p)
	case p.kind == tokenPart:
		if id, found := v.tokens.ids.get(p.key.Token); !found || id != p.key.id {
			records = append(records, tagRemove)
		}
		records = appendToken(records, &p.key)
	default:
		if c := v.chunkWithBase(p.key.id); c.len > 0 {
			records = appendChunk(records, &c)
		} else {
			records = appendID(append(records, tagRemove, tagChunk), p.key.id)
		}
	}
	w.batch.Records = records
}

func (w *patchWriter) appendInGroup(records []byte, p part) []byte {
	g, found := w.stream.groups.get(p.group)
	if !found {
		return records
	}
	if g != w.group {
		records, w.group = appendGroup(records, g), g
	}
	switch p.kind {
	case consumerPart:
		if c, found := g.consumers.get(p.consumer); found {
			return appendConsumer(records, &c)
		}
		return wire.AppendBytes(append(records, tagRemove, tagConsumer), string(p.consumer))
	case pendingPart:
		if d, found := g.Pending(p.key.id); found {
			return appendPending(records, p.key.id, &d)
		}
		return appendID(append(records, tagRemove, tagPending), p.key.id)
	}
	return records
}
