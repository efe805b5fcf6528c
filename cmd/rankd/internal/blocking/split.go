package blocking

import (
	"slices"
	"strconv"

	"rankd/engine"
	"rankd/engine/slot"
)

// Splits reports whether a blocking call can be tried key by key. BLMOVE cannot, because it needs both keys at once.
func Splits(call engine.Call) bool { return call.Command.Keys.Last <= 0 }

// ReadsStreams reports whether a blocking call is XREAD or XREADGROUP.
func ReadsStreams(call engine.Call) bool { return call.Command.Keys.AfterStreams }

// Split takes a valid call for which Splits holds, and makes a call for each run of its keys that
// share a slot. The calls are in the order of the keys, which for a pop is their priority.
func Split(call engine.Call) (parts []engine.Call) {
	keys, _ := call.Command.KeysOf(call.Args)
	for from, to := 0, 1; from < len(keys); to++ {
		if to == len(keys) || slot.Of(keys[to]) != slot.Of(keys[from]) {
			parts = append(parts, engine.Call{Command: call.Command, Args: argsFor(call, keys, from, to)})
			from = to
		}
	}
	return parts
}

func argsFor(call engine.Call, keys [][]byte, from, to int) [][]byte {
	args, layout := call.Args, call.Command.Keys
	switch {
	case layout.AfterStreams:
		return slices.Concat(args[:len(args)-2*len(keys)], keys[from:to], StreamIDs(call)[from:to])
	case layout.CountAt > 0:
		count := [][]byte{[]byte(strconv.Itoa(to - from))}
		return slices.Concat(args[:layout.CountAt], count, keys[from:to], args[layout.CountAt+1+len(keys):])
	}
	return slices.Concat(args[:layout.First], keys[from:to], args[layout.First+len(keys):])
}

// StreamIDs returns the part of a valid call's arguments that has an ID for each stream.
func StreamIDs(call engine.Call) [][]byte {
	keys, _ := call.Command.KeysOf(call.Args)
	return call.Args[len(call.Args)-len(keys):]
}
