package conn

import (
	"net"
	"syscall"
	"time"
)

// queuedSocket is a net.Conn whose writes go through an output queue, which a goroutine drains.
type queuedSocket struct {
	*net.TCPConn
	queue outputQueue

	raw         syscall.RawConn
	writeUnsent func(fd uintptr) bool // is made once, which saves each write an allocation
	unsent      []byte
}

func newQueuedSocket(socket *net.TCPConn) (*queuedSocket, error) {
	raw, err := socket.SyscallConn()
	s := &queuedSocket{TCPConn: socket, raw: raw}
	s.queue.sender = s
	s.writeUnsent = func(fd uintptr) bool {
		// An error can be ignored here, since drain meets it again when it writes the rest.
		if n, err := syscall.Write(int(fd), s.unsent); err == nil {
			s.unsent = s.unsent[n:]
		}
		return true
	}
	return s, err
}

func (s *queuedSocket) Write(data []byte) (int, error) { return s.queue.Write(data) }

// SetWriteDeadline does nothing, since writes never block. TLS sets a deadline as it
// closes, which would cut off the queue.
func (s *queuedSocket) SetWriteDeadline(time.Time) error { return nil }

func (s *queuedSocket) trySend(data []byte) (n int, err error) {
	s.unsent = data
	err = s.raw.Write(s.writeUnsent)
	n, s.unsent = len(data)-len(s.unsent), nil
	return n, err
}

func (s *queuedSocket) startDraining() { s.queue.draining.Go(func() { s.queue.drain(s.TCPConn) }) }
