//go:build !linux

package conn

import (
	"net"

	"rankd/cmd/rankd/internal/server"
)

// eventLoops gives each client a goroutine, since this system has no epoll.
type eventLoops struct {
	server *server.Server
}

func startEventLoops(s *server.Server) (*eventLoops, error) {
	return &eventLoops{s}, nil
}

func (l *eventLoops) add(socket *net.TCPConn, p port) error {
	return startConnection(socket, p, l.server)
}

func (l *eventLoops) stop() {}
