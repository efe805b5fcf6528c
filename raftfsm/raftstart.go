package raftfsm

import (
	"fmt"
	"math"
	"time"

	"github.com/hashicorp/raft"

	"rankd/raftfsm/internal/peer"
)

func (n *Node) startRaft() (err error) {
	if err := n.writeFirstEntry(); err != nil {
		return err
	}
	config, timeout := raft.DefaultConfig(), n.Cluster.ElectionTimeout
	config.LocalID = n.self.RaftID()
	config.Logger = raftLogger(n.Logger)
	config.NoSnapshotRestoreOnStart, config.ShutdownOnRemove, config.NoLegacyTelemetry = true, false, true
	config.HeartbeatTimeout, config.ElectionTimeout, config.LeaderLeaseTimeout = timeout+1, timeout+1, timeout
	// An idle follower learns of a commit only this late, and its reads wait for that.
	config.CommitTimeout = 5 * time.Millisecond
	// The saver decides on snapshots, and the log store on what outlives them.
	config.SnapshotThreshold, config.TrailingLogs = math.MaxUint64, 0
	// This sizes the batches of the state machine. The transport sizes appends by bytes.
	config.MaxAppendEntries = batchEntries
	var transport raft.Transport
	if _, transport = raft.NewInmemTransport(n.self.RaftAddress()); n.link != nil {
		n.transport = n.link.NewTransport(peer.TransportOptions{
			Logger: config.Logger, Log: sharedLog{n.raftLog}, BatchEntries: batchEntries, IsStub: isStub, Leads: n.leads,
		})
		transport = n.transport
	}
	if n.raft, err = raft.NewRaft(config, stubLoader{n.machine, n.log}, n.raftLog, n.log, n.snapshots, transport); err != nil {
		return err
	}
	n.raftStarted.Store(true)
	if n.transport != nil {
		n.transport.Start(n.raft)
	}
	status := n.ClusterStatus()
	if n.link == nil && (len(status.Members) > 1 || !status.isSoleVoter()) {
		return fmt.Errorf("%s belongs to a cluster: start it with its --node-id and --raft-addr, or see rankd cluster recover", n.Dir)
	}
	// Lowering the timeout ends the wait for a leader, which a sole voter has none of.
	reloaded := n.raft.ReloadableConfig()
	if status.isSoleVoter() {
		reloaded.HeartbeatTimeout--
	}
	return n.raft.ReloadConfig(reloaded)
}

func (n *Node) leads(term uint64, to raft.ServerAddress) bool {
	status, follower := n.ClusterStatus(), peer.MemberAt(to)
	listed, _ := status.member(follower.ID)
	return status.IsLeader() && status.Term == term && listed.Member == follower
}
