package server

import (
	"crypto/tls"
	"errors"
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
	held     holdings
	activity activity
	// mayRunAgain says that the running call is repeated if its reply has to wait for memory.
	mayRunAgain bool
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
	c.activity.noteProgress(c.shown.connectedAt)
	c.setAuthenticated(c.settings.Password == "")
	c.show()
	return c
}

func (c *client) serve() {
	c.outMu.Lock()
	for !c.closing {
		err := c.awaitInput()
		if c.activity.evicted.Load() {
			c.closing = true
			break
		}
		c.meter.arrival = c.server.stats.clock()
		c.runInput()
		c.show()
		if len(c.out.Buffer) > 0 {
			c.server.ObserveRequest(c.server.stats.clock() - c.meter.arrival)
		}
		c.send()
		c.settle()
		c.closing = c.closing || err != nil
	}
	c.gone.Store(true)
	c.endSession()
	c.dropBuffers()
	c.outMu.Unlock()
	if secure, ok := c.stream.(*tls.Conn); ok {
		_ = secure.CloseWrite()
	}
	c.conn.Finish()
}

func (c *client) fill() error {
	n, err := c.input.Fill((*socketReader)(c))
	c.server.stats.inputBytes.Add(int64(n))
	return err
}

// runInput runs every whole command that has arrived.
func (c *client) runInput() {
	c.settings = c.server.settings.Load()
	c.out.LimitBytes, c.out.LimitMembers = c.settings.OutputLimitBytes, c.settings.RangeMembers
	c.setAuthenticated(c.authenticated) // The password may have been lifted.
	c.takePushes()                      // A reply must not arrive before an invalidation that came earlier.
	c.out.Quota = nil
	if c.hasBudget() {
		c.out.Quota = &c.held.reply
	}
	err := c.dispatchAll()
	if c.runCalls(); err != nil {
		c.refuse(err.Error())
	}
	if c.input.Buffered() == 0 { // As far as can be told, a pipeline ends here.
		c.request.Declined = ""
	}
}

// dispatchAll returns an error that ends the connection.
func (c *client) dispatchAll() error {
	for isFirst := true; !c.closing; isFirst = false {
		args, err := c.input.Next()
		switch {
		case args != nil:
			if isFirst {
				c.activity.noteProgress(c.meter.arrival)
				c.awaitReader()
			}
			c.held.gatheredBytes += len(args) * argBytes
			c.dispatch(args)
			c.boundGathered()
		case errors.Is(err, frame.ErrNoMemory):
			c.reject(nil, errNoMemoryForCommand)
		default:
			return err
		}
	}
	return nil
}

// dropBuffers frees all but the spool, which may take long to drain.
func (c *client) dropBuffers() {
	c.input.Charge.Set(0)
	c.input, c.out.Buffer = frame.Reader{}, nil
	c.dropKept()
	c.mailbox.discard()
	c.held.session.Set(0)
}

func (c *client) endSession() {
	c.dropSubscriptions()
	c.stopTracking()
	c.closeSnapshot()
	c.takeWatches()
	c.session, c.request.MaxLag = session{}, 0
}

// setDeadline bounds the wait for input, but keeps the interruption that stops the server.
func (c *client) setDeadline(deadline time.Time) {
	_ = c.conn.SetReadDeadline(deadline)
	if c.server.isClosed() {
		c.interrupt()
	}
}

// interrupt ends the wait for input.
func (c *client) interrupt() { _ = c.conn.SetReadDeadline(time.Now()) }

// disconnect may be called from any goroutine.
func (c *client) disconnect() {
	c.gone.Store(true)
	_ = c.conn.Close()
}
