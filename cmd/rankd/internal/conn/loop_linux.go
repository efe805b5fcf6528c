package conn

import (
	"net"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"rankd/cmd/rankd/internal/router"
	"rankd/cmd/rankd/internal/server"
)

// eventLoops shares the clients among the loops in turn.
type eventLoops struct {
	server     *server.Server
	loops      []*eventLoop
	usualLoops int // The loops after this many serve only pipelines of reads.
	added      atomic.Uint64
	running    sync.WaitGroup
}

// startEventLoops starts a loop for every core. For most traffic only half of them work, which leaves
// the other cores to the log, the state machine and the kernel.
func startEventLoops(s *server.Server) (*eventLoops, error) {
	const maxLoops = 8
	cores := runtime.GOMAXPROCS(0)
	group := &eventLoops{server: s, usualLoops: min(max(1, cores/2), maxLoops)}
	for range min(cores, maxLoops) {
		inbox, err := newInbox()
		if err != nil {
			group.stop()
			return nil, err
		}
		l := &eventLoop{router: s.Router, inbox: inbox}
		group.loops = append(group.loops, l)
		group.running.Go(l.run)
	}
	return group, nil
}

func (g *eventLoops) add(socket *net.TCPConn, p port) error {
	n := g.added.Add(1)
	return startLoopClient(socket, p, g.server, placement{usual: g.loops[n%uint64(g.usualLoops)], forReadPipelines: g.loops[n%uint64(len(g.loops))]})
}

// stop must follow the release of every client.
func (g *eventLoops) stop() {
	for _, l := range g.loops {
		l.stopping.Store(true)
		l.inbox.poller.wake()
	}
	g.running.Wait()
}

const (
	// maxGatherTime bounds how long a loop holds back writes while more of them keep arriving.
	maxGatherTime = 250 * time.Microsecond
	// maxUnreadTime bounds how long a loop that has seen only writes lately leaves new input unread.
	maxUnreadTime = time.Millisecond
	// A loop has seen only writes lately if so many flushes have passed without a read.
	writeOnlyFlushes = 16
)

// eventLoop serves many clients from one goroutine, in turns. In a turn each client that can go on
// gets one step of bounded length. A step that could block or take long runs on another goroutine.
//
// A log entry costs as much processor time as some twenty writes in it, so the loop makes
// entries as large as it can without waiting for clients.
type eventLoop struct {
	router   *router.Router
	inbox    *inbox
	stopping atomic.Bool

	// Only the loop's goroutine uses the fields below.
	slots      []*loopClient // an event names its client by an index here
	freeSlots  []int32
	runnable   []*loopClient // the clients of the next turn
	submitting []*loopClient // the clients of this turn that have calls for the node
	spare      []*loopClient // an empty list, kept so that a turn allocates nothing

	pending          int       // counts the requests that belong to the node
	gathering        bool      // the latest turn has left a request pending
	gatheringSince   time.Time // is zero unless the node needs a Flush
	flushedAt        time.Time
	flushesSinceRead int
}

func (l *eventLoop) run() {
	defer l.inbox.close()
	schedule := l.scheduleIfOwn
	for !l.stopping.Load() {
		for _, event := range l.nextEvents() {
			if event.Fd != wakeupSlot {
				l.slots[event.Fd].noteEvents(event.Events)
				l.schedule(l.slots[event.Fd])
			}
		}
		l.inbox.drain(schedule)
		l.turn()
	}
}

// nextEvents flushes the writes once no more are arriving, and waits if there is nothing to do.
func (l *eventLoop) nextEvents() []unix.EpollEvent {
	if !l.gatheringSince.IsZero() {
		if l.gathering && time.Since(l.gatheringSince) < maxGatherTime {
			if events := l.inbox.poller.wait(false); len(events) > 0 {
				return events
			}
		}
		l.router.Flush()
		l.gatheringSince, l.flushedAt = time.Time{}, time.Now()
		l.flushesSinceRead++
	}
	switch {
	case len(l.runnable) > 0:
		return l.inbox.poller.wait(false)
	case l.pending == 0:
		return l.inbox.waitInEpoll()
	case l.flushesSinceRead > writeOnlyFlushes && time.Since(l.flushedAt) < maxUnreadTime:
		// A further write could only wait for the entry in flight, so waking up for it would gain nothing.
		return l.inbox.waitParked(l.flushedAt.Add(maxUnreadTime))
	}
	return l.inbox.waitParked(time.Time{})
}

// notePending counts a request that Submit or Resume has left to the node.
func (l *eventLoop) notePending() {
	l.pending++
	l.gathering = true
	if l.gatheringSince.IsZero() {
		l.gatheringSince = time.Now()
	}
}

func (l *eventLoop) schedule(c *loopClient) {
	if !c.scheduled {
		c.scheduled = true
		l.runnable = append(l.runnable, c)
	}
}

func (l *eventLoop) scheduleIfOwn(c *loopClient) {
	if c.loop.Load() == l {
		l.schedule(c)
	}
}

func (l *eventLoop) submitThisTurn(c *loopClient) { l.submitting = append(l.submitting, c) }

// turn reads from all clients before it submits for any, so that their writes share a log entry.
func (l *eventLoop) turn() {
	clients := l.runnable
	l.runnable, l.gathering = l.spare, false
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
	err := l.inbox.poller.watch(c.fd, c.slot, unix.EPOLLIN|unix.EPOLLOUT|unix.EPOLLRDHUP)
	c.mu.Unlock()
	if err != nil { // The socket is closed already, or the kernel is out of memory.
		c.Close()
	}
}

// unregister frees a client's slot. The slot gets no further event for this client, because closing a socket ends its events too.
func (l *eventLoop) unregister(c *loopClient) {
	c.mu.Lock()
	l.inbox.poller.forget(c.fd)
	c.mu.Unlock()
	l.slots[c.slot], l.freeSlots = nil, append(l.freeSlots, c.slot)
}
