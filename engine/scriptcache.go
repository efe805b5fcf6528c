package engine

import (
	"bytes"
	"cmp"
	"container/list"
	"sync"
	"sync/atomic"

	"rankd/engine/internal/script"
)

const (
	shaLen = 40
	// As in Redis, the scripts that came with EVAL give way to newer ones, and
	// those of SCRIPT LOAD stay.
	maxEvalScripts = 500
	// maxScriptBytes bounds each of the two kinds.
	maxScriptBytes = 256 << 20

	errNoScript replyError = "NOSCRIPT No matching script. Please use EVAL."
)

// scriptCache is not part of the data: clients send a script again on NOSCRIPT.
type scriptCache struct {
	mu                     sync.Mutex
	bySHA                  map[string]*cachedScript
	recent                 list.List // of the scripts that came with EVAL, oldest first
	evalBytes, loadedBytes int
	limitBytes             int          // lowers maxScriptBytes, unless 0
	sizeBytes              atomic.Int64 // their sum, which can be read without the lock

	// compiling lets one script compile at a time, since that needs far more memory than its source.
	compiling sync.Mutex
}

type cachedScript struct {
	program   *script.Program
	sizeBytes int
	place     *list.Element // nil for a loaded script
}

// fitInto keeps the cache to a small part of the engine's memory limit.
func (c *scriptCache) fitInto(memoryLimitBytes int) {
	const share, leastBytes = 16, 4 << 20
	c.mu.Lock()
	defer c.mu.Unlock()
	c.limitBytes = 0
	if memoryLimitBytes > 0 {
		c.limitBytes = min(max(memoryLimitBytes/share, leastBytes), maxScriptBytes)
	}
}

func (c *scriptCache) resolve(shaOrSource []byte, bySHA bool) (*script.Program, error) {
	if !bySHA {
		return c.compile(shaOrSource, false)
	}
	if program := c.find(string(bytes.ToLower(shaOrSource))); program != nil {
		return program, nil
	}
	return nil, errNoScript
}

func (c *scriptCache) find(sha string) *script.Program {
	c.mu.Lock()
	defer c.mu.Unlock()
	cached := c.bySHA[sha]
	if cached == nil {
		return nil
	}
	if cached.place != nil {
		c.recent.MoveToBack(cached.place)
	}
	return cached.program
}

func (c *scriptCache) compile(source []byte, keep bool) (program *script.Program, err error) {
	if program = c.find(script.SHA(source)); program != nil && !keep {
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
	return program, c.add(&cachedScript{program: program, sizeBytes: program.SizeBytes()}, keep)
}

func (c *scriptCache) add(added *cachedScript, keep bool) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	defer func() { c.sizeBytes.Store(int64(c.evalBytes + c.loadedBytes)) }()
	old, limitBytes := c.bySHA[added.program.SHA], cmp.Or(c.limitBytes, maxScriptBytes)
	switch {
	case old != nil && old.place == nil:
		return nil
	case keep && c.loadedBytes+added.sizeBytes > limitBytes:
		return errorf("ERR the loaded scripts would take more than %d bytes; use SCRIPT FLUSH", limitBytes)
	case old != nil:
		c.evict(old)
	case c.bySHA == nil:
		c.bySHA = map[string]*cachedScript{}
	}
	if c.bySHA[added.program.SHA] = added; keep {
		c.loadedBytes += added.sizeBytes
		return nil
	}
	added.place = c.recent.PushBack(added)
	for c.evalBytes += added.sizeBytes; c.recent.Len() > maxEvalScripts || c.evalBytes > limitBytes; {
		c.evict(c.recent.Front().Value.(*cachedScript))
	}
	return nil
}

func (c *scriptCache) evict(cached *cachedScript) {
	c.recent.Remove(cached.place)
	c.evalBytes -= cached.sizeBytes
	delete(c.bySHA, cached.program.SHA)
}

// LoadScript compiles a script and keeps it. An error is the reply to send.
func (e *Engine) LoadScript(source []byte) (sha string, err error) {
	program, err := e.scripts.compile(source, true)
	if err != nil {
		return "", err
	}
	return program.SHA, nil
}

// HasScript reports whether EVALSHA would find a script.
func (e *Engine) HasScript(sha []byte) bool {
	return len(sha) == shaLen && e.scripts.find(string(bytes.ToLower(sha))) != nil
}

// CountScripts is the number of scripts in the cache.
func (e *Engine) CountScripts() int {
	e.scripts.mu.Lock()
	defer e.scripts.mu.Unlock()
	return len(e.scripts.bySHA)
}

// FlushScripts empties the cache.
func (e *Engine) FlushScripts() {
	c := &e.scripts
	c.mu.Lock()
	defer c.mu.Unlock()
	c.recent.Init()
	c.bySHA, c.evalBytes, c.loadedBytes = nil, 0, 0
	c.sizeBytes.Store(0)
}
