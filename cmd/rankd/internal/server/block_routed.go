package server

import (
	"bytes"
	"slices"
	"strconv"
	"time"

	"github.com/tidwall/redcon"

	"rankd/cmd/rankd/internal/blocking"
	"rankd/cmd/rankd/internal/relay"
	"rankd/cmd/rankd/internal/router"
	"rankd/engine"
	"rankd/engine/resp"
)

// retryPause spaces out the attempts of a waiting call while its group cannot serve it.
const retryPause = 100 * time.Millisecond

// routedCall is a blocking call whose keys are in several slots, or in a slot that this group does not serve. It
// alternates between attempts, which go through the router as any call does, and waits for a probe.
type routedCall struct {
	*blockingCall
	parts  []engine.Call  // has a call for each run of keys that share a slot
	probes []*relay.Probe // has one for each part during a wait; nil stands for a part without a known group
}

// outcome is the result of an attempt.
type outcome uint8

const (
	foundNothing outcome = iota
	gotReply
	notDone // the reply is an error that says that the call did nothing, and may work later
)

// spreadsOverSlots reports whether a blocking call is to be tried slot by slot.
func (c *Client) spreadsOverSlots(call engine.Call) bool {
	return c.server.isSharded() && !c.onClusterPort() && blocking.Splits(call) && call.Slot() == engine.ManySlots
}

// route takes over a call at its start, or in the middle of its wait.
func (b *blockingCall) route() {
	c := b.client
	r := &routedCall{blockingCall: b, parts: []engine.Call{b.call}}
	if c.spreadsOverSlots(b.call) {
		r.parts = blocking.Split(b.call)
	}
	if b.waiter.Request.Out == nil {
		b.prepareRequest()
	}
	b.waiter.Request.Out.Rewind(0)
	b.waiter.Request.Declined = c.batch.request.Declined
	if b.hasBlocked {
		r.attemptUnlessOver()
	} else {
		r.attempt(r.parts, nil)
	}
}

// attempt tries parts, and then cancels the probes that have made way for them.
func (r *routedCall) attempt(parts []engine.Call, turns []*relay.Probe) {
	c := r.client
	c.out.takePushes()
	c.out.holdsPushes = true // The invalidation of what the call reads must not overtake the reply.
	var result outcome
	c.afterTask(func() {
		if blocking.ReadsStreams(r.call) {
			result = r.readStreams(parts)
		} else {
			result = r.pop(parts)
		}
		for _, probe := range turns {
			probe.Cancel()
		}
	}, func() {
		r.waiter.FoundEmpty = r.waiter.FoundEmpty || result == foundNothing
		switch {
		case result == gotReply, result == notDone && !r.waiter.FoundEmpty:
			r.reply(true)
		case !r.mayWait:
			r.reply(false)
		default:
			r.wait(result == notDone)
		}
		c.out.holdsPushes = false
	})
}

// pop stops at the first part that has a reply, so it takes from one key at most.
func (r *routedCall) pop(parts []engine.Call) outcome {
	if len(parts) > 1 {
		parts = r.withoutEmpty(parts)
	}
	for _, part := range parts {
		if result := r.run(part); result != foundNothing {
			return result
		}
	}
	return foundNothing
}

// withoutEmpty asks all groups at once, and spares each empty part an entry in its log.
func (r *routedCall) withoutEmpty(parts []engine.Call) (rest []engine.Call) {
	var calls []engine.Call
	for _, part := range parts {
		keys, _ := part.Command.KeysOf(part.Args)
		calls = append(calls, r.client.server.dataCall("exists", keys...))
	}
	for i, reply := range r.look(calls) {
		if reply.Type != redcon.Integer || reply.Int() > 0 {
			rest = append(rest, parts[i])
		}
	}
	return rest
}

// readStreams joins the replies of the parts. Once XREADGROUP has taken entries, it leaves out later errors, so that no entry is lost.
func (r *routedCall) readStreams(parts []engine.Call) outcome {
	out := r.waiter.Request.Out
	if result := r.fixLastIDs(); result != foundNothing {
		return result
	}
	streams := 0
	for _, part := range parts {
		start := len(out.Buffer)
		result := r.run(part)
		switch reply := out.Buffer[start:]; {
		case result == foundNothing:
		case reply[0] != '-':
			header, body, _ := bytes.Cut(reply, []byte("\r\n"))
			n, _ := strconv.Atoi(string(header[1:]))
			streams += n
			out.Rewind(start + copy(reply, body))
		case streams > 0 && r.command.Flags&engine.Write != 0:
			r.waiter.Request.Declined = ""
			out.Rewind(start)
		default:
			out.Rewind(copy(out.Buffer, reply))
			return result
		}
	}
	if streams == 0 {
		return foundNothing
	}
	header := resp.Writer{RESP3: out.RESP3}
	if out.RESP3 {
		header.Map(streams)
	} else {
		header.Array(streams)
	}
	out.Buffer = slices.Insert(out.Buffer, 0, header.Buffer...)
	return gotReply
}

// fixLastIDs replaces each ID $ with that of its stream's last entry, which holds in whichever group the stream is later.
func (r *routedCall) fixLastIDs() outcome {
	if !r.mayWait {
		return foundNothing
	}
	var calls []engine.Call
	var places []*[]byte
	for _, part := range r.parts {
		keys, _ := part.Command.KeysOf(part.Args)
		ids := blocking.StreamIDs(part)
		for i, key := range keys {
			if string(ids[i]) == "$" {
				calls = append(calls, r.client.server.dataCall("xrevrange", key, []byte("+"), []byte("-"), []byte("count"), []byte("1")))
				places = append(places, &ids[i])
			}
		}
	}
	for i, reply := range r.look(calls) {
		if reply.Type == redcon.Error {
			r.waiter.Request.Out.Raw(reply.Raw)
			return outcomeOf(reply.Raw)
		}
		*places[i] = []byte("0-0")
		for entry := range reply.ForEach {
			_, id := redcon.ReadNextRESP(entry.Data)
			*places[i] = bytes.Clone(id.Data)
		}
	}
	return foundNothing
}

// run appends the reply of a part, unless it has found nothing.
func (r *routedCall) run(part engine.Call) outcome {
	c, held := r.client, &r.waiter.Request
	request := &router.Request{Redirect: c.batch.request.Redirect, Observer: c.batch.request.Observer}
	request.DB, request.User, request.Declined, request.Out, request.Caller = held.DB, held.User, held.Declined, held.Out, held.Caller
	start := len(held.Out.Buffer)
	c.server.Router.RunAll(request, []engine.Call{part})
	held.Declined = request.Declined
	result := outcomeOf(held.Out.Buffer[start:])
	if result == foundNothing {
		held.Out.Rewind(start)
	}
	return result
}

func outcomeOf(reply []byte) outcome {
	word, _, _ := bytes.Cut(reply[:min(len(reply), 16)], []byte(" "))
	switch string(word) {
	case "*-1\r\n", "$-1\r\n", "_\r\n":
		return foundNothing
	case "-TRYAGAIN", "-CLUSTERDOWN", "-LOADING":
		return notDone
	}
	return gotReply
}

// look runs reads that the client has not sent, on keys that it may use. They need none of its rights.
func (r *routedCall) look(calls []engine.Call) (replies []redcon.RESP) {
	c := r.client
	request := &router.Request{Redirect: c.batch.request.Redirect}
	request.DB, request.Out = r.waiter.Request.DB, &resp.Writer{LimitBytes: c.out.LimitBytes}
	c.server.Router.RunAll(request, calls)
	for rest := request.Out.Buffer; len(replies) < len(calls); {
		n, reply := redcon.ReadNextRESP(rest)
		rest, replies = rest[n:], append(replies, reply)
	}
	return replies
}

func (s *Server) dataCall(name string, args ...[]byte) engine.Call {
	return engine.Call{Command: s.Commands.byName[name].data, Args: append([][]byte{[]byte(name)}, args...)}
}

// wait queues a probe for each part. After a failed attempt it only pauses, because a probe could be ready at once.
func (r *routedCall) wait(hasFailed bool) {
	c := r.client
	r.waiter.Request.Out.Rewind(0)
	r.waiter.Request.Declined = ""
	if !r.hasBlocked {
		r.hasBlocked = true
		c.handle.beginBlocking()
	}
	if !hasFailed {
		for _, part := range r.parts {
			r.probes = append(r.probes, c.server.relay.Await(part, c.handle.wake))
		}
	}
	timeout := r.timeLeft()
	if (hasFailed || slices.Contains(r.probes, nil)) && (timeout == 0 || timeout > retryPause) {
		timeout = retryPause
	}
	c.server.blocking.CountBlocked(1)
	c.afterUnblocked(timeout, func() {
		c.server.blocking.CountBlocked(-1)
		r.attemptUnlessOver()
	})
}

// attemptUnlessOver tries the parts whose probes are ready, or all parts if none is.
func (r *routedCall) attemptUnlessOver() {
	c := r.client
	hasTimedOut := r.waiter.FoundEmpty && !r.deadline.IsZero() && !time.Now().Before(r.deadline)
	isOver := hasTimedOut || c.out.closing || c.server.isClosed() || c.in.errWhileBlocked() != nil
	var parts []engine.Call
	var turns []*relay.Probe
	for i, probe := range r.probes {
		switch {
		case probe == nil:
		case probe.IsReady():
			parts, turns = append(parts, r.parts[i]), append(turns, probe)
		default:
			probe.Cancel()
		}
	}
	r.probes = nil
	c.handle.woken.Store(false) // No probe wakes the client now, and a CLIENT UNBLOCK from now on is not lost.
	switch {
	case isOver || !c.handle.isBlocked():
		for _, probe := range turns {
			probe.Cancel()
		}
		c.out.takePushes()
		r.reply(false)
	case parts == nil:
		r.attempt(r.parts, nil)
	default:
		r.attempt(parts, turns)
	}
}
