package server

import (
	"maps"
	"slices"
	"strings"

	"rankd/cmd/rankd/internal/acl"
	"rankd/cmd/rankd/internal/reply"
	"rankd/engine"
	"rankd/engine/resp"
)

// CommandTable finds the commands of the engine, of this package and of other packages.
type CommandTable struct {
	topLevel []*Command
	all      []*Command
	byName   map[string]*Command // includes the subcommands
	byIndex  []*Command          // holds the engine's commands
	exec     *Command
}

// NewCommandTable makes a table that also has the rows which another package has declared.
func NewCommandTable(declared []*Command) *CommandTable {
	t := &CommandTable{topLevel: slices.Concat(serverCommands(), declared), byName: map[string]*Command{}}
	for _, parent := range t.topLevel {
		t.byName[parent.Name] = parent
		for _, sub := range parent.Subcommands {
			t.byName[sub.Name] = sub
		}
		if parent.Has(runsTransaction) {
			t.exec = parent
		}
	}
	for _, c := range engineCommands() {
		t.byName[c.Name], t.byIndex = c, append(t.byIndex, c)
		if parentName, _, isSubcommand := strings.Cut(c.Name, "|"); isSubcommand {
			parent := t.byName[parentName]
			parent.Subcommands, c.isSubcommand = slices.Insert(parent.Subcommands, 0, c), true
		} else {
			t.topLevel = append(t.topLevel, c)
		}
	}
	for _, c := range t.byName {
		c.Rights = acl.Describe(c.Spec)
	}
	compareNames := func(a, b *Command) int { return strings.Compare(a.Name, b.Name) }
	slices.SortFunc(t.topLevel, compareNames)
	t.all = slices.SortedFunc(maps.Values(t.byName), compareNames)
	return t
}

// TopLevel lists the commands that are not subcommands, sorted by name.
func (t *CommandTable) TopLevel() []*Command { return slices.Clone(t.topLevel) }

// All lists the commands and subcommands, sorted by name.
func (t *CommandTable) All() []*Command { return slices.Clone(t.all) }

// Find looks up a name, in upper or lower case. It returns nil for an unknown name.
func (t *CommandTable) Find(name []byte) *Command { return t.findWithPrefix("", name) }

func (t *CommandTable) findWithPrefix(prefix string, name []byte) *Command {
	var space [48]byte
	if len(prefix)+len(name) > len(space) {
		return nil
	}
	lowered := append(space[:0], prefix...)
	for _, c := range name {
		lowered = append(lowered, resp.Lower(c))
	}
	return t.byName[string(lowered)]
}

// Resolve finds the command or subcommand that args call. If the number of arguments is wrong,
// it returns both the command and an error.
func (t *CommandTable) Resolve(args [][]byte) (*Command, error) {
	found := t.Find(args[0])
	if found == nil || found.isSubcommand {
		return nil, errUnknownCommand(args)
	}
	if found.Subcommands != nil && len(args) > 1 {
		parent := found
		found = t.findWithPrefix(parent.Name+"|", args[1])
		if found == nil && parent.Has(partial) {
			return nil, errUnknownCommand(args)
		} else if found == nil {
			return nil, reply.Errorf("ERR unknown subcommand '%s'. Try %s HELP.", reply.Truncate(args[1]), parent.title())
		}
	}
	if !found.Accepts(len(args)) {
		return found, engine.ArityError(found.Name)
	}
	return found, nil
}
