package engine

import (
	"fmt"
	"math"

	"rankd/engine/internal/keyspace"
	"rankd/engine/internal/schedule"
	"rankd/engine/internal/wire"
	"rankd/engine/resp"
)

// A log entry is its format, its time and its guard, then for each request its
// database and its calls. A run of calls ends with a zero. A call is a count of
// arguments and the arguments, of which the first is the command's name in lower
// case. The call "exec" is followed by a count of watches, each a database, a
// key, an entry's number and a flag, and then by the transaction's calls.
//
// The format is the entry's feature level. From format 2 on it is followed by one of
// these tags, and the guard is followed by a schedule.Calendar.
const (
	wholeTag = iota
	partTag
	entryTagCount
)

// Batch is requests that share one log entry. With none, it only moves time on.
type Batch struct {
	Requests []*Request
	Time     int // the leader's clock, in Unix milliseconds
	// Answered, unless nil, hears that Apply has done with the first n requests
	// and goes on with the others.
	Answered func(n int)

	// Level is the entry's feature level, to which it raises the data. 0 is FirstLevel.
	// Prepare raises it to the level of the data.
	Level int
	// CorrectsSeasons has Prepare check the end of every board's season against the zone data.
	CorrectsSeasons bool

	calendar *schedule.Calendar
	lastPart partHeader // zero unless Parts has split the entry
	// guard, unless 0, is the number that the entry must have. Effects hold only
	// for the state that their scripts saw.
	guard int
}

func (b *Batch) level() int { return max(b.Level, FirstLevel) }

// EntryBytes is about the size of Entry.
func (b *Batch) EntryBytes() int {
	sizeBytes := 32
	for _, request := range b.Requests {
		sizeBytes += request.EntryBytes()
	}
	return sizeBytes
}

// Entry encodes the batch's writes, for Replay. The log checksums it.
func (b *Batch) Entry() []byte {
	entry := append(make([]byte, 0, b.EntryBytes()), byte(b.level()))
	if b.Level >= partsLevel {
		entry = append(entry, wholeTag)
	}
	entry = wire.AppendInt(wire.AppendInt(entry, b.Time), b.guard)
	if b.Level >= boundariesLevel {
		entry = b.calendar.AppendTo(entry)
	}
	for _, request := range b.Requests {
		entry = appendCalls(wire.AppendInt(entry, request.DB), request.Calls)
	}
	return entry
}

func (c *Call) isLogged() bool { return c.flags()&(Write|logged) != 0 }

func appendCalls(entry []byte, calls []Call) []byte {
	for i := range calls {
		call := &calls[i]
		if !call.isLogged() {
			continue
		}
		entry = wire.AppendBytes(wire.AppendInt(entry, len(call.Args)), call.Command.Name)
		for _, arg := range call.Args[1:] {
			entry = wire.AppendValue(entry, arg)
		}
		if t := call.Transaction; t != nil {
			entry = appendCalls(appendWatches(entry, t.watches), t.Calls)
		}
	}
	return append(entry, 0)
}

func appendWatches(entry []byte, watches Watches) []byte {
	entry = wire.AppendInt(entry, len(watches.keys))
	for key, w := range watches.keys { // Their order has no effect.
		entry = wire.AppendInt(wire.AppendBytes(wire.AppendInt(entry, key.db), key.name), w.Entry)
		entry = wire.AppendFlag(entry, w.Existed)
	}
	return entry
}

// EntryBytes is about how much the request adds to a log entry.
func (r *Request) EntryBytes() int { return callsBytes(r.Calls) }

func callsBytes(calls []Call) int {
	sizeBytes := 2
	for i := range calls {
		if call := &calls[i]; call.isLogged() {
			sizeBytes += 1 + len(call.Args)
			for _, arg := range call.Args {
				sizeBytes += len(arg) + len(arg)/128
			}
			if t := call.Transaction; t != nil {
				sizeBytes += t.watches.sizeBytes + callsBytes(t.Calls)
			}
		}
	}
	return sizeBytes
}

// Apply runs a batch whose entry is durable, and answers its requests. The data
// ends up as Replay of that entry would leave it. It fails, and runs nothing,
// only if another entry has overtaken its effects or come between its parts.
func (e *Engine) Apply(batch *Batch) (applied bool) {
	e.mu.Lock()
	defer e.mu.Unlock()
	defer e.releaseAdmitted()
	defer e.publishFigures()
	if batch.lastPart != (partHeader{}) && !e.assembly.isFollowedBy(batch.lastPart) {
		e.assembly = assembly{}
		return false
	}
	if !e.startEntry(batch) {
		return false
	}
	for done := 0; done < len(batch.Requests); {
		done += e.writer.runSome(batch.Requests[done:])
		if batch.Answered != nil && done < len(batch.Requests) {
			e.publishFigures() // The clients may ask for them next.
			batch.Answered(done)
		}
	}
	return true
}

// runSome runs the first few requests, and returns how many.
func (x *execution) runSome(requests []*Request) (n int) {
	n = x.warmRequests(requests)
	for _, request := range requests[:n] {
		x.run(request, math.MaxInt)
	}
	return n
}

func (e *Engine) startEntry(batch *Batch) (applies bool) {
	if e.EntryStarted != nil {
		e.EntryStarted()
	}
	e.assembly = assembly{}
	e.raiseLevel(batch.level())
	e.space.StartEntry(batch.Time, batch.calendar)
	e.writer.startEntry(e.space, batch)
	return batch.guard == 0 || batch.guard == e.space.Entries()
}

// Replay applies an entry that nobody is waiting for, or takes in a part of one.
// After an error the data is incomplete and must not be served.
func (e *Engine) Replay(entry []byte) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	defer e.publishFigures()
	return e.replay(entry)
}

func (e *Engine) replay(entry []byte) error {
	d := decoder{Reader: wire.Reader{Data: entry}}
	header := Batch{Level: d.Int()}
	if err := checkFormat("entry", header.Level); err != nil {
		return err
	}
	if header.Level >= partsLevel && d.IntBelow(entryTagCount) == partTag {
		return e.replayPart(header.Level, &d.Reader)
	}
	header.Time, header.guard = d.Int(), d.Int()
	if header.Level >= boundariesLevel {
		header.calendar = schedule.Read(&d.Reader)
	}
	defer e.releaseAdmitted()
	applies := e.startEntry(&header)
	for applies && len(d.Data) > 0 {
		for requests := d.requests(); len(requests) > 0; {
			requests = requests[e.writer.runSome(requests):]
		}
	}
	return d.Err
}

func (e *Engine) replayPart(level int, r *wire.Reader) error {
	e.raiseLevel(level)
	if entry := e.assembly.add(level, r); entry != nil {
		return e.replay(entry)
	}
	if e.EntryStarted != nil {
		e.EntryStarted()
	}
	return r.Err
}

type decoder struct {
	wire.Reader
	// These back the last requests.
	args  [][]byte
	spare []*Request
}

// requests reads enough to warm together. They are valid until it reads more.
func (d *decoder) requests() []*Request {
	n := 0
	d.args = d.args[:0]
	for calls := 0; calls < warmLen && len(d.Data) > 0; n++ {
		if n == len(d.spare) {
			d.spare = append(d.spare, &Request{Out: new(resp.Writer)}) // With no room, it drops every long reply.
		}
		request := d.spare[n]
		request.Out.Rewind(0)
		request.DB = d.IntBelow(Databases)
		if request.Calls = d.calls(request.Calls[:0], false); d.Err != nil {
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
		call := Call{Command: commandByName[string(args[0])], Args: args}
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
		watches.add(d.IntBelow(Databases), d.Bytes(), keyspace.Watch{Entry: d.Int(), Existed: d.Flag()})
	}
	return watches
}
