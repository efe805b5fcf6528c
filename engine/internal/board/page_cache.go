package board

import (
	"bytes"
	"sync/atomic"
)

// Page identifies a range of members near one end of a board, and the encoding of its reply.
type Page struct {
	Skip, Len int
	FromTop   bool
	Encoding  uint8
}

// pageCache holds a few encoded pages until a write affects their ranks. Readers fill it
// concurrently, so its fields are atomic.
type pageCache struct {
	slots [4]atomic.Pointer[cachedPage]
	next  atomic.Int64
}

type cachedPage struct {
	Page
	farScore float64 // the score of the page's member that is furthest from the page's end of the board
	encoded  []byte
}

// invalidate drops every page whose contents or ranks may be affected by a change to the scores
// from low to high.
func (p *pageCache) invalidate(low, high float64) {
	for i := range p.slots {
		cached := p.slots[i].Load()
		if cached != nil && (cached.FromTop && high >= cached.farScore || !cached.FromTop && low <= cached.farScore) {
			p.slots[i].Store(nil)
		}
	}
}

func (p *pageCache) wasEverFilled() bool { return p.next.Load() > 0 }

// CachedPage returns the bytes that CachePage stored for a page. It returns nil if there are none,
// or if the page may have changed since.
func (b *Board) CachedPage(page Page) []byte {
	for i := 0; b.sharded != nil && i < len(b.sharded.pages.slots); i++ {
		if cached := b.sharded.pages.slots[i].Load(); cached != nil && cached.Page == page {
			return cached.encoded
		}
	}
	return nil
}

// CachePage stores a copy of an encoded page. It does so only if the page is near one end of the
// board and is small compared with the board.
func (b *Board) CachePage(page Page, encoded []byte) {
	const maxReach, membersPerByte = 1000, 4
	reach := page.Skip + page.Len
	if b.sharded == nil || page.Len == 0 || reach > maxReach || reach >= b.Len() || len(encoded)*membersPerByte > b.Len() {
		return
	}
	farRank := reach - 1
	if page.FromTop {
		farRank = b.Len() - reach
	}
	p := &b.sharded.pages
	slot := int(p.next.Add(1)) % len(p.slots)
	for i := range p.slots {
		if p.slots[i].Load() == nil {
			slot = i
		}
	}
	p.slots[slot].Store(&cachedPage{page, b.At(farRank).Score, bytes.Clone(encoded)})
}
