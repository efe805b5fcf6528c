package rdbload

import (
	"slices"
	"strconv"

	"rankd/cmd/rankd/internal/rdb"
	"rankd/engine/resp"
)

// A command takes items until it has commandBytes, and a longer string is sent in pieces of stringPieceBytes.
const commandBytes, stringPieceBytes = 64 << 10, 4 << 20

var addCommands = map[rdb.Type]string{rdb.List: "RPUSH", rdb.Set: "SADD", rdb.SortedSet: "ZADD", rdb.Hash: "HSET"}

// Decimal returns a number as a command takes it.
func Decimal(n int64) []byte { return strconv.AppendInt(nil, n, 10) }

// valueWriter is a visitor that makes the commands which build a value under a name that is free.
type valueWriter struct {
	name      []byte
	valueType rdb.Type
	emit      func(args [][]byte) error
	// setString gets a string that needs only one command, in place of emit.
	setString func(text []byte)

	items     [][]byte
	itemBytes int

	// referenced has the IDs that any group or token refers to, without those that the entries have passed.
	referenced []rdb.ID
	stream     streamProgress
}

func (w *valueWriter) readFrom(reader *rdb.Reader) error {
	if err := reader.ReadValue(w); err != nil {
		return err
	}
	return w.flushItems()
}

func (w *valueWriter) addItem(parts ...[]byte) error {
	w.items, w.itemBytes = append(w.items, parts...), w.itemBytes+resp.ArgsBytes(parts)
	if w.itemBytes < commandBytes {
		return nil
	}
	return w.flushItems()
}

func (w *valueWriter) flushItems() error {
	if len(w.items) == 0 {
		return nil
	}
	args := append(Command(addCommands[w.valueType], w.name), w.items...)
	w.items, w.itemBytes = w.items[:0], 0
	return w.emit(args)
}

func (w *valueWriter) Element(element []byte) error {
	if w.valueType != rdb.String {
		return w.addItem(element)
	}
	if len(element) <= stringPieceBytes {
		w.setString(element)
		return nil
	}
	for piece := range slices.Chunk(element, stringPieceBytes) {
		if err := w.emit(Command("APPEND", w.name, piece)); err != nil {
			return err
		}
	}
	return nil
}

func (w *valueWriter) Member(name []byte, score float64) error {
	return w.addItem(strconv.AppendFloat(nil, score, 'g', -1, 64), name)
}

// Field can ignore the deadline, because the check has refused any hash that has one.
func (w *valueWriter) Field(name, value []byte, _ int64) error { return w.addItem(name, value) }
