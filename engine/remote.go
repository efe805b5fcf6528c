package engine

import (
	"rankd/engine/internal/command"
	"rankd/engine/internal/wire"
)

// A node sends calls to the group that serves their keys in the way that a follower sends them to its leader.
// But each request is a message of its own, because each is answered as soon as it is done.

// AppendRemote encodes a request for the ReadRemote of another group. Scripts are looked up in this
// node's cache, and travel as hashes unless withSources is set.
func (e *Engine) AppendRemote(data []byte, request *Request, withSources bool) []byte {
	f := Forwarder{engine: e}
	data = wire.AppendInt(appendUser(data, request.User), request.Watches.sizeBytes)
	data = appendForwarded(data, request, f.byHash)
	return f.appendPrograms(data, withSources)
}

// RemoteReader decodes what AppendRemote has encoded. It reuses its memory, so a request is valid until the next Read.
type RemoteReader struct {
	decoder decoder
	calls   []Call
}

// Read fills in a request, whose Out must be set. The request keeps references to data. The error is
// ErrSourcesNeeded if the engine lacks a script.
func (r *RemoteReader) Read(e *Engine, data []byte, request *Request) error {
	d := &r.decoder
	d.Reader, d.args = wire.Reader{Data: data}, d.args[:0]
	request.User = d.user()
	request.Watches = Watches{sizeBytes: d.Int()} // The keys that the client watches already count towards its limit.
	d.forwardedOptions(request)
	r.calls = d.forwardedCalls(r.calls, false)
	request.Calls = r.calls
	if d.Err != nil || len(d.Data) == 0 {
		return d.Err
	}
	programs, err := e.readPrograms(d.Data)
	request.forwarded = &forwarding{programs: programs}
	return err
}

// AppendTo encodes the watches for AddEncoded.
func (w *Watches) AppendTo(data []byte) []byte { return appendWatches(data, *w) }

// AddEncoded adds the watches that another group has taken. A key that is watched already keeps its state.
func (w *Watches) AddEncoded(data []byte) error {
	d := decoder{Reader: wire.Reader{Data: data}}
	for key, state := range d.watches().keys {
		w.add(key.db, []byte(key.name), state)
	}
	return d.Err
}

// MayWrite reports whether running the call twice could differ from running it once.
func (c *Call) MayWrite() bool {
	return c.flags()&(command.Write|command.LogsEffects|command.Publishes) != 0
}

// AddReply appends the reply that a call got in another request, in pieces. If the output has no room for
// it, the call gets the error that it would have got here.
func (r *Request) AddReply(call *Call, pieces ...[]byte) {
	const alwaysFitsBytes = 64 // The writer does not refuse numbers and statuses either.
	start, sizeBytes := len(r.Out.Buffer), 0
	for _, piece := range pieces {
		sizeBytes += len(piece)
	}
	if sizeBytes > alwaysFitsBytes && !r.Out.Fits(sizeBytes) {
		err := overflowError(r.Out, call.MayWrite())
		r.Out.Rewind(start)
		r.Out.Error(err.Error())
		if call.Transaction != nil {
			call.Transaction.Gaps = nil
		}
		return
	}
	for _, piece := range pieces {
		r.Out.Raw(piece)
	}
}
