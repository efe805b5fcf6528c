package command

import (
	"math"
	"time"

	"rankd/engine/internal/value/streams"
	"rankd/engine/resp"
)

// streamRead is a call of XREAD or XREADGROUP.
type streamRead struct {
	keys, ids [][]byte // are parts of the call's arguments
	count     int
	blocks    bool
	timeout   time.Duration

	hasGroup        bool
	group, consumer []byte
	noAck, claims   bool
	minIdle         int
}

// parseStreamRead must skip the same options as appendStreamKeys.
func parseStreamRead(args [][]byte, takesGroup bool) (q streamRead, err error) {
	q.count = noLimit
	for options := args[1:]; q.keys == nil; {
		taken, err := q.takeOption(options, takesGroup)
		if err != nil {
			return q, err
		}
		options = options[taken:]
	}
	if takesGroup && !q.hasGroup {
		return q, Error("ERR Missing GROUP option for XREADGROUP")
	}
	return q, nil
}

func (q *streamRead) takeOption(args [][]byte, takesGroup bool) (taken int, err error) {
	var groupOption string
	switch {
	case len(args) > 1 && is(args[0], "streams"):
		return len(args), q.setSources(args[1:], takesGroup)
	case len(args) > 1 && is(args[0], "block"):
		q.blocks = true
		q.timeout, err = parseBlockMilliseconds(args[1])
		return 2, err
	case len(args) > 1 && is(args[0], "count"):
		q.count, err = parseInt(args[1])
		if q.count <= 0 {
			q.count = noLimit
		}
		return 2, err
	case len(args) > 1 && is(args[0], "claim"):
		q.claims, groupOption, taken = true, "CLAIM", 2
		q.minIdle, err = parseAnyInt(args[1], "ERR min-idle-time is not an integer or out of range")
		if q.minIdle < 0 {
			err = Error("ERR min-idle-time must be a positive integer")
		}
	case len(args) > 2 && is(args[0], "group"):
		q.hasGroup, q.group, q.consumer, groupOption, taken = true, args[1], args[2], "GROUP", 3
	case len(args) > 0 && is(args[0], "noack"):
		q.noAck, groupOption, taken = true, "NOACK", 1
	default:
		return 0, errSyntax
	}
	if !takesGroup {
		return 0, Errorf("ERR The %s option is only supported by XREADGROUP. You called XREAD instead.", groupOption)
	}
	return taken, err
}

func (q *streamRead) setSources(args [][]byte, takesGroup bool) error {
	const unbalanced = "ERR Unbalanced '%s' list of streams: for each stream key an %s must be specified."
	switch {
	case len(args)%2 == 0:
		q.keys, q.ids = args[:len(args)/2], args[len(args)/2:]
		return nil
	case takesGroup:
		return Errorf(unbalanced, "xreadgroup", "ID or '>'")
	}
	return Errorf(unbalanced, "xread", "ID, '+', or '$'")
}

func parseBlockMilliseconds(arg []byte) (time.Duration, error) {
	const centuryMilliseconds = 100 * 365 * 24 * 3600 * 1000
	milliseconds, err := parseAnyInt(arg, "ERR timeout is not an integer or out of range")
	switch {
	case milliseconds < 0:
		err = Error("ERR timeout is negative")
	case milliseconds > math.MaxInt-centuryMilliseconds:
		err = Error("ERR timeout is out of range")
	}
	return time.Duration(min(milliseconds, centuryMilliseconds)) * time.Millisecond, err
}

// parseReadID returns the ID after which XREAD lists a stream's entries.
func parseReadID(arg []byte, stream *streams.Value) (streams.ID, error) {
	switch string(arg) {
	case "$":
		return stream.Header().LastID, nil
	case "+":
		if stream.Len() == 0 {
			return streams.ID{}, nil
		}
		return stream.Last().ID.Previous(), nil
	case ">":
		return streams.ID{}, Error("ERR The > ID can be specified only when calling XREADGROUP using the GROUP <group> <consumer> option.")
	}
	return parseID(arg)
}

func xread(ctx *Context, args [][]byte) error {
	q, err := parseStreamRead(args, false)
	if err != nil {
		return err
	}
	reply := startSources(ctx)
	for i, name := range q.keys {
		key, err := ctx.findKind(name, streams.Stream)
		if err != nil {
			return err
		}
		stream := streams.Of(&key)
		after, err := parseReadID(q.ids[i], stream)
		if err != nil {
			return err
		}
		if stream.CountAfter(after, 1) > 0 {
			reply.add(name)
			replyStreamEntries(ctx.Out, stream.After(after), q.count)
		}
	}
	reply.finish()
	return nil
}

// sourcesReply lists the streams that had something to read. It is a map in RESP3, and an array of pairs in RESP2.
type sourcesReply struct {
	ctx      *Context
	start, n int
}

func startSources(ctx *Context) sourcesReply {
	return sourcesReply{ctx: ctx, start: len(ctx.Out.Buffer)}
}

// add must be followed by the stream's entries.
func (r *sourcesReply) add(name []byte) {
	if !r.ctx.Out.RESP3 {
		r.ctx.Out.Array(2)
	}
	r.ctx.Out.Bulk(name)
	r.n++
}

func (r *sourcesReply) finish() {
	switch out := r.ctx.Out; {
	case r.n == 0:
		r.ctx.replyNothingReady()
	case out.RESP3:
		insertHeader(out, r.start, func(header *resp.Writer) { header.Map(r.n) })
	default:
		insertArrayHeader(out, r.start, r.n)
	}
}
