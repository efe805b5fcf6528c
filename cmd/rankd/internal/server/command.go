package server

import (
	"slices"
	"strings"

	"rankd/engine"
	"rankd/engine/resp"
)

// A handler writes the reply, or returns an error to send instead.
type handler func(c *client, args [][]byte) error

// command is one that the engine runs, one that the server runs, or a
// container of subcommands, whose names are such as "config|get".
type command struct {
	engine.Spec
	data        *engine.Command
	run         handler
	subcommands []*command
}

type commandTable struct {
	sorted []*command          // without subcommands
	byName map[string]*command // with them
}

func newCommandTable() *commandTable {
	t := &commandTable{sorted: serverCommands(), byName: map[string]*command{}}
	for _, data := range engine.Commands() {
		t.sorted = append(t.sorted, &command{Spec: data.Spec, data: data})
	}
	slices.SortFunc(t.sorted, func(a, b *command) int { return strings.Compare(a.Name, b.Name) })
	for _, parent := range t.sorted {
		t.byName[parent.Name] = parent
		for _, sub := range parent.subcommands {
			t.byName[sub.Name] = sub
		}
	}
	return t
}

// find looks up a name in any case. It returns nil for an unknown one.
func (t *commandTable) find(prefix string, name []byte) *command {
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

// resolve finds the command or subcommand that args call, and checks their number.
func (t *commandTable) resolve(args [][]byte) (*command, error) {
	found := t.find("", args[0])
	if found == nil || found.isSubcommand() {
		return nil, errUnknownCommand(args)
	}
	if parent := found; parent.subcommands != nil && len(args) > 1 {
		if found = t.find(parent.Name+"|", args[1]); found == nil {
			return nil, errorf("ERR unknown subcommand '%s'. Try %s HELP.", clipped(args[1]), parent.title())
		}
	}
	if !found.Accepts(len(args)) {
		return found, engine.ArityError(found.Name)
	}
	return found, nil
}

func (c *client) resolve(args [][]byte) (*command, error) {
	if c.last != nil && is(args[0], c.last.Name) && c.last.Accepts(len(args)) {
		return c.last, nil
	}
	found, err := c.server.commands.resolve(args)
	if err == nil && found.data != nil {
		c.last = found
	} else if found == nil && (is(args[0], "post") || is(args[0], "host:")) {
		// A web page can make a browser send this, with commands in the body.
		c.runCalls()
		c.refuse("ERR this port speaks the Redis protocol, not HTTP")
	}
	return found, err
}

func (c *command) isSubcommand() bool { return strings.Contains(c.Name, "|") }

// title is the name as users write it.
func (c *command) title() string { return strings.ToUpper(strings.ReplaceAll(c.Name, "|", " ")) }

func (c *command) usage() string { return strings.TrimSpace(c.title() + " " + c.Syntax) }

func is(arg []byte, keyword string) bool { return resp.Is(arg, keyword) }
