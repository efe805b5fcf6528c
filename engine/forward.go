package engine

import (
	"slices"

	"rankd/engine/internal/chunked"
	"rankd/engine/internal/command"
	"rankd/engine/internal/wire"
	"rankd/engine/resp"
)

// A follower sends each request to the leader with everything that the request needs, such as
// its watches. The leader keeps no state for a follower's clients.

// unlistedCommands have no name, so a forwarded call refers to one by its index here. The order must not change.
var unlistedCommands = [...]*Command{replyCommand, nothingCommand, refusalCommand, gapCommand, execCommand, catchUpCommand, finishSweepCommand, editUsersCommand}

// The options of a forwarded request are bits. Only a group of a sharded installation gets any but the first.
const (
	resp3Option = 1 << iota
	groupOnlyOption
	optionsLimit // is above every combination
)

// AppendForwarded encodes a request for ReadForwarded. Each call of a script carries
// the source, as a leader of level 1 needs it; a Forwarder avoids that.
func (e *Engine) AppendForwarded(data []byte, request *Request) []byte {
	return appendForwarded(data, request, e.withSource)
}

// CallsWithin counts the first calls, at least one, whose scripts have about
// sizeBytes of source. It bounds what AppendForwarded encodes.
func (e *Engine) CallsWithin(calls []Call, sizeBytes int) (n int) {
	for ; n < len(calls) && (n == 0 || sizeBytes > 0); n++ {
		if calls[n].Command.definition.Script != nil {
			if program, err := e.resolveScript(calls[n]); err == nil {
				sizeBytes -= len(program.Source)
			}
		}
	}
	return n
}

func appendForwarded(data []byte, request *Request, rewriteScript func(Call) Call) []byte {
	const trailerBytes = 256
	out := request.Out
	data = chunked.Grow(data, request.EntryBytes()+trailerBytes)
	options := 0
	if out.RESP3 {
		options |= resp3Option
	}
	if request.GroupOnly {
		options |= groupOnlyOption
	}
	data = wire.AppendInt(wire.AppendInt(data, request.DB), options)
	data = wire.AppendInt(data, out.LimitMembers)
	return appendForwardedCalls(wire.AppendInt(data, max(0, out.LimitBytes-len(out.Buffer))), request.Calls, rewriteScript)
}

func appendForwardedCalls(data []byte, calls []Call, rewriteScript func(Call) Call) []byte {
	data = wire.AppendInt(data, len(calls))
	for _, call := range calls {
		if call.Command.definition.Script != nil {
			call = rewriteScript(call)
		}
		if call.Command.Index >= 0 || controlCommands[call.Command.Name] != nil {
			data = wire.AppendBytes(data, call.Command.Name)
		} else {
			data = wire.AppendInt(wire.AppendBytes(data, ""), slices.Index(unlistedCommands[:], call.Command))
		}
		data = wire.AppendInt(data, len(call.Args))
		for _, arg := range call.Args {
			data = wire.AppendValue(data, arg)
		}
		if t := call.Transaction; t != nil {
			data = appendForwardedCalls(appendWatches(data, t.watches), t.Calls, rewriteScript)
		}
	}
	return data
}

// ReadForwarded decodes requests. They keep references to data. Their sender was at level 1, where only the
// default user exists, so the leader checks them again if it has stored a user since.
func ReadForwarded(data []byte) (requests []Request, err error) {
	return readForwarded(data, func(*decoder) User { return User{ID: DefaultUserID} })
}

func readForwarded(data []byte, readUser func(*decoder) User) (requests []Request, err error) {
	d := decoder{Reader: wire.Reader{Data: data}}
	for len(d.Data) > 0 {
		request := Request{User: readUser(&d), Out: new(resp.Writer), LogsMessages: true}
		d.forwardedOptions(&request)
		request.Calls = d.forwardedCalls(nil, false)
		requests = append(requests, request)
	}
	return requests, d.Err
}

func (d *decoder) forwardedOptions(request *Request) {
	request.DB = d.IntBelow(Databases)
	options, out := d.IntBelow(optionsLimit), request.Out
	request.GroupOnly = options&groupOnlyOption != 0
	out.RESP3, out.LimitMembers, out.LimitBytes = options&resp3Option != 0, d.Int(), d.Int()
}

// forwardedCalls reuses the memory of spare.
func (d *decoder) forwardedCalls(spare []Call, nested bool) []Call {
	n := d.IntBelow(len(d.Data))
	calls := slices.Grow(spare[:0], n)[:n]
	var named *Command // Pipelines repeat one command, which then needs no lookup.
	for i := 0; i < len(calls) && d.Err == nil; i++ {
		name := d.Bytes()
		if named == nil || named.Name != string(name) {
			named = findNamed(name)
		}
		call := Call{Command: named}
		if len(name) == 0 {
			call.Command = unlistedCommands[d.IntBelow(len(unlistedCommands))]
		}
		call.Args = d.arguments(d.IntBelow(len(d.Data)))
		switch {
		case call.Command == nil:
			call = Refusal("ERR the leader does not know the command '" + string(name) + "'; it may be of an older version")
		case !call.Command.Accepts(len(call.Args)), call.Command == execCommand && nested, call.Command == gapCommand && !nested:
			d.Fail()
		case call.Command == execCommand:
			watches := d.watches()
			inner := d.forwardedCalls(nil, true)
			if d.Err == nil {
				call = Exec(inner, watches)
			}
		}
		calls[i] = call
	}
	return calls
}

// AppendAnswer encodes the outcome of a request from ReadForwarded.
func (r *Request) AppendAnswer(data []byte, done bool) []byte {
	data = wire.AppendFlag(data, done)
	if !done {
		return data
	}
	data = wire.AppendInt(wire.AppendInt(wire.AppendValue(data, r.Out.Buffer), r.DB), len(r.Calls))
	for i, call := range r.Calls {
		if t := call.Transaction; t != nil {
			for _, gap := range t.Gaps {
				data = wire.AppendInt(wire.AppendInt(data, i+1), gap)
			}
		}
	}
	return append(r.appendUnserved(data), 0)
}

// TakeAnswer reads one outcome into the request that was forwarded, and cuts the request
// to the calls that were answered.
func (r *Request) TakeAnswer(data []byte) (rest []byte, done bool, err error) {
	d := wire.Reader{Data: data}
	done = d.Flag()
	if !done {
		return d.Data, false, d.Err
	}
	replies, db, calls := d.Bytes(), d.IntBelow(Databases), r.Calls[:d.IntBelow(len(r.Calls)+1)]
	r.forgetGaps()
	r.Unserved = r.Unserved[:0]
	for place := d.IntBelow(2*len(calls) + 1); place > 0; place = d.IntBelow(2*len(calls) + 1) {
		gap := d.IntBelow(len(replies) + 1)
		if place > len(calls) {
			r.takeUnserved(&d, place-len(calls)-1, gap, len(replies))
		} else if t := calls[place-1].Transaction; t != nil {
			t.Gaps = append(t.Gaps, len(r.Out.Buffer)+gap)
		}
	}
	if d.Err != nil {
		return nil, false, d.Err
	}
	r.Out.Raw(replies)
	r.DB, r.Calls = db, calls
	r.NothingReady = len(calls) == 1 && calls[0].Command.definition.Flags&command.Blocks != 0 && isNullArray(replies)
	if r.Caller != nil {
		r.Caller.RanElsewhere(calls)
	}
	return d.Data, true, nil
}

// isNullArray recognises the reply of a blocking command that found nothing ready. An answer
// has no field for that, because leaders of level 1 send none.
func isNullArray(reply []byte) bool { return string(reply) == "*-1\r\n" || string(reply) == "_\r\n" }
