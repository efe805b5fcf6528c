package conn

import (
	"cmp"
	"errors"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"rankd/cmd/rankd/internal/budget"
)

const (
	chunkBytes = 64 << 10
	// A closing connection is given up when the peer takes nothing for this long.
	stallTimeout = 10 * time.Second
	// A closing connection discards input until none has arrived for this long.
	quietTimeout = 50 * time.Millisecond
)

// queuedSocket is a socket whose writes never block, because it queues what the kernel does
// not take at once. The server bounds the queue.
//
// Clients send a whole pipeline before they read any reply, so a server that
// stopped reading while its output waited would deadlock with them.
type queuedSocket struct {
	*net.TCPConn
	raw         syscall.RawConn
	writeUnsent func(fd uintptr) bool // is made once, which saves each write an allocation
	queuedBytes atomic.Int64
	heldBytes   atomic.Int64
	finishing   atomic.Bool
	draining    sync.WaitGroup

	mu         sync.Mutex
	unsent     []byte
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

func newQueuedSocket(socket *net.TCPConn) (*queuedSocket, error) {
	raw, err := socket.SyscallConn()
	c := &queuedSocket{TCPConn: socket, raw: raw}
	c.writeUnsent = func(fd uintptr) bool {
		// An error can be ignored here, since drain meets it again when it writes the rest.
		if n, err := syscall.Write(int(fd), c.unsent); err == nil {
			c.unsent = c.unsent[n:]
		}
		return true
	}
	return c, err
}

// QueuedBytes is the number of bytes in the queue.
func (c *queuedSocket) QueuedBytes() int { return int(c.queuedBytes.Load()) }

// HeldBytes is the memory of the queue, which is freed a whole buffer at a time.
func (c *queuedSocket) HeldBytes() int { return int(c.heldBytes.Load()) }

// SinceProgress is how long the peer has taken nothing from the queue, or 0 if the queue is empty.
func (c *queuedSocket) SinceProgress() time.Duration {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.QueuedBytes() == 0 {
		return 0
	}
	return time.Since(c.progressAt)
}

// chargeTo charges the queue to an account. It must come before the first write.
func (c *queuedSocket) chargeTo(account *budget.Account) { c.charge = account.NewCharge() }

// Write takes all of data, unless an earlier write has failed.
func (c *queuedSocket) Write(data []byte) (int, error) { return c.writeOwned(data, nil) }

// writeOwned is like Write, but it takes over the buffer and its charge, which avoids a copy.
// If the charge is nil, the caller keeps the buffer.
func (c *queuedSocket) writeOwned(buffer []byte, charge *budget.Charge) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	idle := c.QueuedBytes() == 0
	c.unsent = buffer
	if idle && c.err == nil {
		c.err = c.raw.Write(c.writeUnsent)
	}
	rest := c.unsent
	c.unsent = nil
	if charge != nil {
		c.charge.TransferFrom(charge)
	}
	if c.err == nil && len(rest) > 0 {
		c.queuedBytes.Add(int64(len(rest)))
		if charge != nil && len(rest) > cap(buffer)/4 { // A short remainder should not keep a large buffer alive.
			c.enqueue(chunk{data: slices.Clip(rest), heldBytes: cap(buffer)})
		} else {
			c.enqueueCopy(rest)
		}
		if idle {
			c.progressAt = time.Now()
			c.draining.Go(c.drain)
		}
	}
	c.charge.Set(c.HeldBytes())
	if c.err != nil {
		return 0, c.err
	}
	return len(buffer), nil
}

func (c *queuedSocket) enqueue(next chunk) {
	c.chunks = append(c.chunks, next)
	c.heldBytes.Add(int64(next.heldBytes))
}

func (c *queuedSocket) enqueueCopy(data []byte) {
	for len(data) > 0 {
		if n := len(c.chunks); n == 0 || len(c.chunks[n-1].data) == cap(c.chunks[n-1].data) {
			c.enqueue(chunk{data: make([]byte, 0, chunkBytes), heldBytes: chunkBytes})
		}
		last := &c.chunks[len(c.chunks)-1].data
		n := min(len(data), cap(*last)-len(*last))
		*last, data = append(*last, data[:n]...), data[n:]
	}
}

// drain writes the queue to the socket. Once it has emptied the queue it keeps the lock until
// it returns, so that two calls never run at once.
func (c *queuedSocket) drain() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for len(c.chunks) > 0 && c.err == nil {
		first := &c.chunks[0]
		piece := first.data[:min(len(first.data), chunkBytes)]
		first.data = slices.Clip(first.data[len(piece):])
		c.mu.Unlock()
		if c.finishing.Load() {
			c.extendWriteDeadline()
		}
		_, err := c.TCPConn.Write(piece)
		c.mu.Lock()
		c.err = cmp.Or(c.err, err)
		if c.err == nil {
			c.noteSent(len(piece))
		}
	}
	c.clear()
}

func (c *queuedSocket) noteSent(sentBytes int) {
	c.progressAt = time.Now()
	c.queuedBytes.Add(-int64(sentBytes))
	if first := c.chunks[0]; len(first.data) == 0 {
		c.chunks[0], c.chunks = chunk{}, c.chunks[1:]
		c.charge.Set(int(c.heldBytes.Add(-int64(first.heldBytes))))
	}
}

func (c *queuedSocket) clear() {
	c.chunks = nil
	c.queuedBytes.Store(0)
	c.heldBytes.Store(0)
	c.charge.Set(0)
}

// discard drops the queue and fails all later writes. It does not wait for the socket.
func (c *queuedSocket) discard() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.err = net.ErrClosed
	c.clear()
}

// finish sends what is queued and closes the connection. Nothing may be written
// meanwhile. It first discards input until the peer stops sending, because closing with
// unread input resets the connection, and the peer could then lose the last reply.
func (c *queuedSocket) finish() {
	c.finishing.Store(true)
	c.extendWriteDeadline()
	if c.QueuedBytes() == 0 {
		_ = c.CloseWrite() // The peer then sees the end without waiting for quietTimeout.
	}
	var discarded [8 << 10]byte
	for giveUp := time.Now().Add(stallTimeout); time.Now().Before(giveUp); {
		_ = c.SetReadDeadline(time.Now().Add(quietTimeout))
		_, err := c.Read(discarded[:])
		netErr, isNetErr := errors.AsType[net.Error](err)
		if quiet := isNetErr && netErr.Timeout(); err != nil && (!quiet || c.QueuedBytes() == 0) {
			break
		}
	}
	c.draining.Wait()
	_ = c.Close() // The client has ended, so nobody could act on an error.
}

func (c *queuedSocket) extendWriteDeadline() {
	_ = c.TCPConn.SetWriteDeadline(time.Now().Add(stallTimeout))
}

// SetWriteDeadline does nothing, since writes never block. TLS sets a deadline as it
// closes, which would cut off the queue.
func (c *queuedSocket) SetWriteDeadline(time.Time) error { return nil }
