package board

import (
	"bytes"
	"encoding/binary"
	"math"
	"slices"

	"rankd/engine/internal/names"
)

// packed is a small board in one allocation. Its header is the number of entries and the length of
// a names.Pattern. The pattern follows, and then the entries in order. Each entry consists of a
// header byte, the score, the member and, if it is not 0, the tie. An entry with a detail
// goes on with detailMark, the detail's length in two bytes, and the detail. A nil slice is an empty board.
//
// The pattern comes from the first member that has one. Every member that matches it is stored as
// its code, if that is shorter.
type packed []byte

const (
	packedHeaderBytes = 2
	// MaxPackedMemberBytes is the length of the longest member that a packed board can hold.
	MaxPackedMemberBytes = 64

	// detailMark is no entry's header byte.
	detailMark, detailHeadBytes = math.MaxUint8, 3
	// Each change moves half of a packed board, so details may only make it this long. Together with
	// the longest entries without details, every offset then fits 16 bits.
	maxPackedWithDetailsBytes = 32 << 10
)

// A member's form is its length if it is stored as bytes. Otherwise the form is firstCodeForm plus
// the length of its code, in steps of names.CodeStepBytes.
const (
	firstCodeForm = MaxPackedMemberBytes + 1
	forms         = firstCodeForm + names.MaxCodeBytes/names.CodeStepBytes + 1
)

// An entry's header byte is the form of its member plus one of these constants, which says how
// the entry is encoded. Most scores are integers that fit in 32 bits.
const (
	intHeader = iota * forms
	floatHeader
	tiedHeader // The entry has a float score and a tie.
)

const intBytes, floatBytes, tieBytes = 4, 8, 8

// headerLayout is what a header byte says about its entry. The offsets count from the header byte.
type headerLayout struct{ form, memberAt, memberEnd, entryBytes uint8 }

// headerLayouts is a table so that a scan of mixed entries has no branches to mispredict.
var headerLayouts = func() (layouts [math.MaxUint8 + 1]headerLayout) {
	for form := range uint8(forms) {
		memberBytes := form
		if form >= firstCodeForm {
			memberBytes = (form - firstCodeForm) * names.CodeStepBytes
		}
		intEnd, floatEnd := 1+intBytes+memberBytes, 1+floatBytes+memberBytes
		layouts[intHeader+form] = headerLayout{form, 1 + intBytes, intEnd, intEnd}
		layouts[floatHeader+form] = headerLayout{form, 1 + floatBytes, floatEnd, floatEnd}
		layouts[tiedHeader+form] = headerLayout{form, 1 + floatBytes, floatEnd, floatEnd + tieBytes}
	}
	return layouts
}()

func headerOf(entry *Entry, form uint8) byte {
	switch {
	case entry.Tie != 0:
		return tiedHeader + form
	case float64(int32(entry.Score)) == entry.Score:
		return intHeader + form
	}
	return floatHeader + form
}

func (p packed) len() int {
	if len(p) == 0 {
		return 0
	}
	return int(p[0])
}

func (p packed) firstOffset() int {
	if len(p) == 0 {
		return packedHeaderBytes
	}
	return packedHeaderBytes + int(p[1])
}

func (p packed) pattern() names.Pattern {
	if len(p) == 0 {
		return nil
	}
	return names.Pattern(p[packedHeaderBytes:p.firstOffset()])
}

// encode returns the bytes that stand for a member, which may be in buffer, and their form. The
// member must be short enough for a packed board.
func (p packed) encode(member []byte, buffer *[names.MaxCodeBytes]byte) (stored []byte, form uint8) {
	if code, matches := p.pattern().Encode(member, buffer[:]); matches && len(code) < len(member) {
		return code, uint8(firstCodeForm + len(code)/names.CodeStepBytes)
	}
	return member, uint8(len(member))
}

func (p packed) sizeOf(entry *Entry) int {
	var buffer [names.MaxCodeBytes]byte
	_, form := p.encode(entry.Member, &buffer)
	return int(headerLayouts[headerOf(entry, form)].entryBytes) + packedDetailBytes(entry.Detail)
}

func packedDetailBytes(detail Detail) int {
	if len(detail) == 0 {
		return 0
	}
	return detailHeadBytes + len(detail)
}

// end is the offset at which an entry ends, unless it has a detail.
func (p packed) end(offset int) int { return offset + int(headerLayouts[p[offset]].entryBytes) }

func (p packed) next(offset int) int {
	end := p.end(offset)
	if end < len(p) && p[end] == detailMark {
		return p.endOfDetail(end)
	}
	return end
}

func (p packed) endOfDetail(mark int) int {
	return mark + detailHeadBytes + int(p[mark+1]) + int(p[mark+2])<<8
}

func (p packed) detailAt(offset int) Detail {
	if end, next := p.end(offset), p.next(offset); next > end {
		return Detail(p[end+detailHeadBytes : next : next])
	}
	return nil
}

func (p packed) hasDetails() bool {
	for offset := p.firstOffset(); offset < len(p); offset = p.next(offset) {
		if p.detailAt(offset) != nil {
			return true
		}
	}
	return false
}

func (p packed) storedAt(offset int) (stored []byte, form uint8) {
	layout := headerLayouts[p[offset]]
	return p[offset+int(layout.memberAt) : offset+int(layout.memberEnd)], layout.form
}

func (p packed) scoreAt(offset int) float64 {
	if p[offset] < floatHeader {
		return float64(int32(binary.LittleEndian.Uint32(p[offset+1:])))
	}
	return math.Float64frombits(binary.LittleEndian.Uint64(p[offset+1:]))
}

func (p packed) tieAt(offset int) int64 {
	if p[offset] < tiedHeader {
		return 0
	}
	return int64(binary.LittleEndian.Uint64(p[p.end(offset)-tieBytes:]))
}

// entryAt decodes a member that is stored as a code into buffer, and returns the unused part of buffer.
func (p packed) entryAt(offset int, buffer []byte) (entry Entry, rest []byte) {
	member, form := p.storedAt(offset)
	if form >= firstCodeForm {
		member = p.pattern().AppendName(buffer[:0], member)
		member, buffer = slices.Clip(member), member[len(member):]
	}
	return Entry{member, p.scoreAt(offset), p.tieAt(offset), p.detailAt(offset)}, buffer
}

// memberLen returns the length of a member, and whether entryAt has to decode it.
func (p packed) memberLen(offset int) (length int, isCode bool) {
	stored, form := p.storedAt(offset)
	if form >= firstCodeForm {
		return p.pattern().NameLen(stored), true
	}
	return len(stored), false
}

func (p packed) memberBytes() (total int) {
	for offset := p.firstOffset(); offset < len(p); offset = p.next(offset) {
		length, _ := p.memberLen(offset)
		total += length
	}
	return total
}

func (p packed) skip(offset, entries int) int {
	for range entries {
		offset = p.next(offset)
	}
	return offset
}

func (p packed) offsetOf(rank int) int { return p.skip(p.firstOffset(), rank) }

func (p packed) find(member []byte) Ref {
	if len(member) > MaxPackedMemberBytes {
		return Ref{Entry: Entry{Member: member}}
	}
	var buffer [names.MaxCodeBytes]byte
	wanted, wantedForm := p.encode(member, &buffer)
	for rank, offset := 0, p.firstOffset(); offset < len(p); {
		if p[offset] == detailMark {
			offset = p.endOfDetail(offset)
			continue
		}
		if stored, form := p.storedAt(offset); form == wantedForm && haveSameEnds(stored, wanted) && bytes.Equal(stored, wanted) {
			return Ref{Entry: Entry{member, p.scoreAt(offset), p.tieAt(offset), p.detailAt(offset)}, Found: true, offset: offset, rank: rank}
		}
		rank, offset = rank+1, p.end(offset)
	}
	return Ref{Entry: Entry{Member: member}}
}

// haveSameEnds compares the first and the last bytes of two slices of one length. That rules out
// most members without a call.
func haveSameEnds(a, b []byte) bool {
	return len(a) == 0 || (a[0]^b[0])|(a[len(a)-1]^b[len(b)-1]) == 0
}

// seekScore finds the first entry whose score is at least score. Like find, it tests the header
// byte that it has to load anyway for detailMark, which is cheaper than calling next.
func (p packed) seekScore(score float64) (rank, offset int) {
	for offset = p.firstOffset(); offset < len(p); {
		switch {
		case p[offset] == detailMark:
			offset = p.endOfDetail(offset)
		case p.scoreAt(offset) < score:
			rank, offset = rank+1, p.end(offset)
		default:
			return rank, offset
		}
	}
	return rank, offset
}

func (p packed) countBefore(score float64, tieBelow func(Entry) bool) int {
	var buffer []byte
	rank, offset := p.seekScore(score)
	for ; offset < len(p) && p.scoreAt(offset) == score; rank, offset = rank+1, p.next(offset) {
		if buffer == nil && len(p.pattern()) > 0 {
			buffer = make([]byte, MaxPackedMemberBytes)
		}
		if entry, _ := p.entryAt(offset, buffer); !tieBelow(entry) {
			break
		}
	}
	return rank
}

func (p packed) walk(from, to int, reverse bool, yield func(Entry) bool) {
	if from >= to {
		return
	}
	var space [math.MaxUint8]uint16
	offsets := space[:to-from]
	offset, decodedBytes := p.offsetOf(from), 0
	for i := range offsets {
		if length, isCode := p.memberLen(offset); isCode {
			decodedBytes += length
		}
		offsets[i], offset = uint16(offset), p.next(offset)
	}
	if reverse {
		slices.Reverse(offsets)
	}
	buffer := make([]byte, 0, decodedBytes)
	for _, offset := range offsets {
		var entry Entry
		entry, buffer = p.entryAt(int(offset), buffer)
		if !yield(entry) {
			return
		}
	}
}

// adoptPattern gives a board that has no pattern the pattern of a member that is about to be added.
// No earlier member can match it, because that member would have had a pattern of its own.
func (p *packed) adoptPattern(member []byte) {
	if len(p.pattern()) > 0 {
		return
	}
	var buffer [names.MaxPatternBytes]byte
	if pattern := names.PatternOf(member, buffer[:]); len(pattern) > 0 {
		copy(p.openGap(packedHeaderBytes, len(pattern)), pattern)
		(*p)[1] = byte(len(pattern))
	}
}

func (p *packed) insert(entry *Entry) {
	p.adoptPattern(entry.Member)
	var buffer [MaxPackedMemberBytes]byte
	_, offset := p.seekScore(entry.Score)
	for ; offset < len(*p) && p.scoreAt(offset) == entry.Score; offset = p.next(offset) {
		if other, _ := p.entryAt(offset, buffer[:]); Compare(other, *entry) >= 0 {
			break
		}
	}
	p.insertAt(offset, entry)
}

// append adds an entry that sorts after all others.
func (p *packed) append(entry *Entry) {
	p.adoptPattern(entry.Member)
	p.insertAt(max(len(*p), packedHeaderBytes), entry)
}

// grow makes room for extraBytes more. It does not double the capacity, because there may be a
// million boards. slices.Grow rounds up to the allocator's size class, which gives a little spare
// room at no cost.
func (p *packed) grow(extraBytes int) {
	if size := max(len(*p), packedHeaderBytes) + extraBytes; size > cap(*p) {
		*p = append(slices.Grow(packed(nil), size), *p...)
	}
}

func (p *packed) openGap(offset, size int) (gap []byte) {
	oldLen := max(len(*p), packedHeaderBytes)
	p.grow(size)
	*p = (*p)[:oldLen+size]
	copy((*p)[offset+size:], (*p)[offset:oldLen])
	return (*p)[offset : offset+size]
}

func (p *packed) insertAt(offset int, entry *Entry) {
	var buffer [names.MaxCodeBytes]byte
	stored, form := p.encode(entry.Member, &buffer)
	header := headerOf(entry, form)
	layout := headerLayouts[header]
	place := p.openGap(offset, int(layout.entryBytes)+packedDetailBytes(entry.Detail))
	place[0] = header
	if header < floatHeader {
		binary.LittleEndian.PutUint32(place[1:], uint32(int32(entry.Score)))
	} else {
		binary.LittleEndian.PutUint64(place[1:], math.Float64bits(withoutNegativeZero(entry.Score)))
	}
	copy(place[layout.memberAt:], stored)
	if header >= tiedHeader {
		binary.LittleEndian.PutUint64(place[layout.memberEnd:], uint64(entry.Tie))
	}
	if rest := place[layout.entryBytes:]; len(rest) > 0 {
		rest[0] = detailMark
		binary.LittleEndian.PutUint16(rest[1:], uint16(len(entry.Detail)))
		copy(rest[detailHeadBytes:], entry.Detail)
	}
	(*p)[0]++
}

func (p *packed) remove(offset, entries int) {
	data := slices.Delete(*p, offset, p.skip(offset, entries))
	data[0] -= byte(entries)
	if len(data) < cap(data)/4 {
		data = slices.Clone(data)
	}
	*p = data
}
