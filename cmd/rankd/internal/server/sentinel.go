package server

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"time"

	"rankd/engine/resp"
	"rankd/raftfsm"
)

const errNoSuchMaster replyError = "ERR No such master with that name"

// watchLeader tells Sentinel clients of a failover, and lets go of clients while there is no leader.
func (s *Server) watchLeader() {
	// A client drops its connections on the news, and resends what had no reply. By
	// this time a leader that is stopping has answered all that it took.
	const announceAfter = time.Second
	var announced raftfsm.Member
	for {
		leader, changed := s.node.Leader()
		if leader.ID != "" {
			s.lastLeader.Store(&leader)
		}
		announced = cmp.Or(announced, leader)
		for since, waiting := time.Now(), true; waiting; {
			select {
			case <-changed:
				waiting = false
			case <-s.closed:
				return
			case <-time.After(announceAfter):
				if leader.ID == "" {
					s.letGo(time.Since(since))
				} else if leader != announced {
					oldHost, oldPort := hostAndPort(announced)
					host, port := hostAndPort(leader)
					s.broker.Publish([]byte("+switch-master"), fmt.Appendf(nil, "%s %s %s %s %s", s.settings.Load().SentinelName, oldHost, oldPort, host, port))
					announced = leader
				}
			}
		}
	}
}

// letGo is for the clients that wait for news, which cannot reach a node without a leader.
func (s *Server) letGo(outOfTouch time.Duration) {
	s.tracking.Flushed()
	if outOfTouch.Milliseconds() < int64(s.settings.Load().MaxLagMilliseconds) || s.node.Status().Loading {
		return
	}
	for _, c := range s.connected() {
		if c.isWaitingForNews() {
			c.disconnect()
		}
	}
}

func (c *client) isOurMaster(name []byte) bool { return string(name) == c.settings.SentinelName }

// master is the leader, or else the last one known, or else this node, which will forward
// writes once there is a leader. Some clients give up for good when they get no address.
func (s *Server) master(status raftfsm.ClusterStatus) raftfsm.Member {
	if status.Leader.ID != "" {
		return status.Leader
	}
	return *cmp.Or(s.lastLeader.Load(), &status.Self)
}

func sentinelLeaderAddress(c *client, args [][]byte) error {
	if !c.isOurMaster(args[2]) {
		c.out.NullArray()
	} else {
		host, port := hostAndPort(c.server.master(c.server.node.ClusterStatus()))
		replyTexts(&c.out, []string{host, port})
	}
	return nil
}

func sentinelMaster(c *client, args [][]byte) error {
	if !c.isOurMaster(args[2]) {
		return errNoSuchMaster
	}
	c.describeMaster()
	return nil
}

func sentinelMasters(c *client, _ [][]byte) error {
	c.out.Array(1)
	c.describeMaster()
	return nil
}

func (c *client) describeMaster() {
	status, voters := c.server.node.ClusterStatus(), 0
	for _, m := range status.Members {
		voters += count(m.Voter)
	}
	others := strconv.Itoa(max(0, len(status.Members)-1))
	describeInstance(&c.out, c.settings.SentinelName, c.server.master(status), "master", status.Leader.ID != "",
		"role-reported", "master", "config-epoch", strconv.FormatUint(status.Term, 10),
		"num-slaves", others, "num-other-sentinels", others, "quorum", strconv.Itoa(voters/2+1))
}

func sentinelReplicas(c *client, args [][]byte) error {
	if !c.isOurMaster(args[2]) {
		return errNoSuchMaster
	}
	status := c.server.node.LeaderStatus()
	host, port := hostAndPort(status.Leader)
	replicas := without(status.Members, status.Leader)
	c.out.Array(len(replicas))
	for _, m := range replicas {
		describeInstance(&c.out, m.ClientAddress, m.Member, "slave", m.IsUp(),
			"role-reported", "slave", "master-host", host, "master-port", port,
			"master-link-status", []string{"err", "ok"}[count(m.IsUp())], "slave-repl-offset", strconv.FormatUint(m.MatchIndex, 10))
	}
	return nil
}

func sentinelSentinels(c *client, args [][]byte) error {
	if !c.isOurMaster(args[2]) {
		return errNoSuchMaster
	}
	status := c.server.node.LeaderStatus()
	others := without(status.Members, c.server.node.ClusterStatus().Self)
	c.out.Array(len(others))
	for _, m := range others {
		describeInstance(&c.out, m.ID, m.Member, "sentinel", m.IsUp())
	}
	return nil
}

func without(members []raftfsm.MemberStatus, left raftfsm.Member) []raftfsm.MemberStatus {
	return slices.DeleteFunc(members, func(m raftfsm.MemberStatus) bool { return m.ID == left.ID })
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
