package peer

import (
	"errors"
	"fmt"
	"net"
	"os"
	"sync/atomic"
	"time"
)

// stallTimeout is how long a transfer may make no progress. The total time of a transfer has no limit.
const stallTimeout = 10 * time.Second

var errStalled = errors.New("the connection has stalled")

// stallConn fails a write that makes no progress, and ignores other write deadlines.
// It lies below TLS, because a TLS connection cannot go on after a timeout.
type stallConn struct {
	net.Conn
	stalled atomic.Bool // Later writes fail at once, or the closing alert of TLS would wait just as long again.
}

// Write tries again each second, since the kernel wakes a writer only when much of its buffer is free.
func (c *stallConn) Write(data []byte) (written int, err error) {
	progressAt := time.Now()
	for !c.stalled.Load() {
		_ = c.SetWriteDeadline(time.Now().Add(time.Second)) // If this fails, the write fails too.
		n, err := c.Conn.Write(data[written:])
		written += n
		switch {
		case !errors.Is(err, os.ErrDeadlineExceeded):
			return written, err
		case n > 0:
			progressAt = time.Now()
		case time.Since(progressAt) >= stallTimeout:
			c.stalled.Store(true)
		}
	}
	return written, fmt.Errorf("write to %s: %w", c.RemoteAddr(), errStalled)
}

type stallListener struct{ net.Listener }

func (l stallListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	return &stallConn{Conn: conn}, nil
}
