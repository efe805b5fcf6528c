package engine

import (
	"rankd/engine/internal/command"
	"rankd/engine/internal/schedule"
	"rankd/engine/internal/wire"
)

// A log entry is its format, its time and its required number (0 for none), then for each
// request its database and its calls. A run of calls ends with a zero. A call is a count of
// arguments and the arguments, of which the first is the command's name in lower
// case. The call "exec" is followed by a count of watches, each a database, a
// key, an entry's number and a state, and then by the transaction's calls. The state
// is twice the epoch of the key's slot, plus 1 if the key existed.
//
// The format is the entry's feature level. From format 2 on it is followed by one of
// these tags, and the required number is followed by a schedule.Calendar.
const (
	wholeTag = iota
	partTag
	entryTagCount
)

// Batch is the requests that share one log entry. A batch without requests only advances the log time.
type Batch struct {
	Requests []*Request
	Time     int // the leader's clock, in Unix milliseconds
	// Answered, unless nil, is called when Apply has answered the first n requests
	// and has others left.
	Answered func(n int)

	// Level is the entry's feature level, and applying the entry raises the data to it. 0 means
	// FirstLevel. Prepare raises Level to the level of the data.
	Level int
	// CorrectsSeasons has Prepare check the end of every board's season against the zone data.
	CorrectsSeasons bool

	calendar *schedule.Calendar
	lastPart partHeader // zero unless Parts has split the entry
	// requiredNumber, unless 0, is the position in the log at which the entry applies. Anywhere else
	// it has no effect, because the effects of scripts hold only for the state that the scripts saw.
	requiredNumber int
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
	entry = wire.AppendInt(wire.AppendInt(entry, b.Time), b.requiredNumber)
	if b.Level >= boundariesLevel {
		entry = b.calendar.AppendTo(entry)
	}
	for _, request := range b.Requests {
		entry = appendCalls(wire.AppendInt(entry, request.DB), request.Calls, b.Level >= catchUpLevel)
	}
	return entry
}

func (c *Call) isLogged() bool { return c.flags()&command.Logged != 0 }

// appendCalls leaves out the reads. If logsKeys is set, it logs their keys instead, because the leader
// makes those catch up.
func appendCalls(entry []byte, calls []Call, logsKeys bool) []byte {
	for i := range calls {
		switch call := &calls[i]; {
		case call.Transaction != nil && (logsKeys || call.isLogged()):
			entry = appendWatches(appendCall(entry, call.Command.Name, nil), call.Transaction.watches)
			entry = appendCalls(entry, call.Transaction.Calls, logsKeys)
		case call.isLogged():
			entry = appendCall(entry, call.Command.Name, call.Args[1:])
		case logsKeys:
			var buffer keyBuffer
			if keys := call.keys(&buffer); len(keys) > 0 {
				entry = appendCall(entry, catchUpCommand.Name, keys)
			}
		}
	}
	return append(entry, 0)
}

func appendCall(entry []byte, name string, args [][]byte) []byte {
	entry = wire.AppendBytes(wire.AppendInt(entry, 1+len(args)), name)
	for _, arg := range args {
		entry = wire.AppendValue(entry, arg)
	}
	return entry
}

func appendWatches(entry []byte, watches Watches) []byte {
	entry = wire.AppendInt(entry, len(watches.keys))
	for key, w := range watches.keys { // Their order has no effect.
		entry = wire.AppendInt(wire.AppendBytes(wire.AppendInt(entry, key.db), key.name), w.Entry)
		state := w.epoch << 1
		if w.Existed {
			state |= 1
		}
		entry = wire.AppendInt(entry, state)
	}
	return entry
}

// EntryBytes is about how much the request adds to a log entry.
func (r *Request) EntryBytes() int { return callsBytes(r.Calls) }

func callsBytes(calls []Call) int {
	sizeBytes := 2
	for i := range calls {
		switch call := &calls[i]; {
		case call.Transaction != nil:
			sizeBytes += encodedBytes(call.Args) + call.Transaction.watches.sizeBytes + callsBytes(call.Transaction.Calls)
		case call.isLogged():
			sizeBytes += encodedBytes(call.Args)
		default:
			var buffer keyBuffer
			if keys := call.keys(&buffer); len(keys) > 0 {
				sizeBytes += 1 + len(catchUpCommand.Name) + encodedBytes(keys)
			}
		}
	}
	return sizeBytes
}

func encodedBytes(args [][]byte) int {
	sizeBytes := 1 + len(args)
	for _, arg := range args {
		sizeBytes += len(arg) + len(arg)/128
	}
	return sizeBytes
}
