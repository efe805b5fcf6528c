package relay

// A client's PUBLISH goes through its node's group, but one inside a transaction or a script goes through
// the group of the keys. Two groups' messages travel on different streams, so a fence keeps them in order.

import (
	"context"
	"maps"
	"math"
	"slices"
	"sync"
	"time"

	"rankd/cmd/rankd/internal/groups"
)

const (
	fenceMethod = "relay.fence"
	// maxPingWait is how long a fence waits for a node. Later fences skip that node until it has answered.
	maxPingWait = 250 * time.Millisecond
	maxPingID   = math.MaxInt
)

// Fence returns once the nodes that keep up have delivered the messages that a group has answered so far.
func (r *Relay) Fence(group string) {
	ctx, cancel := context.WithTimeout(r.ctx, confirmTimeout)
	defer cancel()
	_, _ = r.Groups.Call(ctx, group, fenceMethod, nil) // A group that is down must not keep the client from using others.
}

func (s *source) fence(ctx context.Context, _ groups.Caller, _ []byte) ([]byte, error) {
	s.mu.Lock()
	listeners := slices.Collect(maps.Keys(s.listeners))
	s.mu.Unlock()
	var answers []chan struct{}
	for _, l := range listeners {
		if answer := l.pings.send(&l.outbox); answer != nil {
			answers = append(answers, answer)
		}
	}
	ctx, cancel := context.WithTimeout(ctx, maxPingWait)
	defer cancel()
	for _, answer := range answers {
		select {
		case <-answer:
		case <-ctx.Done():
		}
	}
	return nil, nil
}

// pings holds the pings that a node has not answered, oldest first.
type pings struct {
	mu     sync.Mutex
	lastID int
	open   []openPing
}

type openPing struct {
	id     int
	sentAt time.Time
	answer chan struct{}
}

// send returns nil for a node that is too slow.
func (p *pings) send(out *outbox) (answer chan struct{}) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.open) > 0 && time.Since(p.open[0].sentAt) > maxPingWait {
		return nil
	}
	p.lastID++
	answer = make(chan struct{})
	p.open = append(p.open, openPing{p.lastID, time.Now(), answer})
	out.add(notice{Kind: ping, ID: p.lastID})
	return answer
}

func (p *pings) answered(id int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for len(p.open) > 0 && p.open[0].id <= id {
		close(p.open[0].answer)
		p.open = p.open[1:]
	}
}

// answerPing follows the delivery of every earlier message of the stream. The own group's messages come from the log instead.
func (l *link) answerPing(id int) {
	r := l.relay
	if l.isOwn && !r.Broker.IsEmpty() {
		_ = r.Node.CatchUp() // A node that cannot catch up must not hold up the publisher.
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	l.ask(request{Kind: pong, ID: id})
}
