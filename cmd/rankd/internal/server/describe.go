package server

import (
	"bytes"
	"slices"
	"strings"

	"rankd/cmd/rankd/internal/syntax"
	"rankd/engine"
	"rankd/engine/glob"
	"rankd/engine/resp"
)

func commandAll(c *client, _ [][]byte) error { return commandInfo(c, make([][]byte, 2)) }

func commandCount(c *client, _ [][]byte) error {
	c.out.Int(len(c.server.commands.sorted))
	return nil
}

func commandList(c *client, args [][]byte) error {
	keep := func(*command) bool { return true }
	switch {
	case len(args) == 2:
	case len(args) != 5 || !is(args[2], "filterby"):
		return errSyntax
	case is(args[3], "pattern"):
		pattern := bytes.ToLower(args[4])
		keep = func(d *command) bool { return glob.Match(pattern, []byte(d.Name)) }
	case is(args[3], "aclcat"):
		category := "@" + strings.ToLower(string(args[4]))
		keep = func(d *command) bool { return slices.Contains(d.categories(), category) }
	case is(args[3], "module"):
		keep = func(*command) bool { return false }
	default:
		return errSyntax
	}
	var names []string
	for name, described := range c.server.commands.byName {
		if keep(described) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	replyTexts(&c.out, names)
	return nil
}

// named returns the commands of some names, or all if there are none.
func (t *commandTable) named(names [][]byte) (commands []*command) {
	if len(names) == 0 {
		return slices.Clone(t.sorted)
	}
	for _, name := range names {
		commands = append(commands, t.find("", name))
	}
	return commands
}

func commandInfo(c *client, args [][]byte) error {
	replyInfo(&c.out, c.server.commands.named(args[2:]))
	return nil
}

func replyInfo(out *resp.Writer, commands []*command) {
	out.Array(len(commands))
	for _, c := range commands {
		if out.Overflowed() {
			return
		}
		if c == nil {
			out.Null()
			continue
		}
		out.Array(10)
		out.Text(c.Name)
		out.Int(c.Arity)
		replyStatusSet(out, c.flagNames())
		out.Int(c.Keys.First)
		out.Int(c.Keys.Last)
		out.Int(c.Keys.Step)
		replyStatusSet(out, c.categories())
		out.Set(0) // tips
		out.Set(0) // key specifications, for which clients fall back on the three numbers
		replyInfo(out, c.subcommands)
	}
}

func (c *command) flagNames() []string {
	has := func(flag engine.Flags) bool { return c.Flags&flag != 0 }
	return namesOf([]namedFlag{
		{has(engine.Write), "write"}, {has(engine.ReadOnly), "readonly"}, {has(engine.Grows), "denyoom"},
		{has(engine.Admin), "admin"}, {has(engine.NoScript) || c.data == nil, "noscript"}, {has(engine.Blocks), "blocking"},
		{has(engine.Fast), "fast"}, {c.traits&beforeAuth != 0, "no_auth"}, {c.Keys.CountAt > 0, "movablekeys"},
	})
}

func (c *command) categories() (names []string) {
	if c.Flags&engine.Write != 0 {
		names = append(names, "@write")
	} else if c.Flags&engine.ReadOnly != 0 {
		names = append(names, "@read")
	}
	if c.Group != "server" {
		names = append(names, "@"+strings.NewReplacer("-", "", "generic", "keyspace", "transactions", "transaction").Replace(c.Group))
	}
	if c.Flags&engine.Admin != 0 {
		names = append(names, "@admin")
	}
	if c.Flags&engine.Fast != 0 {
		return append(names, "@fast")
	}
	return append(names, "@slow")
}

func commandDocs(c *client, args [][]byte) error {
	replyDocs(&c.out, slices.DeleteFunc(c.server.commands.named(args[2:]), func(d *command) bool { return d == nil }))
	return nil
}

func replyDocs(out *resp.Writer, commands []*command) {
	out.Map(len(commands))
	for _, c := range commands {
		if out.Overflowed() {
			return
		}
		out.Text(c.Name)
		out.Map(2 + count(c.Syntax != "" || c.subcommands != nil))
		replyField(out, "summary", c.Summary)
		replyField(out, "group", c.Group)
		if c.subcommands != nil {
			out.Text("subcommands")
			replyDocs(out, c.subcommands)
		} else if c.Syntax != "" {
			replyArguments(out, syntax.Parse(c.Syntax))
		}
	}
}

func replyArguments(out *resp.Writer, arguments []syntax.Argument) {
	out.Text("arguments")
	out.Array(len(arguments))
	for _, a := range arguments {
		flags := namesOf([]namedFlag{{a.Optional, "optional"}, {a.Multiple, "multiple"}})
		out.Map(2 + count(a.Token != "") + count(flags != nil) + count(a.Children != nil))
		replyField(out, "name", a.Name)
		replyField(out, "type", a.Type)
		if a.Token != "" {
			replyField(out, "token", a.Token)
		}
		if flags != nil {
			out.Text("flags")
			replyStatusSet(out, flags)
		}
		if a.Children != nil {
			replyArguments(out, a.Children)
		}
	}
}

func commandGetKeys(c *client, args [][]byte) error {
	args = args[2:]
	called, err := c.server.commands.resolve(args)
	switch {
	case called == nil:
		return replyError("ERR Invalid command specified")
	case called.Keys == engine.Keys{}:
		return replyError("ERR The command has no key arguments")
	case err != nil:
		return replyError("ERR Invalid number of arguments specified for command")
	}
	keys, ok := called.KeysOf(args)
	if !ok || len(keys) == 0 && called.Group != "scripting" {
		return replyError("ERR Invalid arguments specified for command")
	}
	c.out.Array(len(keys))
	for _, key := range keys {
		c.out.Bulk(key)
	}
	return nil
}

func (c *command) help(caller *client, _ [][]byte) error {
	caller.out.Array(2 * len(c.subcommands))
	for _, sub := range c.subcommands {
		caller.out.Status(sub.usage())
		caller.out.Status("    " + sub.Summary)
	}
	return nil
}
