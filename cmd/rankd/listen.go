package main

import (
	"errors"
	"fmt"
	"log/slog"
	"net"
	"strconv"
	"strings"
	"syscall"
)

// listen opens a port on each of a list of addresses.
func listen(bind string, port int) (listeners []*net.TCPListener, err error) {
	for host := range strings.FieldsSeq(bind) {
		address, err := net.ResolveTCPAddr("tcp", net.JoinHostPort(host, strconv.Itoa(port)))
		if err != nil {
			return nil, fmt.Errorf("--bind: %w", err)
		}
		// Plain "tcp" would take 0.0.0.0 to mean every IPv6 address too.
		network := "tcp6"
		if address.IP.To4() != nil {
			network = "tcp4"
		}
		listener, err := net.ListenTCP(network, address)
		if errors.Is(err, syscall.EADDRINUSE) {
			return nil, fmt.Errorf("%s is already in use; stop what listens there, or choose another --port", address)
		} else if err != nil {
			return nil, err
		}
		listeners = append(listeners, listener)
	}
	if len(listeners) == 0 {
		return nil, errors.New("--bind names no address")
	}
	return listeners, nil
}

// fitOpenFileLimit keeps clients from taking the descriptors that the log needs.
func fitOpenFileLimit(maxClients int, logger *slog.Logger) int {
	const reserved = 192
	var limit syscall.Rlimit
	if syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit) != nil || limit.Cur >= uint64(maxClients)+reserved {
		return maxClients
	}
	maxClients = max(1, int(limit.Cur)-reserved)
	logger.Warn("the limit on open files lowers maxclients; raise it with ulimit -n", "maxclients", maxClients)
	return maxClients
}
