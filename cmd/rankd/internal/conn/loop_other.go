//go:build !linux

package conn

import (
	"net"

	"rankd/cmd/rankd/internal/server"
	"rankd/raftfsm"
)

// eventLoops gives each client a goroutine, since this system has no epoll.
type eventLoops struct {
	server *server.Server
	node   *raftfsm.Node
}

func startEventLoops(s *server.Server, node *raftfsm.Node) (*eventLoops, error) {
	return &eventLoops{s, node}, nil
}

func (l *eventLoops) add(socket *net.TCPConn) error {
	return startConnection(socket, nil, l.server, l.node)
}

func (l *eventLoops) stop() {}
