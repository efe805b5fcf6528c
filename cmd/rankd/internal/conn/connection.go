package conn

import (
	"crypto/tls"
	"errors"
	"net"
	"os"
	"sync"

	"rankd/cmd/rankd/internal/router"
	"rankd/cmd/rankd/internal/server"
)

const (
	// connectionBytes is the memory of a connection's goroutine and structures.
	connectionBytes = 12 << 10
	// tlsBytes is the memory of the records that TLS buffers.
	tlsBytes = 64 << 10
)

// connection drives one client on a goroutine of its own, so it meets each wait by blocking.
type connection struct {
	transport
	router *router.Router
	client *server.Client

	hasDeadline bool // the socket's read deadline may be set
	// clientMu is held for every call of the client except Receive. It is released only during
	// a wait for input, so a push never overtakes the replies of a round.
	clientMu sync.Mutex
}

// startConnection connects a socket to the server, and serves it in the background unless the server refuses it.
func startConnection(tcp *net.TCPConn, p port, s *server.Server) error {
	socket, err := newQueuedSocket(tcp)
	if err != nil {
		return errors.Join(err, tcp.Close())
	}
	c := &connection{transport: transport{socket: socket}, router: s.Router}
	baseBytes := connectionBytes
	if p.secure != nil {
		c.tls = tls.Server(socket, p.secure)
		baseBytes += tlsBytes
	}
	c.client = connect(s, p, c, &socket.queue, baseBytes)
	if c.client == nil {
		return socket.Close()
	}
	go c.serve()
	return nil
}

func (c *connection) serve() {
	c.clientMu.Lock()
	for runUntilInput(c.client, c.router, c.client.Process()) != server.Closed {
		c.awaitInput()
	}
	c.clientMu.Unlock()
	c.finish()
	c.client.Release()
}

func (c *connection) awaitInput() {
	if deadline := c.client.Deadline(); c.hasDeadline || !deadline.IsZero() {
		c.setReadDeadline(deadline)
		c.hasDeadline = !deadline.IsZero()
	}
	c.clientMu.Unlock()
	c.client.Receive(c)
	c.clientMu.Lock()
}

// Read blocks until input arrives. It returns no bytes and no error after the client's deadline or a Wake.
func (c *connection) Read(buffer []byte) (int, error) {
	n, err := c.read(buffer)
	if err != nil && errors.Is(err, os.ErrDeadlineExceeded) {
		c.woken.Store(false)
		c.hasDeadline = true // Wake may have set it.
		return n, nil
	}
	return n, err
}

// SchedulePushes implements server.Transport.
func (c *connection) SchedulePushes() {
	go func() {
		c.clientMu.Lock()
		defer c.clientMu.Unlock()
		c.client.SendPushes()
	}()
}
