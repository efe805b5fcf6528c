package tokens

import "sync"

// pins keeps the chunks that a walk has yet to read. The walk frees each as it passes, if the log
// has dropped it by then. So no step has to free a whole store.
type pins struct {
	// mu is needed because a store may be released on another goroutine while the walk goes on.
	mu     sync.Mutex
	chunks chunkList
}

func (p *pins) pin(chunks chunkList) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.chunks = chunks
}

func (p *pins) isEmpty() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return len(p.chunks) == 0
}

// drop frees a chunk that the log no longer needs. If the chunk is pinned, drop returns its size instead.
func (p *pins) drop(c *chunk) (retainedBytes int) {
	p.mu.Lock()
	if i := p.chunks.position(c.first); i >= 0 && p.chunks[i] == c {
		defer p.mu.Unlock()
		c.isDropped = true
		return c.sizeBytes()
	}
	p.mu.Unlock() // A walk must not wait while a large store is unmapped.
	c.release()
	return 0
}

// unpin gives up the first n chunks, and returns the rest.
func (p *pins) unpin(n int) (rest chunkList) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, c := range p.chunks[:n] {
		if c.isDropped {
			c.release()
		}
	}
	clear(p.chunks[:n])
	p.chunks = p.chunks[n:]
	return p.chunks
}
