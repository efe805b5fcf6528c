package names

import (
	"slices"
	"sync"

	"rankd/skiplist/slab"
)

const (
	// ParallelLen is the number of names from which a Filler uses a second core.
	ParallelLen = 4 * fillBatchLen
	// The batches are long and many, because waking another core can take a millisecond.
	fillBatchLen, queuedFillBatches = 8192, 16
)

// Filler adds many new names to a table. It stores each name at once, and indexes the names in
// batches. Until Finish has returned, the caller may use handles and Len, but not the index.
type Filler struct {
	table *Table
	batch fillBatch
	// queue and spare carry batches to the goroutine that indexes them, and back. They are nil without one.
	queue, spare chan fillBatch
	indexing     sync.WaitGroup
	left         []pending // Their segments must grow first, which needs the records.
}

type fillBatch struct {
	names []pending
	codes []byte
}

// pending is a name that is not yet in the index. It has either its hash, or a coding and a code in its batch.
type pending struct {
	coding *Coding
	hash   uint64
	handle uint32
}

// Fill returns a Filler for about n names.
func (t *Table) Fill(n int) *Filler {
	f := &Filler{table: t}
	if n >= ParallelLen {
		f.queue, f.spare = make(chan fillBatch, queuedFillBatches), make(chan fillBatch, queuedFillBatches+2)
		// The goroutine has its own copy of the table's fields, because storing a name writes to their cache line.
		index := new(*t)
		f.indexing.Go(func() {
			for batch := range f.queue {
				f.left = index.placeUnlessFull(batch, f.left)
				f.spare <- fillBatch{batch.names[:0], batch.codes[:0]}
			}
		})
	}
	return f
}

// Add stores a name in the form that Coded has returned from any member table. The coding must
// not change before Finish.
func (f *Filler) Add(coding *Coding, code []byte, extras Extras) (handle uint32) {
	if len(f.batch.names) == fillBatchLen {
		f.flush()
	}
	var name pending
	if coding.IsPlain() {
		name = pending{hash: f.table.Hash(code), handle: f.table.Store(code, extras)}
	} else {
		name = pending{coding: coding, handle: f.table.storeCoded(coding, code, extras)}
		f.batch.codes = append(f.batch.codes, code...)
	}
	f.batch.names = append(f.batch.names, name)
	f.table.length++
	return name.handle
}

func (f *Filler) flush() {
	if f.queue == nil {
		f.left = f.table.placeUnlessFull(f.batch, f.left)
		f.batch = fillBatch{f.batch.names[:0], f.batch.codes[:0]}
		return
	}
	f.queue <- f.batch
	select {
	case f.batch = <-f.spare:
	default:
		f.batch = fillBatch{names: make([]pending, 0, fillBatchLen)}
	}
}

// Finish completes the index. It must be called once, even if the table is then released.
func (f *Filler) Finish() {
	f.flush()
	if f.queue != nil {
		close(f.queue)
		f.indexing.Wait()
	}
	for _, name := range f.left {
		f.table.index(name.handle, name.hash)
	}
}

// placeUnlessFull indexes a batch without reading any record. It appends to left the names whose
// segments are full.
func (t *Table) placeUnlessFull(batch fillBatch, left []pending) []pending {
	var homes [prefetchLen]uint32
	var buckets [prefetchLen]*bucket
	var buffer [MaxNumberedBytes]byte
	codes := batch.codes
	for group := range slices.Chunk(batch.names, prefetchLen) {
		var hashes [prefetchLen]uint64
		for i, name := range group {
			hashes[i] = name.hash
			if name.coding != nil {
				hashes[i] = t.Hash(name.coding.Name(codes[:name.coding.codeBytes], buffer[:]))
				codes = codes[name.coding.codeBytes:]
			}
		}
		for i := range group {
			homes[i] = t.homeBucket(hashes[i])
			buckets[i] = t.buckets.At(homes[i])
		}
		slab.PrefetchEach(buckets[:len(group)], bucketBytes)
		for i, name := range group {
			if t.isFull(homes[i] >> t.bucketBits) {
				left = append(left, pending{hash: hashes[i], handle: name.handle})
			} else {
				t.placeFrom(homes[i], name.handle, hashes[i])
			}
		}
	}
	return left
}
