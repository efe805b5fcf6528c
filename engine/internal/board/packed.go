package board

import (
	"bytes"
	"encoding/binary"
	"math"
	"slices"
)

// packed is a small board in one allocation: a count byte, then for each entry
// in order a head byte, its score, its member, and its tie unless that is 0. nil is empty.
type packed []byte

const (
	packedHeaderBytes    = 1
	maxPackedMemberBytes = 64
)

// A head is the member's length plus one of these. Most scores are whole and fit 32 bits.
const (
	wholeHead = iota * (maxPackedMemberBytes + 1)
	floatHead
	tiedHead // with a float
)

const wholeBytes, floatBytes, tieBytes = 4, 8, 8

func headOf(entry Entry) byte {
	head := floatHead
	if entry.Tie != 0 {
		head = tiedHead
	} else if float64(int32(entry.Score)) == entry.Score {
		head = wholeHead
	}
	return byte(head + len(entry.Member))
}

func entryBytes(head byte) int {
	switch {
	case head < floatHead:
		return 1 + wholeBytes + int(head-wholeHead)
	case head < tiedHead:
		return 1 + floatBytes + int(head-floatHead)
	}
	return 1 + floatBytes + int(head-tiedHead) + tieBytes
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
	head := p[offset]
	next = offset + entryBytes(head)
	body := p[offset+1 : next]
	if head < floatHead {
		return Entry{Member: body[wholeBytes:], Score: float64(int32(binary.LittleEndian.Uint32(body)))}, next
	}
	entry = Entry{Member: body[floatBytes:], Score: math.Float64frombits(binary.LittleEndian.Uint64(body))}
	if head >= tiedHead {
		entry.Member, entry.Tie = entry.Member[:head-tiedHead], int64(binary.LittleEndian.Uint64(p[next-tieBytes:]))
	}
	return entry, next
}

func putEntry(place []byte, head byte, entry Entry) {
	place[0] = head
	body := place[1:]
	if head < floatHead {
		binary.LittleEndian.PutUint32(body, uint32(int32(entry.Score)))
		copy(body[wholeBytes:], entry.Member)
		return
	}
	binary.LittleEndian.PutUint64(body, math.Float64bits(withoutNegativeZero(entry.Score)))
	if copy(body[floatBytes:], entry.Member); head >= tiedHead {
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
	var space [math.MaxUint8]uint16
	offsets := space[:to-from]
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

// makeRoom does not double, as there may be a million boards. Grow rounds up
// to the allocator's size class, which leaves a little room for free.
func (p *packed) makeRoom(extraBytes int) {
	if size := max(len(*p), packedHeaderBytes) + extraBytes; size > cap(*p) {
		*p = append(slices.Grow(packed(nil), size), *p...)
	}
}

func (p *packed) insertAt(offset int, entry Entry) {
	head := headOf(entry)
	size := entryBytes(head)
	oldLen := max(len(*p), packedHeaderBytes)
	p.makeRoom(size)
	data := (*p)[:oldLen+size]
	copy(data[offset+size:], data[offset:oldLen])
	putEntry(data[offset:offset+size], head, entry)
	data[0]++
	*p = data
}

func (p *packed) cut(offset, entries int) {
	data := slices.Delete(*p, offset, p.skip(offset, entries))
	data[0] -= byte(entries)
	if len(data) < cap(data)/4 {
		data = slices.Clone(data)
	}
	*p = data
}
