package server

import (
	"cmp"
	"slices"

	"rankd/cmd/rankd/internal/pubsub"
	"rankd/engine"
)

const admin, fast = engine.Admin, engine.Fast

// engineCommands makes a row for each of the engine's commands, in the order of their indexes.
func engineCommands() (commands []*Command) {
	// Dispatch treats these commands specially.
	special := map[string]*Command{
		"ping":         {traits: whileSubscribed, run: pingWhileSubscribed},
		"select":       {traits: selectsDatabase | namesDatabase},
		"copy":         {traits: namesDatabase},
		"move":         {traits: namesDatabase},
		"swapdb":       {traits: namesDatabase},
		"spublish":     {traits: NamesShardChannels},
		"lb.changes":   {start: startChanges},
		"lb.feed|info": {start: startFeedInfo},
		"lb.tokens":    {start: startTokens},
		"watch":        {traits: neverQueued, start: startWatch},
	}
	for _, name := range []string{"lb.ban", "lb.unban", "lb.erase", "lb.template|set", "lb.template|del", "lb.feed|on", "lb.feed|off"} {
		special[name] = &Command{start: startSharedChange}
	}
	groupTraits := map[string]Traits{"scripting": RunsScript}
	for _, data := range engine.Commands() {
		c := cmp.Or(special[data.Name], new(Command)).With(groupTraits[data.Group])
		c.Spec, c.data = data.Spec, data
		if c.Flags&engine.Blocks != 0 {
			c.start = startBlockingCall
		}
		commands = append(commands, c)
	}
	return commands
}

// serverCommands declares the commands that use a client's state, and the containers of the engine's subcommands.
func serverCommands() []*Command {
	return slices.Concat(
		InGroup("connection", connectionCommands()...),
		InGroup("server", storageCommands()...),
		InGroup("server", declare("monitor", 1, admin, monitor, "", "Shows the commands that this node's clients send.")),
		InGroup("cluster", clusterCommands()...),
		InGroup("transactions", transactionCommands()...),
		InGroup("pubsub", pubsubCommands()...),
		InGroup("scripting", scriptCommands()...),
		InGroup("generic", Container("object", "Looks at how a value is held.")),
		InGroup("stream", Container("xgroup", "Works with consumer groups."), Container("xinfo", "Describes streams.")),
		InGroup("leaderboard", Container("lb.template", "Works with the rules for new boards."), Container("lb.feed", "Works with the change feed.")),
	)
}

func connectionCommands() []*Command {
	const always = BeforeAuth | whileSubscribed | neverQueued
	return []*Command{
		declare("auth", -2, fast, auth, "[username] password", "Signs in, as `default` unless a user is named.").With(BeforeAuth | Secret).startedBy(startSignIn),
		declare("hello", -1, fast, hello, "[protover [AUTH username password] [SETNAME name]]",
			"Picks RESP2 or RESP3 and describes the server.").With(BeforeAuth | Secret).startedBy(startSignIn),
		declare("quit", -1, fast, quit, "", "Closes the connection.").With(always),
		declare("reset", 1, fast, reset, "", "Makes the connection as new.").With(always),
		Container("client", "Works with connections.",
			declare("id", 2, 0, clientID, "", "Gives the connection's number."),
			declare("setname", 3, 0, clientSetName, "name", "Names the connection."),
			declare("getname", 2, 0, clientGetName, "", "Gives the connection's name."),
			declare("setinfo", 4, 0, clientSetInfo, "LIB-NAME|LIB-VER value", "Says what library is in use."),
			declare("info", 2, 0, clientInfo, "", "Describes the connection."),
			declare("list", -2, admin, clientList, "[TYPE NORMAL|PUBSUB] [ID id [id ...]]", "Describes connections."),
			declare("kill", -3, admin, clientKill,
				"[address] [ID id] [TYPE NORMAL|PUBSUB] [USER username] [ADDR address] [LADDR address] [SKIPME YES|NO] [MAXAGE seconds]",
				"Closes connections."),
			declare("unblock", -3, admin, clientUnblock, "id [TIMEOUT|ERROR]", "Ends the wait of a connection's blocking command."),
			declare("reply", 3, 0, clientReply, "ON|OFF|SKIP", "Turns replies on or off, or drops the next one.").With(NotInMulti),
			declare("tracking", -3, 0, clientTracking, "ON|OFF [REDIRECT id] [PREFIX prefix ...] [BCAST] [OPTIN] [OPTOUT] [NOLOOP]",
				"Asks to be told when cached keys change.").With(changesTracking),
			declare("caching", 3, 0, clientCaching, "YES|NO", "Says whether to track the keys of the next command.").With(changesTracking),
			declare("getredir", 2, 0, clientGetRedir, "", "Gives the connection that invalidations go to."),
			declare("trackinginfo", 2, 0, clientTrackingInfo, "", "Describes the connection's tracking."),
			declare("no-evict", 3, admin, clientIgnoredSwitch, "ON|OFF", "Has no effect: any client can be evicted under maxmemory."),
			declare("no-touch", 3, 0, clientIgnoredSwitch, "ON|OFF", "Has no effect: access times are not kept."),
		).eachSubcommandWith(keepsCachingChoice),
	}
}

func storageCommands() []*Command {
	return []*Command{
		Container("memory", "Looks at memory."),
		Container("clock", "Works with the log time."),
		Container("snapshot", "Serves `rankd backup` and `rankd export`.", snapshotCommands()...),
	}
}

func clusterCommands() []*Command {
	return []*Command{
		declare("readonly", 1, fast, readOnly, "", "Lets the connection read this node's data, which may lag."),
		declare("readwrite", 1, fast, readWrite, "", "Makes the connection's reads linearizable again."),
		declare("asking", 1, fast, asking, "", "Has no effect: the cluster port never answers ASK.").OnlyOnClusterPort(),
		declare("wait", 3, 0, waitInTransaction, "numreplicas timeout", "Waits until some other nodes have the connection's writes, and counts those that do.").
			With(MayBlock | untimed).startedBy(startWait),
	}
}

func transactionCommands() []*Command {
	return []*Command{
		declare("multi", 1, fast, multi, "", "Starts to queue commands.").With(repliesInBatch | neverQueued),
		declare("exec", 1, 0, execInOneSlot, "", "Runs the queued commands as one.").With(repliesInBatch | neverQueued | runsTransaction),
		declare("discard", 1, fast, discard, "", "Drops the queued commands.").With(repliesInBatch | neverQueued),
		declare("unwatch", 1, fast, unwatch, "", "Forgets the watched keys."),
	}
}

func pubsubCommands() []*Command {
	return []*Command{
		declare("subscribe", -2, 0, subscribe(pubsub.Channel), "channel [channel ...]", "Listens to channels.").With(whileSubscribed),
		declare("psubscribe", -2, 0, subscribe(pubsub.Pattern), "pattern [pattern ...]", "Listens to the channels that match.").With(whileSubscribed),
		declare("unsubscribe", -1, 0, unsubscribe(pubsub.Channel), "[channel ...]", "Stops listening to channels.").With(whileSubscribed),
		declare("punsubscribe", -1, 0, unsubscribe(pubsub.Pattern), "[pattern ...]", "Stops listening to patterns.").With(whileSubscribed),
		declare("ssubscribe", -2, 0, subscribe(pubsub.ShardChannel), "channel [channel ...]", "Listens to shard channels.").
			With(whileSubscribed | NamesShardChannels),
		declare("sunsubscribe", -1, 0, unsubscribe(pubsub.ShardChannel), "[channel ...]", "Stops listening to shard channels.").
			With(whileSubscribed | NamesShardChannels | leavesChannels),
		Container("pubsub", "Looks at subscriptions.",
			declare("channels", -2, 0, pubsubChannels(pubsub.Channel), "[pattern]", "Lists the channels that have subscribers."),
			declare("numsub", -2, 0, pubsubNumSub(pubsub.Channel), "[channel ...]", "Counts the subscribers of channels."),
			declare("numpat", 2, 0, pubsubNumPat, "", "Counts the patterns."),
			declare("shardchannels", -2, 0, pubsubChannels(pubsub.ShardChannel), "[pattern]", "Lists the shard channels that have subscribers."),
			declare("shardnumsub", -2, 0, pubsubNumSub(pubsub.ShardChannel), "[channel ...]", "Counts the subscribers of shard channels."),
		),
	}
}

func scriptCommands() []*Command {
	return []*Command{
		Container("script", "Works with the cache of scripts.",
			declare("load", 3, 0, scriptLoad, "script", "Caches a script for EVALSHA.").With(MayBlock).whenQueued(scriptLoadEarly),
			declare("exists", -3, 0, scriptExists, "sha1 [sha1 ...]", "Tells which scripts are cached."),
			declare("flush", -2, 0, scriptFlush, "[ASYNC|SYNC]", "Empties the cache."),
			declare("kill", 2, 0, scriptKill, "", "Stops the running scripts and undoes their writes."),
		),
		Container("function", "Is there for test harnesses.",
			declare("flush", -2, 0, functionFlush, "[ASYNC|SYNC]", "Has no effect: there are no functions."),
		).With(partial),
	}
}
