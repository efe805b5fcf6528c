// Package conn serves a server's clients over TCP and TLS, with a goroutine for each connection.
package conn

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"sync"
	"syscall"
	"time"

	"rankd/cmd/rankd/internal/server"
	"rankd/raftfsm"
)

// Listen opens a listener on exactly the given address.
func Listen(address *net.TCPAddr) (*net.TCPListener, error) {
	// Plain "tcp" would take 0.0.0.0 to mean every IPv6 address too.
	network := "tcp"
	if address.IP.To4() != nil {
		network = "tcp4"
	} else if address.IP != nil {
		network = "tcp6"
	}
	listener, err := net.ListenTCP(network, address)
	if errors.Is(err, syscall.EADDRINUSE) {
		return nil, fmt.Errorf("%s is already in use; stop what listens there, or choose another port", address)
	}
	return listener, err
}

// Serve starts to accept clients for a server, with TLS unless secure is nil. The function that it
// returns closes the listener. The clients that are connected stay until the server closes.
func Serve(listener *net.TCPListener, secure *tls.Config, s *server.Server, node *raftfsm.Node) (stop func()) {
	var accepting sync.WaitGroup
	accepting.Go(func() {
		for {
			socket, err := listener.AcceptTCP()
			if err == nil {
				err = start(socket, secure, s, node)
			}
			if errors.Is(err, net.ErrClosed) {
				return
			} else if err != nil {
				s.Logger.Warn("cannot accept a client", "error", err)
				time.Sleep(100 * time.Millisecond) // The cause, such as a lack of descriptors, tends to last.
			}
		}
	})
	return func() {
		_ = listener.Close() // It holds no data that could be lost.
		accepting.Wait()
	}
}
