package server

import (
	"strings"

	"rankd/cmd/rankd/internal/acl"
	"rankd/engine"
)

// A handler writes the reply, or returns an error to send instead.
type handler func(c *Client, args [][]byte) error

// Command is a row of the command table. It is a command that the engine runs, a command that
// the server runs, or a container of subcommands, which have names such as "config|get".
type Command struct {
	engine.Spec
	Subcommands []*Command
	Rights      *acl.Command // is set by NewCommandTable

	traits       Traits
	isSubcommand bool
	data         *engine.Command // is nil unless the engine runs the command
	// run is the handler of a command that the server runs. A command of the engine has one
	// only if it needs another reply for a RESP2 subscriber.
	run handler
	// start, unless nil, takes over the dispatch of a call that is not queued in a transaction.
	// It is for the commands that wait in several steps.
	start func(c *Client, command *Command, args [][]byte)
	// onQueue, unless nil, is called when a call of the server's command is queued in a transaction.
	onQueue func(c *Client, args [][]byte)

	counters commandCounters
}

// Traits say when a command may run, and how.
type Traits uint32

// Other packages declare or read these traits.
const (
	BeforeAuth         Traits = 1 << iota // may run before the client has given the password
	NotInMulti                            // is refused inside a transaction
	MayBlock                              // may wait for the disk, another node or the engine's lock, so it runs as a task
	Secret                                // has arguments that must stay out of SLOWLOG and MONITOR
	RunsScript                            // reads whichever keys its script does, and may have no keys
	Generated                             // is the HELP that every container gets
	NamesShardChannels                    // has channels that the cluster port treats as keys

	whileSubscribed    // may run for a RESP2 subscriber
	neverQueued        // runs at once inside a transaction
	repliesInBatch     // adds its reply to the batch, and so does not split a pipeline
	runsTransaction    // runs the queued commands, so rejecting it discards them
	selectsDatabase    // changes the database of the later commands
	namesDatabase      // can reach a database other than 0, which the cluster port refuses
	leavesChannels     // is never redirected, because a subscription can only end where it is
	changesTracking    // may change which of the later reads are tracked
	keepsCachingChoice // does not count as the one command that CLIENT CACHING applies to
	untimed            // waits on purpose, so its time is not counted, and its arguments are invalid afterwards
	partial            // is a container that reports a missing subcommand as an unknown command
)

// Has reports whether the command has a trait.
func (c *Command) Has(trait Traits) bool { return c.traits&trait != 0 }

// RunsInEngine reports whether the engine runs the command. Scripts can call no others.
func (c *Command) RunsInEngine() bool { return c.data != nil }

// IsCallable reports whether the command can be called without a subcommand.
func (c *Command) IsCallable() bool { return c.run != nil || c.data != nil }

// Usage is the command's name and syntax, as users write them.
func (c *Command) Usage() string { return strings.TrimSpace(c.title() + " " + c.Syntax) }

func (c *Command) title() string { return strings.ToUpper(strings.ReplaceAll(c.Name, "|", " ")) }

// Declare makes the row of a command that another package handles.
func Declare(name string, arity int, flags engine.Flags, run Handler, syntax, summary string) *Command {
	return declare(name, arity, flags, func(c *Client, args [][]byte) error { return run(newContext(c), args) }, syntax, summary)
}

func declare(name string, arity int, flags engine.Flags, run handler, syntax, summary string) *Command {
	c := &Command{Spec: engine.Spec{Name: name, Arity: arity, Flags: flags, Syntax: syntax, Summary: summary}, run: run}
	if flags&admin != 0 {
		c.traits = MayBlock // The node may first have to ask the leader for the latest users.
	}
	return c
}

// Container makes the row of a command that only has subcommands.
func Container(name, summary string, subcommands ...*Command) *Command {
	return declare(name, -2, 0, nil, "", summary).WithSubcommands(subcommands...)
}

// With adds traits to a command.
func (c *Command) With(traits Traits) *Command {
	c.traits |= traits
	return c
}

// WithSubcommands gives a command its subcommands, and a HELP that lists them.
func (c *Command) WithSubcommands(subcommands ...*Command) *Command {
	c.Subcommands = append(subcommands, declare("help", 2, 0, c.help, "", "Lists the subcommands.").With(Generated))
	for _, sub := range c.Subcommands {
		sub.Name, sub.isSubcommand = c.Name+"|"+sub.Name, true
	}
	return c
}

func (c *Command) eachSubcommandWith(traits Traits) *Command {
	for _, sub := range c.Subcommands {
		sub.With(traits)
	}
	return c
}

func (c *Command) startedBy(start func(*Client, *Command, [][]byte)) *Command {
	c.start = start
	return c
}

func (c *Command) whenQueued(onQueue func(*Client, [][]byte)) *Command {
	c.onQueue = onQueue
	return c
}

// InGroup puts commands and their subcommands in a group of the documentation.
func InGroup(group string, commands ...*Command) []*Command {
	for _, c := range commands {
		c.Group = group
		InGroup(group, c.Subcommands...)
	}
	return commands
}

func (c *Command) help(client *Client, _ [][]byte) error {
	client.out.Array(2 * len(c.Subcommands))
	for _, sub := range c.Subcommands {
		client.out.Status(sub.Usage())
		client.out.Status("    " + sub.Summary)
	}
	return nil
}
