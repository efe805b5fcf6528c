package sets

import (
	"math"

	"github.com/zeebo/xxh3"

	"rankd/engine/internal/board"
	"rankd/engine/internal/keyspace"
	"rankd/engine/internal/names"
	"rankd/engine/internal/wire"
	"rankd/skiplist"
)

// A patch holds members and runs as a snapshot does, and these records. In a patch, tagHidden comes
// before a member or a removal that concerns the hidden rows.
const (
	tagRemove      = tagDetailedRun + 1 + iota // member
	tagRemoveRange                             // the length that the range had on the source, its first member and its last
	tagHeader                                  // what AppendHeader writes
)

func (s *set) Patch(r *wire.Reader) {
	for patchMembers(r, &s.Board, false) {
	}
}

func (s *sortedSet) Patch(r *wire.Reader) {
	for {
		switch {
		case keyspace.TakeTag(r, tagHeader):
			s.patchHeader(r)
		case keyspace.TakeTag(r, tagHidden):
			s.patchHidden(r)
		case !patchMembers(r, &s.Board, true):
			return
		}
	}
}

func (s *sortedSet) patchHeader(r *wire.Reader) {
	read := readSortedSetHeader(r, s.Layout()).(*sortedSet)
	if r.Err != nil {
		read.Release()
		return
	}
	read.set = s.set
	if hidden := s.hidden(); hidden != nil {
		hidden.Release()
	}
	*s = *read
}

func (s *sortedSet) patchHidden(r *wire.Reader) {
	if s.header == nil {
		r.Fail()
		return
	}
	if s.header.hidden == nil {
		s.header.hidden = new(board.New(s.Layout()))
	}
	if !patchMember(r, s.header.hidden, true) {
		r.Fail()
	}
}

// patchMembers applies the next record, and reports false if that is not about members.
func patchMembers(r *wire.Reader, b *board.Board, isSorted bool) bool {
	if patchMember(r, b, isSorted) {
		return true
	}
	if keyspace.TakeTag(r, tagRemoveRange) {
		removeBetween(r, b)
		return true
	}
	run, isRun := openRun(r)
	if isRun {
		putRun(&run, b, isSorted)
	}
	return isRun
}

func patchMember(r *wire.Reader, b *board.Board, isSorted bool) bool {
	if keyspace.TakeTag(r, tagRemove) {
		if ref := b.Find(r.Bytes()); ref.Found {
			b.Remove(&ref)
		}
		return true
	}
	entry, ok := ReadMember(r)
	if ok && !suits(&entry, countFields(b, &entry), isSorted) {
		r.Fail()
	} else if ok {
		b.Put(entry)
	}
	return ok
}

func removeBetween(r *wire.Reader, b *board.Board) {
	r.Int()
	first, hasFirst := ReadMember(r)
	last, hasLast := ReadMember(r)
	fields := countFields(b, &first)
	if !hasFirst || !hasLast || !suits(&first, fields, true) || !suits(&last, fields, true) {
		r.Fail()
		return
	}
	b.RemoveRange(b.CountBefore(first, false), b.CountBefore(last, true))
}

func putRun(run *runReader, b *board.Board, isSorted bool) {
	const blockLen = skiplist.MaxBlockLen
	coded, entries := make([]board.CodedEntry, 0, blockLen), make([]board.Entry, blockLen)
	buffers := new([blockLen][names.MaxNumberedBytes]byte)
	for !run.ended {
		coded = run.read(coded[:0], blockLen)
		fields := 0
		for i := range coded {
			entries[i] = coded[i].Decode(buffers[i][:])
			if i == 0 {
				fields = countFields(b, &entries[0])
			}
			if !suits(&entries[i], fields, isSorted) {
				run.Fail()
				return
			}
		}
		b.PutAll(entries[:len(coded)])
	}
}

// countFields is the number of fields in each score of a board. The entry decides that for an empty board.
func countFields(b *board.Board, entry *board.Entry) (n int) {
	switch {
	case b.Len() == 0:
		_, n = entry.Detail.Fields()
	case b.HasDetails():
		_, n = b.At(0).Detail.Fields()
	}
	return n
}

// suits reports whether an entry has a place in the order of a board.
func suits(entry *board.Entry, fields int, isSorted bool) bool {
	values, n := entry.Detail.Fields()
	return n == fields && !math.IsNaN(entry.Score) && (n == 0 || entry.Score == float64(values[0])) &&
		(isSorted || entry.Tie == 0 && len(entry.Detail) == 0)
}

// Fingerprint samples by rank. A member that the copy has in a wrong place shifts the ranks of all that lie between.
func (s *set) Fingerprint() uint64 {
	const membersPerSample, maxSamples = 256, 64
	samples := min(s.Len(), 2+s.Len()/membersPerSample, maxSamples)
	hash := uint64(s.Len())<<32 + uint64(s.MembersBytes())
	var record []byte
	for i := range samples {
		entry := s.At(i * (s.Len() - 1) / max(samples-1, 1))
		entry.Member = entry.Member[:min(len(entry.Member), board.LongMemberBytes)]
		record = AppendMember(record[:0], entry)
		hash = xxh3.HashSeed(record, hash)
	}
	return hash
}

func (s *sortedSet) Fingerprint() uint64 {
	return xxh3.HashSeed(wire.AppendInt(wire.AppendInt(wire.AppendInt(nil, hiddenOf(s).Len()), s.serial), s.Timer()), s.set.Fingerprint())
}

func (s *sortedSet) ExchangeItems(other keyspace.Content) { swap(&s.Board, BoardOf(other)) }
