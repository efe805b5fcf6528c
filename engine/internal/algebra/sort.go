package algebra

import (
	"bytes"
	"encoding/binary"
	"iter"
	"math/bits"
	"slices"

	"rankd/engine/internal/names"
)

// maxInsertionSortLen is the number of rows up to which counting digits costs more than it saves.
const maxInsertionSortLen = 32

// Sort puts the members in the order of a sorted set.
func (r *Result) Sort() {
	var spare []row
	if len(r.rows) > maxInsertionSortLen {
		spare = make([]row, len(r.rows))
	}
	sortByKey(r.rows, spare)
	for tied := range runsOfEqualKeys(r.rows) {
		key := tied[0].key
		r.sortByName(tied, spare)
		for i := range tied {
			tied[i].key = key
		}
	}
}

// sortByKey is a radix sort that starts at the highest bits in which the keys differ.
func sortByKey(rows, spare []row) {
	if len(rows) <= maxInsertionSortLen {
		insertionSort(rows)
		return
	}
	low, high := rows[0].key, rows[0].key
	for i := range rows {
		low, high = min(low, rows[i].key), max(high, rows[i].key)
	}
	if low == high {
		return
	}
	shift := max(0, bits.Len64(high-low)-8)
	var ends [256]int
	for i := range rows {
		spare[i] = rows[i]
		ends[uint8((rows[i].key-low)>>shift)]++
	}
	total := 0
	for digit, count := range ends {
		ends[digit] = total
		total += count
	}
	for _, row := range spare[:len(rows)] {
		end := &ends[uint8((row.key-low)>>shift)]
		rows[*end] = row
		*end++
	}
	start := 0
	for _, end := range ends {
		if end-start > 1 {
			sortByKey(rows[start:end], spare)
		}
		start = end
	}
}

func insertionSort(rows []row) {
	for i := 1; i < len(rows); i++ {
		moving, at := rows[i], i
		for ; at > 0 && rows[at-1].key > moving.key; at-- {
			rows[at] = rows[at-1]
		}
		rows[at] = moving
	}
}

// runsOfEqualKeys yields each run of two or more sorted rows that share a key.
func runsOfEqualKeys(rows []row) iter.Seq[[]row] {
	return func(yield func([]row) bool) {
		for start := 0; start < len(rows); {
			end := start + 1
			for end < len(rows) && rows[end].key == rows[start].key {
				end++
			}
			if end-start > 1 && !yield(rows[start:end]) {
				return
			}
			start = end
		}
	}
}

// sortByName overwrites the keys of the rows. Each comparison of names costs cache misses, so a long
// run is first sorted by the eight bytes that follow the common prefix of its names.
func (r *Result) sortByName(rows, spare []row) {
	compare := func(a, b row) int { return r.members.Compare(a.handle, b.handle) }
	if len(rows) <= maxInsertionSortLen {
		for i := range rows {
			r.members.Prefetch(rows[i].handle)
		}
		slices.SortFunc(rows, compare)
		return
	}
	var prefix []byte
	r.visitNames(rows, func(i int, name []byte) {
		if i == 0 {
			prefix = append(prefix, name[:min(len(name), maxPrefixBytes)]...)
		}
		if !bytes.HasPrefix(name, prefix) {
			prefix = prefix[:commonPrefixLen(name, prefix)]
		}
	})
	r.visitNames(rows, func(i int, name []byte) {
		var next [8]byte
		copy(next[:], name[len(prefix):])
		rows[i].key = binary.BigEndian.Uint64(next[:])
	})
	sortByKey(rows, spare)
	for similar := range runsOfEqualKeys(rows) {
		slices.SortFunc(similar, compare)
	}
}

// maxPrefixBytes bounds the copy of a name that sortByName makes.
const maxPrefixBytes = 1 << 10

func commonPrefixLen(a, b []byte) (n int) {
	for n < len(a) && n < len(b) && a[n] == b[n] {
		n++
	}
	return n
}

// visitNames passes a name that is valid only during the call.
func (r *Result) visitNames(rows []row, visit func(i int, name []byte)) {
	buffer := make([]byte, names.MaxNumberedBytes)
	for i := range rows {
		if i+prefetchAhead < len(rows) {
			r.members.Prefetch(rows[i+prefetchAhead].handle)
		}
		name, _, _ := r.members.DecodeName(rows[i].handle, buffer)
		visit(i, name)
	}
}
