// Package server speaks the Redis protocol to clients, on behalf of a node.
package server

import (
	"cmp"
	"crypto/tls"
	"errors"
	"log/slog"
	"maps"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"rankd/cmd/rankd/internal/blocking"
	"rankd/cmd/rankd/internal/budget"
	"rankd/cmd/rankd/internal/config"
	"rankd/cmd/rankd/internal/pubsub"
	"rankd/cmd/rankd/internal/slowlog"
	"rankd/cmd/rankd/internal/spool"
	"rankd/cmd/rankd/internal/tracking"
	"rankd/raftfsm"
)

// drainTimeout is how long Close waits for clients to take their last replies.
const drainTimeout = 5 * time.Second

// Server serves one node.
type Server struct {
	Options
	node     *raftfsm.Node
	commands *commandTable
	stats    *stats

	settings   atomic.Pointer[config.Values]
	settingsMu sync.Mutex // held to replace them

	broker   pubsub.Broker
	tracking *tracking.Table
	blocking *blocking.Dispatcher
	slowlog  slowlog.Log
	scripts  runningScripts

	pool               *budget.Pool
	replyTurn          chan struct{} // holds a token while a read runs again for lack of memory
	memoryLimitChanged chan struct{}
	evictionLog        evictionLog

	lastLeader atomic.Pointer[raftfsm.Member] // nil until one is known

	mu           sync.Mutex
	clients      map[int]*client
	lastClientID int
	listeners    []net.Listener
	closed       chan struct{}
	running      sync.WaitGroup
}

// Options is what a server needs beside its settings.
type Options struct {
	Version string
	// StartupBytes is the part of used_memory that is not data. It must not include what opening the log has left behind.
	StartupBytes int
	Logger       *slog.Logger
	// Check refuses settings that CONFIG SET must not put in force.
	Check func(*config.Values) error
	// ObserveRequest takes the time from some input to its replies.
	ObserveRequest func(time.Duration)
	// Shutdown is called when a client asks the server to stop.
	Shutdown func()
}

// New makes a server, which has yet to be given a listener. Close must be called.
func New(node *raftfsm.Node, settings *config.Values, options Options) *Server {
	s := &Server{
		Options: options, node: node, commands: newCommandTable(), stats: newStats(options.StartupBytes),
		tracking: tracking.NewTable(), blocking: blocking.NewDispatcher(node),
		clients: map[int]*client{}, closed: make(chan struct{}),
		replyTurn: make(chan struct{}, 1), memoryLimitChanged: make(chan struct{}, 1),
	}
	s.pool = budget.NewPool(s.poolBytes)
	s.putInForce(settings)
	s.running.Go(s.sampleStats)
	s.running.Go(s.watchLeader)
	s.running.Go(s.watchMemory)
	return s
}

// Serve starts to accept clients, with TLS unless secure is nil. The listener is
// closed with the server.
func (s *Server) Serve(listener *net.TCPListener, secure *tls.Config) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.listeners = append(s.listeners, listener)
	s.running.Go(func() {
		for {
			socket, err := listener.AcceptTCP()
			if err == nil {
				err = s.admit(socket, secure)
			}
			if errors.Is(err, net.ErrClosed) {
				return
			} else if err != nil {
				s.Logger.Warn("cannot accept a client", "error", err)
				time.Sleep(100 * time.Millisecond) // The cause, such as a lack of descriptors, tends to last.
			}
		}
	})
}

func (s *Server) admit(socket *net.TCPConn, secure *tls.Config) error {
	conn, err := spool.New(socket)
	if err != nil {
		return errors.Join(err, socket.Close())
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.listeners == nil {
		return conn.Close()
	}
	if len(s.clients) >= s.settings.Load().MaxClients {
		return s.turnAway(conn, "ERR max number of clients reached")
	}
	c := newClient(s, s.lastClientID+1, conn, secure)
	account := s.pool.Open(c, connectionBytes+count(secure != nil)*tlsBytes)
	if account == nil {
		return s.turnAway(conn, "ERR max number of clients reached: 'maxmemory' leaves no memory for more")
	}
	c.openHoldings(account)
	s.pool.Trim()
	s.lastClientID++
	s.stats.connections.Add(1)
	s.clients[c.id] = c
	s.running.Go(func() {
		c.serve()
		account.Close()
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.clients, c.id)
	})
	return nil
}

func (s *Server) turnAway(conn *spool.Conn, message string) error {
	s.stats.rejectedConnections.Add(1)
	_, _ = conn.Write([]byte("-" + message + "\r\n"))
	return conn.Close()
}

// Close stops accepting, answers the commands that were already read, and
// disconnects every client.
func (s *Server) Close() {
	s.mu.Lock()
	for _, listener := range s.listeners {
		_ = listener.Close()
	}
	s.listeners = nil
	clients := slices.Collect(maps.Values(s.clients))
	s.mu.Unlock()
	close(s.closed)
	for _, c := range clients {
		c.interrupt()
	}
	defer time.AfterFunc(drainTimeout, func() {
		s.scripts.kill()
		for _, c := range clients {
			c.disconnect()
		}
	}).Stop()
	s.running.Wait()
}

func (s *Server) isClosed() bool {
	select {
	case <-s.closed:
		return true
	default:
		return false
	}
}

// connected lists the clients that are being served, oldest first.
func (s *Server) connected() []*client {
	s.mu.Lock()
	clients := slices.Collect(maps.Values(s.clients))
	s.mu.Unlock()
	slices.SortFunc(clients, func(a, b *client) int { return cmp.Compare(a.id, b.id) })
	return slices.DeleteFunc(clients, func(c *client) bool { return c.gone.Load() })
}

// clientByID returns nil if there is none.
func (s *Server) clientByID(id int) *client {
	s.mu.Lock()
	defer s.mu.Unlock()
	if c := s.clients[id]; c != nil && !c.gone.Load() {
		return c
	}
	return nil
}
