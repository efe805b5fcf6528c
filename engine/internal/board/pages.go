package board

import (
	"bytes"
	"sync/atomic"
)

// Page is a run of members near one end of a board, in some encoding.
type Page struct {
	Skip, Len int
	FromTop   bool
	Encoding  uint8
}

// pages keeps a few encoded pages until a write reaches their ranks. Readers fill
// it, beside each other.
type pages struct {
	kept [4]atomic.Pointer[keptPage]
	next atomic.Int64
}

type keptPage struct {
	Page
	farScore float64 // of its member that is furthest from its end
	encoded  []byte
}

// touch drops the pages that a change to scores from low to high may show in, or shift.
func (p *pages) touch(low, high float64) {
	for i := range p.kept {
		if k := p.kept[i].Load(); k != nil && (k.FromTop && high >= k.farScore || !k.FromTop && low <= k.farScore) {
			p.kept[i].Store(nil)
		}
	}
}

func (p *pages) holdsAny() bool { return p.next.Load() > 0 }

// Kept returns what Keep was given for a page, or nil if that may have changed.
func (b *Board) Kept(page Page) []byte {
	for i := 0; b.sharded != nil && i < len(b.sharded.pages.kept); i++ {
		if k := b.sharded.pages.kept[i].Load(); k != nil && k.Page == page {
			return k.encoded
		}
	}
	return nil
}

// Keep remembers a copy of an encoded page, if that is near an end and small beside the board.
func (b *Board) Keep(page Page, encoded []byte) {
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
	slot := int(p.next.Add(1)) % len(p.kept)
	for i := range p.kept {
		if p.kept[i].Load() == nil {
			slot = i
		}
	}
	p.kept[slot].Store(&keptPage{page, b.At(farRank).Score, bytes.Clone(encoded)})
}
