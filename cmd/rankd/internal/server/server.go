// Package server holds the state of a node's Redis clients, and dispatches their commands.
//
// It knows nothing of sockets. A driver, such as package conn, connects each client with a
// Transport, hands over the bytes that arrive, and calls Client.Process. Process does not wait
// for the client, the log or other clients. It returns a Wait instead, so a driver may use
// a goroutine for each client or serve many clients from one.
package server

import (
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"rankd/cmd/rankd/internal/blocking"
	"rankd/cmd/rankd/internal/config"
	"rankd/cmd/rankd/internal/groups"
	"rankd/cmd/rankd/internal/pubsub"
	"rankd/cmd/rankd/internal/relay"
	"rankd/cmd/rankd/internal/router"
	"rankd/cmd/rankd/internal/slowlog"
	"rankd/cmd/rankd/internal/toplist"
	"rankd/cmd/rankd/internal/tracking"
	"rankd/raftfsm"
)

// drainTimeout is how long Close waits for clients to read their last replies.
const drainTimeout = 5 * time.Second

// Server serves one node.
type Server struct {
	Options
	// Router runs the calls of all clients.
	Router *router.Router

	node     *raftfsm.Node
	counters *counters
	clients  registry
	memory   *memoryBudget

	settings   atomic.Pointer[config.Values]
	settingsMu sync.Mutex // is held to replace the settings
	users      Users

	broker   pubsub.Broker
	monitors monitors
	topLists *toplist.Hub
	tracking *tracking.Table
	blocking *blocking.Dispatcher
	relay    *relay.Relay // is nil without Groups
	slowlog  slowlog.Log
	scripts  runningScripts

	closed     chan struct{}
	background sync.WaitGroup
}

// Options is what a server needs beside its settings.
type Options struct {
	Version string
	Groups  *groups.Groups
	// Commands counts the calls of its commands, so servers cannot share one table.
	Commands *CommandTable
	// StartupBytes is the part of used_memory that is not data. It must not include the garbage from opening the log.
	StartupBytes int
	Logger       *slog.Logger
	// ObserveRequest is given the time from the arrival of some input to its replies.
	ObserveRequest func(time.Duration)
}

// New makes a server, to which a driver can then connect clients. The node must not have begun to recover. Close must be called.
func New(node *raftfsm.Node, settings *config.Values, options Options) *Server {
	s := &Server{
		Options: options, node: node, counters: newCounters(), clients: registry{byID: map[int]*handle{}},
		topLists: toplist.NewHub(node), tracking: tracking.NewTable(), blocking: blocking.NewDispatcher(node), closed: make(chan struct{}),
	}
	s.memory = newMemoryBudget(node.Engine(), s.tracking, s.Logger)
	s.Router = router.New(node, s.Groups)
	s.Router.Hooks.OpenAccount, s.Router.Hooks.NewCaller = s.OpenAccount, s.newRemoteMeter
	s.Router.Hooks.CheckCall = guard{s}.CheckCall
	if s.Groups != nil {
		replicasMethod.Handle(s.Groups, s.answerReplicas)
	}
	s.applySettings(settings)
	s.users.init(s)
	node.Engine().SetGuard(guard{s})
	s.startRelay()
	s.background.Go(s.users.watchLeader)
	s.background.Go(s.users.wakeClients)
	s.background.Go(s.sampleStats)
	s.background.Go(s.watchLeaderLoss)
	s.background.Go(func() { s.topLists.Run(s.closed) })
	s.background.Go(func() { s.memory.watch(s.Settings, s.closed) })
	return s
}

// Close refuses new clients, answers the commands that were already read, and disconnects
// every client. It returns once the drivers have released them all.
func (s *Server) Close() {
	clients := s.clients.close()
	close(s.closed)
	for _, h := range clients {
		h.transport.Wake()
	}
	timeout := time.AfterFunc(drainTimeout, func() {
		s.scripts.kill()
		for _, h := range clients {
			h.disconnect()
		}
	})
	defer timeout.Stop()
	s.clients.unreleased.Wait()
	s.background.Wait()
}

// Closing returns a channel that is closed when Close begins.
func (s *Server) Closing() <-chan struct{} { return s.closed }

func (s *Server) isClosed() bool {
	select {
	case <-s.closed:
		return true
	default:
		return false
	}
}

// TopLists is the hub of the pushed top lists.
func (s *Server) TopLists() *toplist.Hub { return s.topLists }

// SlowLog is the log of slow commands.
func (s *Server) SlowLog() *slowlog.Log { return &s.slowlog }
