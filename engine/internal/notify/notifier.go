package notify

import (
	"bytes"
	"strconv"
	"sync/atomic"
)

// Notifier is safe for concurrent use. The zero value wants no events.
type Notifier struct {
	// Publish must be set before the first call of SetFlags, and must not keep its arguments.
	Publish func(channel, message []byte)

	flags atomic.Uint32
}

// SetFlags selects the events and their channels.
func (n *Notifier) SetFlags(flags Flags) { n.flags.Store(uint32(flags)) }

// Wants reports whether the events of a class are selected.
func (n *Notifier) Wants(class Flags) bool { return Flags(n.flags.Load())&class != 0 }

// WantsFields reports whether Send has any use for the fields of a hash.
func (n *Notifier) WantsFields() bool { return n.Wants(fieldChannels) }

// Send publishes an event on each selected channel. Only an event of a hash has fields.
func (n *Notifier) Send(event string, db int, key []byte, fields [][]byte) {
	if n.Wants(keyChannel) {
		n.Publish(append(startChannel("keyspace", db), key...), []byte(event))
	}
	if n.Wants(eventChannel) {
		n.Publish(append(startChannel("keyevent", db), event...), key)
	}
	if len(fields) > 0 && n.WantsFields() {
		n.sendFields(event, db, key, fields)
	}
}

func (n *Notifier) sendFields(event string, db int, key []byte, fields [][]byte) {
	var list []byte
	for i, field := range fields {
		if i > 0 {
			list = append(list, ',')
		}
		list = appendCounted(list, field)
	}
	if n.Wants(keyChannelWithFields) {
		n.Publish(append(startChannel("subkeyspace", db), key...), append([]byte(event+"|"), list...))
	}
	if n.Wants(eventChannelWithFields) {
		n.Publish(append(startChannel("subkeyevent", db), event...), append(append(appendCounted(nil, key), '|'), list...))
	}
	// A line break ends the key in these channels, so a key that holds one would be ambiguous.
	if n.Wants(fieldChannel) && bytes.IndexByte(key, '\n') < 0 {
		prefix := append(append(startChannel("subkeyspaceitem", db), key...), '\n')
		for _, field := range fields {
			n.Publish(append(prefix, field...), []byte(event))
		}
	}
	if n.Wants(eventAndKeyChannel) {
		n.Publish(append(append(startChannel("subkeyspaceevent", db), event+"|"...), key...), list)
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
