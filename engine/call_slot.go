package engine

import (
	"rankd/engine/internal/command"
	"rankd/engine/internal/wire"
	"rankd/engine/slot"
)

// The results of Call.Slot that are not slots.
const (
	NoSlot    = -1 // the call names no key
	ManySlots = -2 // its keys are in more than one slot
)

// CrossSlot is the error for a call whose keys must share a slot and do not.
const CrossSlot = string(command.ErrCrossSlot)

// Slot returns the slot of the call's keys, NoSlot or ManySlots. The keys of a transaction include those that it watches.
func (c *Call) Slot() int {
	if t := c.Transaction; t != nil {
		found := NoSlot
		for key := range t.watches.keys {
			found = joinSlots(found, slot.Of([]byte(key.name)))
		}
		for i := range t.Calls {
			found = joinSlots(found, t.Calls[i].Slot())
		}
		return found
	}
	var buffer keyBuffer
	return slotOfKeys(c.keys(&buffer))
}

func slotOfKeys(keys [][]byte) int {
	found := NoSlot
	for _, key := range keys {
		found = joinSlots(found, slot.Of(key))
	}
	return found
}

func joinSlots(a, b int) int {
	switch {
	case a == NoSlot:
		return b
	case b == NoSlot, a == b:
		return a
	}
	return ManySlots
}

// Splits reports whether the call treats each key on its own, so that it can be split by slot. Outside a transaction
// or a script the keys of such a call may be in any slots. It runs only if the group serves all of them.
func (c *Call) Splits() bool { return c.Command.definition.Splits }

// Unserved marks a call that did nothing, because the group does not serve its slot, or because it needs
// a spread board. ReadStandIn tells which.
type Unserved struct {
	Call int // the index in the request's calls
	Slot int
	// Start and End are the offsets in the request's output of the error that stands in for the call's reply.
	Start, End int
}

// appendUnserved continues the list of gaps in an answer, with places that are beyond those of the calls.
func (r *Request) appendUnserved(data []byte) []byte {
	for _, mark := range r.Unserved {
		for _, n := range [...]int{len(r.Calls) + 1 + mark.Call, mark.Start, mark.End, mark.Slot} {
			data = wire.AppendInt(data, n)
		}
	}
	return data
}

// takeUnserved reads the rest of a mark. It must be called before the replies are added to the output.
func (r *Request) takeUnserved(d *wire.Reader, call, start, repliesBytes int) {
	end, base := d.IntBelow(repliesBytes+1), len(r.Out.Buffer)
	if end < start {
		d.Fail()
	}
	r.Unserved = append(r.Unserved, Unserved{Call: call, Slot: d.IntBelow(slot.Count), Start: base + start, End: base + end})
}
