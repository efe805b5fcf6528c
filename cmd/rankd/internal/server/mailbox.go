package server

import (
	"bytes"
	"math"
	"sync"
	"sync/atomic"

	"rankd/cmd/rankd/internal/budget"
	"rankd/cmd/rankd/internal/pubsub"
	"rankd/engine/resp"
)

// maxUnreadMessageBytes is how far a subscriber or a monitor may fall behind, as in Redis.
const maxUnreadMessageBytes = 32 << 20

// mailbox holds a client's pushes, which are the messages and invalidations that answer no
// command, until they can be sent. Any goroutine may add one, and never waits for the client.
type mailbox struct {
	owner       *handle
	hasMessages atomic.Bool // lets most replies skip the lock
	isGroupOnly atomic.Bool // the client has subscribed on the cluster port
	// hasStrayChannels says that the slot of one of the client's shard channels may have left.
	hasStrayChannels atomic.Bool

	mu         sync.Mutex
	pending    resp.Writer
	charge     budget.Charge
	lastStart  int // where the last message starts in pending
	subscribed bool
	scheduled  bool // the driver has been asked to call SendPushes
}

// Deliver implements pubsub.Subscriber.
func (m *mailbox) Deliver(pattern, channel, message []byte) {
	m.pushMessage(func(out *resp.Writer) {
		if pattern != nil {
			out.Push(4)
			out.Text("pmessage")
			out.Bulk(pattern)
		} else {
			out.Push(3)
			out.Text("message")
		}
		out.Bulk(channel)
		out.Bulk(message)
	})
}

// IsGroupOnly implements pubsub.GroupSubscriber.
func (m *mailbox) IsGroupOnly() bool { return m.isGroupOnly.Load() }

// shardSubscriber is a mailbox as the subscriber of a shard channel.
type shardSubscriber struct{ mailbox *mailbox }

// Deliver implements pubsub.Subscriber.
func (s shardSubscriber) Deliver(_, channel, message []byte) {
	s.mailbox.pushMessage(func(out *resp.Writer) {
		out.Push(3)
		out.Text("smessage")
		out.Bulk(channel)
		out.Bulk(message)
	})
}

func (m *mailbox) asSubscriber(kind pubsub.Kind) pubsub.Subscriber {
	if kind == pubsub.ShardChannel {
		return shardSubscriber{m}
	}
	return m
}

func (m *mailbox) pushMessage(write func(*resp.Writer)) {
	m.push(min(maxUnreadMessageBytes, m.owner.server.Settings().OutputLimitBytes), false, write)
}

// pushInvalidation takes nil for all keys. An invalidation can reach a RESP2 client
// only as a message to a subscriber.
func (m *mailbox) pushInvalidation(keys [][]byte, redirected bool) {
	m.push(m.owner.server.Settings().OutputLimitBytes, true, func(out *resp.Writer) {
		switch {
		case out.RESP3:
			out.Push(2)
			out.Text("invalidate")
		case redirected && m.subscribed:
			out.Push(3)
			out.Text("message")
			out.Text("__redis__:invalidate")
		default:
			return
		}
		if keys == nil {
			out.Null()
			return
		}
		out.Array(len(keys))
		for _, key := range keys {
			out.Bulk(key)
		}
	})
}

func (m *mailbox) pushBrokenRedirect(id int) {
	m.push(m.owner.server.Settings().OutputLimitBytes, true, func(out *resp.Writer) {
		if out.RESP3 {
			out.Push(2)
			out.Text("tracking-redir-broken")
			out.Int(id)
		}
	})
}

// push queues the message that write makes. A client that falls limitBytes behind is
// disconnected. With skipRepeat, a message that repeats the last one is dropped.
func (m *mailbox) push(limitBytes int, skipRepeat bool, write func(*resp.Writer)) {
	m.mu.Lock()
	chargedBytes := m.charge.Bytes()
	if !m.owner.disconnected.Load() {
		m.enqueue(limitBytes, skipRepeat, write)
	}
	grew := m.charge.Bytes() > chargedBytes
	m.mu.Unlock()
	if grew { // An eviction takes the mailbox's lock, so this has to follow the unlock.
		m.owner.server.memory.pool.EnforceLimit()
	}
}

func (m *mailbox) enqueue(limitBytes int, skipRepeat bool, write func(*resp.Writer)) {
	start := len(m.pending.Buffer)
	m.pending.LimitBytes = math.MaxInt
	write(&m.pending)
	m.charge.Set(cap(m.pending.Buffer))
	if queued := m.pending.Buffer; len(queued) == start || skipRepeat && bytes.Equal(queued[m.lastStart:start], queued[start:]) {
		m.pending.Rewind(start)
		return
	}
	m.lastStart = start
	m.hasMessages.Store(true)
	h := m.owner
	if start+h.transport.QueuedBytes() > limitBytes {
		h.countOverLimit()
		h.disconnected.Store(true)
		go h.disconnect() // Closing a transport may block.
	} else if !m.scheduled {
		m.scheduled = true
		h.transport.SchedulePushes()
	}
}

// moveTo empties the mailbox into the output. The mailbox keeps its buffer only up to maxSpareBytes.
func (m *mailbox) moveTo(out *output, maxSpareBytes int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	messages := m.pending.Buffer
	m.hasMessages.Store(false)
	m.pending.Buffer, m.lastStart = messages[:0], 0
	if cap(messages) > maxSpareBytes {
		m.pending.Buffer = nil
		out.appendOwned(messages, &m.charge)
	} else {
		out.Raw(messages)
	}
}

func (m *mailbox) setFormat(resp3, subscribed bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.pending.RESP3, m.subscribed = resp3, subscribed
}

func (m *mailbox) clearScheduled() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.scheduled = false
}

func (m *mailbox) heldBytes() int {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.charge.Bytes()
}

func (m *mailbox) discard() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.pending.Buffer, m.lastStart = nil, 0
	m.charge.Set(0)
}
