package server

import (
	"slices"

	"rankd/cmd/rankd/internal/pubsub"
	"rankd/engine"
)

const admin, fast = engine.Admin, engine.Fast

// serverCommands declares the commands that need more than the data.
func serverCommands() []*command {
	return slices.Concat(
		inGroup("connection", connectionCommands()...),
		inGroup("server", adminCommands()...),
		inGroup("cluster", clusterCommands()...),
		inGroup("transactions", transactionCommands()...),
		inGroup("pubsub", pubsubCommands()...),
		inGroup("scripting", scriptCommands()...),
		inGroup("generic", container("object", "Looks at how a value is held.")),
	)
}

func connectionCommands() []*command {
	const always = beforeAuth | whileListening | neverQueued
	return []*command{
		declare("auth", -2, fast, auth, "[username] password", "Gives the password. The only user is `default`.").having(beforeAuth | secret),
		declare("hello", -1, fast, hello, "[protover [AUTH username password] [SETNAME name]]",
			"Picks RESP2 or RESP3 and describes the server.").having(beforeAuth | secret),
		declare("quit", -1, fast, quit, "", "Closes the connection.").having(always),
		declare("reset", 1, fast, reset, "", "Makes the connection as new.").having(always),
		container("client", "Works with connections.",
			declare("id", 2, 0, clientID, "", "Gives the connection's number."),
			declare("setname", 3, 0, clientSetName, "name", "Names the connection."),
			declare("getname", 2, 0, clientGetName, "", "Gives the connection's name."),
			declare("setinfo", 4, 0, clientSetInfo, "LIB-NAME|LIB-VER value", "Says what library is in use."),
			declare("info", 2, 0, clientInfo, "", "Describes the connection."),
			declare("list", -2, admin, clientList, "[TYPE NORMAL|PUBSUB] [ID id [id ...]]", "Describes connections."),
			declare("kill", -3, admin, clientKill,
				"[address] [ID id] [TYPE NORMAL|PUBSUB] [USER username] [ADDR address] [LADDR address] [SKIPME YES|NO] [MAXAGE seconds]",
				"Closes connections."),
			declare("unblock", -3, admin, clientUnblock, "id [TIMEOUT|ERROR]", "Ends a connection's blocking pop."),
			declare("tracking", -3, 0, clientTracking, "ON|OFF [REDIRECT id] [PREFIX prefix ...] [BCAST] [OPTIN] [OPTOUT] [NOLOOP]",
				"Asks to be told when cached keys change."),
			declare("caching", 3, 0, clientCaching, "YES|NO", "Says whether to track the keys of the next command."),
			declare("getredir", 2, 0, clientGetRedir, "", "Gives the connection that invalidations go to."),
			declare("trackinginfo", 2, 0, clientTrackingInfo, "", "Describes the connection's tracking."),
			declare("no-evict", 3, admin, clientSwitch, "ON|OFF", "Has no effect: any client can be evicted under maxmemory."),
			declare("no-touch", 3, 0, clientSwitch, "ON|OFF", "Has no effect: access times are not kept."),
		),
	}
}

func adminCommands() []*command {
	return []*command{
		declare("info", -1, 0, info, "[section ...]", "Gives figures about the server."),
		declare("command", -1, 0, commandAll, "", "Describes every command.").with(
			declare("count", 2, 0, commandCount, "", "Counts the commands."),
			declare("list", -2, 0, commandList, "[FILTERBY PATTERN|ACLCAT|MODULE filter]", "Lists the names of commands."),
			declare("info", -2, 0, commandInfo, "[name ...]", "Gives the arity, flags and keys of commands."),
			declare("docs", -2, 0, commandDocs, "[name ...]", "Gives the summary and arguments of commands."),
			declare("getkeys", -3, 0, commandGetKeys, "command [arg ...]", "Picks out the keys of a command."),
		),
		container("config", "Works with settings.",
			declare("get", -3, admin, configGet, "pattern [pattern ...]", "Gives the settings that match."),
			declare("set", -4, admin, configSet, "name value [name value ...]", "Changes settings until the server stops.").having(secret),
			declare("resetstat", 2, admin, configResetStat, "", "Sets the server's counters to zero."),
		),
		container("slowlog", "Works with the log of slow commands.",
			declare("get", -2, admin, slowlogGet, "[count]", "Lists slow commands, newest first."),
			declare("len", 2, admin, slowlogLen, "", "Counts the slow commands."),
			declare("reset", 2, admin, slowlogReset, "", "Empties the log."),
		),
		container("latency", "Is there for monitoring tools.",
			declare("latest", 2, admin, latencyLatest, "", "Lists no events, as Redis does with its monitor off."),
			declare("histogram", -2, admin, latencyHistogram, "[command ...]", "Lists no histograms, as Redis does with its tracking off."),
		),
		container("memory", "Looks at memory."),
		container("clock", "Works with the log's time."),
		declare("cluster", -2, 0, cluster, "subcommand [arg ...]", "Says that the Redis Cluster protocol is off."),
		declare("save", 1, admin, save, "", "Saves a snapshot and waits for it. Other clients go on.").having(notInMulti),
		declare("bgsave", -1, admin, bgsave, "[SCHEDULE]", "Starts a snapshot."),
		container("snapshot", "Serves `rankd backup` and `rankd export`.",
			declare("open", -2, admin, snapshotOpen, "[STALE]", "Saves a snapshot for this connection to read, and gives its size.").having(notInMulti),
			declare("read", 2, admin, snapshotRead, "", "Gives its next piece, and an empty one at the end.").having(notInMulti),
		),
		declare("lastsave", 1, fast, lastsave, "", "Gives the Unix time of the last snapshot."),
		declare("shutdown", -1, admin, shutdown, "[NOSAVE|SAVE] [NOW] [FORCE] [ABORT]",
			"Stops the server. Nothing is lost without SAVE.").having(notInMulti),
	}
}

func clusterCommands() []*command {
	return []*command{
		declare("readonly", 1, fast, readOnly, "", "Lets the connection read this node's data, which may lag."),
		declare("readwrite", 1, fast, readWrite, "", "Makes the connection's reads linearizable again."),
		declare("role", 1, fast, role, "", "Says whether the node is the leader (`master`) or not (`slave`)."),
		declare("wait", 3, 0, wait, "numreplicas timeout", "Waits until some other nodes have the connection's writes, and counts those that do.").having(waits),
		container("raft", "Works with the cluster's members.",
			declare("status", 2, admin, raftStatus, "", "Describes the cluster in JSON."),
			declare("verify", 2, admin, raftVerify, "", "Compares the data of all nodes, and gives the result in JSON.").having(notInMulti),
			declare("remove", 3, admin, raftRemove, "node-id", "Takes a node out for good.").having(notInMulti),
			declare("transfer", -2, admin, raftTransfer, "[node-id]", "Makes another node the leader.").having(notInMulti),
		),
		container("sentinel", "Answers as a Redis Sentinel that watches this cluster.",
			declare("get-master-addr-by-name", 3, 0, sentinelLeaderAddress, "name", "Gives the leader's address."),
			declare("master", 3, 0, sentinelMaster, "name", "Describes the leader."),
			declare("masters", 2, 0, sentinelMasters, "", "Lists the leader."),
			declare("replicas", 3, 0, sentinelReplicas, "name", "Describes the nodes that do not lead."),
			declare("slaves", 3, 0, sentinelReplicas, "name", "Does the same as REPLICAS."),
			declare("sentinels", 3, 0, sentinelSentinels, "name", "Describes the other nodes, as sentinels."),
		),
	}
}

func transactionCommands() []*command {
	return []*command{
		declare("multi", 1, fast, multi, "", "Starts to queue commands.").having(gathers | neverQueued),
		declare("exec", 1, 0, exec, "", "Runs the queued commands as one.").having(gathers | neverQueued),
		declare("discard", 1, fast, discard, "", "Drops the queued commands.").having(gathers | neverQueued),
		declare("unwatch", 1, fast, unwatch, "", "Forgets the watched keys."),
	}
}

func pubsubCommands() []*command {
	return []*command{
		declare("subscribe", -2, 0, subscribe(pubsub.Channel), "channel [channel ...]", "Listens to channels.").having(whileListening),
		declare("psubscribe", -2, 0, subscribe(pubsub.Pattern), "pattern [pattern ...]", "Listens to the channels that match.").having(whileListening),
		declare("unsubscribe", -1, 0, unsubscribe(pubsub.Channel), "[channel ...]", "Stops listening to channels.").having(whileListening),
		declare("punsubscribe", -1, 0, unsubscribe(pubsub.Pattern), "[pattern ...]", "Stops listening to patterns.").having(whileListening),
		container("pubsub", "Looks at subscriptions.",
			declare("channels", -2, 0, pubsubChannels, "[pattern]", "Lists the channels that have subscribers."),
			declare("numsub", -2, 0, pubsubNumSub, "[channel ...]", "Counts the subscribers of channels."),
			declare("numpat", 2, 0, pubsubNumPat, "", "Counts the patterns."),
		),
	}
}

func scriptCommands() []*command {
	return []*command{
		container("script", "Works with the cache of scripts.",
			declare("load", 3, 0, scriptLoad, "script", "Caches a script for EVALSHA."),
			declare("exists", -3, 0, scriptExists, "sha1 [sha1 ...]", "Tells which scripts are cached."),
			declare("flush", -2, 0, scriptFlush, "[ASYNC|SYNC]", "Empties the cache."),
			declare("kill", 2, 0, scriptKill, "", "Stops the running scripts and undoes their writes."),
		),
		container("function", "Is there for test harnesses.",
			declare("flush", -2, 0, functionFlush, "[ASYNC|SYNC]", "Has no effect: there are no functions."),
		),
	}
}

func declare(name string, arity int, flags engine.Flags, run handler, syntax, summary string) *command {
	return &command{Spec: engine.Spec{Name: name, Arity: arity, Flags: flags, Syntax: syntax, Summary: summary}, run: run}
}

func container(name, summary string, subcommands ...*command) *command {
	return declare(name, -2, 0, nil, "", summary).with(subcommands...)
}

func (c *command) having(t traits) *command {
	c.traits = t
	return c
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
