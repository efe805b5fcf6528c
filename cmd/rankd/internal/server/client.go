package server

import (
	"crypto/tls"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"rankd/cmd/rankd/internal/config"
	"rankd/cmd/rankd/internal/frame"
	"rankd/cmd/rankd/internal/spool"
	"rankd/engine/resp"
	"rankd/raftfsm"
)

var (
	// commandLimits leave room for a command of 64 MiB or a million arguments.
	commandLimits = frame.Limits{CommandBytes: config.CommandBytes, Args: 4 << 20}
	// strangerLimits hold until AUTH.
	strangerLimits = frame.Limits{CommandBytes: 16 << 10, Args: 10}
)

// client is one connection, served by one goroutine. The engine calls it from
// another only while that one waits.
type client struct {
	server *Server
	id     int
	conn   *spool.Conn
	stream net.Conn    // conn, or TLS over it
	gone   atomic.Bool // it is no longer listed

	input    frame.Reader
	request  raftfsm.Request // its calls are read and not yet run
	settings *config.Values  // as they were when the input arrived
	last     *command        // pipelines repeat one command, which then needs no lookup
	meter    meter
	session

	// outMu guards out and closing. The client's goroutine lets go of it only
	// while it waits for input, so a push never overtakes the replies under way.
	outMu    sync.Mutex
	out      resp.Writer
	closing  bool // no more commands are run
	splicing bool // a reply is half written
	mailbox  mailbox

	shown shownState
}

// session is the state that RESET clears.
type session struct {
	authenticated bool
	name          string
	multi         *transaction // nil outside MULTI
	subscriptions subscriptions
	tracker       tracker
	snapshot      io.ReadCloser // nil unless it is reading one
}

func newClient(s *Server, id int, conn *spool.Conn, secure *tls.Config) *client {
	c := &client{server: s, id: id, conn: conn, stream: conn, settings: s.settings.Load()}
	if secure != nil {
		c.stream = tls.Server(conn, secure)
	}
	c.request.Out, c.request.Caller = &c.out, c
	c.shown.connectedAt = s.stats.clock()
	c.meter.mark = c.shown.connectedAt
	c.setAuthenticated(c.settings.Password == "")
	c.show()
	return c
}

func (c *client) serve() {
	c.outMu.Lock()
	for !c.closing {
		c.outMu.Unlock()
		err := c.fill()
		c.outMu.Lock()
		c.meter.arrival = c.server.stats.clock()
		c.runInput()
		c.show()
		if len(c.out.Buffer) > 0 {
			c.server.ObserveRequest(c.server.stats.clock() - c.meter.arrival)
		}
		c.send()
		c.closing = c.closing || err != nil
	}
	c.gone.Store(true)
	c.endSession()
	c.outMu.Unlock()
	if secure, ok := c.stream.(*tls.Conn); ok {
		_ = secure.CloseWrite()
	}
	c.conn.Finish()
}

func (c *client) fill() error {
	n, err := c.input.Fill(c.stream)
	c.server.stats.inputBytes.Add(int64(n))
	return err
}

// runInput runs every whole command that has arrived.
func (c *client) runInput() {
	c.settings = c.server.settings.Load()
	c.out.LimitBytes, c.out.LimitMembers = c.settings.OutputLimitBytes, c.settings.RangeMembers
	c.setAuthenticated(c.authenticated) // The password may have been lifted.
	c.takePushes()                      // A reply must not arrive before an invalidation that came earlier.
	args, err := c.input.Next()
	for ; args != nil && !c.closing; args, err = c.input.Next() {
		c.dispatch(args)
	}
	if c.runCalls(); err != nil {
		c.refuse(err.Error())
	}
	if c.input.Buffered() == 0 { // As far as can be told, a pipeline ends here.
		c.request.Declined = ""
	}
}

func (c *client) endSession() {
	c.dropSubscriptions()
	c.stopTracking()
	c.closeSnapshot()
	c.takeWatches()
	c.session, c.request.MaxLag = session{}, 0
}

// interrupt ends the wait for input.
func (c *client) interrupt() { _ = c.conn.SetReadDeadline(time.Now()) }

// disconnect may be called from any goroutine.
func (c *client) disconnect() {
	c.gone.Store(true)
	_ = c.conn.Close()
}
