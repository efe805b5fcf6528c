package engine

import (
	"bytes"
	"encoding/binary"
	"io"
	"math"

	"rankd/engine/internal/board"
	"rankd/engine/internal/keyspace"
	"rankd/engine/internal/leaderboard/rules"
	"rankd/engine/internal/leaderboard/score"
	"rankd/engine/internal/value"
	"rankd/engine/internal/value/sets"
	"rankd/engine/internal/wire"
	"rankd/engine/part"
	"rankd/engine/slot"
)

// PartFacts describes the head of a spread board, or one of its parts, as a snapshot has it.
type PartFacts struct {
	IsHead bool
	// LayoutID is shared by a head and its parts. Index is a part's place among the Parts.
	LayoutID     uint64
	Index, Parts int
	// Parts that serve and have the same Version are of one season, and have the same rules.
	IsServing bool
	Version   int
	Ascending bool
}

// ReadParts reads what a group's snapshot has of a spread board in some slots, in constant memory.
//
// It calls open for the head and for each part. Unless the result is nil, that gets the part's rows as ReadRows gives them,
// though they may come between the rows of another part. The rows of all parts sort by order, and then by member.
func ReadParts(snapshot io.Reader, name []byte, slots *slot.Set, open func(PartFacts) (visit func(row Row, order []byte))) error {
	e := keyspace.NewExtractor(value.Types())
	var fields, order []byte
	e.SelectEach(func(db int, key []byte, content keyspace.Content) func(*wire.Reader) {
		if db != 0 || content.Kind() != sets.SortedSet || !bytes.Equal(part.Visible(key), name) || !slots.Has(slot.Of(key)) {
			return nil
		}
		config := sets.ConfigOf(content)
		spread, format := config.Spread, config.Format
		if !spread.IsSpread() {
			return nil
		}
		parsed, _ := part.Parse(key) // A head gets the index 0.
		visit := open(PartFacts{
			IsHead: !spread.IsPart, LayoutID: spread.Layout.ID, Index: parsed.Index, Parts: len(spread.Layout.Slots),
			IsServing: spread.Phase == rules.Serving, Version: spread.Version, Ascending: sets.RanksLowestFirst(content),
		})
		if visit == nil {
			return nil
		}
		return func(r *wire.Reader) {
			sets.ReadMembers(r, func(entry board.Entry) {
				if format.Len > 0 {
					fields = format.AppendText(fields[:0], format.Of(&entry))
				}
				order = appendRowOrder(order[:0], &entry)
				visit(Row{Member: entry.Member, Score: entry.Score, Fields: fields, Data: score.DataOf(&entry)}, order)
			})
		}
	})
	_, err := readSnapshot(snapshot, nil, e.Load)
	return err
}

// appendRowOrder encodes what board.Compare looks at before the member, so that the bytes compare in the same way.
func appendRowOrder(order []byte, entry *board.Entry) []byte {
	const signBit = 1 << 63
	bits := math.Float64bits(entry.Score) | signBit // This also makes the two zeros equal.
	if entry.Score < 0 {
		bits = ^bits
	}
	order = binary.BigEndian.AppendUint64(order, bits)
	fields, n := entry.Detail.Fields()
	for _, field := range fields[:n] {
		order = binary.BigEndian.AppendUint64(order, uint64(field)^signBit)
	}
	return binary.BigEndian.AppendUint64(order, uint64(entry.Tie)^signBit)
}
