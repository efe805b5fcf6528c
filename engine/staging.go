package engine

import (
	"encoding/binary"
	"errors"

	"github.com/zeebo/xxh3"

	"rankd/engine/internal/keyspace"
	"rankd/engine/internal/leaderboard"
	"rankd/engine/internal/value/texts"
	"rankd/engine/internal/wire"
	"rankd/engine/slot"
)

// A chunk is a header, the next bytes of an export's records, and a hash of both. The hash of the
// previous chunk is its seed, so it also shows a chunk that is missing, repeated or of another export.
type chunkHeader struct {
	needBytes int // the memory that applying the chunk may take
}

const (
	chunkHashBytes      = 8
	maxChunkHeaderBytes = binary.MaxVarintLen64 + chunkHashBytes
)

var errDamagedChunk = errors.New("the chunk is damaged or out of order")

func encodeChunk(header chunkHeader, records []byte, previousHash uint64) (chunk []byte, hash uint64) {
	chunk = append(wire.AppendInt(make([]byte, 0, maxChunkHeaderBytes+len(records)), header.needBytes), records...)
	hash = xxh3.HashSeed(chunk, previousHash)
	return wire.AppendUint64(chunk, hash), hash
}

func readChunkHeader(r *wire.Reader) chunkHeader { return chunkHeader{needBytes: r.Int()} }

func decodeChunk(chunk []byte, previousHash uint64) (records []byte, hash uint64, err error) {
	end := len(chunk) - chunkHashBytes
	if end < 0 || binary.LittleEndian.Uint64(chunk[end:]) != xxh3.HashSeed(chunk[:end], previousHash) {
		return nil, 0, errDamagedChunk
	}
	r := wire.Reader{Data: chunk[:end]}
	readChunkHeader(&r)
	return r.Data, binary.LittleEndian.Uint64(chunk[end:]), r.Err
}

// stagingKey names a string of the internal database. It holds the hash of the latest chunk that was staged, and
// then the start of a record that the next chunk continues.
const stagingKey = "staging"

func findStaging(space *keyspace.Keyspace) (key keyspace.Key, hash uint64) {
	key = space.Find(keyspace.InternalDB, []byte(stagingKey))
	return key, (&wire.Reader{Data: texts.Get(&key)}).Uint64()
}

// stageChunk applies the next chunk of an Export to slots that are not served. After an error they must be dropped.
func (x *executor) stageChunk(slots slot.Set, chunk []byte) error {
	space := x.ctx.Space
	staging, previousHash := findStaging(space)
	records, hash, err := decodeChunk(chunk, previousHash)
	if err != nil {
		return err
	}
	state := wire.AppendUint64(nil, hash)
	if heldBytes := len(texts.Get(&staging)); heldBytes > len(state) {
		texts.WriteAt(&staging, heldBytes, records)
		records = texts.Get(&staging)[len(state):]
		if !keyspace.HasWholeRecord(records) {
			texts.WriteAt(&staging, 0, state)
			return nil
		}
	}
	importTokens := func(records []byte) error { return leaderboard.ImportTokens(space, &slots, records) }
	importer := keyspace.Importer{Space: space, Slots: &slots, Foreign: importTokens}
	rest, err := importer.Import(records)
	if err != nil {
		return err
	}
	staging, _ = findStaging(space)
	texts.Set(&staging, append(state, rest...))
	return nil
}

// stagedChecksum equals Export.Checksum if the slots hold what the source's do.
func (x *executor) stagedChecksum(slots slot.Set) uint64 {
	_, hash := findStaging(x.ctx.Space)
	return checksumOf(x.ctx.Space, &slots, hash)
}

// checksumOf covers the chunks and the number of keys in each slot. Each side counts its own keys, so the
// sum also shows a key that the export has missed. The chunks themselves hold checks of each large value.
func checksumOf(space *keyspace.Keyspace, slots *slot.Set, chunksHash uint64) uint64 {
	var counts []byte
	for n := range slots.All() {
		counts = wire.AppendInt(counts, space.SlotUsage(n).Keys)
	}
	return xxh3.HashSeed(counts, chunksHash)
}

// endStaging must be called when staged slots start being served.
func (x *executor) endStaging() {
	staging, _ := findStaging(x.ctx.Space)
	staging.Delete()
}

// dropSlots removes all that some slots hold, on the source of a move or on its target, without touching each key.
func (x *executor) dropSlots(slots slot.Set) {
	x.ctx.Space.DropSlots(&slots)
	leaderboard.DropTokens(x.ctx.Space, &slots)
	x.endStaging()
}
