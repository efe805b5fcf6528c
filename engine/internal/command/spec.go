package command

import "rankd/engine/internal/number"

// Flags say how a command behaves. A transaction has the flags of all its commands.
type Flags uint16

// The flags that the engine shows to the server.
const (
	Write    Flags = 1 << iota // may change data, so it goes through the log
	ReadOnly                   // reads data
	Grows                      // may need more memory
	Fast                       // takes O(1) or O(log n) for each argument
	Admin                      // acts on the server
	Blocks                     // waits for data, except in a transaction or a script
	NoScript                   // cannot be called from a script
)

// The flags that only the engine reads.
const (
	Selects      Flags = NoScript << (iota + 1) // switches the client to the database in its first argument
	Publishes                                   // sends a message, but only if its transaction or script takes effect
	LogsEffects                                 // runs in a dry run, and the log gets its effects instead of the call
	Copies                                      // may grow the data by far more than the size of its arguments
	Moves                                       // moves data from one key or database to another
	AddsDeadline                                // may store a key's name a second time, in the index of deadlines
	StoresString                                // stores strings, which have no packed form to outgrow
	PlansSeasons                                // needs season boundaries from the leader
	Upkeep                                      // is the engine's own; it changes data, but no limit on writes applies to it
)

const (
	// Logged has the commands that replay needs.
	Logged = Write | Selects | Publishes | Upkeep
	// AddsMemory has the commands that can add memory. As in Redis, only those with Grows stop at maxmemory.
	AddsMemory = Grows | Moves | AddsDeadline
)

// Keys says which arguments of a command are keys.
type Keys struct {
	// First, Last and Step give the keys at fixed positions. A negative Last counts
	// from the end. All three are 0 if there are no such keys.
	First, Last, Step int
	// CountAt, unless 0, is the position of an argument that counts the keys right after it.
	CountAt int
	// Paired says that each of the counted keys is followed by a value, and Tripled that it is followed by two.
	Paired, Tripled bool
	// AfterStreams says that the keys are the first half of the arguments after the keyword STREAMS, as in XREAD.
	AfterStreams bool
	// AfterStore says that the argument of the option STORE is a key too, as in SORT.
	AfterStore bool
}

// Spec describes a command, for dispatch and for its documentation.
type Spec struct {
	Name    string // in lower case; a subcommand is written as "object|encoding"
	Arity   int    // counts the name; -n means at least n
	Flags   Flags
	Keys    Keys
	Group   string
	Syntax  string // what follows the name
	Summary string
}

// FitsArity reports whether n arguments, the name included, fit a Spec's arity.
func FitsArity(n, arity int) bool { return n == arity || arity < 0 && n >= -arity }

// KeysOf returns the arguments that are keys, or false if the argument that counts them is invalid.
func (s *Spec) KeysOf(args [][]byte) (keys [][]byte, ok bool) { return s.AppendKeys(nil, args) }

// AppendKeys is like KeysOf, but appends to a slice.
func (s *Spec) AppendKeys(keys, args [][]byte) (extended [][]byte, ok bool) {
	if s.Keys.AfterStreams {
		return appendStreamKeys(keys, args[1:])
	}
	last := s.Keys.Last
	if last < 0 {
		last += len(args)
	}
	for i := s.Keys.First; i > 0 && i <= last; i += s.Keys.Step {
		keys = append(keys, args[i])
	}
	if s.Keys.AfterStore {
		return appendSortDestination(keys, args), true
	}
	if at := s.Keys.CountAt; at > 0 {
		n, ok := number.ParseInt(args[at])
		step := 1
		if s.Keys.Paired {
			step = 2
		} else if s.Keys.Tripled {
			step = 3
		}
		if !ok || n < 0 || n > (len(args)-at-1)/step {
			return nil, false
		}
		for i := range n {
			keys = append(keys, args[at+1+i*step])
		}
	}
	return keys, true
}

// appendStreamKeys has to step over the options, because a group or a consumer may be called "streams".
func appendStreamKeys(keys, args [][]byte) (extended [][]byte, ok bool) {
	for len(args) > 2 {
		switch keyword := args[0]; {
		case is(keyword, "streams"):
			return append(keys, args[1:1+(len(args)-1)/2]...), true
		case is(keyword, "group"):
			args = args[3:]
		case is(keyword, "count"), is(keyword, "block"), is(keyword, "claim"):
			args = args[2:]
		case is(keyword, "noack"):
			args = args[1:]
		default:
			return nil, false
		}
	}
	return nil, false
}

var (
	noKeys  = Keys{}
	oneKey  = Keys{First: 1, Last: 1, Step: 1}
	twoKeys = Keys{First: 1, Last: 2, Step: 1}
	allKeys = Keys{First: 1, Last: -1, Step: 1}
)
