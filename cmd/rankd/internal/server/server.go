// Package server speaks the Redis protocol to clients, on behalf of a node.
package server

import (
	"errors"
	"log/slog"
	"net"
	"sync"
	"time"

	"rankd/cmd/rankd/internal/spool"
	"rankd/raftfsm"
)

// drainTimeout is how long Close waits for clients to take their last replies.
const drainTimeout = 5 * time.Second

// Server serves one node.
type Server struct {
	node     *raftfsm.Node
	logger   *slog.Logger
	options  Options
	commands *commandTable
	stats    stats

	mu           sync.Mutex
	clients      map[int]*client
	lastClientID int
	listeners    []net.Listener
	closed       bool
	running      sync.WaitGroup
}

// Options configures a server.
type Options struct {
	Version          string
	Port             int
	Bind, Dir        string
	MaxClients       int
	OutputLimitBytes int
	// Shutdown is called when a client asks the server to stop.
	Shutdown func()
}

// New makes a server, which has yet to be given a listener.
func New(node *raftfsm.Node, logger *slog.Logger, options Options) *Server {
	return &Server{
		node: node, logger: logger, options: options, commands: newCommandTable(),
		stats: newStats(), clients: map[int]*client{},
	}
}

// Serve starts to accept clients. The listener is closed with the server.
func (s *Server) Serve(listener *net.TCPListener) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.listeners = append(s.listeners, listener)
	s.running.Go(func() {
		for {
			socket, err := listener.AcceptTCP()
			if err == nil {
				err = s.admit(socket)
			}
			if errors.Is(err, net.ErrClosed) {
				return
			} else if err != nil {
				s.logger.Warn("cannot accept a client", "error", err)
				time.Sleep(100 * time.Millisecond) // The cause, such as a lack of descriptors, tends to last.
			}
		}
	})
}

func (s *Server) admit(socket *net.TCPConn) error {
	conn, err := spool.New(socket)
	if err != nil {
		return errors.Join(err, socket.Close())
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return conn.Close()
	}
	if len(s.clients) >= s.options.MaxClients {
		s.stats.rejectedConnections.Add(1)
		_, _ = conn.Write([]byte("-ERR max number of clients reached\r\n"))
		return conn.Close()
	}
	s.lastClientID++
	c := newClient(s, s.lastClientID, conn)
	s.clients[c.id] = c
	s.running.Go(func() {
		c.serve()
		s.forget(c)
	})
	return nil
}

func (s *Server) forget(c *client) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.clients, c.id)
}

// Close stops accepting, answers the commands that were already read, and
// disconnects every client.
func (s *Server) Close() {
	s.mu.Lock()
	s.closed = true
	for _, listener := range s.listeners {
		_ = listener.Close()
	}
	s.mu.Unlock()
	s.eachClient((*client).stopReading)
	defer time.AfterFunc(drainTimeout, func() { s.eachClient((*client).disconnect) }).Stop()
	s.running.Wait()
}

func (s *Server) eachClient(visit func(*client)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, c := range s.clients {
		visit(c)
	}
}
