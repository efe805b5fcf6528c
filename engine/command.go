package engine

import (
	"slices"

	"rankd/engine/internal/board"
	"rankd/engine/internal/number"
)

// Flags say how a command behaves.
type Flags uint16

// The flags.
const (
	Write    Flags = 1 << iota // may change data, so it goes through the log
	ReadOnly                   // reads data
	Grows                      // may need more memory
	Fast                       // takes O(1) or O(log n) for each argument
	Admin                      // acts on the server
	Blocks                     // waits for data, except in a transaction or a script
	NoScript                   // cannot be called from a script

	logged       // changes no data, but replay needs it
	copying      // may grow the data by far more than its own size
	rehearsed    // is run in a trial, and only its effects are logged
	publishes    // is logged in a transaction or a script, so that it happens only if they do
	schedules    // computes season boundaries
	relocates    // hands data from one key or database to another
	addsDeadline // may index a key's name a second time

	// enlarges has the commands that can add memory. Only those with Grows stop at maxmemory, as in Redis.
	enlarges = Grows | relocates | addsDeadline
)

// Keys says which arguments of a command are keys.
type Keys struct {
	First, Last, Step int  // Last counts from the end if negative; all are 0 for none
	CountAt           int  // if not 0, the argument that counts the keys right after it
	Paired            bool // each of the counted keys is followed by a value
}

// Spec describes a command, for dispatch and for its documentation.
type Spec struct {
	Name    string // in lower case; that of a subcommand is such as "object|encoding"
	Arity   int    // counts the name; -n means at least n
	Flags   Flags
	Keys    Keys
	Group   string
	Syntax  string // what follows the name
	Summary string
}

// Accepts reports whether n arguments, the name included, fit the arity.
func (s *Spec) Accepts(n int) bool { return n == s.Arity || s.Arity < 0 && n >= -s.Arity }

// KeysOf returns the arguments that are keys, or false if their count is wrong.
func (s *Spec) KeysOf(args [][]byte) (keys [][]byte, ok bool) {
	last := s.Keys.Last
	if last < 0 {
		last += len(args)
	}
	for i := s.Keys.First; i > 0 && i <= last; i += s.Keys.Step {
		keys = append(keys, args[i])
	}
	if at := s.Keys.CountAt; at > 0 {
		n, ok := number.ParseInt(args[at])
		step := 1
		if s.Keys.Paired {
			step = 2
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

// A handler writes the reply, or returns an error before it changes anything.
// The error then takes the place of what it wrote.
type handler func(x *execution, args [][]byte) error

// Command is a command that the engine runs.
type Command struct {
	Spec
	Index    int // its place in Commands, or -1 for the calls that Reply and its kin make
	handler  handler
	intent   board.Intent // for the member that a call of it names, if any
	features []feature
	// estimate, unless nil, is for the calls that have at least estimateFromArgs arguments.
	estimate         estimator
	estimateFromArgs int
}

// Commands lists every command of the engine.
func Commands() []*Command { return slices.Clone(commandList) }

var (
	commandList   []*Command
	commandByName = map[string]*Command{}
)

func init() {
	for _, group := range []struct {
		name     string
		commands []Command
	}{
		{"sorted-set", sortedSetCommands()},
		{"leaderboard", leaderboardCommands()},
		{"string", stringCommands()},
		{"hash", hashCommands()},
		{"set", setCommands()},
		{"generic", keyCommands()},
		{"generic", expiryCommands()},
		{"scripting", scriptCommands()},
		{"transactions", transactionCommands()},
		{"pubsub", publishCommands()},
		{"server", databaseCommands()},
		{"connection", connectionCommands()},
	} {
		for i := range group.commands {
			command := &group.commands[i]
			command.Group, command.Index = group.name, len(commandList)
			commandList, commandByName[command.Name] = append(commandList, command), command
		}
	}
}

var (
	noKeys  = Keys{}
	oneKey  = Keys{First: 1, Last: 1, Step: 1}
	twoKeys = Keys{First: 1, Last: 2, Step: 1}
	allKeys = Keys{First: 1, Last: -1, Step: 1}
)

func declare(name string, arity int, flags Flags, keys Keys, run handler, syntax, summary string) Command {
	return Command{Spec: Spec{Name: name, Arity: arity, Flags: flags, Keys: keys, Syntax: syntax, Summary: summary}, handler: run}
}

func (c Command) warming(intent board.Intent) Command {
	c.intent = intent
	return c
}
