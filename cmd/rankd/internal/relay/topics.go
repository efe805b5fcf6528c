package relay

import (
	"time"

	"rankd/cmd/rankd/internal/pubsub"
	"rankd/engine"
	"rankd/engine/resp"
)

type topic struct {
	kind pubsub.Kind
	name string
}

// Subscribed must follow new subscriptions at the broker. Once the confirmation has been awaited, they
// get every later message. A group that could not be reached sends its messages when it is back.
func (r *Relay) Subscribed(kind pubsub.Kind, names [][]byte) Confirmation {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.Groups.View() == nil {
		return nil
	}
	for _, name := range names {
		if t := (topic{kind, string(name)}); r.subscribedAt[t].IsZero() {
			r.subscribedAt[t] = time.Now()
		}
	}
	r.linkToAll()
	return r.askOthers(request{Kind: subscribe, Topic: kind, Names: resp.CloneArgs(names)})
}

// Unsubscribed must follow the end of a subscription at the broker.
func (r *Relay) Unsubscribed(kind pubsub.Kind, name string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.Broker.Subscribers(kind, []byte(name)) == 0 {
		delete(r.subscribedAt, topic{kind, name})
		r.askOthers(request{Kind: unsubscribe, Topic: kind, Names: [][]byte{[]byte(name)}})
	}
}

func (r *Relay) subscriptionRequests() (requests []request) {
	for kind := range pubsub.Kinds {
		old := request{Kind: subscribe, Topic: kind}
		for _, name := range r.Broker.Names(kind) {
			if age := time.Since(r.subscribedAt[topic{kind, name}]); age < maxBacklogAge {
				requests = append(requests, request{Kind: subscribe, Topic: kind, Names: [][]byte{[]byte(name)}, Age: max(age, 1)})
			} else {
				old.Names = append(old.Names, []byte(name))
			}
		}
		requests = append(requests, old)
	}
	return requests
}

// SelectEvents has the other groups raise for this node the keyspace notifications that it raises itself.
func (r *Relay) SelectEvents(events engine.KeyspaceEvents) Confirmation {
	r.mu.Lock()
	defer r.mu.Unlock()
	if events == r.events {
		return nil
	}
	r.events = events
	return r.askOthers(request{Kind: selectEvents, Events: events.Letters()})
}

func (r *Relay) askOthers(q request) (c Confirmation) {
	for _, l := range r.links {
		if !l.isOwn {
			c.add(l.ask(q))
		}
	}
	return c
}
