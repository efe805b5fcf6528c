package server

import (
	"errors"

	"rankd/cmd/rankd/internal/budget"
	"rankd/cmd/rankd/internal/pubsub"
	"rankd/cmd/rankd/internal/reply"
	"rankd/engine"
	"rankd/engine/slot"
)

// ErrClosed says that the server takes no more clients.
var ErrClosed = errors.New("the server is closed")

const (
	errTooManyClients    reply.Error = "ERR max number of clients reached"
	errNoMemoryForClient reply.Error = errTooManyClients + ": 'maxmemory' leaves no memory for more"
)

// Client moves one connection's commands from its input, through dispatch and the node, to its
// output. Wait describes how a driver uses it. The engine calls the meter from other
// goroutines, but only during WaitNode and while a blocking call waits to be served.
type Client struct {
	server  *Server
	account *budget.Account
	handle  handle
	session session
	in      input
	batch   batch
	out     output
	meter   meter

	awaitedGroups []string // the groups that the latest WAIT has covered
	// redirected has the slots for which the client has been sent to another node. It is nil until there is one.
	redirected *slot.Set

	lastResolved *Command // Pipelines repeat one command, which then needs no lookup.
	progress
}

// Connect adds a client whose connection takes baseBytes of memory while it is idle. Any
// error except ErrClosed is a reply, which the driver sends before it closes the connection.
func (s *Server) Connect(transport Transport, baseBytes int) (*Client, error) {
	c, err := s.clients.add(s.Settings().MaxClients, func(id int) (*Client, error) { return newClient(s, id, transport, baseBytes) })
	switch {
	case err == nil:
		s.memory.pool.EnforceLimit()
		s.counters.connections.Add(1)
	case !errors.Is(err, ErrClosed):
		s.counters.rejectedConnections.Add(1)
	}
	return c, err
}

func newClient(s *Server, id int, transport Transport, baseBytes int) (*Client, error) {
	now := s.counters.clock()
	c := &Client{server: s, handle: handle{server: s, id: id, transport: transport, connectedAt: now}}
	c.account = s.memory.pool.Open(&c.handle, baseBytes)
	if c.account == nil {
		return nil, errNoMemoryForClient
	}
	c.handle.mailbox.owner, c.handle.mailbox.charge = &c.handle, c.account.NewCharge()
	c.handle.activity.noteProgress(now)
	c.session = session{settings: s.Settings(), charge: c.account.NewCharge()}
	c.session.tracker = tracker{owner: &c.handle, caller: &c.meter}
	c.in.Charge = c.account.NewCharge()
	c.out = output{server: s, transport: transport, session: &c.session, mailbox: &c.handle.mailbox}
	c.out.quota.Charge = c.account.NewCharge()
	c.batch = batch{out: &c.out, charge: c.account.NewCharge()}
	c.batch.request.Out, c.batch.request.Caller = &c.out.Writer, &c.meter
	c.batch.request.Stream, c.batch.request.Observer = replyStream{c}, &c.meter
	c.batch.request.Account, c.batch.request.IsPipeline = c.account, true
	c.meter = meter{server: s, handle: &c.handle, session: &c.session, batch: &c.batch, mark: now}
	c.setLogin(defaultLogin(s.users.current()))
	c.publishProfile()
	return c, nil
}

// Account is the account to which the transport must charge its queue.
func (c *Client) Account() *budget.Account { return c.account }

// Release must be the driver's last call. The client counts towards maxclients until then.
func (c *Client) Release() {
	c.account.Close()
	c.server.clients.remove(c.handle.id)
}

// close frees everything except the transport's queue, which may take long to drain.
func (c *Client) close() {
	c.handle.disconnected.Store(true)
	c.resetSession()
	c.in.free()
	c.out.Buffer = nil
	c.freeSpareBuffers()
	c.handle.mailbox.discard()
	c.session.charge.Set(0)
}

func (c *Client) resetSession() {
	c.session.subscriptions.removeAll(c.server, &c.handle.mailbox)
	c.stopMonitoring()
	c.session.reset()
	c.takeWatches()
	c.batch.request.MaxLag = 0
}

func (c *Client) takeWatches() engine.Watches {
	watches := c.batch.request.Watches
	c.batch.request.Watches, c.session.watchedBytes = engine.Watches{}, 0
	return watches
}

// publishProfile brings up to date what other clients see of this one.
func (c *Client) publishProfile() {
	s, request := &c.session, &c.batch.request
	p := profile{
		name: s.name, account: s.account, library: s.library, libraryVersion: s.libraryVersion,
		activeAt: c.meter.mark, latest: c.meter.latest, db: request.DB, resp3: c.out.RESP3,
		channels: len(s.subscriptions.names[pubsub.Channel]), patterns: len(s.subscriptions.names[pubsub.Pattern]),
		shardChannels: len(s.subscriptions.names[pubsub.ShardChannel]), monitoring: s.isMonitor,
		queued: -1, watched: request.Watches.Len(), inputBytes: c.in.Buffered(),
		redirect: s.tracker.redirectID(), tracking: s.tracker.on, broadcasting: s.tracker.broadcast,
	}
	if s.multi != nil {
		p.queued = len(s.multi.calls)
	}
	c.handle.setProfile(&p)
}

// updateCharges brings the charges up to date once the input has been answered.
func (c *Client) updateCharges() {
	c.session.updateCharge()
	c.batch.charge.Set(c.batch.spareBytes())
	pool := c.server.memory.pool
	if c.session.hasBudget() && c.spareBytes() > idleBytes && !pool.HasSpare() {
		c.freeSpareBuffers()
		pool.EnforceLimit()
	}
}

// spareBytes is the memory of the empty buffers that are kept for speed, apart from the input's.
func (c *Client) spareBytes() int { return cap(c.out.Buffer) + c.batch.spareBytes() }

func (c *Client) freeSpareBuffers() {
	c.out.freeIfEmpty()
	c.batch.free()
}
