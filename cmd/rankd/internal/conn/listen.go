package conn

import (
	"errors"
	"fmt"
	"net"
	"syscall"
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
