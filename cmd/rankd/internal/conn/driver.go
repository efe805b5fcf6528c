// Package conn serves a server's clients over TCP and TLS.
//
// On Linux a few event loops serve all plain TCP clients, which saves each request the wake-up of
// a goroutine and a read that finds nothing. A TLS client, or any client on another system, gets
// a goroutine of its own. Both kinds of driver make the same calls of server.Client.
package conn

import (
	"crypto/tls"
	"errors"
	"net"
	"sync"
	"time"

	"rankd/cmd/rankd/internal/router"
	"rankd/cmd/rankd/internal/server"
)

// Driver connects sockets to one server.
type Driver struct {
	server *server.Server
	loops  *eventLoops
}

// NewDriver makes a driver. Close must be called.
func NewDriver(s *server.Server) (*Driver, error) {
	loops, err := startEventLoops(s)
	return &Driver{server: s, loops: loops}, err
}

// Close must follow the server's Close, which needs the driver to end its clients.
func (d *Driver) Close() { d.loops.stop() }

// Serve starts to accept clients, with TLS unless secure is nil. The function that it
// returns closes the listener. The clients that are connected stay until the server closes.
func (d *Driver) Serve(listener *net.TCPListener, secure *tls.Config) (stop func()) {
	return d.serve(listener, port{secure: secure})
}

// ServeCluster is like Serve, for clients that speak the protocol of Redis Cluster.
func (d *Driver) ServeCluster(listener *net.TCPListener, secure *tls.Config) (stop func()) {
	return d.serve(listener, port{secure: secure, isCluster: true})
}

// port says how the clients of one listener are served.
type port struct {
	secure    *tls.Config // nil for plain TCP
	isCluster bool
}

func (d *Driver) serve(listener *net.TCPListener, p port) (stop func()) {
	var accepting sync.WaitGroup
	accepting.Go(func() {
		for {
			err := d.accept(listener, p)
			if errors.Is(err, net.ErrClosed) {
				return
			} else if err != nil {
				d.server.Logger.Warn("cannot accept a client", "error", err)
				time.Sleep(100 * time.Millisecond) // The cause, such as a lack of descriptors, tends to last.
			}
		}
	})
	return func() {
		_ = listener.Close() // It holds no data that could be lost.
		accepting.Wait()
	}
}

func (d *Driver) accept(listener *net.TCPListener, p port) error {
	socket, err := listener.AcceptTCP()
	if err != nil {
		return err
	}
	if p.secure != nil {
		return startConnection(socket, p, d.server)
	}
	return d.loops.add(socket, p)
}

// connect adds a client to the server. If the server refuses, connect sends the reason and returns nil.
func connect(s *server.Server, p port, transport server.Transport, queue *outputQueue, baseBytes int) *server.Client {
	client, err := s.Connect(transport, baseBytes)
	if err == nil {
		queue.chargeTo(client.Account())
		if p.isCluster {
			client.UseClusterPort()
		}
	} else if !errors.Is(err, server.ErrClosed) {
		_, _ = queue.Write([]byte("-" + err.Error() + "\r\n")) // The socket is closed whether or not this arrives.
	}
	return client
}

// runUntilInput meets a client's waits by blocking, until the client waits for input or has ended.
func runUntilInput(client *server.Client, r *router.Router, wait server.Wait) server.Wait {
	for ; ; wait = client.Process() {
		switch wait {
		case server.WaitNode:
			client.Answered(r.Run(client.Request()))
		case server.WaitOutput:
			time.Sleep(server.OutputPollInterval)
		case server.WaitTask:
			client.RunTask()
		case server.WaitInput, server.WaitBlocked, server.Closed:
			return wait
		}
	}
}
