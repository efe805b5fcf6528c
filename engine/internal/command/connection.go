package command

func connectionCommands() []Definition {
	return []Definition{
		// If SELECT failed with its request, the calls that a client has pipelined after it would reach the wrong database.
		declare("select", 2, Fast|Selects, noKeys, selectDatabase, "index", "Switches to one of the 16 databases.").survivingFailure(),
		declare("ping", -1, Fast, noKeys, ping, "[message]", "Answers PONG, or the message."),
		// redis-cli --pipe waits for the reply to an ECHO, to find the end of its pipeline.
		declare("echo", 2, Fast, noKeys, echo, "message", "Answers with the message.").survivingFailure(),
	}
}

// The server declares MULTI, EXEC and their kin, because they change the state of a client.
func transactionCommands() []Definition {
	return []Definition{
		// WATCH notes the state between two log entries. It lacks the flag Fast, so that it never runs inside an entry.
		declare("watch", -2, NoScript|ReadOnly, allKeys, watch, "key [key ...]", "Makes the next EXEC fail if any of the keys changes.").brief(),
	}
}

func publishCommands() []Definition {
	return []Definition{
		declare("publish", 3, Fast|Publishes, noKeys, publish, "channel message", "Sends a message to a channel's subscribers."),
		declare("spublish", 3, Fast|Publishes, noKeys, spublish, "channel message", "Sends a message to a shard channel's subscribers.").since(2),
	}
}

func selectDatabase(ctx *Context, args [][]byte) error {
	if n, err := parseInt(args[1]); err == nil && n != 0 && ctx.Slots != nil {
		return notInClusterMode("SELECT")
	}
	db, err := parseDatabase(args[1])
	if err != nil {
		return err
	}
	ctx.DB = db
	ctx.Out.OK()
	return nil
}

func ping(ctx *Context, args [][]byte) error {
	switch len(args) {
	case 1:
		ctx.Out.Status("PONG")
	case 2:
		ctx.Out.Bulk(args[1])
	default:
		return ArityError("ping")
	}
	return nil
}

func echo(ctx *Context, args [][]byte) error {
	ctx.Out.Bulk(args[1])
	return nil
}

func watch(ctx *Context, args [][]byte) error {
	if err := ctx.Runtime.Watch(args[1:]); err != nil {
		return err
	}
	ctx.Out.OK()
	return nil
}

func publish(ctx *Context, args [][]byte) error {
	ctx.Out.Int(ctx.Runtime.Publish(args[1], args[2]))
	return nil
}

func spublish(ctx *Context, args [][]byte) error {
	ctx.Out.Int(ctx.Runtime.PublishToShard(args[1], args[2]))
	return nil
}
