package engine

import (
	"math"
	"runtime"
	"sync/atomic"

	"rankd/engine/resp"
)

// The memory that the data leaves below the limit is split into two fixed shares: one for
// the clients' buffers, and one for the work of commands. So a write that the leader admits
// also fits on a follower with busy clients.
const (
	clientShare = 1
	workShare   = 2
	allShares   = clientShare + workShare
)

// memoryAccount can be read and changed without waiting for a command.
type memoryAccount struct {
	limitBytes atomic.Int64 // 0 for none
	// keptBytes is what a running snapshot and an unfinished entry keep beside the data.
	keptBytes atomic.Int64
	// The work share is taken by the reads under way, and by a large entry on its way through the log.
	reservedBytes, admittedBytes atomic.Int64
	// isFreeing says that a goroutine is returning the memory of dropped slots.
	isFreeing atomic.Bool
}

// SetMemoryLimit bounds the data, the work of commands and the clients' buffers
// together. A limit of 0 is none.
func (e *Engine) SetMemoryLimit(limitBytes int) {
	e.memory.limitBytes.Store(int64(limitBytes))
	e.scripts.ApplyMemoryLimit(limitBytes)
}

// ClientMemoryBytes is what the buffers of all clients may hold now, or math.MaxInt without a limit.
func (e *Engine) ClientMemoryBytes() int { return e.shareOfFreeMemory(clientShare) }

// startFreeing returns the memory of dropped slots in the background. The caller must hold the lock.
func (e *Engine) startFreeing() {
	if e.space.CanFreeDropped() && e.memory.isFreeing.CompareAndSwap(false, true) {
		go func() {
			for e.freeSome() {
				runtime.Gosched()
			}
		}()
	}
}

func (e *Engine) freeSome() (more bool) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.space.FreeDropped()
	e.sizeBytes.Store(int64(e.space.SizeBytes()))
	more = e.space.CanFreeDropped()
	e.memory.isFreeing.Store(more)
	return more
}

// publishKeptBytes must be called after each entry and each step of a snapshot, either of which may leave keys to free.
func (e *Engine) publishKeptBytes() {
	e.startFreeing()
	e.memory.keptBytes.Store(int64(e.space.RetainedBytes() + e.assembly.totalBytes))
}

func (e *Engine) hasMemoryLimit() bool { return e.memory.limitBytes.Load() != 0 }

func (e *Engine) shareOfFreeMemory(share int) int {
	if !e.hasMemoryLimit() {
		return math.MaxInt
	}
	usedBytes := e.SizeBytes() + int(e.memory.keptBytes.Load()) + e.scripts.SizeBytes()
	return max(0, int(e.memory.limitBytes.Load())-usedBytes) / allShares * share
}

// freeWorkBytes is what one more command may need.
func (e *Engine) freeWorkBytes() int {
	return e.shareOfFreeMemory(workShare) - int(e.memory.reservedBytes.Load()+e.memory.admittedBytes.Load())
}

// releaseAdmitted is called after an entry, because the memory that the entry added then counts as data.
func (e *Engine) releaseAdmitted() { e.memory.admittedBytes.Store(0) }

// reservation is a part of the work share, held by one goroutine at a time.
type reservation struct {
	engine    *Engine
	sizeBytes int
}

// grow reports whether there was room. A small amount is always granted, so that reads still work
// after maxmemory has been set far below the size of the data.
func (r *reservation) grow(sizeBytes int) bool {
	totalBytes := r.engine.memory.reservedBytes.Add(int64(sizeBytes))
	r.sizeBytes += sizeBytes
	if totalBytes > smallNeedBytes && r.engine.freeWorkBytes() < 0 {
		r.shrink(sizeBytes)
		return false
	}
	return true
}

// growForRead reserves the scratch memory of a read. Small amounts are not counted.
func (r *reservation) growForRead(sizeBytes int) error {
	const uncountedBytes = 64 << 10
	if sizeBytes <= uncountedBytes || !r.engine.hasMemoryLimit() {
		return nil
	}
	granted := r.grow(sizeBytes)
	if !granted {
		return errNoMemory
	}
	return nil
}

func (r *reservation) shrink(sizeBytes int) {
	r.engine.memory.reservedBytes.Add(-int64(sizeBytes))
	r.sizeBytes -= sizeBytes
}

// replyQuota charges the reply of a forwarded request to the work share, because its
// client is connected to another node.
type replyQuota struct {
	*reservation
	allowedBytes int
}

// forwardedReplyCopies counts the reply, the answer that it is copied into, and the previous
// answer, which may still be on its way to a follower.
const forwardedReplyCopies = 3

var _ resp.Quota = (*replyQuota)(nil)

func (q *replyQuota) Allows(totalBytes int) bool {
	if totalBytes > q.allowedBytes {
		withSlack := totalBytes + totalBytes/8
		granted := q.grow(forwardedReplyCopies * (withSlack - q.allowedBytes))
		if !granted {
			return false
		}
		q.allowedBytes = withSlack
	}
	return true
}
