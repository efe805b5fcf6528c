package command

import (
	"rankd/engine/internal/keyspace"
	"rankd/engine/internal/value/streams"
)

// newEntries stands for the ID >. As in Redis, a client may also spell it out.
var newEntries = streams.MaxID

func parseGroupReadID(arg []byte) (streams.ID, error) {
	switch string(arg) {
	case ">":
		return newEntries, nil
	case "$", "+":
		return streams.ID{}, Errorf("ERR The %[1]s ID is meaningless in the context of XREADGROUP: you want to read the history of this consumer by "+
			"specifying a proper ID, or use the > ID to get new messages. The %[1]s ID would just return an empty result set.", arg)
	}
	return parseID(arg)
}

func xreadgroup(ctx *Context, args [][]byte) error {
	q, err := parseStreamRead(args, true)
	for i := 0; i < len(q.keys) && err == nil; i++ {
		err = q.checkGroupSource(ctx, i)
	}
	if err != nil {
		return err
	}
	reply := startSources(ctx)
	for i, name := range q.keys {
		key := ctx.find(name)
		c := seeConsumer(ctx, &key, streams.Of(&key).Group(q.group), q.consumer)
		after, _ := parseGroupReadID(q.ids[i])
		if after != newEntries {
			reply.add(name)
			c.replyHistory(after, q.count)
			continue
		}
		claimed := c.findIdle(&q)
		if len(claimed) > 0 || c.stream.CountAfter(c.group.Position().LastID, 1) > 0 {
			reply.add(name)
			start := len(ctx.Out.Buffer)
			c.redeliver(claimed)
			insertArrayHeader(ctx.Out, start, len(claimed)+c.deliverNew(&q, q.count-len(claimed)))
		}
	}
	reply.finish()
	return nil
}

func (q *streamRead) checkGroupSource(ctx *Context, i int) error {
	key, err := ctx.findKind(q.keys[i], streams.Stream)
	if err != nil {
		return err
	} else if streams.Of(&key).Group(q.group) == nil {
		return Errorf("NOGROUP No such key '%s' or consumer group '%s' in XREADGROUP with GROUP option", q.keys[i], q.group)
	}
	_, err = parseGroupReadID(q.ids[i])
	return err
}

// streamConsumer is a consumer during one of its calls.
type streamConsumer struct {
	ctx    *Context
	stream streams.Editor
	group  *streams.Group
	name   string
}

// seeConsumer notes that a consumer has called, and creates it if need be.
func seeConsumer(ctx *Context, key *keyspace.Key, g *streams.Group, name []byte) streamConsumer {
	stream := streams.Edit(key)
	stored, created := stream.SeeConsumer(g, name, ctx.Now)
	if created {
		ctx.notify(streamEvents, "xgroup-createconsumer", key.Name())
	}
	return streamConsumer{ctx, stream, g, stored}
}

// take makes an entry pending for the consumer.
func (c *streamConsumer) take(id streams.ID, time, count int) {
	c.stream.Deliver(c.group, id, streams.Delivery{Consumer: c.name, Time: time, Count: count})
}

func (c *streamConsumer) markActive() { c.stream.MarkActive(c.group, c.name, c.ctx.Now) }

// nextDeliveryCount stays at the highest count, with which XNACK marks an entry as fatal.
func nextDeliveryCount(d streams.Delivery) int { return min(d.Count, noLimit-1) + 1 }

// replyHistory delivers the consumer's pending entries again.
func (c *streamConsumer) replyHistory(after streams.ID, limit int) {
	out := c.ctx.Out
	start, n := len(out.Buffer), 0
	for ; n < limit && after != streams.MaxID && !c.ctx.Space.IsUndoLogFull(); n++ {
		id, d, found := c.group.NextPendingOf(c.name, after.Next())
		if !found {
			break
		}
		after = id
		if entry, exists := c.stream.Get(id); exists {
			c.take(id, c.ctx.Now, nextDeliveryCount(d))
			replyStreamEntry(out, entry)
		} else if !out.Overflowed() {
			out.Array(2)
			replyID(out, id)
			out.NullArray()
		}
	}
	insertArrayHeader(out, start, n)
}

// findIdle lists the pending entries that the option CLAIM takes.
func (c *streamConsumer) findIdle(q *streamRead) (ids []streams.ID) {
	if !q.claims {
		return nil
	}
	for entry, d := range c.stream.Claimable(c.group) {
		if len(ids) == q.count || idleTime(d, c.ctx.Now) < q.minIdle {
			break
		}
		ids = append(ids, entry.ID)
	}
	return ids
}

// idleTime is never negative, although CLOCK REWIND can put a delivery in the future.
func idleTime(d streams.Delivery, now int) int { return max(now-d.Time, 0) }

func (c *streamConsumer) redeliver(ids []streams.ID) {
	for i := 0; i < len(ids) && !c.ctx.Space.IsUndoLogFull(); i++ {
		entry, _ := c.stream.Get(ids[i])
		d, _ := c.group.Pending(ids[i])
		replyStreamEntry(c.ctx.Out, entry, idleTime(d, c.ctx.Now), d.Count)
		c.take(entry.ID, c.ctx.Now, nextDeliveryCount(d))
	}
	if len(ids) > 0 {
		c.markActive()
	}
}

// deliverNew sends up to limit entries that the group has not read yet, and counts them.
func (c *streamConsumer) deliverNew(q *streamRead, limit int) (n int) {
	position, firstID := c.group.Position(), c.stream.First().ID
	for entry := range c.stream.After(position.LastID) {
		if n == limit || c.ctx.Space.IsUndoLogFull() {
			break
		}
		n++
		position = c.stream.Advance(position, entry.ID, firstID)
		if q.claims {
			replyStreamEntry(c.ctx.Out, entry, 0, 0) // It has no idle time and no earlier delivery.
		} else {
			replyStreamEntry(c.ctx.Out, entry)
		}
		if !q.noAck {
			c.take(entry.ID, c.ctx.Now, 1)
		}
	}
	if n > 0 {
		c.stream.SetPosition(c.group, position)
	}
	if n > 0 && !q.noAck {
		c.markActive()
	}
	return n
}
