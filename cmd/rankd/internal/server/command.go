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
	traits      traits
	data        *engine.Command
	run         handler
	subcommands []*command
	stats       commandStats
}

// traits say when a command may run, and how.
type traits uint8

const (
	beforeAuth     traits = 1 << iota
	whileListening        // in RESP2, with subscriptions
	neverQueued           // runs at once inside MULTI
	notInMulti
	gathers   // adds its reply to the gathered calls, and so leaves a pipeline whole
	runsAlone // an engine command that ends a pipeline
	waits     // reads the socket before it answers, which voids its arguments
	secret    // its arguments stay out of SLOWLOG
)

type commandTable struct {
	sorted  []*command          // without subcommands
	byName  map[string]*command // with them
	byIndex []*command          // the engine's
	exec    *command
}

func newCommandTable() *commandTable {
	t := &commandTable{sorted: serverCommands(), byName: map[string]*command{}}
	for _, parent := range t.sorted {
		t.byName[parent.Name] = parent
		for _, sub := range parent.subcommands {
			t.byName[sub.Name] = sub
		}
	}
	for _, data := range engine.Commands() {
		c := wrap(data)
		t.byName[c.Name], t.byIndex = c, append(t.byIndex, c)
		if parentName, _, isSub := strings.Cut(c.Name, "|"); isSub {
			parent := t.byName[parentName]
			parent.subcommands = slices.Insert(parent.subcommands, 0, c)
		} else {
			t.sorted = append(t.sorted, c)
		}
	}
	slices.SortFunc(t.sorted, func(a, b *command) int { return strings.Compare(a.Name, b.Name) })
	t.exec = t.byName["exec"]
	return t
}

func wrap(data *engine.Command) *command {
	c := &command{Spec: data.Spec, data: data}
	switch {
	case c.Name == "ping":
		c.traits, c.run = whileListening, pingWhileListening
	case c.Name == "watch":
		c.traits = runsAlone | neverQueued
	case c.Flags&engine.Blocks != 0:
		c.traits = runsAlone
	}
	return c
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
		if found = t.find(parent.Name+"|", args[1]); found == nil && parent.Name == "function" {
			return nil, errUnknownCommand(args) // Only FLUSH is there, for test harnesses.
		} else if found == nil {
			return nil, errorf("ERR unknown subcommand '%s'. Try %s HELP.", clipped(args[1]), parent.title())
		}
	}
	if !found.Accepts(len(args)) {
		return found, engine.ArityError(found.Name)
	}
	return found, nil
}

func (c *command) isSubcommand() bool { return strings.Contains(c.Name, "|") }

// title is the name as users write it.
func (c *command) title() string { return strings.ToUpper(strings.ReplaceAll(c.Name, "|", " ")) }

func (c *command) usage() string { return strings.TrimSpace(c.title() + " " + c.Syntax) }

func is(arg []byte, keyword string) bool { return resp.Is(arg, keyword) }
