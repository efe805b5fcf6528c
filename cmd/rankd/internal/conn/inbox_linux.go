package conn

import (
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

// sleepMode says how a loop waits, and so how to wake it.
type sleepMode uint8

const (
	awake sleepMode = iota
	inEpoll
	parked
)

// inbox collects the clients that other goroutines have signalled, and puts the loop to sleep
// until one is signalled or a socket is ready.
type inbox struct {
	poller *poller
	parker *parker

	mu      sync.Mutex
	clients []*loopClient
	sleep   sleepMode
}

func newInbox() (*inbox, error) {
	p, err := newPoller()
	if err != nil {
		return nil, err
	}
	k, err := newParker(p)
	if err != nil {
		p.close()
		return nil, err
	}
	return &inbox{poller: p, parker: k}, nil
}

// add may be called from any goroutine.
func (b *inbox) add(c *loopClient) {
	b.mu.Lock()
	b.clients = append(b.clients, c)
	sleep := b.sleep
	b.sleep = awake
	b.mu.Unlock()
	switch sleep {
	case inEpoll:
		b.poller.wake()
	case parked:
		b.parker.unpark()
	case awake:
	}
}

// drain passes each signalled client to visit, which must not signal any.
func (b *inbox) drain(visit func(*loopClient)) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.sleep = awake
	for _, c := range b.clients {
		visit(c)
	}
	clear(b.clients)
	b.clients = b.clients[:0]
}

// beginSleep returns false if a client has been signalled already.
func (b *inbox) beginSleep(mode sleepMode) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	if len(b.clients) == 0 {
		b.sleep = mode
	}
	return len(b.clients) == 0
}

// waitInEpoll is the quickest wait for a socket.
func (b *inbox) waitInEpoll() []unix.EpollEvent { return b.poller.wait(b.beginSleep(inEpoll)) }

// waitParked is the quickest wait for a signal. Unless ignoreSocketsUntil is zero, a socket
// does not end the wait, and that time does.
func (b *inbox) waitParked(ignoreSocketsUntil time.Time) []unix.EpollEvent {
	b.parker.prepare(ignoreSocketsUntil)
	if b.beginSleep(parked) {
		b.parker.park(ignoreSocketsUntil.IsZero())
	}
	return b.poller.wait(false)
}

func (b *inbox) close() {
	b.parker.close()
	b.poller.close()
}
