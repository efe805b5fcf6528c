package admin

import (
	"bytes"
	"slices"

	"rankd/cmd/rankd/internal/reply"
	"rankd/cmd/rankd/internal/server"
	"rankd/cmd/rankd/internal/syntax"
	"rankd/engine"
	"rankd/engine/glob"
	"rankd/engine/resp"
)

func commandAll(ctx server.Context, _ [][]byte) error { return commandInfo(ctx, make([][]byte, 2)) }

func commandCount(ctx server.Context, _ [][]byte) error {
	ctx.Out.Int(len(ctx.Server.Commands.TopLevel()))
	return nil
}

func commandList(ctx server.Context, args [][]byte) error {
	keep := func(*server.Command) bool { return true }
	switch {
	case len(args) == 2:
	case len(args) != 5 || !resp.Is(args[2], "filterby"):
		return reply.ErrSyntax
	case resp.Is(args[3], "pattern"):
		pattern := bytes.ToLower(args[4])
		keep = func(d *server.Command) bool { return glob.Match(pattern, []byte(d.Name)) }
	case resp.Is(args[3], "aclcat"):
		keep = inCategory(args[4])
	case resp.Is(args[3], "module"):
		keep = func(*server.Command) bool { return false }
	default:
		return reply.ErrSyntax
	}
	writeNames(ctx, keep)
	return nil
}

// writeNames lists the commands and subcommands that a filter keeps.
func writeNames(ctx server.Context, keep func(*server.Command) bool) {
	var names []string
	for _, described := range ctx.Server.Commands.All() {
		if keep(described) {
			names = append(names, described.Name)
		}
	}
	reply.Texts(ctx.Out, names)
}

// findCommands returns nil in place of an unknown name. Without names it returns every top-level command.
func findCommands(t *server.CommandTable, names [][]byte) (commands []*server.Command) {
	if len(names) == 0 {
		return t.TopLevel()
	}
	for _, name := range names {
		commands = append(commands, t.Find(name))
	}
	return commands
}

func commandInfo(ctx server.Context, args [][]byte) error {
	writeInfo(ctx.Out, ctx.OnClusterPort(), findCommands(ctx.Server.Commands, args[2:]))
	return nil
}

// writeInfo adds what cluster clients route by only if it is for one of them.
func writeInfo(out *resp.Writer, withRouting bool, commands []*server.Command) {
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
		flags, keys := flagNames(c), c.Keys
		if withRouting {
			flags.Add("pubsub", c.Group == "pubsub" && c.IsCallable() && !c.Has(server.Generated))
			flags.Add("no_mandatory_keys", c.Has(server.RunsScript))
			keys = routedKeys(c)
		}
		writeStatusSet(out, flags)
		out.Int(keys.First)
		out.Int(keys.Last)
		out.Int(keys.Step)
		writeStatusSet(out, c.Rights.Categories())
		if withRouting {
			writeTips(out, c)
			writeKeySpecs(out, c)
		} else {
			out.Set(0) // The command has no tips.
			out.Set(0) // Without key specifications, clients use the three positions above.
		}
		writeInfo(out, withRouting, c.Subcommands)
	}
}

func writeStatusSet(out *resp.Writer, texts []string) {
	out.Set(len(texts))
	for _, text := range texts {
		out.Status(text)
	}
}

func flagNames(c *server.Command) (flags reply.Flags) {
	flags.Add("write", c.Flags&engine.Write != 0)
	flags.Add("readonly", c.Flags&engine.ReadOnly != 0)
	flags.Add("denyoom", c.Flags&engine.Grows != 0)
	flags.Add("admin", c.Flags&engine.Admin != 0)
	flags.Add("noscript", c.Flags&engine.NoScript != 0 || !c.RunsInEngine())
	flags.Add("blocking", c.Flags&engine.Blocks != 0)
	flags.Add("fast", c.Flags&engine.Fast != 0)
	flags.Add("no_auth", c.Has(server.BeforeAuth))
	flags.Add("movablekeys", c.Keys.CountAt > 0 || c.Keys.AfterStreams || c.Keys.AfterStore)
	return flags
}

func commandDocs(ctx server.Context, args [][]byte) error {
	writeDocs(ctx.Out, slices.DeleteFunc(findCommands(ctx.Server.Commands, args[2:]), func(d *server.Command) bool { return d == nil }))
	return nil
}

func writeDocs(out *resp.Writer, commands []*server.Command) {
	out.Map(len(commands))
	for _, c := range commands {
		if out.Overflowed() {
			return
		}
		out.Text(c.Name)
		out.Map(2 + reply.OneIf(c.Syntax != "" || c.Subcommands != nil))
		reply.Field(out, "summary", c.Summary)
		reply.Field(out, "group", c.Group)
		if c.Subcommands != nil {
			out.Text("subcommands")
			writeDocs(out, c.Subcommands)
		} else if c.Syntax != "" {
			writeArguments(out, syntax.Parse(c.Syntax))
		}
	}
}

func writeArguments(out *resp.Writer, arguments []syntax.Argument) {
	out.Text("arguments")
	out.Array(len(arguments))
	for _, a := range arguments {
		var flags reply.Flags
		flags.Add("optional", a.Optional)
		flags.Add("multiple", a.Multiple)
		out.Map(2 + reply.OneIf(a.Token != "") + reply.OneIf(flags != nil) + reply.OneIf(a.Children != nil))
		reply.Field(out, "name", a.Name)
		reply.Field(out, "type", a.Type)
		if a.Token != "" {
			reply.Field(out, "token", a.Token)
		}
		if flags != nil {
			out.Text("flags")
			writeStatusSet(out, flags)
		}
		if a.Children != nil {
			writeArguments(out, a.Children)
		}
	}
}

func commandGetKeys(ctx server.Context, args [][]byte) error {
	args = args[2:]
	called, err := ctx.Server.Commands.Resolve(args)
	switch {
	case called == nil:
		return reply.Error("ERR Invalid command specified")
	case called.Keys == engine.Keys{}:
		return reply.Error("ERR The command has no key arguments")
	case err != nil:
		return reply.Error("ERR Invalid number of arguments specified for command")
	}
	keys, ok := called.KeysOf(args)
	if !ok || len(keys) == 0 && !called.Has(server.RunsScript) {
		return reply.Error("ERR Invalid arguments specified for command")
	}
	ctx.Out.Array(len(keys))
	for _, key := range keys {
		ctx.Out.Bulk(key)
	}
	return nil
}
