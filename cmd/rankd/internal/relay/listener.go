package relay

import (
	"bytes"
	"context"
	"encoding/gob"
	"errors"
	"net"

	"rankd/cmd/rankd/internal/groups"
	"rankd/cmd/rankd/internal/pubsub"
	"rankd/cmd/rankd/internal/tracking"
	"rankd/engine"
	"rankd/engine/resp"
	"rankd/engine/slot"
)

var errBadRequest = errors.New("the request is malformed")

// listener is the leader's end of a link's stream. Only the goroutine that reads the stream changes it.
type listener struct {
	relay  *Relay
	outbox outbox
	topics pubsub.Broker // has the listener as the one subscriber of each name
	young  []request     // the subscriptions that wait for resume
	pings  pings

	events     engine.KeyspaceEvents
	stopEvents func() // is nil unless the engine raises events for the listener

	keyTracker, prefixTracker engine.Caller
	tracksKeys                bool
	probes                    map[int]*queuedProbe
}

func (r *Relay) serve(ctx context.Context, _ groups.Caller, conn net.Conn) {
	// A new leader may not have applied all that the last one has sent, and would send it again.
	if r.Node.CatchUp() != nil {
		return
	}
	ctx, hangUp := context.WithCancel(ctx)
	defer hangUp()
	context.AfterFunc(ctx, func() { _ = conn.Close() }) // The other end starts again, whatever it has missed.
	l := &listener{relay: r, keyTracker: tracking.NewNode(), prefixTracker: tracking.NewNode(), probes: map[int]*queuedProbe{}}
	l.outbox.hangUp, l.outbox.hasWork = hangUp, make(chan struct{}, 1)
	defer l.close()
	go l.outbox.send(ctx, gob.NewEncoder(conn))
	for decoder := gob.NewDecoder(conn); ; {
		var requests []request
		if decoder.Decode(&requests) != nil {
			return
		}
		for i := range requests {
			if l.handle(&requests[i]) != nil {
				return
			}
		}
		if listens := l.stopEvents != nil; listens == l.topics.IsEmpty() {
			l.listenForEvents()
		}
		r.source.confirm(l, r.Node.Engine().Entries())
	}
}

func (l *listener) close() {
	r := l.relay
	r.source.remove(l)
	l.pings.answered(maxPingID)
	if l.stopEvents != nil {
		l.stopEvents()
	}
	r.Tracking.Stop(l.keyTracker)
	r.Tracking.Stop(l.prefixTracker)
	for id := range l.probes {
		l.removeProbe(id)
	}
}

func (l *listener) handle(q *request) (err error) {
	r := l.relay
	if q.Topic < 0 || q.Topic >= pubsub.Kinds {
		return errBadRequest
	}
	switch q.Kind {
	case subscribe:
		if q.Age > 0 {
			l.young = append(l.young, *q)
		} else {
			l.subscribe(q)
		}
	case unsubscribe:
		for _, name := range q.Names {
			l.topics.Unsubscribe(q.Topic, string(name), l)
		}
	case selectEvents:
		l.events, err = engine.ParseKeyspaceEvents(q.Events)
		l.listenForEvents()
	case resume:
		r.source.add(l, q.Position, l.young)
		l.young = nil
	case track:
		l.track(q.Names)
		l.invalidateStrayKeys(q.Names)
	case trackParts:
		l.track(q.Names)
	case forget:
		r.Tracking.Forget(l.keyTracker, q.Names)
	case stopTracking:
		r.Tracking.Stop(l.keyTracker)
		l.tracksKeys = false
	case setPrefixes:
		l.setPrefixes(q.Names)
	case addProbe:
		err = l.addProbe(q.ID, q.Names)
	case removeProbe:
		l.removeProbe(q.ID)
	case pong:
		l.pings.answered(q.ID)
	default:
		err = errBadRequest
	}
	return err
}

func (l *listener) subscribe(q *request) {
	for _, name := range q.Names {
		l.topics.Subscribe(q.Topic, string(name), l)
	}
}

// Deliver implements pubsub.Subscriber. The listener only asks its broker whether a channel matches, because
// the other node must get a message once, however many of its patterns match.
func (*listener) Deliver(_, _, _ []byte) {}

func (l *listener) offer(n *notice) {
	var receivers int
	if n.Topic == pubsub.ShardChannel {
		receivers = l.topics.Subscribers(n.Topic, n.Channel)
	} else {
		receivers = l.topics.CountReceivers(n.Channel)
	}
	if receivers > 0 {
		l.outbox.add(*n)
	}
}

// listenForEvents has the engine raise the selected events while the other node has subscribers.
func (l *listener) listenForEvents() {
	if l.stopEvents != nil {
		l.stopEvents()
		l.stopEvents = nil
	}
	if l.topics.IsEmpty() {
		return
	}
	l.stopEvents = l.relay.Node.Engine().ListenForEvents(l.events, func(channel, message []byte) {
		if l.topics.CountReceivers(channel) > 0 {
			l.outbox.add(notice{Kind: eventRaised, Channel: bytes.Clone(channel), Message: bytes.Clone(message)})
		}
	})
}

func (l *listener) track(names [][]byte) {
	table := l.relay.Tracking
	if !l.tracksKeys {
		l.tracksKeys = true
		table.Start(l.keyTracker, tracking.Options{Invalidate: l.invalidator(keysChanged)})
	}
	table.Remember(l.keyTracker, names)
}

// invalidateStrayKeys comes after track, because a slot that leaves from then on invalidates the keys that the table has.
func (l *listener) invalidateStrayKeys(names [][]byte) {
	slots := l.relay.Node.Engine().Slots()
	for _, name := range names {
		if slots == nil || slots.Claims.Of(slot.Of(name)).Owner != slots.Group {
			l.relay.Tracking.Invalidate(name)
		}
	}
}

func (l *listener) setPrefixes(prefixes [][]byte) {
	if len(prefixes) == 0 {
		l.relay.Tracking.Stop(l.prefixTracker)
	} else {
		l.relay.Tracking.Start(l.prefixTracker, tracking.Options{Prefixes: prefixes, Invalidate: l.invalidator(prefixMatched)})
	}
}

func (l *listener) invalidator(kind noticeKind) func(keys [][]byte) {
	return func(keys [][]byte) {
		if keys == nil {
			l.outbox.add(notice{Kind: flushed})
		} else {
			l.outbox.add(notice{Kind: kind, Names: resp.CloneArgs(keys)})
		}
	}
}
