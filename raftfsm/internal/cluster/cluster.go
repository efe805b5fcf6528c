// Package cluster makes a node a member of a Raft group. It knows who the members are and
// who leads, and nothing of commands or data. Each type has one job, and uses only types
// that come before it in this list:
//
//   - Identity ties the data folder to one cluster.
//   - Group runs Raft over the transport of package peer, and describes its state.
//   - Router knows the leader, and sends calls there.
//   - ReadIndex confirms, for a read, that this node still leads.
//   - Monitor polls the other members for their releases and clocks.
//   - Membership adds, promotes and removes members, and transfers the leadership.
//   - Bootstrap founds or joins a cluster.
//
// Locks are taken in this order: Membership's lock, then Group's lock on proposals.
package cluster

import (
	"context"
	"crypto/tls"
	"log/slog"
	"sync"
	"time"

	"rankd/raftfsm/internal/clock"
	"rankd/raftfsm/internal/peer"
	"rankd/raftfsm/internal/raftlog"
	"rankd/raftfsm/internal/snapstore"
	"rankd/wal"
)

// Stores are the parts of the data folder that Raft uses.
type Stores struct {
	Dir       string // named in error messages
	WAL       *wal.Store
	Log       *raftlog.Store // in front of WAL
	Snapshots *snapstore.Store
	Readers   *raftlog.Readers
}

// Config configures New.
type Config struct {
	Self Member // without its ID, which comes from the data folder
	// Networked is false for a node on its own, which has no port for other nodes.
	Networked       bool
	TLS             *tls.Config
	Seeds           []string
	MayFound        bool
	ElectionTimeout time.Duration
	Release         Release

	Stores Stores
	Clock  *clock.Clock
	Logger *slog.Logger

	// Level returns the feature level of the data.
	Level func() int
	// GroupName returns the value for Status.Group.
	GroupName func() string
	// OnRouteChange is told whether this node leads, before each new route is published.
	OnRouteChange func(leading bool)
	// RequestSnapshot starts a snapshot unless one is running.
	RequestSnapshot func()
}

// Cluster holds the parts of this package, wired together.
type Cluster struct {
	Link       *peer.Link // nil for a node on its own
	Identity   *Identity
	Group      *Group
	Router     *Router
	ReadIndex  *ReadIndex
	Monitor    *Monitor
	Membership *Membership
	Bootstrap  *Bootstrap
}

// New loads the node's identity, or creates one, and registers this package's calls on the
// link. The caller makes the link serve. Every wait in the cluster ends when lifetime does.
func New(lifetime context.Context, config Config) (*Cluster, error) {
	identity, err := loadIdentity(config.Stores.WAL)
	if err != nil {
		return nil, err
	}
	self := config.Self
	self.ID = identity.current().Node
	c := &Cluster{Identity: identity}
	if config.Networked {
		c.Link = peer.NewLink(self, config.TLS, config.Logger)
		identity.publishTo(c.Link)
	}
	prober := prober{selfID: self.ID, link: c.Link}
	c.Group = &Group{
		lifetime: lifetime, self: self, release: config.Release, electionTimeout: config.ElectionTimeout,
		identity: identity, stores: config.Stores, link: c.Link, clock: config.Clock, level: config.Level, name: config.GroupName, logger: config.Logger,
	}
	c.Router = &Router{lifetime: lifetime, group: c.Group, link: c.Link, prober: prober, onChange: config.OnRouteChange, logger: config.Logger}
	c.Router.set(Member{}, 0)
	c.ReadIndex = &ReadIndex{lifetime: lifetime, group: c.Group, poll: termPoll{lifetime: lifetime, selfID: self.RaftID(), link: c.Link}}
	c.Monitor = &Monitor{lifetime: lifetime, group: c.Group, identity: identity, prober: prober, clock: config.Clock}
	c.Membership = &Membership{
		lifetime: lifetime, group: c.Group, router: c.Router, monitor: c.Monitor, identity: identity,
		requestSnapshot: config.RequestSnapshot, logger: config.Logger,
	}
	c.Bootstrap = &Bootstrap{
		lifetime: lifetime, self: self, seeds: config.Seeds, mayFound: config.MayFound, networked: config.Networked,
		stores: config.Stores, identity: identity, group: c.Group, membership: c.Membership, prober: prober, logger: config.Logger,
	}
	if c.Link != nil {
		statusMethod.Handle(c.Link, func(peer.Empty) (Status, error) { return c.Group.Status(), nil })
		c.Link.HandleFrames(termPath, c.ReadIndex.tellTerm)
		joinMethod.Handle(c.Link, c.Membership.handleJoin)
		removeMethod.Handle(c.Link, c.Membership.handleRemove)
		transferMethod.Handle(c.Link, c.Membership.handleTransfer)
	}
	return c, nil
}

// StartWorkers starts the goroutines that track the leader and keep the configuration up to
// date. Raft must have been started.
func (c *Cluster) StartWorkers(workers *sync.WaitGroup) {
	workers.Go(func() { c.Router.trackLeader(c.prepareToLead) })
	if c.Link != nil {
		workers.Go(c.Bootstrap.announce)
		workers.Go(c.Membership.reconcile)
	}
}

// prepareToLead runs after this node has won an election, and before it serves as the leader.
func (c *Cluster) prepareToLead() {
	c.Membership.checkSoleVoter()
	c.Monitor.confirmClock()
}
