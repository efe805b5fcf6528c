package engine

import (
	"bytes"
	"slices"

	"rankd/engine/internal/command"
	"rankd/engine/resp"
)

// Flags say how a command behaves.
type Flags command.Flags

// The flags.
const (
	Write    = Flags(command.Write)    // may change data, so it goes through the log
	ReadOnly = Flags(command.ReadOnly) // reads data
	Grows    = Flags(command.Grows)    // may need more memory
	Fast     = Flags(command.Fast)     // takes O(1) or O(log n) for each argument
	Admin    = Flags(command.Admin)    // acts on the server
	Blocks   = Flags(command.Blocks)   // waits for data, except in a transaction or a script
	NoScript = Flags(command.NoScript) // cannot be called from a script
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

// Spec describes a command for dispatch and for its documentation.
type Spec struct {
	Name    string // in lower case; a subcommand is written as "object|encoding"
	Arity   int    // counts the name; -n means at least n
	Flags   Flags
	Keys    Keys
	Group   string
	Syntax  string // what follows the name
	Summary string
}

// exportSpec converts a spec of the command table. The exported types are not aliases of the
// table's, so that the table can change without changing this package's API.
func exportSpec(s command.Spec) Spec {
	return Spec{Name: s.Name, Arity: s.Arity, Flags: Flags(s.Flags), Keys: Keys(s.Keys), Group: s.Group, Syntax: s.Syntax, Summary: s.Summary}
}

// Accepts reports whether n arguments, the name included, fit the arity.
func (s *Spec) Accepts(n int) bool { return command.FitsArity(n, s.Arity) }

// KeysOf returns the arguments that are keys, or false if the argument that counts them is invalid.
func (s *Spec) KeysOf(args [][]byte) (keys [][]byte, ok bool) {
	spec := command.Spec{Keys: command.Keys(s.Keys)}
	return spec.KeysOf(args)
}

// Command is a command that the engine runs.
type Command struct {
	Spec
	// Index is the command's position in Commands. It is -1 in the calls that Reply,
	// Refusal, Nothing, Gap and Exec make.
	Index      int
	definition *command.Definition
	spread     spreadRule
}

// Commands lists every command of the engine.
func Commands() []*Command { return slices.Clone(commandList) }

var commandList, commandByName = indexCommands()

func indexCommands() (list []*Command, byName map[string]*Command) {
	byName = map[string]*Command{}
	for i, definition := range command.All() {
		c := &Command{Spec: exportSpec(definition.Spec), Index: i, definition: &definition, spread: spreadRuleOf(&definition)}
		list = append(list, c)
		byName[c.Name] = c
	}
	return list, byName
}

// findCommand looks up a command or a subcommand, whatever the case of its name. It returns nil for an unknown name.
func findCommand(args [][]byte) *Command {
	var space [32]byte
	name := space[:0]
	for _, word := range args[:min(len(args), 2)] {
		if len(name)+len(word) >= len(space) || bytes.IndexByte(word, '|') >= 0 {
			break
		}
		for _, c := range word {
			name = append(name, resp.Lower(c))
		}
		if found := commandByName[string(name)]; found != nil {
			return found
		}
		name = append(name, '|')
	}
	return nil
}
