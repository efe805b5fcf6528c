package engine

import (
	"errors"
	"slices"
	"strings"

	"rankd/engine/internal/chunked"
	"rankd/engine/internal/script"
	"rankd/engine/internal/wire"
)

// ErrSourcesNeeded means that the leader lacks a script that a message has only named.
var ErrSourcesNeeded = errors.New("the leader needs the sources of the scripts")

// Forwarder encodes requests for the leader's Receive. Where AppendForwarded repeats a
// script's source in each call, it lists each script once, and usually just its hash.
//
// A message is the requests, then for each script its hash, a flag and perhaps its
// source, and then eight bytes that give the length of the requests.
type Forwarder struct {
	engine   *Engine
	requests []byte
	programs map[string]*script.Program
}

// NewForwarder starts an empty message.
func (e *Engine) NewForwarder() *Forwarder {
	return &Forwarder{engine: e, programs: map[string]*script.Program{}}
}

// Add appends a request.
func (f *Forwarder) Add(request *Request) {
	f.requests = appendForwarded(f.requests, request, f.byHash)
}

// byHash lets a script's call meet this node's cache, as it would if it ran here.
func (f *Forwarder) byHash(call Call) Call {
	program, err := f.engine.resolveScript(call)
	if err != nil {
		return Refusal(err.Error())
	}
	f.programs[program.SHA] = program
	name, args := call.Command.Name, slices.Clone(call.Args)
	args[1] = []byte(program.SHA)
	if !strings.HasPrefix(name, "evalsha") {
		name = strings.Replace(name, "eval", "evalsha", 1)
	}
	return Call{Command: commandByName[name], Args: args}
}

// Message is valid until the next call.
func (f *Forwarder) Message(withSources bool) []byte {
	var scripts []byte
	for sha, program := range f.programs {
		scripts = wire.AppendFlag(wire.AppendBytes(scripts, sha), withSources)
		if withSources {
			scripts = wire.AppendBytes(scripts, program.Source)
		}
	}
	return chunked.Append(f.requests, wire.AppendWord(scripts, uint64(len(f.requests))))
}

// forwarding is what the requests of one message share on the leader.
type forwarding struct {
	// programs keeps the scripts at hand, whatever becomes of the cache meanwhile.
	programs map[string]*script.Program
	replies  reservation
}

// Receive decodes a Forwarder's message. The requests keep references to it, and
// release must be called once their answers have been encoded.
func (e *Engine) Receive(message []byte) (requests []Request, release func(), err error) {
	const lengthBytes = 8
	end := max(0, len(message)-lengthBytes)
	trailer := wire.Reader{Data: message[end:]}
	requestsBytes := trailer.Word()
	if trailer.Err != nil || requestsBytes > uint64(end) {
		return nil, nil, wire.ErrMalformed
	}
	shared := &forwarding{replies: reservation{engine: e}}
	if shared.programs, err = e.readPrograms(message[requestsBytes:end]); err != nil {
		return nil, nil, err
	}
	requests, err = ReadForwarded(message[:requestsBytes])
	for i := range requests {
		requests[i].forwarded = shared
		if e.hasMemoryLimit() {
			requests[i].Out.Quota = &replyQuota{reservation: &shared.replies}
		}
	}
	return requests, func() { shared.replies.shrink(shared.replies.sizeBytes) }, err
}

func (e *Engine) readPrograms(data []byte) (programs map[string]*script.Program, err error) {
	programs = map[string]*script.Program{}
	r := wire.Reader{Data: data}
	for len(r.Data) > 0 {
		sha := string(r.Bytes())
		if r.Flag() {
			programs[sha], err = e.scripts.compile(r.Bytes(), false)
		} else if programs[sha] = e.scripts.find(sha); programs[sha] == nil {
			err = ErrSourcesNeeded
		}
		if err != nil {
			return nil, err
		}
	}
	return programs, r.Err
}
