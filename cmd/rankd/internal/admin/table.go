package admin

import (
	"slices"

	"rankd/cmd/rankd/internal/acl"
	"rankd/cmd/rankd/internal/server"
	"rankd/engine"
)

const admin, fast = engine.Admin, engine.Fast

// Commands returns new rows for a server's command table.
func (a *Admin) Commands() []*server.Command {
	return slices.Concat(server.InGroup("server", a.serverCommands()...), server.InGroup("cluster", a.clusterCommands()...))
}

func (a *Admin) serverCommands() []*server.Command {
	return []*server.Command{
		server.Declare("info", -1, 0, a.info, "[section ...]", "Gives figures about the server.").With(server.MayBlock),
		server.Declare("command", -1, 0, commandAll, "", "Describes every command.").WithSubcommands(
			server.Declare("count", 2, 0, commandCount, "", "Counts the commands."),
			server.Declare("list", -2, 0, commandList, "[FILTERBY PATTERN|ACLCAT|MODULE filter]", "Lists the names of commands."),
			server.Declare("info", -2, 0, commandInfo, "[name ...]", "Gives the arity, flags and keys of commands."),
			server.Declare("docs", -2, 0, commandDocs, "[name ...]", "Gives the summary and arguments of commands."),
			server.Declare("getkeys", -3, 0, commandGetKeys, "command [arg ...]", "Picks out the keys of a command."),
		),
		server.Container("config", "Works with settings.",
			server.Declare("get", -3, admin, configGet, "pattern [pattern ...]", "Gives the settings that match."),
			server.Declare("set", -4, admin, a.configSet, "name value [name value ...]", "Changes settings until the server stops.").With(server.Secret),
			server.Declare("resetstat", 2, admin, configResetStat, "", "Sets the server's counters to zero."),
		),
		server.Container("acl", "Works with users.",
			server.Declare("setuser", -3, admin, withLatestRights(aclSetUser), "username [rule ...]", "Creates or changes a user, on all nodes.").With(server.Secret),
			server.Declare("deluser", -3, admin, withLatestRights(aclDelUser), "username [username ...]", "Deletes users, and closes their connections."),
			server.Declare("getuser", 3, admin, aclGetUser, "username", "Gives a user's flags, password hashes and rights."),
			server.Declare("list", 2, admin, aclEachUser((*acl.User).String), "", "Lists the users with their rules."),
			server.Declare("users", 2, admin, aclEachUser((*acl.User).Name), "", "Lists the names of the users."),
			server.Declare("whoami", 2, 0, aclWhoAmI, "", "Gives the connection's user."),
			server.Declare("cat", -2, 0, aclCat, "[category]", "Lists the categories, or the commands in one."),
			server.Declare("dryrun", -4, admin, aclDryRun, "username command [arg ...]", "Tells whether a user may make a call.").With(server.Secret),
			server.Declare("log", -2, admin, aclLog, "[count|RESET]", "Lists this node's latest refusals, or forgets them."),
			server.Declare("genpass", -2, 0, aclGenPass, "[bits]", "Gives a random password."),
			server.Declare("save", 2, admin, aclSave, "", "Has no effect: every change of a user is already on disk."),
			server.Declare("load", 2, admin, aclLoad, "", "Says that there is no ACL file."),
		),
		server.Container("slowlog", "Works with the log of slow commands.",
			server.Declare("get", -2, admin, slowlogGet, "[count]", "Lists slow commands, newest first."),
			server.Declare("len", 2, admin, slowlogLen, "", "Counts the slow commands."),
			server.Declare("reset", 2, admin, slowlogReset, "", "Empties the log."),
		),
		server.Container("latency", "Is there for monitoring tools.",
			server.Declare("latest", 2, admin, latencyLatest, "", "Lists no events, as Redis does with its monitor off."),
			server.Declare("histogram", -2, admin, latencyHistogram, "[command ...]", "Lists no histograms, as Redis does with its tracking off."),
		),
		server.Declare("save", 1, admin, save, "", "Saves a snapshot, purges deleted data from the disk, and waits for both. Other clients go on.").With(server.NotInMulti),
		server.Declare("bgsave", -1, admin, bgsave, "[SCHEDULE]", "Starts what SAVE does."),
		server.Declare("lastsave", 1, fast, lastsave, "", "Gives the Unix time of the last snapshot."),
		server.Declare("shutdown", -1, admin, a.shutdown, "[NOSAVE|SAVE] [NOW] [FORCE] [ABORT]",
			"Stops the server. Nothing is lost without SAVE.").With(server.NotInMulti),
	}
}

func (a *Admin) clusterCommands() []*server.Command {
	return []*server.Command{
		server.Declare("role", 1, fast, role, "", "Says whether the node is the leader (`master`) or not (`slave`)."),
		clusterCommand(),
		server.Container("raft", "Works with the cluster's members.",
			server.Declare("status", 2, admin, raftStatus, "", "Describes the cluster in JSON."),
			server.Declare("verify", -2, admin, raftVerify, "[GROUP name]", "Compares the data of all nodes, and gives the result in JSON.").With(server.NotInMulti),
			server.Declare("remove", -3, admin, withLatestRights(raftRemove), "node-id [GROUP name]", "Takes a node out for good.").With(server.NotInMulti),
			server.Declare("transfer", -2, admin, withLatestRights(raftTransfer), "[node-id] [GROUP name]", "Makes another node the leader.").With(server.NotInMulti),
		),
		server.Container("sharding", "Works with the groups that share the keys.",
			server.Declare("enable", 2, admin, withLatestRights(shardingEnable), "", "Makes this cluster the first group, g1, with all slots.").With(server.NotInMulti),
			server.Declare("move", 4, admin, withLatestRights(a.shardingMove), "slots group", "Starts to move slots of one group to another, and gives the move's ID.").With(server.NotInMulti),
			server.Declare("abort", 3, admin, withLatestRights(a.shardingAbort), "group", "Ends the group's move, and leaves the slots where they were.").With(server.NotInMulti),
			server.Declare("adopt", 3, admin, withLatestRights(a.shardingAdopt), "slots", "Has a group own, empty, slots that no group has.").With(server.NotInMulti),
			server.Declare("status", 2, admin, shardingStatus, "", "Describes all groups and their moves in JSON.").With(server.NotInMulti),
			server.Declare("boards", 3, admin, shardingBoards, "group", "Lists the heads and parts of spread boards that a group serves, in JSON.").With(server.NotInMulti),
			server.Declare("sizes", 3, admin, shardingSizes, "group", "Gives the number, keys and bytes of each slot of a group that holds keys.").With(server.NotInMulti),
			server.Declare("remove", -3, admin, withLatestRights(shardingRemove), "group [FORCE]", "Takes a group without slots out for good, or with FORCE one that is lost.").With(server.NotInMulti),
		),
		server.Container("sentinel", "Answers as a Redis Sentinel that watches this cluster.",
			server.Declare("get-master-addr-by-name", 3, 0, a.sentinelLeaderAddress, "name", "Gives the leader's address."),
			server.Declare("master", 3, 0, a.sentinelMaster, "name", "Describes the leader."),
			server.Declare("masters", 2, 0, a.sentinelMasters, "", "Lists the leader."),
			server.Declare("replicas", 3, 0, sentinelReplicas, "name", "Describes the nodes that do not lead.").With(server.MayBlock),
			server.Declare("slaves", 3, 0, sentinelReplicas, "name", "Does the same as REPLICAS.").With(server.MayBlock),
			server.Declare("sentinels", 3, 0, sentinelSentinels, "name", "Describes the other nodes, as sentinels.").With(server.MayBlock),
		),
	}
}
