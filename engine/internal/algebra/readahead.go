package algebra

import (
	"slices"

	"rankd/engine/internal/board"
	"rankd/engine/internal/chunked"
	"rankd/engine/internal/names"
)

// readAheadLen is the number of members from which an input is worth reading on a second core.
const readAheadLen = 32 << 10

// hashedBatch is a batch of entries with the hashes of their members.
type hashedBatch struct {
	entries []board.Entry
	hashes  []uint64
	names   []byte // holds the members of a batch that has been copied
}

func (b *hashedBatch) hashMembers(table *names.Table) {
	b.hashes = slices.Grow(b.hashes[:0], len(b.entries))
	for i := range b.entries {
		b.hashes = append(b.hashes, table.Hash(b.entries[i].Member))
	}
}

func (b *hashedBatch) copyFrom(entries []board.Entry) {
	b.entries, b.names = b.entries[:0], b.names[:0]
	for _, entry := range entries {
		start := len(b.names)
		b.names = chunked.Append(b.names, entry.Member)
		b.entries = append(b.entries, board.Entry{Member: b.names[start:], Score: entry.Score})
	}
}

// visitHashed visits the batches of an input in order. For a large input, another goroutine reads
// and hashes the next batch meanwhile, which is about a third of a union's work. An input of long
// names is not read ahead, because its batches would have to be copied.
func visitHashed(input board.Reader, table *names.Table, visit func(*hashedBatch)) {
	if input.Len() < readAheadLen || input.LookupCost() > 4*input.Len() {
		var batch hashedBatch
		for batch.entries = range input.Batches() {
			batch.hashMembers(table)
			visit(&batch)
		}
		return
	}
	const queueLen = 2
	ready := make(chan *hashedBatch, queueLen)
	go func() {
		defer close(ready)
		var batches [queueLen + 2]hashedBatch // Beside those in the queue, one is being filled and one visited.
		next := 0
		for entries := range input.Batches() {
			batch := &batches[next%len(batches)]
			batch.copyFrom(entries)
			batch.hashMembers(table)
			ready <- batch
			next++
		}
	}()
	for batch := range ready {
		visit(batch)
	}
}
