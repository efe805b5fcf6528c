package admin

import (
	"slices"
	"strings"

	"rankd/cmd/rankd/internal/clustermode"
	"rankd/cmd/rankd/internal/reply"
	"rankd/cmd/rankd/internal/server"
	"rankd/engine"
	"rankd/engine/resp"
	"rankd/engine/slot"
)

func clusterCommand() *server.Command {
	return server.Container("cluster", "Answers as a node of Redis Cluster, on the cluster port. Other ports say that cluster support is off.", slices.Concat(
		[]*server.Command{
			server.Declare("slots", 2, 0, withLayout(clusterSlots), "", "Lists the ranges of slots, each with its nodes."),
			server.Declare("shards", 2, 0, withLayout(clusterShards), "", "Lists the groups, each with its slots and nodes."),
			server.Declare("nodes", 2, 0, withLayout(clusterNodes), "", "Describes the nodes that have a cluster port."),
			server.Declare("replicas", 3, admin, withLayout(clusterReplicas), "node-id", "Describes the other nodes of a master's group."),
			server.Declare("slaves", 3, admin, withLayout(clusterReplicas), "node-id", "Does the same as REPLICAS."),
			server.Declare("info", 2, 0, withLayout(clusterInfo), "", "Counts the nodes, and the slots that can be reached."),
			server.Declare("myid", 2, 0, withLayout(clusterMyID), "", "Gives this node's ID."),
			server.Declare("myshardid", 2, 0, withLayout(clusterMyShardID), "", "Gives the ID of this node's group."),
			server.Declare("keyslot", 3, 0, clusterKeySlot, "key", "Gives a key's slot."),
			server.Declare("countkeysinslot", 3, 0, clusterCountKeys, "slot", "Counts this node's keys in a slot.").With(server.MayBlock),
			server.Declare("getkeysinslot", 4, 0, clusterGetKeys, "slot count", "Lists some of this node's keys in a slot.").With(server.MayBlock),
		},
		refused("move slots with `rankd cluster move` or `rankd cluster rebalance`", admin,
			map[string]int{"addslots": -3, "addslotsrange": -4, "delslots": -3, "delslotsrange": -4, "flushslots": 2, "setslot": -4, "migration": -4, "syncslots": -3}),
		refused("add a group with `--meet`, or a node with `--join`", admin, map[string]int{"meet": -4, "replicate": 3}),
		refused("take out a node with `rankd cluster remove`, or empty a group with `rankd cluster drain`", admin, map[string]int{"forget": 3, "reset": -2}),
		refused("change a group's leader with `RAFT TRANSFER`", admin, map[string]int{"failover": -2}),
		refused("each group keeps its slots and their epochs in its log", admin, map[string]int{"bumpepoch": 2, "set-config-epoch": 3, "saveconfig": 2}),
		refused("`SHARDING STATUS` describes the nodes", admin, map[string]int{"count-failure-reports": 3}),
		refused("`SHARDING STATUS` describes the nodes", 0, map[string]int{"links": 2}),
		refused("`SHARDING SIZES` gives the keys and bytes of each slot", 0, map[string]int{"slot-stats": -4}),
	)...).OnlyOnClusterPort()
}

// refused declares subcommands, given with their arities, that only say what to do instead.
func refused(advice string, flags engine.Flags, arities map[string]int) (commands []*server.Command) {
	for name, arity := range arities {
		err := reply.Errorf("ERR rankd does not support CLUSTER %s; %s", strings.ToUpper(name), strings.ReplaceAll(advice, "`", "'"))
		run := func(server.Context, [][]byte) error { return err }
		commands = append(commands, server.Declare(name, arity, flags, run, "", "Is refused; "+advice+"."))
	}
	slices.SortFunc(commands, func(a, b *server.Command) int { return strings.Compare(a.Name, b.Name) })
	return commands
}

func withLayout(run func(server.Context, *clustermode.Layout, [][]byte) error) server.Handler {
	return func(ctx server.Context, args [][]byte) error {
		groups := ctx.Server.Groups
		view := groups.View()
		if view == nil && ctx.Node.Status().Loading {
			return reply.Error(engine.Loading) // The node cannot tell yet whether its group has all slots.
		}
		return run(ctx, clustermode.NewLayout(view, groups.Local(), groups.Self()), args)
	}
}

func clusterSlots(ctx server.Context, layout *clustermode.Layout, _ [][]byte) error {
	layout.WriteSlots(ctx.Out)
	return nil
}

func clusterShards(ctx server.Context, layout *clustermode.Layout, _ [][]byte) error {
	layout.WriteShards(ctx.Out, ctx.Settings.ClusterTLS == "yes")
	return nil
}

func clusterNodes(ctx server.Context, layout *clustermode.Layout, _ [][]byte) error {
	ctx.Out.Verbatim(layout.Nodes())
	return nil
}

func clusterReplicas(ctx server.Context, layout *clustermode.Layout, args [][]byte) error {
	lines, err := layout.Replicas(args[2])
	if err == nil {
		reply.Texts(ctx.Out, lines)
	}
	return err
}

func clusterInfo(ctx server.Context, layout *clustermode.Layout, _ [][]byte) error {
	ctx.Out.Verbatim(layout.Info())
	return nil
}

func clusterMyID(ctx server.Context, layout *clustermode.Layout, _ [][]byte) error {
	ctx.Out.Text(layout.NodeID())
	return nil
}

func clusterMyShardID(ctx server.Context, layout *clustermode.Layout, _ [][]byte) error {
	ctx.Out.Text(layout.ShardID())
	return nil
}

func clusterKeySlot(ctx server.Context, args [][]byte) error {
	ctx.Out.Int(slot.Of(args[2]))
	return nil
}

func clusterCountKeys(ctx server.Context, args [][]byte) error {
	n, isNumber := resp.ParseInt(args[2])
	switch {
	case !isNumber:
		return reply.ErrNotInteger
	case n < 0 || n >= slot.Count:
		return reply.Error("ERR Invalid slot")
	case ctx.Node.Status().Loading:
		return reply.Error(engine.Loading)
	}
	ctx.Out.Int(ctx.Node.Engine().CountKeysInSlot(n))
	return nil
}

func clusterGetKeys(ctx server.Context, args [][]byte) error {
	n, isSlotNumber := resp.ParseInt(args[2])
	limit, isLimitNumber := resp.ParseInt(args[3])
	switch {
	case !isSlotNumber || !isLimitNumber:
		return reply.ErrNotInteger
	case n < 0 || n >= slot.Count || limit < 0:
		return reply.Error("ERR Invalid slot or number of keys")
	case ctx.Node.Status().Loading:
		return reply.Error(engine.Loading)
	}
	keys := ctx.Node.Engine().KeysInSlot(n, limit)
	ctx.Out.Array(len(keys))
	for _, key := range keys {
		ctx.Out.Bulk(key)
	}
	return nil
}
