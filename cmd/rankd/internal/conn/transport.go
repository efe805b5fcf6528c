package conn

import (
	"crypto/tls"
	"sync/atomic"
	"time"

	"rankd/cmd/rankd/internal/budget"
)

// transport implements the methods of server.Transport that need only the socket.
type transport struct {
	socket *queuedSocket
	tls    *tls.Conn   // runs over socket, and is nil for plain TCP
	woken  atomic.Bool // a Wake has yet to interrupt a read
}

func (t *transport) read(buffer []byte) (int, error) {
	if t.tls != nil {
		return t.tls.Read(buffer)
	}
	return t.socket.Read(buffer)
}

func (t *transport) Write(data []byte) (int, error) {
	if t.tls != nil {
		return t.tls.Write(data)
	}
	return t.socket.Write(data)
}

func (t *transport) WriteOwned(buffer []byte, charge *budget.Charge) (n int, err error) {
	if t.tls == nil {
		return t.socket.queue.WriteOwned(buffer, charge)
	}
	// TLS copies the buffer into the queue, so the charge moves there piece by piece.
	const pieceBytes = 256 << 10
	for n < len(buffer) && err == nil {
		end := min(len(buffer), n+pieceBytes)
		charge.Set(len(buffer) - end)
		_, err = t.tls.Write(buffer[n:end])
		n = end
	}
	return n, err
}

func (t *transport) QueuedBytes() int { return t.socket.queue.QueuedBytes() }

func (t *transport) HeldBytes() int { return t.socket.queue.HeldBytes() }

func (t *transport) SinceProgress() time.Duration { return t.socket.queue.SinceProgress() }

// Wake interrupts a read by moving its deadline to the present. Setting a deadline fails only
// on a closed socket, whose reads fail too.
func (t *transport) Wake() {
	t.woken.Store(true)
	_ = t.socket.SetReadDeadline(time.Now())
}

// setReadDeadline keeps a Wake that has yet to interrupt a read.
func (t *transport) setReadDeadline(deadline time.Time) {
	_ = t.socket.SetReadDeadline(deadline)
	if t.woken.Load() {
		_ = t.socket.SetReadDeadline(time.Now())
	}
}

func (t *transport) Close() { _ = t.socket.Close() }

func (t *transport) Abort() {
	t.socket.queue.discard()
	go func() { // Closing waits for the socket's readers.
		_ = t.socket.SetLinger(0) // This frees the kernel's buffers, which also count towards a cgroup's limit.
		t.Close()
	}()
}

func (t *transport) RemoteAddress() string { return t.socket.RemoteAddr().String() }

func (t *transport) LocalAddress() string { return t.socket.LocalAddr().String() }

// finish sends what is queued, and closes the connection.
func (t *transport) finish() {
	if t.tls != nil {
		_ = t.tls.CloseWrite() // The peer may have left already.
	}
	t.socket.queue.finish(t.socket.TCPConn)
	t.Close()
}
