package hashes

import (
	"rankd/engine/internal/keyspace"
	"rankd/engine/internal/wire"
)

// tagRemove starts a record of a patch that holds a field to remove.
const tagRemove = keyspace.FirstItemTag

// copier sends the fields in the order of a scan. A large hash keeps its table for as long as it exists, so the cursor stays valid.
type copier struct {
	cursor  uint64
	walked  bool
	passed  int
	changed keyspace.NameSet
}

func (h *hash) IsLarge() bool { return !h.IsPacked() }

func (h *hash) NewCopier(isSent bool) keyspace.Copier { return &copier{walked: isSent} }

func (c *copier) Note(change *keyspace.Change, content keyspace.Content) bool {
	if c.walked || content.(*hash).IsBehind(change.Item, c.cursor) {
		c.changed.Add(change.Item)
	}
	return true
}

func (c *copier) Append(batch *keyspace.Batch, content keyspace.Content) (done bool) {
	h := content.(*hash)
	drained := c.changed.Drain(batch, func(field []byte) {
		if value, found := h.Get(field); found {
			batch.Records = appendField(batch.Records, field, value)
		} else {
			batch.Records = wire.AppendValue(append(batch.Records, tagRemove), field)
		}
	})
	for !c.walked && !batch.IsFull() {
		c.cursor = h.Scan(c.cursor, func(field, value []byte) {
			batch.Records = appendField(batch.Records, field, value)
			batch.Cost++
			c.passed++
		})
		c.walked = c.cursor == 0
	}
	return drained && c.walked
}

func (c *copier) HeldBytes() int {
	const structBytes = 48
	return structBytes + c.changed.SizeBytes()
}

func (c *copier) LeftBytes(content keyspace.Content) int {
	h := content.(*hash)
	fields := c.changed.Len()
	if !c.walked {
		fields += max(1, h.Len()-c.passed)
	}
	return fields * (h.SizeBytes() / h.Len())
}

func (h *hash) Patch(r *wire.Reader) {
	for loadFields(r, h); keyspace.TakeTag(r, tagRemove); loadFields(r, h) {
		h.Delete(r.Bytes())
	}
}

// Fingerprint takes no sample, because each node has the fields in an order of its own.
func (h *hash) Fingerprint() uint64 { return uint64(h.Len())<<32 + uint64(h.PairsBytes()) }
