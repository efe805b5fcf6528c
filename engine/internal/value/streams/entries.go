package streams

import (
	"iter"
	"slices"

	"rankd/engine/internal/keyspace"
)

// Chunks is the number of chunks.
func (v *Value) Chunks() int { return v.chunks.len() + min(v.tail.len, 1) }

// chunkAt returns the last chunk whose base is at most id. It is empty if there is none.
func (v *Value) chunkAt(id ID) chunk {
	if !id.Less(v.tail.base) {
		return v.tail
	}
	for _, c := range v.chunks.descend(id) {
		return c
	}
	return chunk{}
}

// chunkFrom returns the first chunk whose base is at least id. It is empty if there is none.
func (v *Value) chunkFrom(id ID) chunk {
	if v.tail.base.Less(id) {
		return chunk{}
	}
	for _, c := range v.chunks.ascend(id) {
		return c
	}
	return v.tail
}

// chunkAfter returns the chunk that follows c, which need not be in the stream any more.
func (v *Value) chunkAfter(c *chunk) chunk {
	if c.base == MaxID {
		return chunk{}
	}
	return v.chunkFrom(c.base.Next())
}

// replaceChunk puts c in the place of old, which has the same base. Either of them may be empty.
func (v *Value) replaceChunk(old, c *chunk) {
	v.len += c.len - old.len
	v.itemBytes += c.sizeBytes() - old.sizeBytes()
	switch isTail := v.tail.len == 0 || !c.base.Less(v.tail.base); {
	case !isTail && c.len == 0:
		v.chunks.delete(c.base)
	case !isTail:
		v.chunks.set(c.base, *c)
	case c.len == 0:
		_, v.tail, _ = v.chunks.last()
		v.chunks.delete(v.tail.base)
		v.tail.data = slices.Clip(v.tail.data) // A clone may share the room after it.
	default:
		if old.len == 0 && v.tail.len > 0 {
			v.chunks.set(v.tail.base, v.tail.fitted())
		}
		v.tail = *c
	}
}

// setChunk records a call of replaceChunk. Undoing it restores the header too.
func (e Editor) setChunk(op keyspace.Op, old, c *chunk) {
	v := e.Value
	e.record(op, part{kind: chunkPart, key: ageKey{id: c.base}}, func() undoStep {
		const stepBytes = 320
		header, before, after, heldBytes := v.header, *old, *c, stepBytes+old.sizeBytes()
		if op == keyspace.ItemSet {
			heldBytes = stepBytes + c.sizeBytes() - old.sizeBytes()
		}
		before.base = after.base
		return undoStep{heldBytes, func() {
			v.header = header
			v.replaceChunk(&after, &before)
		}}
	})
	v.replaceChunk(old, c)
}

// Add appends an entry, whose ID must be above LastID. In pairs, each field is followed by its value.
func (e Editor) Add(id ID, pairs [][]byte) {
	old, c := e.tail, e.tail
	if !c.hasRoom(pairs) {
		expectedBytes := 0
		if c.added > 1 { // The next chunk is likely to be as large as this one, unless this one holds one long entry.
			expectedBytes = len(c.data)
		}
		old, c = chunk{}, newChunk(id, pairs, expectedBytes)
	}
	c.add(id, pairs)
	e.setChunk(keyspace.ItemSet, &old, &c)
	e.header.LastID = id
	e.header.EntriesAdded++
}

// Delete removes an entry, and reports whether it existed.
func (e Editor) Delete(id ID) bool {
	if _, found := e.Get(id); !found {
		return false
	}
	old := e.chunkAt(id)
	c := old.without([]ID{id})
	e.setChunk(keyspace.ItemRemoved, &old, &c)
	if e.header.MaxDeletedID.Less(id) {
		e.header.MaxDeletedID = id
	}
	return true
}

// Get finds an entry.
func (v *Value) Get(id ID) (entry Entry, found bool) {
	c := v.chunkAt(id)
	for entry := range c.entries() {
		if !entry.ID.Less(id) {
			return entry, entry.ID == id
		}
	}
	return Entry{}, false
}

// Range yields the entries with IDs from first to last. The groups may change meanwhile.
func (v *Value) Range(first, last ID) iter.Seq[Entry] {
	return func(yield func(Entry) bool) {
		c := v.chunkAt(first)
		if c.len == 0 || c.top.Less(first) {
			c = v.chunkFrom(first)
		}
		for ; c.len > 0; c = v.chunkAfter(&c) {
			for entry := range c.entries() {
				if last.Less(entry.ID) || !entry.ID.Less(first) && !yield(entry) {
					return
				}
			}
		}
	}
}

// ReverseRange is like Range, but starts at the last entry.
func (v *Value) ReverseRange(first, last ID) iter.Seq[Entry] {
	return func(yield func(Entry) bool) {
		var buffer [MaxChunkLen]Entry
		for c := v.chunkAt(last); c.len > 0; c = v.chunkAt(c.base.Previous()) {
			entries := buffer[:0]
			for entry := range c.entries() {
				entries = append(entries, entry)
			}
			for _, entry := range slices.Backward(entries) {
				if entry.ID.Less(first) || !last.Less(entry.ID) && !yield(entry) {
					return
				}
			}
		}
	}
}

// After yields the entries with IDs above id.
func (v *Value) After(id ID) iter.Seq[Entry] {
	return func(yield func(Entry) bool) {
		if id.Less(v.header.LastID) {
			v.Range(id.Next(), MaxID)(yield)
		}
	}
}

// CountAfter counts the entries with IDs above id, up to limit.
func (v *Value) CountAfter(id ID, limit int) (n int) {
	for range v.After(id) {
		n++
		if n == limit {
			break
		}
	}
	return n
}

// First returns the oldest entry. Its ID is zero if the stream is empty.
func (v *Value) First() Entry {
	for entry := range v.Range(ID{}, MaxID) {
		return entry
	}
	return Entry{}
}

// Last returns the newest entry. Its ID is zero if the stream is empty.
func (v *Value) Last() (last Entry) {
	for entry := range v.tail.entries() {
		last = entry
	}
	return last
}

// BoundAfter is at least the number of entries with IDs above id. It looks at no entry, and at a bounded number of chunks.
func (v *Value) BoundAfter(id ID) int {
	const maxChunks = 1024
	n, chunks := v.tail.len, 0
	for _, c := range v.chunks.descend(MaxID) {
		if !id.Less(c.top) {
			break
		} else if chunks == maxChunks {
			return v.len
		}
		n, chunks = n+c.len, chunks+1
	}
	return n
}
