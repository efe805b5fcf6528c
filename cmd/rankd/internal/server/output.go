package server

import (
	"bytes"
	"fmt"
	"math"
	"sync"
	"sync/atomic"

	"rankd/cmd/rankd/internal/budget"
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
		c.awaitReader()
	}
}

func (c *client) send() {
	if c.takePushes(); len(c.out.Buffer) == 0 {
		return
	}
	n, err := c.write()
	c.server.stats.outputBytes.Add(int64(n))
	c.out.Rewind(0)
	c.held.reply.Set(cap(c.out.Buffer))
	if c.conn.Waiting() > 0 {
		c.server.pool.Trim()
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

// write passes on the output buffer, and lets go of it if it is large.
func (c *client) write() (n int, err error) {
	buffer := c.out.Buffer
	if cap(buffer) <= keptOutputBytes {
		return c.stream.Write(buffer)
	}
	c.out.Buffer = nil
	if c.stream == c.conn {
		return c.conn.Give(buffer, &c.held.reply.Charge)
	}
	// TLS copies into the spool, so the charge moves there piece by piece.
	for n < len(buffer) && err == nil {
		end := min(len(buffer), n+keptOutputBytes)
		c.held.reply.Set(len(buffer) - end)
		_, err = c.stream.Write(buffer[n:end])
		n = end
	}
	return n, err
}

// takeOver appends replies from a buffer that is not used again, and spares the copy if it can.
func (c *client) takeOver(buffer []byte, charge *budget.Charge) {
	if len(c.out.Buffer) == 0 && cap(buffer) > cap(c.out.Buffer) {
		c.out.Buffer = buffer
	} else {
		c.out.Raw(buffer)
	}
	c.held.reply.Absorb(charge)
	c.held.reply.Set(cap(c.out.Buffer))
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
	charge     budget.Charge
	lastAt     int // where the last message starts
	subscribed bool
	flushing   bool
}

// push queues a message from any goroutine, and never waits for the client.
// One that falls limitBytes behind is disconnected. With once, a message that
// repeats the last is dropped.
func (c *client) push(limitBytes int, once bool, write func(box *mailbox)) {
	if c.post(limitBytes, once, write) {
		c.server.pool.Trim()
	}
}

// post is push under the mailbox's lock, which an eviction needs too.
func (c *client) post(limitBytes int, once bool, write func(box *mailbox)) (grew bool) {
	box := &c.mailbox
	box.mu.Lock()
	defer box.mu.Unlock()
	if c.gone.Load() {
		return false
	}
	start := len(box.pending.Buffer)
	box.pending.LimitBytes = math.MaxInt
	write(box)
	charged := box.charge.Bytes()
	box.charge.Set(cap(box.pending.Buffer))
	grew = box.charge.Bytes() > charged
	if queued := box.pending.Buffer; len(queued) == start || once && bytes.Equal(queued[box.lastAt:start], queued[start:]) {
		box.pending.Rewind(start)
		return grew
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
	return grew
}

func (box *mailbox) heldBytes() int {
	box.mu.Lock()
	defer box.mu.Unlock()
	return box.charge.Bytes()
}

func (box *mailbox) discard() {
	box.mu.Lock()
	defer box.mu.Unlock()
	box.pending.Buffer, box.lastAt = nil, 0
	box.charge.Set(0)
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
		if c.hasBudget() && cap(c.out.Buffer) > idleBytes { // No input may come to start the idle timer.
			c.dropOutput()
		}
	}
}

func (c *client) takePushes() {
	if box := &c.mailbox; box.full.Load() && !c.closing && !c.splicing {
		box.mu.Lock()
		defer box.mu.Unlock()
		messages := box.pending.Buffer
		box.full.Store(false)
		box.pending.Buffer, box.lastAt = messages[:0], 0
		if cap(messages) > keptOutputBytes || c.hasBudget() && cap(messages) > idleBytes {
			box.pending.Buffer = nil
			c.takeOver(messages, &box.charge)
		} else {
			c.out.Raw(messages)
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
