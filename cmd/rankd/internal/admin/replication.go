package admin

import (
	"cmp"
	"fmt"
	"net"
	"slices"
	"strconv"

	"rankd/cmd/rankd/internal/clustermode"
	"rankd/cmd/rankd/internal/reply"
	"rankd/cmd/rankd/internal/server"
	"rankd/raftfsm"
)

func hostAndPort(m raftfsm.Member) (host, port string) {
	host, port, err := net.SplitHostPort(m.ClientAddress)
	if err != nil {
		return "?", "0"
	}
	return host, port
}

// clientStatus returns the cluster's status with the addresses of the client's kind of port. A member that has no
// cluster port keeps its ordinary address.
func clientStatus(ctx server.Context) raftfsm.ClusterStatus {
	status := ctx.Node.ClusterStatus()
	if !ctx.OnClusterPort() {
		return status
	}
	addresses := map[string]string{}
	local := ctx.Server.Groups.Local()
	for _, n := range local.Nodes {
		addresses[n.ID] = n.ClusterAddress
	}
	for i, m := range status.Members {
		status.Members[i].ClientAddress = cmp.Or(addresses[m.ID], m.ClientAddress)
	}
	if master, found := clustermode.Master(local); found && status.Leader.ID != "" {
		status.Leader.ClientAddress = master.ClusterAddress
	}
	return status
}

// listedFollowers leaves out a follower that has yet to say how far its log reaches, because monitors would take its
// offset of 0 for a lag of the whole log. As in Redis, one that is getting a snapshot is listed, and not as online.
func listedFollowers(status raftfsm.ClusterStatus) []raftfsm.MemberStatus {
	return slices.DeleteFunc(server.FollowersUp(status), func(m raftfsm.MemberStatus) bool {
		return !status.KnowsLagOf(m) && m.Installing == 0
	})
}

func role(ctx server.Context, _ [][]byte) error {
	status := clientStatus(ctx)
	if ctx.IsMaster(status) {
		followers := listedFollowers(status)
		ctx.Out.Array(3)
		ctx.Out.Text("master")
		ctx.Out.Int(int(status.LastIndex))
		ctx.Out.Array(len(followers))
		for _, m := range followers {
			host, port := hostAndPort(m.Member)
			reply.Texts(ctx.Out, []string{host, port, strconv.FormatUint(m.MatchIndex, 10)})
		}
		return nil
	}
	host, port := hostAndPort(status.Leader)
	portNumber, _ := strconv.Atoi(port)
	ctx.Out.Array(5)
	reply.Field(ctx.Out, "slave", host)
	ctx.Out.Int(portNumber)
	ctx.Out.Text([]string{"connect", "connected"}[reply.OneIf(status.Leader.ID != "")])
	ctx.Out.Int(int(status.LastIndex))
	return nil
}

func (r *report) writeReplication() {
	status := clientStatus(r.Context)
	if r.IsMaster(status) {
		r.text("role", "master")
	} else {
		host, port := hostAndPort(status.Leader)
		r.text("role", "slave")
		r.text("master_host", host)
		r.text("master_port", port)
		r.text("master_link_status", []string{"down", "up"}[reply.OneIf(status.Leader.ID != "")])
		r.number("master_last_io_seconds_ago", int(min(status.LeaderSilence, r.stats().Uptime).Seconds()))
		r.number("slave_repl_offset", int(status.LastIndex))
		r.number("slave_read_only", 0)
	}
	followers := listedFollowers(status)
	r.number("connected_slaves", len(followers))
	for i, m := range followers {
		host, port := hostAndPort(m.Member)
		r.text(fmt.Sprint("slave", i), fmt.Sprintf("ip=%s,port=%s,state=%s,offset=%d,lag=%d",
			host, port, []string{"online", "send_bulk"}[reply.OneIf(m.Installing != 0)], m.MatchIndex, int(max(0, m.Silence).Seconds())))
	}
	r.number("master_repl_offset", int(status.LastIndex))
	r.text("raft_node_id", status.Self.Name)
	r.text("raft_leader", status.Leader.Name)
	r.number("raft_term", int(status.Term))
	r.number("raft_commit_index", int(status.CommitIndex))
	r.number("raft_applied_entries", r.Node.Engine().Entries())
	r.number("feature_level", status.Level)
	for i, m := range status.Members {
		r.text(fmt.Sprint("raft_node", i), fmt.Sprintf("id=%s,version=%s,max_level=%d,hold_level=%d",
			m.Name, cmp.Or(m.Release.Version, "unknown"), m.Release.MaxLevel, reply.OneIf(m.Release.HoldsLevel)))
	}
	clocks := r.Node.ClockStatus()
	r.number("system_clock_ahead_ms", int(clocks.SystemAhead.Milliseconds()))
	r.number("log_time_ahead_ms", int(clocks.LogAhead.Milliseconds()))
}
