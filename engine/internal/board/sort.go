package board

import (
	"cmp"
	"iter"
	"math"
	"slices"

	"rankd/engine/internal/wire"
	"rankd/skiplist/slab"
)

// SortRowBytes is the memory that BuildUnsorted needs for an entry besides the result, the member and the detail.
const SortRowBytes = 28

// sortRow holds what usually decides a comparison. The member and the detail are at an offset in a shared buffer.
type sortRow struct {
	sortKey float64
	tie     int64
	offset  int
}

// sorter holds its data outside the Go heap, because it may hold as much as a whole board.
type sorter struct {
	rows  slab.Buffer[sortRow]
	bytes slab.Buffer[byte]
}

// BuildUnsorted is like Build, for entries in any order. An entry need only be valid until the next one.
func BuildUnsorted(layout *Layout, entries iter.Seq[Entry]) Board {
	var s sorter
	defer s.rows.Release()
	defer s.bytes.Release()
	var record []byte
	for entry := range entries {
		record = wire.AppendBytes(wire.AppendBytes(record[:0], entry.Member), []byte(entry.Detail))
		s.add(sortRow{entry.sortKey(), entry.Tie, len(s.bytes.Items)}, record)
	}
	slices.SortFunc(s.rows.Items, s.compare)
	return Build(layout, len(s.rows.Items), s.batches)
}

func (s *sorter) add(row sortRow, record []byte) {
	n := len(s.rows.Items)
	s.rows.Resize(n+1, MaxLen)
	s.rows.Items[n] = row
	s.bytes.Resize(row.offset+len(record), math.MaxInt/2)
	copy(s.bytes.Items[row.offset:], record)
}

func (s *sorter) entry(row sortRow) Entry {
	r := wire.Reader{Data: s.bytes.Items[row.offset:]}
	entry := Entry{Member: r.Bytes(), Detail: r.Bytes(), Score: row.sortKey, Tie: row.tie}
	if entry.Detail.HasFields() {
		entry.Score = entry.Detail.firstField()
	}
	return entry
}

func (s *sorter) compare(a, b sortRow) int {
	switch {
	case a.sortKey < b.sortKey:
		return -1
	case a.sortKey > b.sortKey:
		return +1
	case a.tie != b.tie && coversFields(a.sortKey):
		return cmp.Compare(a.tie, b.tie)
	}
	return Compare(s.entry(a), s.entry(b))
}

func (s *sorter) batches(yield func([]Entry) bool) {
	var batch []Entry
	for rows := range slices.Chunk(s.rows.Items, maxBatchLen) {
		batch = batch[:0]
		for _, row := range rows {
			batch = append(batch, s.entry(row))
		}
		if !yield(batch) {
			return
		}
	}
}
