package relay

import (
	"bytes"
	"cmp"
	"slices"
	"sync"
	"time"

	"rankd/cmd/rankd/internal/pubsub"
)

// Every node keeps its group's latest messages, so that after a failover the new leader
// can send each link those that it has missed.
const (
	maxBacklogBytes = 4 << 20
	maxBacklogAge   = 30 * time.Second
)

// source passes the messages of this node's group on to the listeners.
type source struct {
	mu           sync.Mutex
	listeners    map[*listener]bool
	latest       position
	backlog      []keptMessage // oldest first
	backlogBytes int
}

type keptMessage struct {
	notice
	at time.Time
}

// Publish takes a message of the log as it applies. It never waits for another node.
func (r *Relay) Publish(entry int, kind pubsub.Kind, channel, message []byte) {
	r.source.publish(entry, notice{Kind: published, Topic: kind, Channel: bytes.Clone(channel), Message: bytes.Clone(message)})
}

func (s *source) publish(entry int, n notice) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if entry != s.latest.Entry {
		s.latest = position{Entry: entry}
	}
	s.latest.Index++
	n.Position = s.latest
	for l := range s.listeners {
		l.offer(&n)
	}
	now := time.Now()
	s.backlog, s.backlogBytes = append(s.backlog, keptMessage{n, now}), s.backlogBytes+n.sizeBytes()
	for len(s.backlog) > 0 && (s.backlogBytes > maxBacklogBytes || now.Sub(s.backlog[0].at) > maxBacklogAge) {
		s.backlogBytes -= s.backlog[0].sizeBytes()
		s.backlog[0] = keptMessage{}
		s.backlog = s.backlog[1:]
	}
}

// add sends a listener what it has missed, and from then on each new message. Each young
// subscription begins at its time among the messages.
func (s *source) add(l *listener, after position, young []request) {
	now := time.Now()
	slices.SortFunc(young, func(a, b request) int { return cmp.Compare(b.Age, a.Age) })
	beginUpTo := func(age time.Duration) {
		for ; len(young) > 0 && young[0].Age >= age; young = young[1:] {
			l.subscribe(&young[0])
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for i := range s.backlog {
		if kept := &s.backlog[i]; kept.Position.compare(after) > 0 && now.Sub(kept.at) <= maxBacklogAge {
			beginUpTo(now.Sub(kept.at))
			l.offer(&kept.notice)
		}
	}
	beginUpTo(0)
	if s.listeners == nil {
		s.listeners = map[*listener]bool{}
	}
	s.listeners[l] = true
}

func (s *source) remove(l *listener) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.listeners, l)
}

// confirm tells a listener how far it has the messages. Those of the last applied entry count only if this
// node has seen them, since that entry may still be applying.
func (s *source) confirm(l *listener, appliedEntries int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	at := position{Entry: appliedEntries}
	if s.latest.compare(at) > 0 {
		at = s.latest
	}
	l.outbox.add(notice{Kind: confirmed, Position: at})
}
