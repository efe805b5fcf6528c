package engine

import (
	"bytes"
	"slices"

	"rankd/engine/internal/command"
	"rankd/engine/resp"
)

// Flags say how a command behaves.
type Flags = command.Flags

// The flags.
const (
	Write    = command.Write    // may change data, so it goes through the log
	ReadOnly = command.ReadOnly // reads data
	Grows    = command.Grows    // may need more memory
	Fast     = command.Fast     // takes O(1) or O(log n) for each argument
	Admin    = command.Admin    // acts on the server
	Blocks   = command.Blocks   // waits for data, except in a transaction or a script
	NoScript = command.NoScript // cannot be called from a script
)

// Keys says which arguments of a command are keys.
type Keys = command.Keys

// Spec describes a command for dispatch and for its documentation: its name, arity, flags, keys, group, syntax and summary.
type Spec = command.Spec

// Command is a command that the engine runs.
type Command struct {
	Spec
	// Index is the command's position in Commands. It is -1 in the calls that Reply,
	// Refusal, Nothing, Gap and Exec make.
	Index      int
	definition *command.Definition
}

// Commands lists every command of the engine.
func Commands() []*Command { return slices.Clone(commandList) }

var commandList, commandByName = indexCommands()

func indexCommands() (list []*Command, byName map[string]*Command) {
	byName = map[string]*Command{}
	for i, definition := range command.All() {
		c := &Command{Spec: definition.Spec, Index: i, definition: &definition}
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
