package command

import (
	"cmp"
	"math"
	"strconv"

	"rankd/engine/internal/value/streams"
	"rankd/engine/resp"
)

func xack(ctx *Context, args [][]byte) error {
	key, err := ctx.findKind(args[1], streams.Stream)
	g := streams.Of(&key).Group(args[2])
	var ids []streams.ID
	if g != nil {
		ids, err = parseIDs(args[3:])
	}
	if err != nil {
		return err
	}
	acknowledged := 0
	for _, id := range ids {
		if streams.Edit(&key).Acknowledge(g, id) {
			acknowledged++
		}
	}
	ctx.Out.Int(acknowledged)
	return nil
}

// release is a call of XNACK.
type release struct {
	ids   []streams.ID
	force bool
	// deliveryCount gives an entry's new count from its old one.
	deliveryCount func(old int) int
}

func parseRelease(mode []byte, options [][]byte) (r release, err error) {
	switch {
	case is(mode, "silent"):
		r.deliveryCount = func(old int) int { return max(old-1, 0) }
	case is(mode, "fail"):
		r.deliveryCount = func(old int) int { return old }
	case is(mode, "fatal"):
		r.deliveryCount = func(int) int { return math.MaxInt }
	default:
		return r, Error("ERR mode must be SILENT, FAIL, or FATAL")
	}
	var ids [][]byte
	for len(options) > 0 {
		switch {
		case is(options[0], "force"):
			r.force, options = true, options[1:]
		case len(options) > 1 && is(options[0], "ids"):
			n, err := parseInt(options[1])
			if err != nil || n < 1 || n > math.MaxInt32 {
				return r, Error("ERR numids must be a positive integer")
			} else if n > len(options)-2 {
				return r, Error("ERR number of IDs doesn't match numids")
			}
			ids, options = options[2:2+n], options[2+n:]
		case len(options) > 1 && is(options[0], "retrycount"):
			count, err := parseInt(options[1])
			if err != nil || count < 0 {
				return r, cmp.Or(err, error(Error("ERR Invalid RETRYCOUNT value, must be >= 0")))
			}
			r.deliveryCount, options = func(int) int { return count }, options[2:]
		default:
			return r, Errorf("ERR Unrecognized XNACK option '%s'", options[0])
		}
	}
	if ids == nil {
		return r, Error("ERR syntax error, expected IDS keyword")
	}
	r.ids, err = parseIDs(ids)
	return r, err
}

func xnack(ctx *Context, args [][]byte) error {
	key, g, errGroup := ctx.findGroup(args[1], args[2])
	r, errArgs := parseRelease(args[3], args[4:])
	if err := cmp.Or(errGroup, errArgs); err != nil {
		return err
	}
	stream, released := streams.Edit(&key), 0
	for _, id := range r.ids {
		d, found := g.Pending(id)
		if !found && r.force {
			_, found = stream.Get(id)
		}
		if found {
			stream.Deliver(g, id, streams.Delivery{Count: r.deliveryCount(d.Count), IsReleased: true})
			released++
		}
	}
	ctx.Out.Int(released)
	return nil
}

// isIdleFor reports whether a pending entry has waited long enough. A released entry always has.
func isIdleFor(d streams.Delivery, minIdle, now int) bool {
	return d.IsReleased || idleTime(d, now) >= minIdle
}

// pendingQuery is the form of XPENDING that lists entries.
type pendingQuery struct {
	first, last    streams.ID
	minIdle, count int
	consumer       [][]byte // is empty for all consumers
}

func parsePendingQuery(args [][]byte) (q pendingQuery, err error) {
	if len(args) < 3 || len(args) > 6 {
		return q, errSyntax
	}
	if is(args[0], "idle") {
		q.minIdle, err = parseInt(args[1])
		args = args[2:]
		if err != nil || len(args) < 3 {
			return q, cmp.Or(err, error(errSyntax))
		}
	}
	q.consumer = args[3:]
	if q.count, err = parseInt(args[2]); err != nil {
		return q, err
	}
	q.first, q.last, err = parseIDRange(args[0], args[1])
	return q, err
}

func xpending(ctx *Context, args [][]byte) error {
	_, g, errGroup := ctx.findGroup(args[1], args[2])
	if len(args) == 3 {
		if errGroup == nil {
			replyPendingSummary(ctx.Out, g)
		}
		return errGroup
	}
	q, errQuery := parsePendingQuery(args[3:])
	if err := cmp.Or(errQuery, errGroup); err != nil {
		return err
	}
	pending := g.PendingFrom(q.first)
	if len(q.consumer) > 0 {
		pending = g.PendingOf(string(q.consumer[0]), q.first)
	}
	out := ctx.Out
	start, n := len(out.Buffer), 0
	for id, d := range pending {
		if n >= q.count || q.last.Less(id) || out.Overflowed() {
			break
		} else if !isIdleFor(d, q.minIdle, ctx.Now) {
			continue
		}
		idle := idleTime(d, ctx.Now)
		if d.IsReleased {
			idle = -1
		}
		out.Array(4)
		replyID(out, id)
		out.Text(d.Consumer)
		out.Int(idle)
		out.Int(d.Count)
		n++
	}
	insertArrayHeader(out, start, n)
	return nil
}

func replyPendingSummary(out *resp.Writer, g *streams.Group) {
	out.Array(4)
	out.Int(g.CountPending())
	if g.CountPending() == 0 {
		out.Null()
		out.Null()
		out.NullArray()
		return
	}
	first, last := g.PendingBounds()
	replyID(out, first)
	replyID(out, last)
	start, n := len(out.Buffer), 0
	for consumer := range g.Consumers() {
		if consumer.Pending > 0 {
			out.Array(2)
			out.Text(consumer.Name)
			out.Text(strconv.Itoa(consumer.Pending))
			n++
		}
	}
	insertArrayHeader(out, start, n)
}
