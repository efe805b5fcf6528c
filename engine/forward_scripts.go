package engine

import (
	"errors"
	"slices"

	"rankd/engine/internal/chunked"
	"rankd/engine/internal/command"
	"rankd/engine/internal/script"
	"rankd/engine/internal/scriptcache"
	"rankd/engine/internal/wire"
)

// ErrSourcesNeeded means that the leader lacks a script that a message has only named.
var ErrSourcesNeeded = errors.New("the leader needs the sources of the scripts")

// Forwarder encodes requests for the leader's Receive. Where AppendForwarded repeats a
// script's source in each call, it lists each script once, and usually just its hash.
//
// A message is the requests, each after its user, then for each script its hash, a flag and
// perhaps its source, and then eight bytes that give the length of the requests.
type Forwarder struct {
	engine   *Engine
	requests []byte
	programs map[string]*script.Program
}

// NewForwarder starts an empty message.
func (e *Engine) NewForwarder() *Forwarder {
	return &Forwarder{engine: e}
}

// Add appends a request.
func (f *Forwarder) Add(request *Request) {
	f.requests = appendForwarded(appendUser(f.requests, request.User), request, f.byHash)
}

// byHash rewrites a script's call to carry the hash. It uses this node's cache, as the call would if it ran here.
func (f *Forwarder) byHash(call Call) Call {
	program, err := f.engine.resolveScript(call)
	if err != nil {
		return Refusal(err.Error())
	}
	if f.programs == nil {
		f.programs = map[string]*script.Program{}
	}
	f.programs[program.SHA] = program
	args := slices.Clone(call.Args)
	args[1] = []byte(program.SHA)
	return Call{Command: scriptVariant(call.Command, true), Args: args}
}

// withSource rewrites a script's call to carry the source. It uses this node's cache, as the call would if it ran here.
func (e *Engine) withSource(call Call) Call {
	program, err := e.resolveScript(call)
	if err != nil {
		return Refusal(err.Error())
	}
	args := slices.Clone(call.Args)
	args[1] = program.Source
	return Call{Command: scriptVariant(call.Command, false), Args: args}
}

func (e *Engine) resolveScript(call Call) (*script.Program, error) {
	return e.scripts.Resolve(call.Args[1], call.Command.definition.Script.BySHA)
}

// scriptVariant returns the command of the EVAL family that is like c, and takes a hash or a source.
func scriptVariant(c *Command, bySHA bool) *Command {
	form := *c.definition.Script
	form.BySHA = bySHA
	return scriptCommands[form]
}

var scriptCommands = indexScriptCommands()

func indexScriptCommands() map[command.ScriptForm]*Command {
	byForm := map[command.ScriptForm]*Command{}
	for _, c := range commandList {
		if form := c.definition.Script; form != nil {
			byForm[*form] = c
		}
	}
	return byForm
}

// Message returns the encoded requests. The result is valid until the next call of any method.
func (f *Forwarder) Message(withSources bool) []byte {
	scripts := f.appendPrograms(nil, withSources)
	return chunked.Append(f.requests, wire.AppendUint64(scripts, uint64(len(f.requests))))
}

func (f *Forwarder) appendPrograms(data []byte, withSources bool) []byte {
	for sha, program := range f.programs {
		data = wire.AppendFlag(wire.AppendBytes(data, sha), withSources)
		if withSources {
			data = wire.AppendBytes(data, program.Source)
		}
	}
	return data
}

// forwarding is what the requests of one message share on the leader.
type forwarding struct {
	// programs holds the scripts of the message, since the cache may drop them before they run.
	programs map[string]*script.Program
	replies  reservation
}

// Receive decodes a Forwarder's message. The requests keep references to it, and
// release must be called once their answers have been encoded.
func (e *Engine) Receive(message []byte) (requests []Request, release func(), err error) {
	const lengthBytes = 8
	end := max(0, len(message)-lengthBytes)
	trailer := wire.Reader{Data: message[end:]}
	requestsBytes := trailer.Uint64()
	if trailer.Err != nil || requestsBytes > uint64(end) {
		return nil, nil, wire.ErrMalformed
	}
	shared := &forwarding{replies: reservation{engine: e}}
	shared.programs, err = e.readPrograms(message[requestsBytes:end])
	if err != nil {
		return nil, nil, err
	}
	requests, err = readForwarded(message[:requestsBytes], (*decoder).user)
	for i := range requests {
		requests[i].forwarded = shared
		if e.hasMemoryLimit() {
			requests[i].Out.Quota = &replyQuota{reservation: &shared.replies}
		}
	}
	return requests, func() { shared.replies.shrink(shared.replies.sizeBytes) }, err
}

func (e *Engine) readPrograms(data []byte) (map[string]*script.Program, error) {
	programs := map[string]*script.Program{}
	r := wire.Reader{Data: data}
	for len(r.Data) > 0 {
		sha, hasSource := r.Bytes(), r.Flag()
		shaOrSource := sha
		if hasSource {
			shaOrSource = r.Bytes()
		}
		program, err := e.scripts.Resolve(shaOrSource, !hasSource)
		if errors.Is(err, scriptcache.ErrNoScript) {
			return nil, ErrSourcesNeeded
		} else if err != nil {
			return nil, err
		}
		programs[string(sha)] = program
	}
	return programs, r.Err
}
