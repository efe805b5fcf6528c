package streams

import (
	"github.com/zeebo/xxh3"

	"rankd/engine/internal/keyspace"
	"rankd/engine/internal/wire"
)

// A patch holds the records of a snapshot, each of which adds or replaces its item, and these.
const (
	tagHeader      = tagToken + 1 + iota // what AppendHeader writes
	tagRemove                            // the tag of an item, and what names it; all of the record for a token
	tagRemoveGroup                       // name
	tagClearTokens
)

// Patch implements keyspace.Movable.
func (v *Value) Patch(r *wire.Reader) {
	var g *Group
	for {
		switch {
		case keyspace.TakeTag(r, tagHeader):
			v.header = readHeader(r, nil).(*Value).header
		case keyspace.TakeTag(r, tagChunk):
			if c, ok := readWholeChunk(r); ok {
				v.replaceChunk(new(v.chunkWithBase(c.base)), &c)
			}
		case keyspace.TakeTag(r, tagGroup):
			g = v.patchGroup(readGroup(r))
		case g != nil && keyspace.TakeTag(r, tagConsumer):
			v.patchConsumer(g, readConsumer(r))
		case g != nil && keyspace.TakeTag(r, tagPending):
			v.patchPending(r, g)
		case keyspace.TakeTag(r, tagToken):
			v.patchToken(readToken(r))
		case keyspace.TakeTag(r, tagRemove):
			v.patchRemoval(r, g)
		case keyspace.TakeTag(r, tagRemoveGroup):
			if old := v.Group(r.Bytes()); old != nil {
				v.removeGroup(old)
			}
			g = nil
		case keyspace.TakeTag(r, tagClearTokens):
			v.tokens = tokenIndex{}
		default:
			return
		}
	}
}

// chunkWithBase returns an empty chunk if there is none.
func (v *Value) chunkWithBase(base ID) chunk {
	if c := v.chunkAt(base); c.base == base {
		return c
	}
	return chunk{}
}

func (v *Value) patchGroup(read *Group) *Group {
	g, found := v.groups.get(read.name)
	if !found {
		v.addGroup(read)
		return read
	}
	g.position, g.deliveries = read.position, read.deliveries
	return g
}

func (v *Value) patchConsumer(g *Group, c Consumer) {
	if old, found := g.Consumer(c.Name); found {
		c.Name, c.Pending = old.Name, old.Pending
	}
	v.storeConsumer(g, c, true)
}

func (v *Value) patchPending(r *wire.Reader, g *Group) {
	id, d := readPending(r)
	c, found := g.Consumer(d.Consumer)
	if !found && !d.IsReleased { // The consumer's own record is still to come.
		c = Consumer{Name: d.Consumer}
		v.storeConsumer(g, c, true)
	}
	d.Consumer = c.Name
	v.removeDelivery(g, id)
	v.addDelivery(g, id, &d)
}

func (v *Value) patchToken(key ageKey) {
	if id, found := v.tokens.ids.get(key.Token); found {
		v.tokens.remove(ageKey{id, key.Token})
	}
	v.tokens.add(key)
}

func (v *Value) patchRemoval(r *wire.Reader, g *Group) {
	switch {
	case keyspace.TakeTag(r, tagChunk):
		if old := v.chunkWithBase(readID(r)); old.len > 0 {
			v.replaceChunk(&old, &chunk{base: old.base})
		}
	case g != nil && keyspace.TakeTag(r, tagConsumer):
		consumer := string(r.Bytes())
		for id, _, found := g.NextPendingOf(consumer, ID{}); found; id, _, found = g.NextPendingOf(consumer, id) {
			v.removeDelivery(g, id)
		}
		v.storeConsumer(g, Consumer{Name: consumer}, false)
	case g != nil && keyspace.TakeTag(r, tagPending):
		v.removeDelivery(g, readID(r))
	case keyspace.TakeTag(r, tagToken):
		key := readToken(r)
		if id, found := v.tokens.ids.get(key.Token); found && id == key.id {
			v.tokens.remove(key)
		}
	default:
		r.Fail()
	}
}

// Fingerprint implements keyspace.Movable. The sum of the items' sizes covers their number and their lengths.
func (v *Value) Fingerprint() uint64 {
	const maxSampleBytes = 256
	counts := appendNumbers(v.AppendHeader(nil), v.len, v.groups.len(), v.itemBytes, v.tokens.sizeBytes)
	return xxh3.HashSeed(v.tail.data[max(0, len(v.tail.data)-maxSampleBytes):], xxh3.Hash(counts))
}
