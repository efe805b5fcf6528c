// Package scriptcache keeps compiled Lua scripts by their SHA-1 hash.
//
// The cache is not part of the replicated data. A client that gets NOSCRIPT sends its script again.
package scriptcache

import (
	"bytes"
	"cmp"
	"container/list"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"rankd/engine/internal/script"
)

const (
	// SHALen is the length of a script's hash, in hexadecimal digits.
	SHALen = 40
	// MaxEvalScripts bounds the scripts that came with EVAL. As in Redis, the least
	// recently used of them is evicted, and the scripts of SCRIPT LOAD stay.
	MaxEvalScripts = 500
	// maxBytes bounds the memory of the EVAL scripts, and separately that of the loaded scripts.
	maxBytes = 256 << 20
)

// ErrNoScript is the reply to a hash that the cache does not have.
var ErrNoScript = errors.New("NOSCRIPT No matching script. Please use EVAL.") //nolint:staticcheck // Clients match on Redis's text.

// Cache is safe for concurrent use, and its zero value is empty. Its errors are replies for the client.
type Cache struct {
	mu                     sync.Mutex
	bySHA                  map[string]*cachedScript
	recent                 list.List // the scripts that came with EVAL, least recently used first
	evalBytes, loadedBytes int
	limitBytes             int          // replaces maxBytes with a lower limit, unless it is 0
	sizeBytes              atomic.Int64 // evalBytes + loadedBytes, for readers without the lock

	// compiling lets one script compile at a time, since compiling needs far more memory than the source.
	compiling sync.Mutex
}

type cachedScript struct {
	program   *script.Program
	sizeBytes int
	element   *list.Element // in recent; nil for a loaded script
}

// ApplyMemoryLimit limits the cache to a small fraction of the engine's memory limit. A limit of 0
// means that the engine has none.
func (c *Cache) ApplyMemoryLimit(memoryLimitBytes int) {
	const share, leastBytes = 16, 4 << 20
	c.mu.Lock()
	defer c.mu.Unlock()
	c.limitBytes = 0
	if memoryLimitBytes > 0 {
		c.limitBytes = min(max(memoryLimitBytes/share, leastBytes), maxBytes)
	}
}

// Resolve returns the program for the first argument of EVAL or EVALSHA.
func (c *Cache) Resolve(shaOrSource []byte, bySHA bool) (*script.Program, error) {
	if !bySHA {
		return c.compile(shaOrSource, false)
	}
	if len(shaOrSource) == SHALen {
		if program := c.find(string(bytes.ToLower(shaOrSource))); program != nil {
			return program, nil
		}
	}
	return nil, ErrNoScript
}

// Load compiles a script, and keeps it until Flush.
func (c *Cache) Load(source []byte) (*script.Program, error) { return c.compile(source, true) }

// Len is the number of scripts.
func (c *Cache) Len() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return len(c.bySHA)
}

// SizeBytes is the memory that the scripts hold. It takes no lock.
func (c *Cache) SizeBytes() int { return int(c.sizeBytes.Load()) }

// Flush empties the cache.
func (c *Cache) Flush() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.recent.Init()
	c.bySHA = nil
	c.evalBytes, c.loadedBytes = 0, 0
	c.sizeBytes.Store(0)
}

func (c *Cache) find(sha string) *script.Program {
	c.mu.Lock()
	defer c.mu.Unlock()
	cached := c.bySHA[sha]
	if cached == nil {
		return nil
	}
	if cached.element != nil {
		c.recent.MoveToBack(cached.element)
	}
	return cached.program
}

func (c *Cache) compile(source []byte, isLoaded bool) (program *script.Program, err error) {
	program = c.find(script.SHA(source))
	if program != nil && !isLoaded {
		return program, nil
	}
	if program == nil {
		c.compiling.Lock()
		program, err = script.Compile(source)
		c.compiling.Unlock()
		if err != nil {
			return nil, err
		}
	}
	return program, c.add(&cachedScript{program: program, sizeBytes: program.SizeBytes()}, isLoaded)
}

func (c *Cache) add(added *cachedScript, isLoaded bool) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	defer func() { c.sizeBytes.Store(int64(c.evalBytes + c.loadedBytes)) }()
	old, limitBytes := c.bySHA[added.program.SHA], cmp.Or(c.limitBytes, maxBytes)
	switch {
	case old != nil && old.element == nil:
		return nil
	case isLoaded && c.loadedBytes+added.sizeBytes > limitBytes:
		return fmt.Errorf("ERR the loaded scripts would take more than %d bytes; use SCRIPT FLUSH", limitBytes)
	case old != nil:
		c.evict(old)
	case c.bySHA == nil:
		c.bySHA = map[string]*cachedScript{}
	}
	c.bySHA[added.program.SHA] = added
	if isLoaded {
		c.loadedBytes += added.sizeBytes
		return nil
	}
	added.element = c.recent.PushBack(added)
	c.evalBytes += added.sizeBytes
	for c.recent.Len() > MaxEvalScripts || c.evalBytes > limitBytes {
		c.evict(c.recent.Front().Value.(*cachedScript))
	}
	return nil
}

func (c *Cache) evict(cached *cachedScript) {
	c.recent.Remove(cached.element)
	c.evalBytes -= cached.sizeBytes
	delete(c.bySHA, cached.program.SHA)
}
