package engine

import (
	"fmt"

	"rankd/engine/internal/command"
	"rankd/engine/internal/keyspace"
	"rankd/engine/internal/wire"
	"rankd/engine/resp"
)

// decoder reads the requests of a log entry, or of a message from a follower.
type decoder struct {
	wire.Reader
	// args and spare are reused. They hold the requests that were decoded last.
	args  [][]byte
	spare []*Request
}

// requests decodes as many requests as are prefetched together. They are valid until the next call.
func (d *decoder) requests() []*Request {
	n := 0
	d.args = d.args[:0]
	for calls := 0; calls < command.PrefetchLen && len(d.Data) > 0; n++ {
		if n == len(d.spare) {
			// The writer's limit of 0 makes it drop every string, which saves building replies that nobody reads.
			d.spare = append(d.spare, &Request{Out: new(resp.Writer)})
		}
		request := d.spare[n]
		request.Out.Rewind(0)
		request.DB = d.IntBelow(Databases)
		request.Calls = d.calls(request.Calls[:0], false)
		if d.Err != nil {
			return nil
		}
		calls += max(len(request.Calls), 1)
	}
	return d.spare[:n]
}

func (d *decoder) arguments(n int) [][]byte {
	if cap(d.args)-len(d.args) < n { // Earlier calls keep the old array, so nothing has to be copied.
		const maxSpareArgs = 64 << 10
		d.args = make([][]byte, 0, max(n, min(2*cap(d.args), maxSpareArgs)))
	}
	for range n {
		d.args = append(d.args, d.Bytes())
	}
	return d.args[len(d.args)-n:]
}

func (d *decoder) calls(calls []Call, nested bool) []Call {
	for n := d.IntBelow(len(d.Data)); n > 0; n = d.IntBelow(len(d.Data)) {
		args := d.arguments(n)
		call := Call{Command: findLogged(args[0]), Args: args}
		switch {
		case d.Err != nil:
		case string(args[0]) == execCommand.Name && n == 1 && !nested:
			watches := d.watches()
			call = Exec(d.calls(nil, true), watches)
		case call.Command == nil || !call.Command.Accepts(n) || !call.isLogged():
			d.Data, d.Err = nil, fmt.Errorf("the entry holds a call of %q that this version does not know", args[0])
		}
		if d.Err != nil {
			return nil
		}
		calls = append(calls, call)
	}
	return calls
}

func (d *decoder) watches() (watches Watches) {
	for range d.IntBelow(len(d.Data)) {
		db, name, entry, state := d.IntBelow(Databases), d.Bytes(), d.Int(), d.Int()
		watches.add(db, name, watch{keyspace.Watch{Entry: entry, Existed: state&1 != 0}, state >> 1})
	}
	return watches
}

// findLogged returns the command that an entry names, or nil.
func findLogged(name []byte) *Command {
	switch string(name) {
	case catchUpCommand.Name:
		return catchUpCommand
	case finishSweepCommand.Name:
		return finishSweepCommand
	case editUsersCommand.Name:
		return editUsersCommand
	}
	return findNamed(name)
}

// EntryTime returns the leader's clock that an entry carries, in Unix milliseconds. Of the parts
// of a large entry only the first has a time, and the others give 0.
func EntryTime(entry []byte) int {
	r := wire.Reader{Data: entry}
	if r.Int() < partsLevel || r.IntBelow(entryTagCount) == wholeTag {
		return r.Int()
	}
	if part := (partHeader{r.Uint64(), r.Int(), r.Int()}); part.offset == 0 {
		return EntryTime(r.Data)
	}
	return 0
}
