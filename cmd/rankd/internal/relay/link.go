package relay

import (
	"context"
	"encoding/gob"
	"net"
	"time"

	"rankd/cmd/rankd/internal/groups"
	"rankd/cmd/rankd/internal/pubsub"
	"rankd/engine/slot"
)

const (
	redialPause = 100 * time.Millisecond
	// confirmTimeout is how long a client waits for a group. The group's link then counts as broken, and nobody waits for it.
	confirmTimeout = 2 * time.Second
)

// link is what this node has asked of one group. It outlasts its streams, and repeats its requests
// on each new one. The relay's lock guards its fields.
type link struct {
	relay          *Relay
	group, groupID string
	// isOwn says that the group is this node's. The node applies that log itself, so the link carries only probes, pings and spread boards.
	isOwn   bool
	stop    context.CancelFunc
	hasWork chan struct{} // holds one value, which wakes the sender

	conn     net.Conn  // is nil between streams
	unsent   []request // is empty between streams
	next     *round    // is the round of the unsent requests
	sent     []*round  // await confirmation, oldest first
	isBroken bool      // a stream has failed, and no later one has confirmed anything
	// hasMissed says that the clients with prefixes must drop their caches once the group has confirmed the prefixes.
	hasMissed bool
	wasUsed   bool // since the last tidying

	position   position          // up to which the group's messages have been delivered
	keys       map[string]*round // the keys whose next change the group reports, and the rounds that asked for them
	tracksKeys bool              // the group has been sent a key since the last stopTracking
	probes     map[int]*Probe
}

// round is the requests that are sent and confirmed together.
type round struct {
	link        *link
	ended       chan struct{}
	confirmedAt Ticket // stays 0 if the stream breaks first
}

// linkTo returns a group's link, and makes it if need be.
func (r *Relay) linkTo(group *groups.Group) *link {
	l := r.links[group.Name]
	if l == nil {
		ctx, stop := context.WithCancel(r.ctx)
		l = &link{
			relay: r, group: group.Name, groupID: group.ID, isOwn: group.IsLocal, stop: stop, hasWork: make(chan struct{}, 1),
			isBroken: ctx.Err() != nil, keys: map[string]*round{}, probes: map[int]*Probe{},
		}
		l.startRound()
		r.links[group.Name] = l
		if ctx.Err() == nil {
			r.running.Go(func() { l.run(ctx) })
		}
		signal(r.hasLinks)
	}
	l.wasUsed = true
	return l
}

func (l *link) startRound() { l.next = &round{link: l, ended: make(chan struct{})} }

// ask needs no stream, because a new stream starts with everything that the link wants then.
func (l *link) ask(q request) *round {
	if l.conn != nil {
		l.unsent = append(l.unsent, q)
		signal(l.hasWork)
	}
	return l.next
}

func (l *link) close() {
	l.stop()
	delete(l.relay.links, l.group)
	for _, probe := range l.probes {
		probe.fire()
	}
}

func (l *link) run(ctx context.Context) {
	r := l.relay
	for ctx.Err() == nil {
		conn, err := r.Groups.Dial(ctx, l.group, streamMethod)
		if err == nil {
			l.converse(ctx, conn)
		}
		r.mu.Lock()
		l.fail()
		lost := l.takeKeys()
		r.mu.Unlock()
		r.invalidateAll(lost)
		select {
		case <-ctx.Done():
		case <-time.After(redialPause):
		}
	}
}

// fail releases the clients that wait for the link, and ends its stream.
func (l *link) fail() {
	if conn := l.conn; conn != nil {
		go func() { _ = conn.Close() }() // Closing may block, and the stream has failed already.
	}
	for _, round := range append(l.sent, l.next) {
		close(round.ended)
	}
	l.startRound()
	if !l.isBroken && !l.isOwn {
		l.relay.Tracking.MissedForeign()
	}
	l.conn, l.unsent, l.sent, l.isBroken, l.hasMissed = nil, nil, nil, true, true
}

// converse returns when the stream has failed.
func (l *link) converse(ctx context.Context, conn net.Conn) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	context.AfterFunc(ctx, func() { _ = conn.Close() }) // Nothing more is expected of the stream.
	l.relay.mu.Lock()
	l.conn, l.unsent = conn, l.greeting()
	l.relay.mu.Unlock()
	senderDone := make(chan struct{})
	go func() {
		defer close(senderDone)
		defer cancel()
		l.send(ctx, gob.NewEncoder(conn))
	}()
	for decoder := gob.NewDecoder(conn); ; {
		var notices []notice
		if decoder.Decode(&notices) != nil {
			break
		}
		for i := range notices {
			l.receive(conn, &notices[i])
		}
	}
	cancel()
	<-senderDone
}

// greeting is never empty, so that the group confirms the stream.
func (l *link) greeting() (requests []request) {
	r := l.relay
	if !l.isOwn {
		requests = append(r.subscriptionRequests(), request{Kind: selectEvents, Events: r.events.Letters()}, request{Kind: setPrefixes, Names: r.prefixes})
	}
	l.tracksKeys = len(l.keys) > 0
	view := r.Groups.View()
	for key := range l.keys {
		l.keys[key] = l.next
		name, kind := []byte(key), track
		if owner := view.Owner(slot.Of(name)); owner != nil && owner.ID != l.groupID {
			kind = trackParts
		}
		requests = append(requests, request{Kind: kind, Names: [][]byte{name}})
	}
	requests = append(requests, l.probeRequests()...)
	return append(requests, request{Kind: resume, Position: l.position})
}

func (l *link) send(ctx context.Context, encoder *gob.Encoder) {
	for {
		if requests := l.takeRound(); len(requests) > 0 && encoder.Encode(requests) != nil {
			return
		}
		select {
		case <-ctx.Done():
			return
		case <-l.hasWork:
		}
	}
}

func (l *link) takeRound() []request {
	l.relay.mu.Lock()
	defer l.relay.mu.Unlock()
	requests := l.unsent
	if len(requests) > 0 {
		l.unsent, l.sent = nil, append(l.sent, l.next)
		l.startRound()
	}
	return requests
}

// receive runs on the link's own goroutine, which alone uses the position.
func (l *link) receive(conn net.Conn, n *notice) {
	r := l.relay
	switch n.Kind {
	case confirmed:
		l.confirm(conn, n.Position)
	case published:
		l.position = n.Position
		if n.Topic == pubsub.ShardChannel {
			r.Broker.PublishToShard(n.Channel, n.Message)
		} else {
			r.Broker.Publish(n.Channel, n.Message)
		}
	case eventRaised:
		r.Broker.PublishForeignEvent(n.Channel, n.Message)
	case keysChanged:
		l.keysChanged(n.Names)
	case prefixMatched:
		r.Tracking.BroadcastForeign(n.Names)
	case flushed:
		l.flushed()
	case probeIsReady:
		l.probeIsReady(n.ID)
	case ping:
		l.answerPing(n.ID)
	}
}

func (l *link) confirm(conn net.Conn, at position) {
	r := l.relay
	r.mu.Lock()
	defer r.mu.Unlock()
	if l.conn != conn || len(l.sent) == 0 { // A client has given up on the stream.
		return
	}
	if l.hasMissed && !l.isOwn {
		r.Tracking.MissedForeign()
	}
	r.confirmations++
	l.sent[0].confirmedAt = r.confirmations
	close(l.sent[0].ended)
	l.sent, l.position, l.isBroken, l.hasMissed = l.sent[1:], at, false, false
}

// Confirmation is the requests for which a client has to wait. It is empty if there are none.
type Confirmation []*round

// add leaves out a group that cannot be reached, so that only its own keys suffer.
func (c *Confirmation) add(asked *round) {
	if n := len(*c); asked.confirmedAt == 0 && !asked.link.isBroken && (n == 0 || (*c)[n-1] != asked) {
		*c = append(*c, asked)
	}
}

// Wait returns once each group has confirmed its requests, or its link has broken.
func (c Confirmation) Wait() {
	ctx, cancel := context.WithTimeout(context.Background(), confirmTimeout)
	defer cancel()
	for _, asked := range c {
		select {
		case <-asked.ended:
		case <-ctx.Done():
			asked.giveUp()
		}
	}
}

func (r *round) giveUp() {
	r.link.relay.mu.Lock()
	defer r.link.relay.mu.Unlock()
	select {
	case <-r.ended:
	default:
		r.link.fail()
	}
}
