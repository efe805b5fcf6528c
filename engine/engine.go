// Package engine runs Redis commands on data in memory.
//
// It is deterministic: it has no clock, socket or disk, and the same log
// entries always lead to the same data. A caller encodes requests as an entry,
// makes that durable, and only then applies it.
package engine

import (
	"sync"

	"rankd/engine/internal/board"
	"rankd/engine/internal/keyspace"
	"rankd/skiplist/slab"
)

// Databases is the number of databases.
const Databases = keyspace.Databases

// Engine is safe for concurrent use. Close must be called to return its memory.
type Engine struct {
	mu     sync.RWMutex
	space  *keyspace.Keyspace
	writer execution // scratch space for whoever holds mu for writing
	// readers lends scratch space, so that a read allocates nothing.
	readers sync.Pool
}

// New makes an empty engine.
func New() *Engine { return newEngine(board.DefaultLayout()) }

func newEngine(layout *board.Layout) *Engine {
	return &Engine{space: keyspace.New(layout)}
}

// Close ends a running snapshot and drops all data.
func (e *Engine) Close() {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.clear()
}

func (e *Engine) clear() {
	e.space.Close()
	e.space = keyspace.New(e.space.Layout())
}

// Read answers calls that do not write, from the first on, and returns how many.
// It stops early once there is enough output to send, so that a pipeline of
// long replies neither piles up nor holds off writers.
func (e *Engine) Read(request *Request) (answered int) {
	const enoughBytes = 64 << 10
	x, ok := e.readers.Get().(*execution)
	if !ok {
		x = new(execution)
	}
	defer e.readers.Put(x)
	e.mu.RLock()
	defer e.mu.RUnlock()
	return x.run(e.space, request, len(request.Out.Buffer)+enoughBytes)
}

// DatabaseStats describes one database.
type DatabaseStats struct {
	Keys int
}

// Stats describes each database.
func (e *Engine) Stats() (stats [Databases]DatabaseStats) {
	e.mu.RLock()
	defer e.mu.RUnlock()
	for db := range stats {
		stats[db] = DatabaseStats{Keys: e.space.Len(db)}
	}
	return stats
}

// MappedBytes is the memory that the engines of this process hold outside the Go heap.
func MappedBytes() int { return int(slab.MappedBytes()) }
