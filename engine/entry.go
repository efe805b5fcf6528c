package engine

import (
	"fmt"
	"math"

	"rankd/engine/internal/wire"
	"rankd/engine/resp"
)

// A log entry is its format and its time, then for each request its database,
// its calls and a zero. A call is a count of arguments and the arguments, of
// which the first is the command's name in lower case.
const entryFormat = 1

// Batch is requests that share one log entry.
type Batch struct {
	Requests []*Request
	Time     int // the leader's clock, in Unix milliseconds
}

// Entry encodes the batch's writes, for Replay. The log checksums it.
func (b *Batch) Entry() []byte {
	sizeBytes := 16
	for _, request := range b.Requests {
		sizeBytes += request.EntryBytes()
	}
	entry := wire.AppendInt(append(make([]byte, 0, sizeBytes), entryFormat), b.Time)
	for _, request := range b.Requests {
		entry = wire.AppendInt(entry, request.DB)
		for _, call := range request.Calls {
			entry = appendCall(entry, call)
		}
		entry = append(entry, 0)
	}
	return entry
}

func (c Call) isLogged() bool { return c.Command.Flags&(Write|logged) != 0 }

func appendCall(entry []byte, call Call) []byte {
	if !call.isLogged() {
		return entry
	}
	entry = wire.AppendBytes(wire.AppendInt(entry, len(call.Args)), call.Command.Name)
	for _, arg := range call.Args[1:] {
		entry = wire.AppendBytes(entry, arg)
	}
	return entry
}

// EntryBytes is about how much the request adds to a log entry.
func (r *Request) EntryBytes() int {
	sizeBytes := 2
	for _, call := range r.Calls {
		if call.isLogged() {
			sizeBytes += 1 + len(call.Args)
			for _, arg := range call.Args {
				sizeBytes += len(arg) + len(arg)/128
			}
		}
	}
	return sizeBytes
}

// Apply runs a batch whose entry is durable, and answers its requests. The data
// ends up as Replay of that entry would leave it.
func (e *Engine) Apply(batch *Batch) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.space.Advance(batch.Time)
	for _, request := range batch.Requests {
		e.writer.run(e.space, request, math.MaxInt)
	}
}

// Replay applies an entry that nobody is waiting for. After an error the data
// is incomplete and must not be served.
func (e *Engine) Replay(entry []byte) error {
	r := &wire.Reader{Data: entry}
	if format := r.Int(); format != entryFormat {
		return fmt.Errorf("the entry has format %d; this version reads format %d", format, entryFormat)
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	e.space.Advance(r.Int())

	request := Request{Out: new(resp.Writer)} // With no room, it drops every long reply.
	var args [][]byte
	for len(r.Data) > 0 {
		request.DB, request.Calls, args = r.IntBelow(Databases), request.Calls[:0], args[:0]
		for n := r.IntBelow(len(r.Data)); n > 0; n = r.IntBelow(len(r.Data)) {
			for range n {
				args = append(args, r.Bytes())
			}
			call := Call{Command: commandByName[string(args[len(args)-n])], Args: args[len(args)-n:]}
			if r.Err == nil && (call.Command == nil || !call.Command.Accepts(n)) {
				return fmt.Errorf("the entry holds a call of %q that this version does not know", call.Args[0])
			}
			request.Calls = append(request.Calls, call)
		}
		if r.Err == nil {
			e.writer.run(e.space, &request, math.MaxInt)
			request.Out.Rewind(0)
		}
	}
	return r.Err
}
