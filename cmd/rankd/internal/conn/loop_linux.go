package conn

import (
	"net"
	"runtime"
	"sync"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"rankd/cmd/rankd/internal/server"
	"rankd/raftfsm"
)

// eventLoops shares the clients among the loops in turn.
type eventLoops struct {
	server  *server.Server
	loops   []*eventLoop
	added   atomic.Uint64
	running sync.WaitGroup
}

// startEventLoops leaves half of the cores to the log, the state machine and the kernel.
func startEventLoops(s *server.Server, node *raftfsm.Node) (*eventLoops, error) {
	const maxLoops = 8
	group := &eventLoops{server: s}
	for range min(max(1, runtime.GOMAXPROCS(0)/2), maxLoops) {
		p, err := newPoller()
		if err != nil {
			group.stop()
			return nil, err
		}
		l := &eventLoop{node: node, poller: p}
		group.loops = append(group.loops, l)
		group.running.Go(l.run)
	}
	return group, nil
}

func (g *eventLoops) add(socket *net.TCPConn) error {
	return startLoopClient(socket, g.server, g.loops[g.added.Add(1)%uint64(len(g.loops))])
}

// stop must follow the release of every client.
func (g *eventLoops) stop() {
	for _, l := range g.loops {
		l.stopping.Store(true)
		l.poller.wake()
	}
	g.running.Wait()
}

// eventLoop serves many clients from one goroutine, in turns. In a turn each client that can go on
// gets one step of bounded length. A step that could block or take long runs on another goroutine.
type eventLoop struct {
	node     *raftfsm.Node
	poller   *poller
	stopping atomic.Bool

	// Only the loop's goroutine uses these fields.
	slots      []*loopClient // an event names its client by an index here
	freeSlots  []int32
	runnable   []*loopClient // the clients of the next turn
	submitting []*loopClient // the clients of this turn that have calls for the node
	spare      []*loopClient // an empty list, kept so that a turn allocates nothing

	mu       sync.Mutex
	notified []*loopClient // the clients that other goroutines have signalled
	sleeping bool          // the loop waits for events, or is about to
}

func (l *eventLoop) run() {
	defer l.poller.close()
	for !l.stopping.Load() {
		l.poll()
		l.takeNotified()
		l.turn()
	}
}

func (l *eventLoop) poll() {
	l.mu.Lock()
	block := len(l.runnable) == 0 && len(l.notified) == 0
	l.sleeping = block
	l.mu.Unlock()
	for _, event := range l.poller.wait(block) {
		if event.Fd != wakeupSlot {
			l.slots[event.Fd].noteEvents(event.Events)
			l.schedule(l.slots[event.Fd])
		}
	}
}

// notify may be called from any goroutine.
func (l *eventLoop) notify(c *loopClient) {
	l.mu.Lock()
	l.notified = append(l.notified, c)
	wasSleeping := l.sleeping
	l.sleeping = false
	l.mu.Unlock()
	if wasSleeping {
		l.poller.wake()
	}
}

func (l *eventLoop) takeNotified() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.sleeping = false
	for _, c := range l.notified {
		l.schedule(c)
	}
	clear(l.notified)
	l.notified = l.notified[:0]
}

func (l *eventLoop) schedule(c *loopClient) {
	if !c.scheduled {
		c.scheduled = true
		l.runnable = append(l.runnable, c)
	}
}

// turn reads from all clients before it submits for any, so that their writes share a log entry.
func (l *eventLoop) turn() {
	clients := l.runnable
	l.runnable = l.spare
	for _, c := range clients {
		c.scheduled = false
		c.step()
	}
	for _, c := range l.submitting {
		c.submit()
	}
	clear(clients)
	clear(l.submitting)
	l.spare, l.submitting = clients[:0], l.submitting[:0]
}

// register starts to watch a client's socket.
func (l *eventLoop) register(c *loopClient) {
	if n := len(l.freeSlots); n > 0 {
		c.slot, l.freeSlots = l.freeSlots[n-1], l.freeSlots[:n-1]
	} else {
		c.slot, l.slots = int32(len(l.slots)), append(l.slots, nil)
	}
	l.slots[c.slot] = c
	c.mu.Lock()
	err := l.poller.watch(c.fd, c.slot, unix.EPOLLIN|unix.EPOLLOUT|unix.EPOLLRDHUP)
	c.mu.Unlock()
	if err != nil { // The socket is closed already, or the kernel is out of memory.
		c.Close()
	}
}

// unregister frees a client's slot. The slot gets no further event for this client, because closing a socket ends its events too.
func (l *eventLoop) unregister(c *loopClient) {
	c.mu.Lock()
	l.poller.forget(c.fd)
	c.mu.Unlock()
	l.slots[c.slot], l.freeSlots = nil, append(l.freeSlots, c.slot)
}
