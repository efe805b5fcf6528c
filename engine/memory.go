package engine

import "math"

// The memory that the data leaves below the limit is shared out in fixed parts, so
// that a write which the leader admits also fits on a follower with busy clients.
const (
	clientShare = 1
	workShare   = 2
	allShares   = clientShare + workShare
)

// SetMemoryLimit bounds the data, the work of commands and the clients' buffers
// together. A limit of 0 is none.
func (e *Engine) SetMemoryLimit(limitBytes int) { e.memoryLimit.Store(int64(limitBytes)) }

// ClientMemoryBytes is what the buffers of all clients may hold now, or math.MaxInt without a limit.
func (e *Engine) ClientMemoryBytes() int { return e.shareOfFreeMemory(clientShare) }

func (e *Engine) shareOfFreeMemory(share int) int {
	limit := int(e.memoryLimit.Load())
	if limit == 0 {
		return math.MaxInt
	}
	return max(0, limit-e.SizeBytes()) / allShares * share
}
