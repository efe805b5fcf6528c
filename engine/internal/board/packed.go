package board

import (
	"bytes"
	"encoding/binary"
	"math"
	"slices"
)

// packed is a small board in one allocation: a count byte, then for each entry
// in order its score, a length byte, its member, and its tie unless that is 0. nil is empty.
type packed []byte

const (
	packedHeaderBytes    = 1
	scoreBytes           = 8
	maxPackedMemberBytes = 64
	// The length byte counts the tie too, and has this bit set if there is one.
	tiedBit  = 0x80
	tieBytes = 8
)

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
	next = p.skip(offset, 1)
	score := math.Float64frombits(binary.LittleEndian.Uint64(p[offset:]))
	entry = Entry{Member: p[offset+scoreBytes+1 : next], Score: score}
	if p[offset+scoreBytes]&tiedBit != 0 {
		entry.Member, entry.Tie = entry.Member[:len(entry.Member)-tieBytes], int64(binary.LittleEndian.Uint64(p[next-tieBytes:]))
	}
	return entry, next
}

func (p packed) skip(offset, entries int) int {
	for range entries {
		offset += scoreBytes + 1 + int(p[offset+scoreBytes]&^tiedBit)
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

func (p *packed) insertAt(offset int, entry Entry) {
	size, length := scoreBytes+1+len(entry.Member), byte(len(entry.Member))
	if entry.Tie != 0 {
		size, length = size+tieBytes, length+tieBytes|tiedBit
	}
	oldLen := max(len(*p), packedHeaderBytes)
	if oldLen+size > cap(*p) {
		// No doubling: there may be a million boards. Grow rounds up to the
		// allocator's size class, which leaves a little room for free.
		*p = append(slices.Grow(packed(nil), oldLen+size), *p...)
	}
	data := (*p)[:oldLen+size]
	copy(data[offset+size:], data[offset:oldLen])
	binary.LittleEndian.PutUint64(data[offset:], math.Float64bits(withoutNegativeZero(entry.Score)))
	data[offset+scoreBytes] = length
	if copy(data[offset+scoreBytes+1:], entry.Member); entry.Tie != 0 {
		binary.LittleEndian.PutUint64(data[offset+size-tieBytes:], uint64(entry.Tie))
	}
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
