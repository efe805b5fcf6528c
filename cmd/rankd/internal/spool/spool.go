// Package spool wraps a socket so that writing never blocks.
//
// Clients send a whole pipeline before they read any reply, so a server that
// stopped reading while its output waited would deadlock with them.
package spool

import (
	"errors"
	"net"
	"sync"
	"sync/atomic"
	"syscall"
	"time"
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
	finishing    atomic.Bool
	draining     sync.WaitGroup

	mu     sync.Mutex
	unsent []byte
	chunks [][]byte
	err    error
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

// Write takes all of data, unless an earlier write has failed.
func (c *Conn) Write(data []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	idle := c.Waiting() == 0
	if c.unsent = data; idle && c.err == nil {
		c.err = c.raw.Write(c.writeUnsent)
	}
	rest := c.unsent
	if c.unsent = nil; c.err != nil {
		return 0, c.err
	}
	if len(rest) > 0 {
		if c.enqueue(rest); idle {
			c.draining.Go(c.drain)
		}
	}
	return len(data), nil
}

func (c *Conn) enqueue(data []byte) {
	c.waitingBytes.Add(int64(len(data)))
	for len(data) > 0 {
		if n := len(c.chunks); n == 0 || len(c.chunks[n-1]) == chunkBytes {
			c.chunks = append(c.chunks, make([]byte, 0, chunkBytes))
		}
		last := &c.chunks[len(c.chunks)-1]
		n := min(len(data), chunkBytes-len(*last))
		*last, data = append(*last, data[:n]...), data[n:]
	}
}

func (c *Conn) drain() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for len(c.chunks) > 0 && c.err == nil {
		chunk := c.chunks[0]
		c.chunks[0], c.chunks = nil, c.chunks[1:]
		c.mu.Unlock()
		if c.finishing.Load() {
			c.allowOneStall()
		}
		_, err := c.TCPConn.Write(chunk)
		c.mu.Lock()
		c.err = err
		c.waitingBytes.Add(-int64(len(chunk)))
	}
	c.chunks = nil
	c.waitingBytes.Store(0)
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
