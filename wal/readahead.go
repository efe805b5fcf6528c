package wal

import (
	"bytes"
	"slices"
	"sync"

	"github.com/cockroachdb/pebble/v2"
)

// Raft reads the log one entry at a time. Pebble may put hundreds of small entries into one block
// with a huge entry, and it cannot cache that block, so each of those reads would load the huge
// entry again. The store therefore reads about a block's worth of small entries at once.
const (
	readAheadBytes         = blockBytes
	maxReadAheadEntryBytes = readAheadBytes / 8
	recentEntries          = 4
	// The state machine and each follower that is catching up need one batch each.
	cachedBatches = 8
)

// readBatch holds the stored values of consecutive entries.
type readBatch struct {
	first  uint64
	values [][]byte
}

// readAheadCache holds the latest batches.
type readAheadCache struct {
	mu      sync.Mutex
	batches [cachedBatches]readBatch
	oldest  int
	// generation counts deletions, so that a batch that was read before a deletion is not cached after it.
	generation uint64
}

// get returns the value of an entry, or nil. The caller must not change the value.
func (c *readAheadCache) get(index uint64) (value []byte, generation uint64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, b := range &c.batches {
		if index >= b.first && index-b.first < uint64(len(b.values)) {
			return b.values[index-b.first], c.generation
		}
	}
	return nil, c.generation
}

func (c *readAheadCache) put(b readBatch, generation uint64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if generation == c.generation {
		c.batches[c.oldest] = b
		c.oldest = (c.oldest + 1) % cachedBatches
	}
}

func (c *readAheadCache) clear() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.generation++
	clear(c.batches[:])
}

// readAhead caches the small entries that are likely to be read after the one at index, and that one too.
// It goes towards the start of the log if the reader seems to be going that way.
func (s *Store) readAhead(index uint64, log bounds) error {
	following, generation := s.cache.get(index + 1)
	iter, err := s.db.NewIter(&pebble.IterOptions{LowerBound: entryKey(log.first), UpperBound: entryKey(log.last.Index + 1)})
	if err != nil {
		return err
	}
	backward := following != nil
	var values [][]byte
	next, budgetBytes := index, readAheadBytes
	for valid := iter.SeekGE(entryKey(index)); valid && bytes.Equal(iter.Key(), entryKey(next)); {
		value, err := iter.ValueAndErr()
		// Close returns the error, if there is one.
		if budgetBytes -= len(value); err != nil || budgetBytes < 0 {
			break
		}
		values = append(values, bytes.Clone(value))
		if backward {
			valid, next = iter.Prev(), next-1
		} else {
			valid, next = iter.Next(), next+1
		}
	}
	batch := readBatch{first: index, values: values}
	if backward {
		batch.first = next + 1
		slices.Reverse(values)
	}
	s.cache.put(batch, generation)
	return iter.Close()
}
