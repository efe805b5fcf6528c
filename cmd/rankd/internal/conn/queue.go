package conn

import (
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"rankd/cmd/rankd/internal/budget"
)

const chunkBytes = 64 << 10

// sender is the socket below an output queue. The queue is locked during both calls.
type sender interface {
	// trySend returns how many bytes the kernel has taken. It never waits.
	trySend(data []byte) (n int, err error)
	// startDraining is called when the queue stops being empty.
	startDraining()
}

// outputQueue makes a socket's writes never block, by holding what the kernel does
// not take at once. The server bounds the queue.
//
// Clients send a whole pipeline before they read any reply, so a server that
// stopped reading while its output waited would deadlock with them.
type outputQueue struct {
	sender      sender
	queuedBytes atomic.Int64
	heldBytes   atomic.Int64
	finishing   atomic.Bool
	draining    sync.WaitGroup

	mu         sync.Mutex
	chunks     []chunk
	charge     budget.Charge
	progressAt time.Time // when the queue began, or last became shorter
	err        error
}

// chunk is the unsent part of a buffer of heldBytes.
type chunk struct {
	data      []byte
	heldBytes int
}

// QueuedBytes is the number of bytes in the queue.
func (q *outputQueue) QueuedBytes() int { return int(q.queuedBytes.Load()) }

// HeldBytes is the memory of the queue, which is freed a whole buffer at a time.
func (q *outputQueue) HeldBytes() int { return int(q.heldBytes.Load()) }

// SinceProgress is how long the peer has taken nothing from the queue, or 0 if the queue is empty.
func (q *outputQueue) SinceProgress() time.Duration {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.QueuedBytes() == 0 {
		return 0
	}
	return time.Since(q.progressAt)
}

// chargeTo charges the queue to an account. It must come before the first write.
func (q *outputQueue) chargeTo(account *budget.Account) { q.charge = account.NewCharge() }

// Write takes all of data, unless an earlier write has failed.
func (q *outputQueue) Write(data []byte) (int, error) { return q.WriteOwned(data, nil) }

// WriteOwned is like Write, but it takes over the buffer and its charge, which avoids a copy.
// If the charge is nil, the caller keeps the buffer.
func (q *outputQueue) WriteOwned(buffer []byte, charge *budget.Charge) (int, error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	idle := q.QueuedBytes() == 0
	sent := 0
	if idle && q.err == nil {
		sent, q.err = q.sender.trySend(buffer)
	}
	rest := buffer[sent:]
	if charge != nil {
		q.charge.TransferFrom(charge)
	}
	if q.err == nil && len(rest) > 0 {
		q.queuedBytes.Add(int64(len(rest)))
		if charge != nil && len(rest) > cap(buffer)/4 { // A short remainder should not keep a large buffer alive.
			q.enqueue(chunk{data: slices.Clip(rest), heldBytes: cap(buffer)})
		} else {
			q.enqueueCopy(rest)
		}
		if idle {
			q.progressAt = time.Now()
			q.sender.startDraining()
		}
	}
	q.charge.Set(q.HeldBytes())
	if q.err != nil {
		return 0, q.err
	}
	return len(buffer), nil
}

func (q *outputQueue) enqueue(next chunk) {
	q.chunks = append(q.chunks, next)
	q.heldBytes.Add(int64(next.heldBytes))
}

func (q *outputQueue) enqueueCopy(data []byte) {
	for len(data) > 0 {
		if n := len(q.chunks); n == 0 || len(q.chunks[n-1].data) == cap(q.chunks[n-1].data) {
			q.enqueue(chunk{data: make([]byte, 0, chunkBytes), heldBytes: chunkBytes})
		}
		last := &q.chunks[len(q.chunks)-1].data
		n := min(len(data), cap(*last)-len(*last))
		*last, data = append(*last, data[:n]...), data[n:]
	}
}

func (q *outputQueue) noteSent(sentBytes int) {
	q.progressAt = time.Now()
	q.queuedBytes.Add(-int64(sentBytes))
	first := &q.chunks[0]
	first.data = first.data[sentBytes:]
	if len(first.data) == 0 {
		q.charge.Set(int(q.heldBytes.Add(-int64(first.heldBytes))))
		q.chunks[0], q.chunks = chunk{}, q.chunks[1:]
	}
}

func (q *outputQueue) clear() {
	q.chunks = nil
	q.queuedBytes.Store(0)
	q.heldBytes.Store(0)
	q.charge.Set(0)
}

// discard drops the queue and fails all later writes. It does not wait for the socket.
func (q *outputQueue) discard() {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.err = net.ErrClosed
	q.clear()
}

// front returns up to maxBytes from the start of the queue, which must not be empty.
func (q *outputQueue) front(maxBytes int) []byte {
	data := q.chunks[0].data
	return data[:min(len(data), maxBytes)]
}
