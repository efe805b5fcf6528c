package board

import (
	"bytes"
	"encoding/binary"
	"math"
	"slices"
)

// packed is a small board in one allocation. Its first byte is the number of entries, and the
// entries follow in order. Each entry consists of a header byte, the score, the member and, if it
// is not 0, the tie. A nil slice is an empty board.
type packed []byte

const (
	packedHeaderBytes = 1
	// MaxPackedMemberBytes is the length of the longest member that a packed board can hold.
	MaxPackedMemberBytes = 64
)

// An entry's header byte is the length of its member plus one of these constants, which says how
// the entry is encoded. Most scores are integers that fit in 32 bits.
const (
	intHeader = iota * (MaxPackedMemberBytes + 1)
	floatHeader
	tiedHeader // The entry has a float score and a tie.
)

const intBytes, floatBytes, tieBytes = 4, 8, 8

func headerOf(entry Entry) byte {
	header := floatHeader
	if entry.Tie != 0 {
		header = tiedHeader
	} else if float64(int32(entry.Score)) == entry.Score {
		header = intHeader
	}
	return byte(header + len(entry.Member))
}

func entryBytes(header byte) int {
	switch {
	case header < floatHeader:
		return 1 + intBytes + int(header-intHeader)
	case header < tiedHeader:
		return 1 + floatBytes + int(header-floatHeader)
	}
	return 1 + floatBytes + int(header-tiedHeader) + tieBytes
}

func (p packed) len() int {
	if len(p) == 0 {
		return 0
	}
	return int(p[0])
}

func (p packed) memberBytes() (total int) {
	p.walk(0, p.len(), false, func(entry Entry) bool {
		total += len(entry.Member)
		return true
	})
	return total
}

func (p packed) entryAt(offset int) (entry Entry, next int) {
	header := p[offset]
	next = offset + entryBytes(header)
	body := p[offset+1 : next]
	if header < floatHeader {
		return Entry{Member: body[intBytes:], Score: float64(int32(binary.LittleEndian.Uint32(body)))}, next
	}
	entry = Entry{Member: body[floatBytes:], Score: math.Float64frombits(binary.LittleEndian.Uint64(body))}
	if header >= tiedHeader {
		entry.Member, entry.Tie = entry.Member[:header-tiedHeader], int64(binary.LittleEndian.Uint64(p[next-tieBytes:]))
	}
	return entry, next
}

func putEntry(place []byte, header byte, entry Entry) {
	place[0] = header
	body := place[1:]
	if header < floatHeader {
		binary.LittleEndian.PutUint32(body, uint32(int32(entry.Score)))
		copy(body[intBytes:], entry.Member)
		return
	}
	binary.LittleEndian.PutUint64(body, math.Float64bits(withoutNegativeZero(entry.Score)))
	copy(body[floatBytes:], entry.Member)
	if header >= tiedHeader {
		binary.LittleEndian.PutUint64(body[len(body)-tieBytes:], uint64(entry.Tie))
	}
}

func (p packed) skip(offset, entries int) int {
	for range entries {
		offset += entryBytes(p[offset])
	}
	return offset
}

func (p packed) offsetOf(rank int) int { return p.skip(packedHeaderBytes, rank) }

func (p packed) find(member []byte) Ref {
	offset := packedHeaderBytes
	for rank := range p.len() {
		entry, next := p.entryAt(offset)
		if bytes.Equal(entry.Member, member) {
			return Ref{Entry: Entry{member, entry.Score, entry.Tie}, Found: true, offset: offset, rank: rank}
		}
		offset = next
	}
	return Ref{Entry: Entry{Member: member}}
}

func (p packed) seek(score float64, tieBelow func(Entry) bool) (rank, offset int) {
	for offset = packedHeaderBytes; offset < len(p); rank++ {
		entry, next := p.entryAt(offset)
		if entry.Score > score || entry.Score == score && !tieBelow(entry) {
			break
		}
		offset = next
	}
	return rank, offset
}

func (p packed) walk(from, to int, reverse bool, yield func(Entry) bool) {
	if from >= to {
		return
	}
	var buffer [math.MaxUint8]uint16
	offsets := buffer[:to-from]
	offset := p.offsetOf(from)
	for i := range offsets {
		offsets[i], offset = uint16(offset), p.skip(offset, 1)
	}
	if reverse {
		slices.Reverse(offsets)
	}
	for _, offset := range offsets {
		if entry, _ := p.entryAt(int(offset)); !yield(entry) {
			return
		}
	}
}

func (p *packed) insert(entry Entry) {
	_, offset := p.seek(entry.Score, func(other Entry) bool { return Compare(other, entry) < 0 })
	p.insertAt(offset, entry)
}

// grow makes room for extraBytes more. It does not double the capacity, because there may be a
// million boards. slices.Grow rounds up to the allocator's size class, which gives a little spare
// room at no cost.
func (p *packed) grow(extraBytes int) {
	if size := max(len(*p), packedHeaderBytes) + extraBytes; size > cap(*p) {
		*p = append(slices.Grow(packed(nil), size), *p...)
	}
}

func (p *packed) insertAt(offset int, entry Entry) {
	header := headerOf(entry)
	size := entryBytes(header)
	oldLen := max(len(*p), packedHeaderBytes)
	p.grow(size)
	data := (*p)[:oldLen+size]
	copy(data[offset+size:], data[offset:oldLen])
	putEntry(data[offset:offset+size], header, entry)
	data[0]++
	*p = data
}

func (p *packed) remove(offset, entries int) {
	data := slices.Delete(*p, offset, p.skip(offset, entries))
	data[0] -= byte(entries)
	if len(data) < cap(data)/4 {
		data = slices.Clone(data)
	}
	*p = data
}
