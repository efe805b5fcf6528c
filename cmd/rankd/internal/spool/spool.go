// Package spool wraps a socket so that writing never blocks.
//
// Clients send a whole pipeline before they read any reply, so a server that
// stopped reading while its output waited would deadlock with them.
package spool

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
	quietTimeout = 50 * time.Millisecond
)

// Conn is a connection that queues what the socket does not take at once. The
// caller bounds the queue, by watching Waiting.
type Conn struct {
	*net.TCPConn
	raw          syscall.RawConn
	writeUnsent  func(fd uintptr) bool // made once, which saves each write an allocation
	waitingBytes atomic.Int64
	heldBytes    atomic.Int64
	finishing    atomic.Bool
	draining     sync.WaitGroup

	mu      sync.Mutex
	unsent  []byte
	chunks  []chunk
	charge  budget.Charge
	movedAt time.Time // when the queue began, or last became shorter
	err     error
}

// chunk is the unsent part of a buffer of heldBytes.
type chunk struct {
	data      []byte
	heldBytes int
}

// New wraps socket.
func New(socket *net.TCPConn) (*Conn, error) {
	raw, err := socket.SyscallConn()
	c := &Conn{TCPConn: socket, raw: raw}
	c.writeUnsent = func(fd uintptr) bool {
		// Any error comes back when the rest is drained.
		if n, err := syscall.Write(int(fd), c.unsent); err == nil {
			c.unsent = c.unsent[n:]
		}
		return true
	}
	return c, err
}

// Waiting is the number of bytes in the queue.
func (c *Conn) Waiting() int { return int(c.waitingBytes.Load()) }

// HeldBytes is the memory of the queue, which is freed a whole buffer at a time.
func (c *Conn) HeldBytes() int { return int(c.heldBytes.Load()) }

// Quiet is how long the peer has taken nothing from the queue, or 0 if that is empty.
func (c *Conn) Quiet() time.Duration {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.Waiting() == 0 {
		return 0
	}
	return time.Since(c.movedAt)
}

// ChargeTo charges the queue to an account. It must come before the first write.
func (c *Conn) ChargeTo(account *budget.Account) { c.charge = account.NewCharge() }

// Write takes all of data, unless an earlier write has failed.
func (c *Conn) Write(data []byte) (int, error) { return c.Give(data, nil) }

// Give is Write for a buffer that the caller is done with, which spares a copy. It takes
// over the buffer's charge. If that is nil, the buffer stays the caller's.
func (c *Conn) Give(buffer []byte, charge *budget.Charge) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	idle := c.Waiting() == 0
	c.unsent = buffer
	if idle && c.err == nil {
		c.err = c.raw.Write(c.writeUnsent)
	}
	rest := c.unsent
	c.unsent = nil
	if charge != nil {
		c.charge.Absorb(charge)
	}
	if c.err == nil && len(rest) > 0 {
		c.waitingBytes.Add(int64(len(rest)))
		if charge != nil && len(rest) > cap(buffer)/4 { // A short rest should not keep a large buffer alive.
			c.enqueue(chunk{data: slices.Clip(rest), heldBytes: cap(buffer)})
		} else {
			c.enqueueCopy(rest)
		}
		if idle {
			c.movedAt = time.Now()
			c.draining.Go(c.drain)
		}
	}
	c.charge.Set(c.HeldBytes())
	if c.err != nil {
		return 0, c.err
	}
	return len(buffer), nil
}

func (c *Conn) enqueue(next chunk) {
	c.chunks = append(c.chunks, next)
	c.heldBytes.Add(int64(next.heldBytes))
}

func (c *Conn) enqueueCopy(data []byte) {
	for len(data) > 0 {
		if n := len(c.chunks); n == 0 || len(c.chunks[n-1].data) == cap(c.chunks[n-1].data) {
			c.enqueue(chunk{data: make([]byte, 0, chunkBytes), heldBytes: chunkBytes})
		}
		last := &c.chunks[len(c.chunks)-1].data
		n := min(len(data), cap(*last)-len(*last))
		*last, data = append(*last, data[:n]...), data[n:]
	}
}

// drain holds the lock from when the queue is empty until it ends, so that only one runs at a time.
func (c *Conn) drain() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for len(c.chunks) > 0 && c.err == nil {
		first := &c.chunks[0]
		piece := first.data[:min(len(first.data), chunkBytes)]
		first.data = slices.Clip(first.data[len(piece):])
		c.mu.Unlock()
		if c.finishing.Load() {
			c.allowOneStall()
		}
		_, err := c.TCPConn.Write(piece)
		c.mu.Lock()
		if c.err = cmp.Or(c.err, err); c.err == nil {
			c.noteSent(len(piece))
		}
	}
	c.empty()
}

func (c *Conn) noteSent(sentBytes int) {
	c.movedAt = time.Now()
	c.waitingBytes.Add(-int64(sentBytes))
	if first := c.chunks[0]; len(first.data) == 0 {
		c.chunks[0], c.chunks = chunk{}, c.chunks[1:]
		c.charge.Set(int(c.heldBytes.Add(-int64(first.heldBytes))))
	}
}

func (c *Conn) empty() {
	c.chunks = nil
	c.waitingBytes.Store(0)
	c.heldBytes.Store(0)
	c.charge.Set(0)
}

// Discard drops the queue and fails all later writes. It does not wait for the socket.
func (c *Conn) Discard() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.err = net.ErrClosed
	c.empty()
}

// Finish sends what is queued and closes the connection. Nothing may be written
// meanwhile. It discards input until that pauses: closing with unread input
// resets the connection, and the peer could lose the last reply.
func (c *Conn) Finish() {
	c.finishing.Store(true)
	c.allowOneStall()
	if c.Waiting() == 0 {
		_ = c.CloseWrite() // The peer need not wait for the pause.
	}
	var discarded [8 << 10]byte
	for giveUp := time.Now().Add(stallTimeout); time.Now().Before(giveUp); {
		_ = c.SetReadDeadline(time.Now().Add(quietTimeout))
		_, err := c.Read(discarded[:])
		netErr, isNetErr := errors.AsType[net.Error](err)
		if quiet := isNetErr && netErr.Timeout(); err != nil && (!quiet || c.Waiting() == 0) {
			break
		}
	}
	c.draining.Wait()
	_ = c.Close() // There is nobody left to tell.
}

func (c *Conn) allowOneStall() { _ = c.TCPConn.SetWriteDeadline(time.Now().Add(stallTimeout)) }

// SetWriteDeadline does nothing, since writes never block. TLS sets one as it
// closes, which would cut off the queue.
func (c *Conn) SetWriteDeadline(time.Time) error { return nil }
