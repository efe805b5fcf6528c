package engine

import (
	"cmp"
	"io"

	"rankd/engine/handover"
	"rankd/engine/internal/keyspace"
	"rankd/engine/internal/slottable"
	"rankd/engine/internal/value"
	"rankd/engine/internal/value/texts"
	"rankd/engine/internal/wire"
)

// ReadSlots parses a whole snapshot, as CheckSnapshot does, and keeps only its slot table. That is nil if sharding was off.
func ReadSlots(snapshot io.Reader) (*handover.Table, error) {
	var encoded []byte
	e := keyspace.NewExtractor(value.Types())
	e.Select(keyspace.InternalDB, slottable.Key, texts.String, func(r *wire.Reader) { encoded = texts.AppendPieces(encoded, r) })
	_, err := readSnapshot(snapshot, nil, e.Load)
	table, errTable := slottable.Decode(encoded)
	return table, cmp.Or(err, errTable)
}
