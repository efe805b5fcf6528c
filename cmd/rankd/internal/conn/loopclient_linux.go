package conn

import (
	"net"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"rankd/cmd/rankd/internal/server"
	"rankd/raftfsm"
)

// signals is a set of the things that other goroutines have told a client's loop.
type signals uint32

const (
	connected    signals = 1 << iota // the server has accepted the client
	woken                            // Transport.Wake was called, or the client's deadline has passed
	pushesDue                        // Transport.SchedulePushes was called
	outputQueued                     // the output queue should be flushed
	socketClosed                     // the next read will fail
	nodeReady                        // the pending request can be resumed
	workerDone                       // the worker has handed the client back
	migrated                         // another loop has handed the client over
)

// loopState says who moves a client on next.
type loopState uint8

const (
	unregistered  loopState = iota
	awaitingInput           // Process has returned WaitInput or WaitBlocked
	awaitingTurn            // Process has returned WaitNode, and the request has yet to be submitted
	awaitingNode            // the request is pending
	onWorker                // a goroutine of its own has the client for now
	ended
)

// loopClient drives one client from an event loop, and is its server.Transport.
type loopClient struct {
	rawSocket
	loop     atomic.Pointer[eventLoop]
	client   *server.Client
	onReady  func() // is made once, which saves each request an allocation
	incoming atomic.Uint32

	// Only the loop's goroutine uses these fields.
	placement placement
	slot      int32
	scheduled bool
	state     loopState
	signals   signals // those that the loop has taken and has not acted on
	// The kernel reports input only as it arrives, so the loop has to remember whether some is left.
	readable bool
	hungUp   bool // the input ends with an error or an EOF, which only a further read reveals
	timer    *time.Timer
	deadline time.Time

	// Whoever has the client uses these fields, which may be a worker.
	inputDrained bool        // the latest read left nothing in the kernel
	workerWait   server.Wait // the wait at which the worker stopped
}

// startLoopClient connects a socket to the server, and hands it to a loop unless the server refuses it.
func startLoopClient(tcp *net.TCPConn, p port, s *server.Server, loops placement) error {
	c := &loopClient{placement: loops}
	c.loop.Store(loops.usual)
	c.sender, c.onReady = c, func() { c.signal(nodeReady) }
	if err := c.takeOver(tcp); err != nil {
		return err
	}
	c.client = connect(s, p, c, &c.outputQueue, connectionBytes)
	if c.client == nil {
		c.close(false)
	} else {
		c.signal(connected)
	}
	return nil
}

// signal may be called from any goroutine, and with any lock held.
func (c *loopClient) signal(s signals) {
	if c.incoming.Or(uint32(s)) == 0 {
		c.loop.Load().inbox.add(c)
	}
}

// take reports whether a signal has arrived, and clears it.
func (c *loopClient) take(s signals) bool {
	has := c.signals&s != 0
	c.signals &^= s
	return has
}

func (c *loopClient) noteEvents(events uint32) {
	c.hungUp = c.hungUp || events&(unix.EPOLLRDHUP|unix.EPOLLHUP|unix.EPOLLERR) != 0
	c.readable = c.readable || events&unix.EPOLLIN != 0
	if events&(unix.EPOLLOUT|unix.EPOLLERR) != 0 && c.QueuedBytes() > 0 {
		c.signals |= outputQueued
	}
}

// step does what the client's events and signals allow, and reads at most once.
func (c *loopClient) step() {
	if c.incoming.Load() != 0 {
		c.signals |= signals(c.incoming.Swap(0))
	}
	if c.state == ended {
		return
	}
	if c.take(outputQueued) && c.flush() {
		c.signal(outputQueued)
	}
	c.hungUp = c.take(socketClosed) || c.hungUp
	switch {
	case c.take(connected):
		c.loop.Load().register(c)
		c.await(c.client.Process())
	case c.take(migrated):
		c.loop.Load().register(c)
		c.await(server.WaitInput)
	case c.state == awaitingInput:
		c.serveInput()
	case c.state == awaitingTurn:
		c.loop.Load().submitThisTurn(c)
	case c.take(nodeReady):
		c.loop.Load().pending--
		c.continueRequest(c.loop.Load().router.Resume(c.client.Request()))
	case c.take(workerDone):
		c.readable = c.readable || !c.inputDrained
		c.await(c.workerWait)
	}
}

func (c *loopClient) serveInput() {
	if !c.hasInputEvent() {
		return
	}
	pushes, reads := c.take(pushesDue), c.readable || c.hungUp
	processes := c.take(woken) || reads
	c.readable, c.inputDrained = false, !reads
	if c.client.HasMuchWork() {
		c.startWorker(func() server.Wait {
			c.sendAndReceive(pushes, reads)
			return c.client.Process()
		})
		return
	}
	c.sendAndReceive(pushes, reads)
	if !processes {
		return
	}
	if c.client.HasMuchWork() {
		c.startWorker(c.client.Process)
		return
	}
	c.readable = !c.inputDrained
	if wait := c.client.Process(); wait == server.WaitNode {
		c.state = awaitingTurn
		c.loop.Load().submitThisTurn(c)
	} else {
		c.await(wait)
	}
}

func (c *loopClient) hasInputEvent() bool {
	return c.readable || c.hungUp || c.signals&(woken|pushesDue) != 0
}

func (c *loopClient) sendAndReceive(pushes, reads bool) {
	if pushes {
		c.client.SendPushes()
	}
	if reads {
		c.client.Receive(c)
	}
}

// Read is the source for Client.Receive. A read that does not fill the buffer has emptied the socket.
func (c *loopClient) Read(buffer []byte) (int, error) {
	n, err := c.receive(buffer)
	c.inputDrained = n < len(buffer)
	return n, err
}

func (c *loopClient) submit() {
	request, loop := c.client.Request(), c.loop.Load()
	if !isNoRead(request.Calls[0]) {
		loop.flushesSinceRead = 0
	}
	c.placement.note(request.Calls)
	c.continueRequest(loop.router.Submit(request, c.onReady))
}

func (c *loopClient) continueRequest(answered int, state raftfsm.State) {
	switch state {
	case raftfsm.Pending:
		c.state = awaitingNode
		c.loop.Load().notePending()
	case raftfsm.WouldBlock:
		c.startWorker(func() server.Wait { return server.WaitNode })
	case raftfsm.Done:
		c.client.Answered(answered)
		c.await(c.client.Process())
	}
}

// await arranges the client's next step.
func (c *loopClient) await(wait server.Wait) {
	switch wait {
	case server.WaitInput, server.WaitBlocked:
		c.state = awaitingInput
		c.setDeadline(c.client.Deadline())
		if to := c.placement.loop(); to != c.loop.Load() && !c.scheduled {
			c.migrate(to)
		} else if c.hasInputEvent() {
			c.loop.Load().schedule(c)
		}
	case server.WaitNode:
		c.state = awaitingTurn
		c.loop.Load().schedule(c)
	case server.WaitOutput, server.WaitTask:
		c.startWorker(func() server.Wait { return wait })
	case server.Closed:
		c.state = ended
		c.setDeadline(time.Time{})
		c.loop.Load().unregister(c)
		go func() {
			c.finishAndClose()
			c.client.Release()
		}()
	}
}

// startWorker hands the client to a goroutine, which calls first and then serves the client until it needs input.
func (c *loopClient) startWorker(first func() server.Wait) {
	c.state = onWorker
	go func() {
		c.workerWait = runUntilInput(c.client, c.loop.Load().router, first())
		c.signal(workerDone)
	}()
}

// setDeadline wakes the client at a time. A zero time is no deadline.
func (c *loopClient) setDeadline(deadline time.Time) {
	switch {
	case deadline.Equal(c.deadline):
	case deadline.IsZero():
		c.timer.Stop()
	case c.timer == nil:
		c.timer = time.AfterFunc(time.Until(deadline), c.Wake)
	default:
		c.timer.Reset(time.Until(deadline))
	}
	c.deadline = deadline
}

func (c *loopClient) startDraining() { c.signal(outputQueued) }

func (c *loopClient) Wake() { c.signal(woken) }

func (c *loopClient) SchedulePushes() { c.signal(pushesDue) }

func (c *loopClient) Close() {
	c.close(false)
	c.signal(socketClosed)
}

func (c *loopClient) Abort() {
	c.close(true)
	c.signal(socketClosed)
}
