package cluster

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"math"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/raft"

	"rankd/engine"
	"rankd/raftfsm/internal/await"
	"rankd/raftfsm/internal/clock"
	"rankd/raftfsm/internal/peer"
	"rankd/raftfsm/internal/raftlog"
)

// Group runs this node's Raft and its transport, and describes their state.
type Group struct {
	lifetime        context.Context
	self            Member
	release         Release
	electionTimeout time.Duration
	identity        *Identity
	stores          Stores
	link            *peer.Link // nil for a node on its own
	clock           *clock.Clock
	level           func() int
	name            func() string
	logger          *slog.Logger

	// Status may run during Start, and reads raft and transport only once started is set.
	started   atomic.Bool
	raft      *raft.Raft
	transport *peer.Transport // nil for a node on its own

	// proposing is read-locked while an entry is on its way to the log, and locked to transfer the leadership.
	proposing sync.RWMutex
	releases  releaseCache
	applied   appliedIndex
}

// Self returns this node.
func (g *Group) Self() Member { return g.self }

// Raft returns nil before Start.
func (g *Group) Raft() *raft.Raft { return g.raft }

// Start starts Raft, which begins to apply the committed part of the log to machine.
func (g *Group) Start(machine raft.BatchingFSM) (err error) {
	if err := g.stores.writeFirstEntry(g.identity.current().Founders); err != nil {
		return err
	}
	config := g.raftConfig()
	var transport raft.Transport
	var log raft.LogStore = g.stores.Log
	if g.link == nil {
		_, transport = raft.NewInmemTransport(g.self.RaftAddress())
	} else {
		g.transport = g.link.NewTransport(peer.TransportOptions{
			Logger: config.Logger, Log: g.stores.Log.WholeEntries(), IsHeaderOnly: raftlog.IsHeaderOnly,
			BatchEntries: raftlog.BatchEntries, SnapshotEnd: g.stores.Snapshots.LastEntry, Leads: g.leads,
		})
		transport, log = g.transport, g.transport.WithEarlyAppends(log)
	}
	g.raft, err = raft.NewRaft(config, trackedMachine{machine, &g.applied}, log, g.stores.WAL, g.stores.Snapshots, transport)
	if err != nil {
		return err
	}
	g.started.Store(true)
	if g.transport != nil {
		g.transport.Start(g.raft)
	}
	status := g.Status()
	if g.link == nil && (len(status.Members) > 1 || !status.isSoleVoter()) {
		return fmt.Errorf("%s belongs to a cluster: start it with its --node-id and --raft-addr, or see rankd cluster recover", g.stores.Dir)
	}
	// A sole voter need not wait for an election timeout. Lowering the timeout makes Raft start the election now.
	reloaded := g.raft.ReloadableConfig()
	if status.isSoleVoter() {
		reloaded.HeartbeatTimeout--
	}
	return g.raft.ReloadConfig(reloaded)
}

func (g *Group) raftConfig() *raft.Config {
	config := raft.DefaultConfig()
	config.LocalID = g.self.RaftID()
	config.Logger = raftLogger(g.logger)
	config.NoSnapshotRestoreOnStart = true
	config.ShutdownOnRemove = false
	config.NoLegacyTelemetry = true
	// Raft wants the heartbeat timeout to be no shorter than the lease. The extra nanosecond lets Start lower it.
	config.LeaderLeaseTimeout = g.electionTimeout
	config.HeartbeatTimeout = g.electionTimeout + 1
	config.ElectionTimeout = g.electionTimeout + 1
	// An idle follower learns of a commit only after this time, unless one of its reads asks the leader.
	config.CommitTimeout = 5 * time.Millisecond
	// Package saver decides when to take a snapshot, and package raftlog decides which entries outlive it.
	config.SnapshotThreshold = math.MaxUint64
	config.TrailingLogs = 0
	// This limit only sizes the state machine's batches, because the transport sizes appends by bytes.
	config.MaxAppendEntries = raftlog.BatchEntries
	return config
}

// Stop starts to shut down Raft and the transport. The returned function waits until Raft has stopped.
func (g *Group) Stop() (wait func() error) {
	if g.raft == nil {
		return func() error { return nil }
	}
	shutdown := g.raft.Shutdown()
	if g.transport != nil {
		_ = g.transport.Close() // Closing the transport never fails.
	}
	return shutdown.Error
}

// BeginProposal must come before an entry is proposed, and EndProposal once the entry is
// committed or has failed. The leadership is not transferred between the two calls.
func (g *Group) BeginProposal() { g.proposing.RLock() }

// EndProposal ends what BeginProposal began.
func (g *Group) EndProposal() { g.proposing.RUnlock() }

// holdProposals waits for the proposals in flight, and holds back new proposals until resume is called.
func (g *Group) holdProposals() (resume func()) {
	g.proposing.Lock()
	return g.proposing.Unlock
}

// Barrier commits an empty entry, and waits until all earlier entries have been applied.
func (g *Group) Barrier() error {
	future := g.raft.Barrier(0)
	if err := await.Future(g.lifetime, future); err != nil {
		return err
	}
	g.applied.advanceTo(future.(raft.IndexFuture).Index())
	return nil
}

// HasAppliedCommits reports whether this leader has applied all that it has committed.
func (g *Group) HasAppliedCommits() bool { return g.raft.CommitIndex() <= g.applied.index.Load() }

// NoteCommit tells this follower that the leader of a term has committed up to an index.
func (g *Group) NoteCommit(term, index uint64) { g.transport.NoteCommit(term, index) }

// latestServers returns the latest configuration, which need not be committed. The caller must not change it.
func (g *Group) latestServers() []raft.Server {
	return g.raft.GetConfiguration().Configuration().Servers
}

// leads reports whether this node still replicates to an address in a term.
func (g *Group) leads(term uint64, to raft.ServerAddress) bool {
	status := g.Status()
	follower := peer.MemberAt(to)
	listed, _ := status.byID(follower.ID)
	return status.IsLeader() && status.Term == term && listed.Member == follower
}

// HasOneVoter reports whether the configuration gives only this node a vote.
func (g *Group) HasOneVoter() bool { return g.Status().isSoleVoter() }

// Status returns this node's own view of the cluster. It never waits.
func (g *Group) Status() Status {
	s := Status{Cluster: g.identity.current().Cluster, Self: g.self, Level: g.level(), Release: g.release, Clock: g.clock.System(), Group: g.name()}
	if !g.started.Load() {
		return s
	}
	leader, _ := g.raft.LeaderWithID()
	s.Leader = peer.MemberAt(leader)
	s.Term = g.raft.CurrentTerm()
	s.CommitIndex = g.raft.CommitIndex()
	s.LastIndex = g.raft.LastIndex()
	if !s.IsLeader() {
		s.LeaderSilence = time.Since(g.raft.LastContact())
	}
	for _, server := range g.latestServers() {
		m := MemberStatus{Member: peer.MemberAt(server.Address), Voter: server.Suffrage == raft.Voter, Silence: -1}
		if m.ID == g.self.ID {
			m.MatchIndex = s.LastIndex
			m.Silence = 0
		} else if s.IsLeader() && g.transport != nil {
			p := g.transport.Progress(server.ID, s.Term)
			m.MatchIndex, m.Installing, m.LastError = p.MatchIndex, p.Installing, p.LastError
			if !p.Contact.IsZero() {
				m.Silence = time.Since(p.Contact)
			}
		}
		s.Members = append(s.Members, m)
	}
	return g.withReleases(s)
}

// withReleases fills in the level and the releases that a status lacks. The status of a
// leader of the first release has none of them.
func (g *Group) withReleases(s Status) Status {
	s.Level = max(s.Level, engine.FirstLevel)
	for i := range s.Members {
		m := &s.Members[i]
		if m.ID == g.self.ID {
			m.Release = g.release
		}
		m.Release = cmp.Or(m.Release, g.releases.get(m.ID))
	}
	return s
}

// Progress returns the progress of all members, from which the log decides what to keep for them.
func (g *Group) Progress() (members []raftlog.Member) {
	for _, m := range g.Status().Members {
		members = append(members, raftlog.Member{MatchIndex: m.MatchIndex, Installing: m.Installing, Silence: m.Silence, Failing: m.LastError != ""})
	}
	return members
}
