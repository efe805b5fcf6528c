package router

import (
	"errors"
	"maps"
	"sync"
	"sync/atomic"

	"rankd/engine"
	"rankd/engine/part"
	"rankd/engine/resp"
	"rankd/engine/slot"
)

// The cache of layouts is copied at each change, so that lookups need no lock. These limits bound that copy and its memory.
const (
	maxLayouts     = 2048
	maxLayoutBytes = 16 << 20
)

// board is a spread board as this node knows it.
type board struct {
	*engine.SpreadBoard
	headSlot  int
	sizeBytes int
	batches   batcher
}

// layouts is one state of the cache, and never changes. The nil value is the empty cache.
type layouts struct {
	byName map[string]*board
	// lengths has a bit for the length of each name, modulo 64. It spares most other keys the lookup.
	lengths uint64
}

func lengthBit(name []byte) uint64 { return 1 << (len(name) % 64) }

func (l *layouts) find(name []byte) *board {
	if l == nil || l.lengths&lengthBit(name) == 0 {
		return nil
	}
	return l.byName[string(name)]
}

// boardOf returns nil unless the call is to be answered by the parts of a known board.
func (l *layouts) boardOf(call *engine.Call) *board {
	if l == nil || !goesToParts(call) {
		return nil
	}
	return l.find(boardNameIn(call))
}

func goesToParts(call *engine.Call) bool {
	kind := call.SpreadKind()
	return kind == engine.ForMembers || kind == engine.ForAllParts
}

func boardNameIn(call *engine.Call) []byte { return call.Args[call.Command.Keys.First] }

// layoutCache holds the layouts that heads have named. A stale one costs a retry, because its parts say that they are gone.
type layoutCache struct {
	current atomic.Pointer[layouts]
	mu      sync.Mutex // is held to replace current
}

// set records a board's layout, or with nil that the board is not spread. It returns a state that says so.
func (c *layoutCache) set(name []byte, found *engine.SpreadBoard) *layouts {
	c.mu.Lock()
	defer c.mu.Unlock()
	old := c.current.Load()
	if known := old.find(name); known == nil && found == nil || known != nil && found != nil && known.Layout.ID == found.Layout.ID {
		return old
	}
	next := &layouts{byName: map[string]*board{}}
	if old != nil {
		maps.Copy(next.byName, old.byName)
	}
	delete(next.byName, string(name))
	var added *board
	roomBytes := maxLayoutBytes
	if found != nil {
		const keyOverheadBytes = 48
		added = &board{SpreadBoard: found, headSlot: slot.Of(name), sizeBytes: len(found.Keys) * (len(name) + keyOverheadBytes)}
		roomBytes -= added.sizeBytes
	}
	kept := 0
	for other, b := range next.byName { // The order of a map is random, and so is the choice of the layouts to evict.
		if kept == maxLayouts-1 || b.sizeBytes > roomBytes {
			delete(next.byName, other)
			continue
		}
		kept, roomBytes, next.lengths = kept+1, roomBytes-b.sizeBytes, next.lengths|lengthBit(b.Name)
	}
	if added != nil {
		next.byName[string(name)], next.lengths = added, next.lengths|lengthBit(name)
	}
	if len(next.byName) == 0 {
		next = nil
	}
	c.current.Store(next)
	return next
}

// layoutsFor returns the layouts by which a request's calls are routed.
func (r *Router) layoutsFor(request *Request) *layouts {
	if request.Verbatim || request.DB != 0 {
		return nil
	}
	return r.layouts.current.Load()
}

// Layout returns the layout that this node last saw for a board, or nil. It does not block.
func (r *Router) Layout(name []byte) *part.Layout {
	if b := r.layouts.current.Load().find(name); b != nil {
		return b.Layout
	}
	return nil
}

// GoesToParts reports whether this node can send a call to the parts of a spread board without asking the head.
// It also looks among its own group's keys, and does not block.
func (r *Router) GoesToParts(call *engine.Call) bool {
	if !goesToParts(call) {
		return false
	}
	name := boardNameIn(call)
	if r.Layout(name) != nil {
		return true
	}
	found := r.engine.SpreadBoard(name)
	if found != nil {
		r.layouts.set(name, found)
	}
	return found != nil
}

// FindLayout asks a board's head for its layout, which is nil unless the board is spread. It may block.
func (r *Router) FindLayout(name []byte) (*part.Layout, error) {
	if r.view() == nil {
		return nil, nil
	}
	known, err := r.askHead(name)
	if b := known.find(name); b != nil {
		return b.Layout, nil
	}
	return nil, err
}

// askHead brings the cache up to date for one board.
func (r *Router) askHead(name []byte) (*layouts, error) {
	request := &Request{Verbatim: true}
	request.Out = &resp.Writer{LimitBytes: unlimitedBytes}
	r.RunAll(request, []engine.Call{{Command: r.zcard, Args: [][]byte{[]byte(r.zcard.Name), name}}})
	reply := request.Out.Buffer
	switch standIn := engine.ReadStandIn(reply); {
	case standIn.Reason == engine.BoardIsSpread:
		return r.layouts.set(name, standIn.Board(name)), nil
	case standIn.Reason == engine.BoardWaits:
		return nil, errors.New(errBoardBusy)
	case invitesRetry(reply):
		return nil, errors.New(errorText(reply))
	}
	return r.layouts.set(name, nil), nil
}
