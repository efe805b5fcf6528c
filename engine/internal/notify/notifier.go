package notify

import (
	"bytes"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
)

// Notifier is safe for concurrent use. The zero value wants no events.
type Notifier struct {
	// Publish must be set before the first call of SetFlags, and must not keep its arguments.
	Publish func(channel, message []byte)

	wanted    atomic.Uint32 // the flags of all listeners together
	listeners atomic.Pointer[[]*listener]

	mu  sync.Mutex // is held to replace the listeners
	own *listener  // is the one of SetFlags
}

type listener struct {
	flags   Flags
	publish func(channel, message []byte)
}

// SetFlags selects the events and their channels.
func (n *Notifier) SetFlags(flags Flags) {
	n.mu.Lock()
	defer n.mu.Unlock()
	old := n.own
	n.own = &listener{flags, n.Publish}
	n.replace(old, n.own)
}

// Listen sends the events that other flags select to another function too, until stop is called.
func (n *Notifier) Listen(flags Flags, publish func(channel, message []byte)) (stop func()) {
	l := &listener{flags, publish}
	n.mu.Lock()
	defer n.mu.Unlock()
	n.replace(nil, l)
	return func() {
		n.mu.Lock()
		defer n.mu.Unlock()
		n.replace(l, nil)
	}
}

func (n *Notifier) replace(old, next *listener) {
	var listeners []*listener
	if current := n.listeners.Load(); current != nil {
		listeners = slices.DeleteFunc(slices.Clone(*current), func(l *listener) bool { return l == old })
	}
	if next != nil {
		listeners = append(listeners, next)
	}
	var wanted Flags
	for _, l := range listeners {
		wanted |= l.flags
	}
	n.listeners.Store(&listeners)
	n.wanted.Store(uint32(wanted))
}

// Wants reports whether the events of a class are selected.
func (n *Notifier) Wants(class Flags) bool { return Flags(n.wanted.Load())&class != 0 }

// WantsFields reports whether Raise has any use for the fields of a hash.
func (n *Notifier) WantsFields() bool { return n.Wants(fieldChannels) }

// Raise publishes an event of a class that is wanted on each selected channel. Only an event of a hash has fields.
func (n *Notifier) Raise(class Flags, event string, db int, key []byte, fields [][]byte) {
	for _, l := range *n.listeners.Load() {
		if l.wants(class) {
			l.send(event, db, key, fields)
		}
	}
}

func (l *listener) wants(flags Flags) bool { return l.flags&flags != 0 }

func (l *listener) send(event string, db int, key []byte, fields [][]byte) {
	if l.wants(keyChannel) {
		l.publish(append(startChannel("keyspace", db), key...), []byte(event))
	}
	if l.wants(eventChannel) {
		l.publish(append(startChannel("keyevent", db), event...), key)
	}
	if len(fields) > 0 && l.wants(fieldChannels) {
		l.sendFields(event, db, key, fields)
	}
}

func (l *listener) sendFields(event string, db int, key []byte, fields [][]byte) {
	var list []byte
	for i, field := range fields {
		if i > 0 {
			list = append(list, ',')
		}
		list = appendCounted(list, field)
	}
	if l.wants(keyChannelWithFields) {
		l.publish(append(startChannel("subkeyspace", db), key...), append([]byte(event+"|"), list...))
	}
	if l.wants(eventChannelWithFields) {
		l.publish(append(startChannel("subkeyevent", db), event...), append(append(appendCounted(nil, key), '|'), list...))
	}
	// A line break ends the key in these channels, so a key that holds one would be ambiguous.
	if l.wants(fieldChannel) && bytes.IndexByte(key, '\n') < 0 {
		prefix := append(append(startChannel("subkeyspaceitem", db), key...), '\n')
		for _, field := range fields {
			l.publish(append(prefix, field...), []byte(event))
		}
	}
	if l.wants(eventAndKeyChannel) {
		l.publish(append(append(startChannel("subkeyspaceevent", db), event+"|"...), key...), list)
	}
}

func startChannel(family string, db int) []byte {
	const usualBytes = 64
	channel := append(append(make([]byte, 0, usualBytes), "__"...), family...)
	return append(strconv.AppendInt(append(channel, '@'), int64(db), 10), "__:"...)
}

func appendCounted(message, name []byte) []byte {
	return append(append(strconv.AppendInt(message, int64(len(name)), 10), ':'), name...)
}
