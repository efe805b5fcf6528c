// Package pubsub routes messages to the subscribers of channels and patterns.
package pubsub

import (
	"maps"
	"slices"
	"sync"

	"rankd/engine/glob"
)

// Subscriber receives messages. Deliver must not block. Its pattern is nil if the
// subscription is to a channel.
type Subscriber interface {
	Deliver(pattern, channel, message []byte)
}

// GroupSubscriber is a Subscriber that may want the keyspace notifications of its own group alone.
type GroupSubscriber interface{ IsGroupOnly() bool }

// Kind says whether a name is a channel, a pattern or a shard channel.
type Kind int

// These are the kinds of subscription. Kinds is their number.
const (
	Channel Kind = iota
	Pattern
	ShardChannel // has a name space of its own, which no pattern matches
	Kinds
)

// Broker is safe for concurrent use. The zero value is ready.
type Broker struct {
	mu     sync.RWMutex
	topics [Kinds]map[string]*topic
}

type topic struct {
	name        []byte
	subscribers map[Subscriber]bool
}

// Subscribe adds a subscription, unless it exists.
func (b *Broker) Subscribe(kind Kind, name string, s Subscriber) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.topics[kind] == nil {
		b.topics[kind] = map[string]*topic{}
	}
	if b.topics[kind][name] == nil {
		b.topics[kind][name] = &topic{name: []byte(name), subscribers: map[Subscriber]bool{}}
	}
	b.topics[kind][name].subscribers[s] = true
}

// Unsubscribe ends a subscription. Nothing is delivered for it afterwards.
func (b *Broker) Unsubscribe(kind Kind, name string, s Subscriber) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if t := b.topics[kind][name]; t != nil {
		delete(t.subscribers, s)
		if len(t.subscribers) == 0 {
			delete(b.topics[kind], name)
		}
	}
}

// Publish delivers a message and returns the number of deliveries.
func (b *Broker) Publish(channel, message []byte) (deliveries int) {
	b.match(channel, func(pattern []byte, t *topic) {
		for s := range t.subscribers {
			s.Deliver(pattern, channel, message)
		}
		deliveries += len(t.subscribers)
	})
	return deliveries
}

// PublishForeignEvent delivers a keyspace notification of another group.
func (b *Broker) PublishForeignEvent(channel, message []byte) {
	b.match(channel, func(pattern []byte, t *topic) {
		for s := range t.subscribers {
			if limited, ok := s.(GroupSubscriber); !ok || !limited.IsGroupOnly() {
				s.Deliver(pattern, channel, message)
			}
		}
	})
}

// PublishToShard is Publish for a shard channel.
func (b *Broker) PublishToShard(channel, message []byte) (deliveries int) {
	b.mu.RLock()
	defer b.mu.RUnlock()
	t := b.topics[ShardChannel][string(channel)]
	if t == nil {
		return 0
	}
	for s := range t.subscribers {
		s.Deliver(nil, channel, message)
	}
	return len(t.subscribers)
}

// CountReceivers returns the number of deliveries that Publish would make.
func (b *Broker) CountReceivers(channel []byte) (deliveries int) {
	b.match(channel, func(_ []byte, t *topic) { deliveries += len(t.subscribers) })
	return deliveries
}

func (b *Broker) match(channel []byte, visit func(pattern []byte, t *topic)) {
	b.mu.RLock()
	defer b.mu.RUnlock()
	if t := b.topics[Channel][string(channel)]; t != nil {
		visit(nil, t)
	}
	for _, t := range b.topics[Pattern] {
		if glob.Match(t.name, channel) {
			visit(t.name, t)
		}
	}
}

// Names lists the channels or patterns that have subscribers.
func (b *Broker) Names(kind Kind) []string {
	b.mu.RLock()
	defer b.mu.RUnlock()
	return slices.Collect(maps.Keys(b.topics[kind]))
}

// Visit calls visit, which must not call the broker, for each subscriber of the names that match.
func (b *Broker) Visit(kind Kind, matches func(name []byte) bool, visit func(Subscriber)) {
	b.mu.RLock()
	defer b.mu.RUnlock()
	for _, t := range b.topics[kind] {
		if matches(t.name) {
			for s := range t.subscribers {
				visit(s)
			}
		}
	}
}

// IsEmpty reports whether there is no subscription of any kind.
func (b *Broker) IsEmpty() bool {
	return b.Count(Channel)+b.Count(Pattern)+b.Count(ShardChannel) == 0
}

// Count counts the channels or patterns that have subscribers.
func (b *Broker) Count(kind Kind) int {
	b.mu.RLock()
	defer b.mu.RUnlock()
	return len(b.topics[kind])
}

// Subscribers counts the subscribers of one channel or shard channel.
func (b *Broker) Subscribers(kind Kind, channel []byte) int {
	b.mu.RLock()
	defer b.mu.RUnlock()
	if t := b.topics[kind][string(channel)]; t != nil {
		return len(t.subscribers)
	}
	return 0
}
