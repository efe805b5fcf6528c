package admin

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"time"

	"rankd/cmd/rankd/internal/reply"
	"rankd/cmd/rankd/internal/server"
	"rankd/engine/resp"
	"rankd/raftfsm"
)

const errNoSuchMaster reply.Error = "ERR No such master with that name"

// AnnounceFailovers tells Sentinel clients of each new leader, until the server closes.
func (a *Admin) AnnounceFailovers(s *server.Server, node *raftfsm.Node) {
	// A client that gets the announcement drops its connections, and resends the commands that had
	// no reply. After this delay, a leader that is stopping has answered all that it accepted.
	const delay = time.Second
	var announced raftfsm.Member
	for {
		leader, changed := node.Leader()
		announced = cmp.Or(announced, leader)
		var due <-chan time.Time
		if leader.ID != "" {
			a.lastLeader.Store(&leader)
			if leader != announced {
				due = time.After(delay)
			}
		}
		select {
		case <-s.Closing():
			return
		case <-changed:
		case <-due:
			oldHost, oldPort := hostAndPort(announced)
			host, port := hostAndPort(leader)
			s.Publish([]byte("+switch-master"), fmt.Appendf(nil, "%s %s %s %s %s", s.Settings().SentinelName, oldHost, oldPort, host, port))
			announced = leader
		}
	}
}

func isOurMaster(ctx server.Context, name []byte) bool {
	return string(name) == ctx.Settings.SentinelName
}

// master returns the leader, or else the last one known, or else this node, which will forward
// writes once there is a leader. Some clients give up for good when they get no address.
func (a *Admin) master(status raftfsm.ClusterStatus) raftfsm.Member {
	if status.Leader.ID != "" {
		return status.Leader
	}
	return *cmp.Or(a.lastLeader.Load(), &status.Self)
}

func (a *Admin) sentinelLeaderAddress(ctx server.Context, args [][]byte) error {
	if !isOurMaster(ctx, args[2]) {
		ctx.Out.NullArray()
	} else {
		host, port := hostAndPort(a.master(ctx.Node.ClusterStatus()))
		reply.Texts(ctx.Out, []string{host, port})
	}
	return nil
}

func (a *Admin) sentinelMaster(ctx server.Context, args [][]byte) error {
	if !isOurMaster(ctx, args[2]) {
		return errNoSuchMaster
	}
	a.describeMaster(ctx)
	return nil
}

func (a *Admin) sentinelMasters(ctx server.Context, _ [][]byte) error {
	ctx.Out.Array(1)
	a.describeMaster(ctx)
	return nil
}

func (a *Admin) describeMaster(ctx server.Context) {
	status, voters := ctx.Node.ClusterStatus(), 0
	for _, m := range status.Members {
		voters += reply.OneIf(m.Voter)
	}
	others := strconv.Itoa(max(0, len(status.Members)-1))
	describeInstance(ctx.Out, ctx.Settings.SentinelName, a.master(status), "master", status.Leader.ID != "",
		"role-reported", "master", "config-epoch", strconv.FormatUint(status.Term, 10),
		"num-slaves", others, "num-other-sentinels", others, "quorum", strconv.Itoa(voters/2+1))
}

func sentinelReplicas(ctx server.Context, args [][]byte) error {
	if !isOurMaster(ctx, args[2]) {
		return errNoSuchMaster
	}
	status := ctx.Node.LeaderStatus()
	host, port := hostAndPort(status.Leader)
	replicas := without(status.Members, status.Leader)
	ctx.Out.Array(len(replicas))
	for _, m := range replicas {
		describeInstance(ctx.Out, m.ClientAddress, m.Member, "slave", m.IsUp(),
			"role-reported", "slave", "master-host", host, "master-port", port,
			"master-link-status", []string{"err", "ok"}[reply.OneIf(m.IsUp())], "slave-repl-offset", strconv.FormatUint(m.MatchIndex, 10))
	}
	return nil
}

func sentinelSentinels(ctx server.Context, args [][]byte) error {
	if !isOurMaster(ctx, args[2]) {
		return errNoSuchMaster
	}
	status := ctx.Node.LeaderStatus()
	others := without(status.Members, ctx.Node.ClusterStatus().Self)
	ctx.Out.Array(len(others))
	for _, m := range others {
		describeInstance(ctx.Out, m.ID, m.Member, "sentinel", m.IsUp())
	}
	return nil
}

func without(members []raftfsm.MemberStatus, omitted raftfsm.Member) []raftfsm.MemberStatus {
	return slices.DeleteFunc(members, func(m raftfsm.MemberStatus) bool { return m.ID == omitted.ID })
}

func describeInstance(out *resp.Writer, name string, m raftfsm.Member, flags string, isUp bool, more ...string) {
	if !isUp {
		flags = "s_down," + flags + ",disconnected"
	}
	host, port := hostAndPort(m)
	fields := append([]string{"name", name, "ip", host, "port", port, "runid", m.ID, "flags", flags}, more...)
	out.Map(len(fields) / 2)
	for _, field := range fields {
		out.Text(field)
	}
}
