package board

import (
	"rankd/engine/internal/names"
	"rankd/skiplist"
)

// StartAppending prepares an empty board for about n members, which is far quicker than letting it
// grow. Until FinishAppending, the caller may only append, ask for the length and size, or release the board.
func (b *Board) StartAppending(n int) {
	if n > b.layout.PackedLen && b.sharded == nil {
		b.unpack()
		b.sharded.members.Reserve(n)
		b.sharded.filler = b.sharded.members.Fill(n)
	}
}

// FinishAppending makes the board ready for any use.
func (b *Board) FinishAppending() {
	if s := b.sharded; s != nil && s.filler != nil {
		s.filler.Finish()
		s.filler = nil
	}
}

// Append adds new members that are already sorted and that sort after all existing members. It is
// the fastest way to build a board.
func (b *Board) Append(entries []Entry) {
	b.ReservePacked(len(entries), func(i int) Entry { return entries[i] })
	for ; len(entries) > 0 && b.sharded == nil; entries = entries[1:] {
		if !b.fitsPacked(&entries[0]) {
			b.unpack()
			break
		}
		b.packed.append(&entries[0])
	}
	if len(entries) > 0 {
		plain := new(names.Coding)
		b.sharded.append(len(entries), func(i int, filler *names.Filler) (float64, uint32) {
			return entries[i].Score, b.sharded.fill(filler, plain, entries[i].Member, entries[i].Tie, entries[i].Detail)
		})
	}
}

// AppendCoded is like Append, for entries that a Frozen view has yielded. Their codings must never change.
func (b *Board) AppendCoded(entries []CodedEntry) {
	for ; len(entries) > 0 && b.sharded == nil; entries = entries[1:] {
		b.Append([]Entry{entries[0].Decode(nil)})
	}
	if len(entries) > 0 {
		b.sharded.append(len(entries), func(i int, filler *names.Filler) (float64, uint32) {
			return entries[i].Score, b.sharded.fill(filler, entries[i].Coding, entries[i].Code, entries[i].Tie, entries[i].Detail)
		})
	}
}

func (s *sharded) fill(filler *names.Filler, coding *names.Coding, code []byte, tie int64, detail Detail) (handle uint32) {
	s.admit(detail)
	return filler.Add(coding, code, names.Extras{Tie: tie, Detail: detail})
}

func (s *sharded) append(n int, add func(i int, filler *names.Filler) (score float64, handle uint32)) {
	filler := s.filler
	if filler == nil {
		filler = s.members.Fill(n)
		defer filler.Finish()
	}
	var scores [skiplist.MaxBlockLen]float64
	var handles [skiplist.MaxBlockLen]uint32
	for from := 0; from < n; from += len(scores) {
		count := min(len(scores), n-from)
		for i := range count {
			scores[i], handles[i] = add(from+i, filler)
			scores[i] = withoutNegativeZero(scores[i])
		}
		s.pages.invalidate(scores[0], scores[count-1])
		for i := 0; i < count && s.hasFields(); i++ {
			scores[i] = (&Entry{Score: scores[i], Detail: s.members.Detail(handles[i])}).sortKey()
		}
		shard := s.shards.last()
		shard.Append(scores[:count], handles[:count])
		s.shards.resized(shard)
	}
}
