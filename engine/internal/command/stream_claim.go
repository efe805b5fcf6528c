package command

import (
	"cmp"
	"math"

	"rankd/engine/internal/value/streams"
	"rankd/engine/resp"
)

// claim holds the arguments of XCLAIM, of which XAUTOCLAIM has a few.
type claim struct {
	minIdle       int
	time          int
	count         int // is negative unless RETRYCOUNT sets it
	force, justID bool
	lastID        streams.ID
}

func parseClaim(args [][]byte, now int) (q claim, ids []streams.ID, err error) {
	q = claim{time: now, count: -1}
	q.minIdle, err = parseAnyInt(args[0], "ERR Invalid min-idle-time argument for XCLAIM")
	for args = args[1:]; len(args) > 0; args = args[1:] {
		id, errID := parseID(args[0])
		if errID != nil {
			break
		}
		ids = append(ids, id)
	}
	for len(args) > 0 && err == nil {
		var taken int
		taken, err = q.takeOption(args, now)
		args = args[taken:]
	}
	if q.time < 0 || q.time > now { // The client's clock may differ from ours, so this is no error.
		q.time = now
	}
	return q, ids, err
}

func (q *claim) takeOption(args [][]byte, now int) (taken int, err error) {
	switch keyword, hasValue := args[0], len(args) > 1; {
	case is(keyword, "force"):
		q.force = true
		return 1, nil
	case is(keyword, "justid"):
		q.justID = true
		return 1, nil
	case hasValue && is(keyword, "idle"):
		var idle int
		idle, err = parseAnyInt(args[1], "ERR Invalid IDLE option argument for XCLAIM")
		q.time = now - idle
	case hasValue && is(keyword, "time"):
		q.time, err = parseAnyInt(args[1], "ERR Invalid TIME option argument for XCLAIM")
	case hasValue && is(keyword, "retrycount"):
		q.count, err = parseAnyInt(args[1], "ERR Invalid RETRYCOUNT option argument for XCLAIM")
	case hasValue && is(keyword, "lastid"):
		q.lastID, err = parseID(args[1])
	default:
		return 0, Errorf("ERR Unrecognized XCLAIM option '%s'", keyword)
	}
	return 2, err
}

// claimEntry takes over an entry, and adds it to the reply.
func (c *streamConsumer) claimEntry(q *claim, entry streams.Entry, d streams.Delivery) {
	if q.count >= 0 {
		d.Count = q.count
	} else if !q.justID {
		d.Count = nextDeliveryCount(d)
	}
	c.take(entry.ID, q.time, d.Count)
	if q.justID {
		replyID(c.ctx.Out, entry.ID)
	} else {
		replyStreamEntry(c.ctx.Out, entry)
	}
}

// finishClaim ends the list of the n claimed entries, which starts at an offset in the reply.
func (c *streamConsumer) finishClaim(start, n int) {
	if n > 0 {
		c.markActive()
	}
	insertArrayHeader(c.ctx.Out, start, n)
}

func xclaim(ctx *Context, args [][]byte) error {
	key, g, errGroup := ctx.findGroup(args[1], args[2])
	q, ids, errArgs := parseClaim(args[4:], ctx.Now)
	if err := cmp.Or(errGroup, errArgs); err != nil {
		return err
	}
	c := seeConsumer(ctx, &key, g, args[3])
	if position := g.Position(); position.LastID.Less(q.lastID) {
		position.LastID = q.lastID
		c.stream.SetPosition(g, position)
	}
	start, n := len(ctx.Out.Buffer), 0
	for _, id := range ids {
		entry, exists := c.stream.Get(id)
		switch d, isPending := g.Pending(id); {
		case !exists:
			c.stream.Acknowledge(g, id)
		case isPending && isIdleFor(d, q.minIdle, ctx.Now):
			c.claimEntry(&q, entry, d)
			n++
		case !isPending && q.force:
			c.claimEntry(&q, entry, streams.Delivery{Count: 1})
			n++
		}
	}
	c.finishClaim(start, n)
	return nil
}

func parseAutoClaim(args [][]byte, now int) (q claim, from streams.ID, limit int, err error) {
	const defaultLimit, maxLimit = 100, math.MaxInt / 16
	q, limit = claim{time: now, count: -1}, defaultLimit
	q.minIdle, err = parseAnyInt(args[0], "ERR Invalid min-idle-time argument for XAUTOCLAIM")
	if err == nil {
		from, err = parseFirstID(args[1])
	}
	for options := args[2:]; len(options) > 0 && err == nil; {
		switch {
		case is(options[0], "justid"):
			q.justID, options = true, options[1:]
		case len(options) > 1 && is(options[0], "count"):
			limit, err = parseInt(options[1])
			if err != nil || limit < 1 || limit > maxLimit {
				err = Error("ERR COUNT must be > 0")
			}
			options = options[2:]
		default:
			err = errSyntax
		}
	}
	return q, from, limit, err
}

func xautoclaim(ctx *Context, args [][]byte) error {
	const attemptsPerEntry = 10
	q, from, limit, errArgs := parseAutoClaim(args[4:], ctx.Now)
	key, g, errGroup := ctx.findGroup(args[1], args[2])
	if err := cmp.Or(errArgs, errGroup); err != nil {
		return err
	}
	c, out := seeConsumer(ctx, &key, g, args[3]), ctx.Out
	start, claimed := len(out.Buffer), 0
	var deleted []streams.ID
	id, d, found := g.NextPending(from)
	for attempts := limit * attemptsPerEntry; found && attempts > 0 && claimed+len(deleted) < limit && !ctx.Space.IsUndoLogFull(); attempts-- {
		if entry, exists := c.stream.Get(id); !exists {
			c.stream.Acknowledge(g, id)
			deleted = append(deleted, id)
		} else if isIdleFor(d, q.minIdle, ctx.Now) {
			c.claimEntry(&q, entry, d)
			claimed++
		}
		if id == streams.MaxID {
			id = streams.ID{}
			break
		}
		id, d, found = g.NextPending(id.Next())
	}
	c.finishClaim(start, claimed)
	insertHeader(out, start, func(header *resp.Writer) {
		header.Array(3)
		replyID(header, id) // This is the cursor, which is zero at the end.
	})
	out.Array(len(deleted))
	for _, id := range deleted {
		replyID(out, id)
	}
	return nil
}
