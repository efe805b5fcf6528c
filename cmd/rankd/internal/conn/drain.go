package conn

import (
	"cmp"
	"errors"
	"io"
	"os"
	"time"
)

const (
	// A closing connection is given up when the peer takes nothing for this long.
	stallTimeout = 10 * time.Second
	// A closing connection discards input until none has arrived for this long.
	quietTimeout = 50 * time.Millisecond
)

// stream is a socket whose reads and writes block their goroutine.
type stream interface {
	io.ReadWriter
	SetReadDeadline(time.Time) error
	SetWriteDeadline(time.Time) error
	CloseWrite() error
}

// drain writes the queue to the socket. Once it has emptied the queue it keeps the lock until
// it returns, so that two calls never run at once.
func (q *outputQueue) drain(socket stream) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for len(q.chunks) > 0 && q.err == nil {
		piece := q.front(chunkBytes)
		q.mu.Unlock()
		if q.finishing.Load() {
			extendWriteDeadline(socket)
		}
		_, err := socket.Write(piece)
		q.mu.Lock()
		q.err = cmp.Or(q.err, err)
		if q.err == nil {
			q.noteSent(len(piece))
		}
	}
	q.clear()
}

// finish returns once the queue has drained and the socket may be closed. Nothing may be written
// meanwhile. It first discards input until the peer stops sending, because closing with
// unread input resets the connection, and the peer could then lose the last reply.
func (q *outputQueue) finish(socket stream) {
	q.finishing.Store(true)
	extendWriteDeadline(socket)
	if q.QueuedBytes() == 0 {
		_ = socket.CloseWrite() // The peer then sees the end without waiting for quietTimeout.
	}
	var discarded [8 << 10]byte
	for giveUp := time.Now().Add(stallTimeout); time.Now().Before(giveUp); {
		_ = socket.SetReadDeadline(time.Now().Add(quietTimeout))
		_, err := socket.Read(discarded[:])
		if quiet := errors.Is(err, os.ErrDeadlineExceeded); err != nil && (!quiet || q.QueuedBytes() == 0) {
			break
		}
	}
	q.draining.Wait()
}

// Setting a deadline fails only on a closed socket, whose writes fail too.
func extendWriteDeadline(socket stream) { _ = socket.SetWriteDeadline(time.Now().Add(stallTimeout)) }
