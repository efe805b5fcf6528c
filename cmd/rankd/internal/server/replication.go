package server

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net"
	"strconv"
	"time"

	"rankd/engine/resp"
	"rankd/raftfsm"
)

func readOnly(c *client, _ [][]byte) error {
	c.request.MaxLag = time.Duration(c.settings.MaxLagMilliseconds) * time.Millisecond
	c.out.OK()
	return nil
}

func readWrite(c *client, _ [][]byte) error {
	c.request.MaxLag = 0
	c.out.OK()
	return nil
}

// isMaster also holds while a node on its own is loading.
func (s *Server) isMaster(status raftfsm.ClusterStatus) bool {
	return status.IsLeader() || s.settings.Load().RaftAddress == ""
}

func (s *Server) roleName(ofFollower string) string {
	if s.isMaster(s.node.ClusterStatus()) {
		return "master"
	}
	return ofFollower
}

func hostAndPort(m raftfsm.Member) (host, port string) {
	host, port, err := net.SplitHostPort(m.ClientAddress)
	if err != nil {
		return "?", "0"
	}
	return host, port
}

// followersUp lists the members that answer the leader, if the status is the leader's.
func followersUp(status raftfsm.ClusterStatus) (followers []raftfsm.MemberStatus) {
	for _, m := range status.Members {
		if m.ID != status.Self.ID && m.IsUp() {
			followers = append(followers, m)
		}
	}
	return followers
}

func role(c *client, _ [][]byte) error {
	status := c.server.node.ClusterStatus()
	if c.server.isMaster(status) {
		followers := followersUp(status)
		c.out.Array(3)
		c.out.Text("master")
		c.out.Int(int(status.LastIndex))
		c.out.Array(len(followers))
		for _, m := range followers {
			host, port := hostAndPort(m.Member)
			replyTexts(&c.out, []string{host, port, strconv.FormatUint(m.MatchIndex, 10)})
		}
		return nil
	}
	host, port := hostAndPort(status.Leader)
	portNumber, _ := strconv.Atoi(port)
	c.out.Array(5)
	replyField(&c.out, "slave", host)
	c.out.Int(portNumber)
	c.out.Text([]string{"connect", "connected"}[count(status.Leader.ID != "")])
	c.out.Int(int(status.LastIndex))
	return nil
}

func (r *report) writeReplication() {
	status := r.node.ClusterStatus()
	if r.isMaster(status) {
		r.text("role", "master")
	} else {
		host, port := hostAndPort(status.Leader)
		r.text("role", "slave")
		r.text("master_host", host)
		r.text("master_port", port)
		r.text("master_link_status", []string{"down", "up"}[count(status.Leader.ID != "")])
		r.number("master_last_io_seconds_ago", int(min(status.LeaderSilence, r.stats.clock()).Seconds()))
		r.number("slave_repl_offset", int(status.LastIndex))
		r.number("slave_read_only", 0)
	}
	followers := followersUp(status)
	r.number("connected_slaves", len(followers))
	for i, m := range followers {
		host, port := hostAndPort(m.Member)
		r.text(fmt.Sprint("slave", i), fmt.Sprintf("ip=%s,port=%s,state=%s,offset=%d,lag=%d",
			host, port, []string{"online", "send_bulk"}[count(m.Installing != 0)], m.MatchIndex, int(max(0, m.Silence).Seconds())))
	}
	r.number("master_repl_offset", int(status.LastIndex))
	r.text("raft_node_id", status.Self.Name)
	r.text("raft_leader", status.Leader.Name)
	r.number("raft_term", int(status.Term))
	r.number("raft_commit_index", int(status.CommitIndex))
	r.number("raft_applied_entries", r.node.Engine().Entries())
	r.number("feature_level", status.Level)
	for i, m := range status.Members {
		r.text(fmt.Sprint("raft_node", i), fmt.Sprintf("id=%s,version=%s,max_level=%d,hold_level=%d",
			m.Name, cmp.Or(m.Release.Version, "unknown"), m.Release.MaxLevel, count(m.Release.HoldsLevel)))
	}
	clocks := r.node.ClockStatus()
	r.number("system_clock_ahead_ms", int(clocks.SystemAhead.Milliseconds()))
	r.number("log_time_ahead_ms", int(clocks.LogAhead.Milliseconds()))
}

// wait asks the leader, whose commit index covers every write that was answered.
func wait(c *client, args [][]byte) error {
	wanted, isCount := resp.ParseInt(args[1])
	milliseconds, isTime := resp.ParseInt(args[2])
	switch {
	case !isCount:
		return errNotInteger
	case !isTime:
		return replyError("ERR timeout is not an integer or out of range")
	case milliseconds < 0:
		return replyError("ERR timeout is negative")
	}
	if err := c.server.node.CatchUp(); err != nil {
		return errorf("TRYAGAIN the replicas were not counted: %v", err)
	}
	var target uint64
	var copies int
	c.poll(milliseconds, func() bool {
		status := c.server.node.LeaderStatus()
		if copies = 0; target == 0 && status.IsLeader() {
			target = status.CommitIndex
		}
		for _, m := range followersUp(status) {
			copies += count(m.MatchIndex >= target)
		}
		return copies >= wanted || c.splicing
	})
	c.out.Int(copies)
	return nil
}

func raftStatus(c *client, _ [][]byte) error {
	text, err := json.Marshal(c.server.node.LeaderStatus())
	c.out.Verbatim(string(text))
	return err
}

func raftVerify(c *client, _ [][]byte) error {
	verification, err := c.server.node.Verify()
	if err != nil {
		return errorf("ERR %v", err)
	}
	text, err := json.Marshal(verification)
	c.out.Verbatim(string(text))
	return err
}

func raftRemove(c *client, args [][]byte) error {
	return c.replyOrder(c.server.node.Remove(string(clipped(args[2]))))
}

func raftTransfer(c *client, args [][]byte) error {
	var name []byte
	if len(args) > 3 {
		return errSubcommandArgs(args)
	} else if len(args) == 3 {
		name = clipped(args[2])
	}
	return c.replyOrder(c.server.node.Transfer(string(name)))
}

func (c *client) replyOrder(err error) error {
	if err != nil {
		return errorf("ERR %v", err)
	}
	c.out.OK()
	return nil
}
