package server

import (
	"bytes"
	"fmt"
	"math"
	"sync"
	"sync/atomic"

	"rankd/engine/resp"
)

const (
	// sendBytes of replies go out without waiting for the rest of a pipeline.
	sendBytes = 64 << 10
	// An output buffer that grew past this is not kept.
	keptOutputBytes = 4 * sendBytes
)

func (c *client) sendIfEnough() {
	if len(c.out.Buffer) >= sendBytes {
		c.send()
	}
}

func (c *client) send() {
	if c.takePushes(); len(c.out.Buffer) == 0 {
		return
	}
	n, err := c.stream.Write(c.out.Buffer)
	c.server.stats.outputBytes.Add(int64(n))
	if c.out.Rewind(0); cap(c.out.Buffer) > keptOutputBytes {
		c.out.Buffer = nil
	}
	limit := c.server.settings.Load().OutputLimitBytes
	if c.isStranger() {
		limit = sendBytes
	}
	if err != nil {
		c.closing = true
	} else if !c.closing && c.conn.Waiting() > limit {
		c.server.stats.outputLimitDisconnections.Add(1)
		c.refuse(fmt.Sprintf("ERR more than %d bytes of replies are unread, which is past client-output-limit; later commands were not run", limit))
		c.send()
	}
}

// refuse sends a last reply and ends the connection.
func (c *client) refuse(message string) {
	if !c.closing {
		c.out.Error(message)
		c.closing = true
	}
}

// mailbox holds the messages that a client did not ask for, until it can send them.
type mailbox struct {
	full atomic.Bool // spares most replies the lock

	mu         sync.Mutex
	pending    resp.Writer
	lastAt     int // where the last message starts
	subscribed bool
	flushing   bool
}

// push queues a message from any goroutine, and never waits for the client.
// One that falls limitBytes behind is disconnected. With once, a message that
// repeats the last is dropped.
func (c *client) push(limitBytes int, once bool, write func(box *mailbox)) {
	box := &c.mailbox
	box.mu.Lock()
	defer box.mu.Unlock()
	if c.gone.Load() {
		return
	}
	start := len(box.pending.Buffer)
	box.pending.LimitBytes = math.MaxInt
	write(box)
	if queued := box.pending.Buffer; len(queued) == start || once && bytes.Equal(queued[box.lastAt:start], queued[start:]) {
		box.pending.Rewind(start)
		return
	}
	box.lastAt = start
	box.full.Store(true)
	if start+c.conn.Waiting() > limitBytes {
		c.server.stats.outputLimitDisconnections.Add(1)
		c.gone.Store(true)
		go c.disconnect() // Closing waits for the socket's readers.
	} else if !box.flushing {
		box.flushing = true
		go c.flushPushes()
	}
}

func (c *client) flushPushes() {
	c.outMu.Lock()
	defer c.outMu.Unlock()
	c.mailbox.mu.Lock()
	c.mailbox.flushing = false
	c.mailbox.mu.Unlock()
	if !c.closing {
		if c.send(); c.closing {
			c.interrupt()
		}
	}
}

func (c *client) takePushes() {
	if box := &c.mailbox; box.full.Load() && !c.closing && !c.splicing {
		box.mu.Lock()
		defer box.mu.Unlock()
		c.out.Raw(box.pending.Buffer)
		box.full.Store(false)
		if box.pending.Buffer, box.lastAt = box.pending.Buffer[:0], 0; cap(box.pending.Buffer) > keptOutputBytes {
			box.pending.Buffer = nil
		}
	}
}

// tellMailbox must follow a change of protocol or of subscriptions.
func (c *client) tellMailbox() {
	c.mailbox.mu.Lock()
	c.mailbox.pending.RESP3, c.mailbox.subscribed = c.out.RESP3, c.subscriptions.len() > 0
	c.mailbox.mu.Unlock()
	c.takePushes()
}
