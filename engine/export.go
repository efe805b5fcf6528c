package engine

import (
	"errors"
	"sync"

	"rankd/engine/internal/keyspace"
	"rankd/engine/internal/leaderboard"
	"rankd/engine/slot"
)

// MaxChunkBytes is the length of the longest chunk of an Export. It leaves room for a call in an entry of 1 MiB.
const MaxChunkBytes = 1<<20 - 4<<10

// chunkLimits says when a chunk is full. Tests use tiny limits.
type chunkLimits struct {
	// A chunk takes no further records once it has fullBytes, and its last record is cut at maxBytes.
	fullBytes, maxBytes int
	maxCost             int // see keyspace.Batch
}

// Applying a chunk of this cost keeps the target's other keys waiting for under 10 ms.
var defaultChunkLimits = chunkLimits{fullBytes: 768 << 10, maxBytes: MaxChunkBytes - maxChunkHeaderBytes, maxCost: 16 << 10}

// Export copies the keys of some slots to another group, while they go on changing. It is local to one node, and is
// lost with that node. It is safe for concurrent use. Close must be called in the end.
type Export struct {
	engine *Engine
	slots  slot.Set
	limits chunkLimits

	mu              sync.Mutex // comes before the engine's lock
	keys            *keyspace.Export
	tokens          leaderboard.TokenWalk
	hasWalkedTokens bool
	hash            uint64 // of all chunks so far
	sentBytes       int
	checksum        uint64
}

// StartExport reads no key yet. It ends an earlier export, as Restore, Close and a flush of the slots do.
func (e *Engine) StartExport(slots slot.Set) (*Export, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.space.ServedSlots() == nil {
		return nil, errors.New("the data has no slot table")
	}
	return &Export{engine: e, slots: slots, limits: defaultChunkLimits, keys: e.space.StartExport(slots)}, nil
}

// Next returns the next chunk, or nil if the chunks so far give the target all that the slots hold now. The target
// must apply each chunk once, and in order. Next holds the engine's shared lock for about a millisecond at a time.
// After an error, the move needs a new export and an empty target.
func (x *Export) Next() (chunk []byte, err error) {
	x.mu.Lock()
	defer x.mu.Unlock()
	// A few keys among very many would otherwise take long to fill a chunk, and the move would seem stuck.
	const maxSteps = 256
	for steps, isReady := 1, false; !isReady && err == nil; steps++ {
		chunk, isReady, err = x.step(steps == maxSteps)
	}
	return chunk, err
}

func (x *Export) step(isLast bool) (chunk []byte, isReady bool, err error) {
	x.engine.stepLock.Lock()
	defer x.engine.stepLock.Unlock()
	if err := x.keys.Err(); err != nil {
		return nil, false, err
	}
	batch := x.keys.Batch()
	hasAllTokens := len(batch.Records) < x.limits.fullBytes && x.stepTokens()
	done := x.keys.Step(x.limits.fullBytes, x.limits.maxCost) && hasAllTokens
	switch {
	case done && len(batch.Records) == 0:
		x.checksum = checksumOf(x.engine.space, &x.slots, x.hash)
		return nil, true, nil
	case done, isLast, len(batch.Records) >= x.limits.fullBytes, batch.Cost >= x.limits.maxCost:
		return x.cutChunk(batch), true, nil
	}
	return nil, false, nil
}

// stepTokens leaves most of a chunk to the keys, whose changes would otherwise pile up.
func (x *Export) stepTokens() (done bool) {
	const shareOfChunk, bytesPerCost = 8, 16
	records, done := x.tokens.Next(x.engine.space, &x.slots, nil, x.limits.fullBytes/shareOfChunk)
	if len(records) > 0 {
		x.keys.AppendForeign(records)
		x.keys.Batch().Cost += len(records) / bytesPerCost
	}
	x.hasWalkedTokens = x.hasWalkedTokens || done
	return done
}

func (x *Export) cutChunk(batch *keyspace.Batch) []byte {
	// A member takes under 48 bytes beside its name, and a key that is not compact yet has a cost of 4.
	// A record may be held twice while its pieces are put together.
	const bytesPerCost, copies = 64, 2
	records := batch.Records[:min(len(batch.Records), x.limits.maxBytes)]
	header := chunkHeader{needBytes: copies*len(batch.Records) + batch.Cost*bytesPerCost + batch.ReservedBytes}
	var chunk []byte
	chunk, x.hash = encodeChunk(header, records, x.hash)
	x.sentBytes += len(chunk)
	batch.Take(len(records))
	return chunk
}

// ExportProgress says how far an Export has come.
type ExportProgress struct {
	// Keys counts the keys that have been reached, and SentBytes the bytes of the chunks.
	Keys, SentBytes int
	// TotalKeys and TotalBytes are the keys that the slots hold now, and their memory.
	TotalKeys, TotalBytes int
	// LeftBytes estimates the memory of what has yet to be sent.
	LeftBytes int
	// Walked says that every key and token has been reached. A large value may not have been sent whole yet.
	Walked bool
}

// Progress gives only SentBytes for an export that has ended.
func (x *Export) Progress() ExportProgress {
	x.mu.Lock()
	defer x.mu.Unlock()
	x.engine.stepLock.Lock()
	defer x.engine.stepLock.Unlock()
	progress := ExportProgress{SentBytes: x.sentBytes}
	if x.keys.Err() == nil {
		total := x.engine.space.UsageOf(&x.slots)
		progress.TotalKeys, progress.TotalBytes = total.Keys, total.Bytes
		progress.Keys, progress.Walked, progress.LeftBytes = x.keys.Progress()
		progress.Walked = progress.Walked && x.hasWalkedTokens
	}
	return progress
}

// Checksum is what the target must find once it has applied the chunks up to the latest nil from Next.
func (x *Export) Checksum() uint64 {
	x.mu.Lock()
	defer x.mu.Unlock()
	return x.checksum
}

// Close ends the export. A Next that is under way fails.
func (x *Export) Close() {
	x.engine.mu.Lock()
	defer x.engine.mu.Unlock()
	x.keys.Close()
	x.engine.publishKeptBytes()
}
