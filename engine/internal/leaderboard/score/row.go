package score

import (
	"rankd/engine/internal/board"
	"rankd/engine/internal/wire"
)

// MaxDataBytes is the most data that a row keeps.
const MaxDataBytes = 4 << 10

// Row is what a board holds for a member, apart from the tie. The payload of the member's
// board.Detail is the length of the history, the history and the data. It is empty if both are.
type Row struct {
	Score
	History History
	Data    []byte
}

// Of returns the score of an entry.
func (f Format) Of(entry *board.Entry) (s Score) {
	if f.Len == 0 {
		return Score{Number: entry.Score}
	}
	s.Fields, _ = entry.Detail.Fields()
	for i := range int(f.Len) {
		s.Fields[i] = f.stored(i, s.Fields[i])
	}
	return s
}

// RowOf decodes an entry. The history and the data point into it.
func (f Format) RowOf(entry *board.Entry) Row {
	history, data := splitPayload(entry.Detail)
	return Row{f.Of(entry), history, data}
}

// DataOf returns the data of an entry, which is empty if it has none.
func DataOf(entry *board.Entry) []byte {
	_, data := splitPayload(entry.Detail)
	return data
}

func splitPayload(detail board.Detail) (history History, data []byte) {
	r := wire.Reader{Data: detail.Payload()}
	if len(r.Data) == 0 {
		return nil, nil
	}
	history = r.Bytes()
	return history, r.Data
}

// Entry encodes a row. The entry's detail is in buffer if it fits, and the row must not point there.
func (f Format) Entry(member []byte, tie int64, row *Row, buffer []byte) board.Entry {
	entry := board.Entry{Member: member, Score: row.Number, Tie: tie}
	hasPayload := len(row.History)+len(row.Data) > 0
	if f.Len == 0 && !hasPayload {
		return entry
	}
	var fields [board.MaxFields]int64
	for i := range int(f.Len) {
		fields[i] = f.stored(i, row.Fields[i])
	}
	if f.Len > 0 {
		entry.Score = float64(fields[0])
	}
	entry.Detail = board.StartDetail(buffer, fields[:f.Len])
	if hasPayload {
		entry.Detail = append(wire.AppendBytes(entry.Detail, []byte(row.History)), row.Data...)
	}
	return entry
}

// Hint returns an entry for a board.Hint that assigns or adds a score.
func (f Format) Hint(member []byte, s Score, adds bool, buffer []byte) board.Entry {
	for i := range int(f.Len) {
		if adds && f.IsReversed(i) {
			s.Fields[i]-- // The complement of one less is the negation, which is what the stored field gains.
		}
	}
	return f.Entry(member, 0, &Row{Score: s}, buffer)
}
