package server

import "rankd/engine"

// serverCommands declares the commands that need more than the data.
func serverCommands() []*command {
	const admin, fast = engine.Admin, engine.Fast
	return append(
		inGroup("connection",
			declare("hello", -1, fast, hello, "[protover [AUTH username password] [SETNAME name]]", "Picks RESP2 or RESP3 and describes the server."),
			declare("quit", -1, fast, quit, "", "Closes the connection."),
		),
		inGroup("server",
			declare("info", -1, 0, info, "[section ...]", "Gives figures about the server."),
			declare("command", -1, 0, commandAll, "", "Describes every command.").with(
				declare("count", 2, 0, commandCount, "", "Counts the commands."),
				declare("list", -2, 0, commandList, "[FILTERBY PATTERN|ACLCAT|MODULE filter]", "Lists the names of commands."),
				declare("info", -2, 0, commandInfo, "[name ...]", "Gives the arity, flags and keys of commands."),
				declare("docs", -2, 0, commandDocs, "[name ...]", "Gives the summary and arguments of commands."),
				declare("getkeys", -3, 0, commandGetKeys, "command [arg ...]", "Picks out the keys of a command."),
			),
			declare("config", -2, 0, nil, "", "Works with settings.").with(
				declare("get", -3, admin, configGet, "pattern [pattern ...]", "Gives the settings that match."),
			),
			declare("save", 1, admin, save, "", "Saves a snapshot and waits for it. Other clients go on."),
			declare("bgsave", -1, admin, bgsave, "[SCHEDULE]", "Starts a snapshot."),
			declare("lastsave", 1, fast, lastsave, "", "Gives the Unix time of the last snapshot."),
			declare("shutdown", -1, admin, shutdown, "[NOSAVE|SAVE] [NOW] [FORCE] [ABORT]", "Stops the server. Nothing is lost without SAVE."),
		)...,
	)
}

func declare(name string, arity int, flags engine.Flags, run handler, syntax, summary string) *command {
	return &command{Spec: engine.Spec{Name: name, Arity: arity, Flags: flags, Syntax: syntax, Summary: summary}, run: run}
}

// with makes a command the container of others, and of a HELP that lists them.
func (c *command) with(subcommands ...*command) *command {
	c.subcommands = append(subcommands, declare("help", 2, 0, c.help, "", "Lists the subcommands."))
	for _, sub := range c.subcommands {
		sub.Name = c.Name + "|" + sub.Name
	}
	return c
}

func inGroup(group string, commands ...*command) []*command {
	for _, c := range commands {
		c.Group = group
		inGroup(group, c.subcommands...)
	}
	return commands
}
