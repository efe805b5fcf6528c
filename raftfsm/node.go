// Package raftfsm makes an engine durable. Writes are gathered into Raft log
// entries, synced, and only then applied. A single node is a Raft group of one.
//
// A Node wires the following parts together, starts them and stops them. Each part owns
// its state, and none of them refers to the Node.
//
//   - The submitter sends each request down the read path or the write path.
//   - The writeQueue holds writes until the committer logs them, or has the forwarder send them to the leader.
//   - The stateMachine applies committed entries, and answers the requests of this node's own proposals.
//   - The readBarrier makes reads linearizable.
//   - The storage is the data folder, and the resourceLimits say what memory and disk are left.
//   - The maintenance runs the periodic work, which includes that of the clockWatch and the upgrader.
//
// Package internal/cluster has the identity, the bootstrap, the membership and the transport.
package raftfsm

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"log/slog"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"rankd/engine"
	"rankd/raftfsm/internal/clock"
	"rankd/raftfsm/internal/cluster"
	"rankd/raftfsm/internal/raftlog"
	"rankd/raftfsm/internal/saver"
	"rankd/raftfsm/internal/verify"
)

// Options configures Open. Dir, Logger and Fatal must be set.
type Options struct {
	Dir    string
	Logger *slog.Logger
	// Fatal is called, on any goroutine, when the log cannot be written or
	// replayed. It must not return.
	Fatal    func(error)
	Cluster  ClusterOptions
	Observer Observer

	Version string // the program's version, which the node reports to other nodes
	// HoldLevel keeps the feature level from rising while this node is a member, so
	// that an older version can still take its place.
	HoldLevel bool
	// TrustClock lets a sole voter start even if its clock says that it last ran very long ago.
	TrustClock bool
	// Frozen makes the node serve its folder read-only, as of the folder's log time. No key expires, no
	// season ends and the feature level stays. The folder must hold data, and the node must be on its own.
	Frozen bool
	// BeforeServing, unless it is nil, is the last step of Recover, which fails with its error. The node has caught up
	// by then, and WriteInOrder works if it leads. The field may be set on the Node until Recover is called.
	BeforeServing func(context.Context) error

	readClock clock.Source // replaces the real clocks in tests
}

// ClusterOptions say how a node reaches other nodes. The zero value is a node on its own.
type ClusterOptions struct {
	Self     Member       // without its ID, which belongs to the data folder
	Listener net.Listener // for other nodes; closed with the node
	TLS      *tls.Config  // for both ends of a connection, or nil
	// Seeds are addresses of other nodes. With MayFound they must list all other nodes,
	// and the nodes form a new cluster if all of them are empty.
	Seeds    []string
	MayFound bool
	// Group, unless it is empty, keeps an empty node from entering a cluster that is not the group of that name.
	Group string
	// ElectionTimeout is how long a leader may be silent. 0 means DefaultElectionTimeout.
	ElectionTimeout time.Duration
}

// DefaultElectionTimeout keeps a failover under 2 s. A failover takes up to five timeouts.
const DefaultElectionTimeout = 350 * time.Millisecond

// Observer is told of each log entry, for metrics.
type Observer interface {
	ObserveBatch(commands int)
	ObserveSync(took time.Duration)
}

// Node is an engine with its log and snapshots. It is safe for concurrent use.
type Node struct {
	Options
	engine  *engine.Engine
	clock   *clock.Clock
	storage *storage
	limits  *resourceLimits
	queue   *writeQueue
	cluster *cluster.Cluster

	machine     *stateMachine
	committer   *committer
	barrier     *readBarrier
	submitter   *submitter
	verifier    *verify.Verifier
	clockWatch  *clockWatch
	maintenance *maintenance

	serving        *atomic.Bool // set from the end of Recover until Close
	findingCluster atomic.Bool
	heldBack       atomic.Bool // BeforeServing is running
	lifetime       context.Context
	endLifetime    context.CancelFunc
	committing     sync.WaitGroup
	workers        sync.WaitGroup
}

// Open claims a data folder, creating it if need be, and checks its log. The
// node serves nothing until Recover has returned.
func Open(options Options) (*Node, error) { return open(options, vfs.Default, saver.DefaultPolicy()) }

func open(options Options, fs vfs.FS, policy saver.Policy) (*Node, error) {
	options.Cluster.ElectionTimeout = cmp.Or(options.Cluster.ElectionTimeout, DefaultElectionTimeout)
	if options.Frozen {
		if err := checkCanFreeze(options, fs); err != nil {
			return nil, err
		}
	}
	store, err := openStorage(options, fs, policy)
	if err != nil {
		return nil, err
	}
	n := &Node{
		Options: options, engine: engine.New(), clock: clock.New(options.readClock),
		storage: store, queue: newWriteQueue(), serving: new(atomic.Bool),
	}
	n.lifetime, n.endLifetime = context.WithCancel(context.Background())
	n.limits = newResourceLimits(n.engine, fs, options.Dir)
	if err := n.openCluster(); err != nil {
		n.endLifetime()
		return nil, errors.Join(err, store.close())
	}
	n.wireRequestPath()
	n.wireMaintenance()
	if link := n.cluster.Link; link != nil {
		n.barrier.source.register(link)
		receiver := &forwardReceiver{engine: n.engine, queue: n.queue, router: n.cluster.Router, serving: n.serving}
		receiver.register(link)
		link.Handle(precomputePath, n.submitter.precomputer.receive)
		learnUsersMethod.Handle(link, n.learnUsers)
		link.Serve(options.Cluster.Listener)
	}
	return n, nil
}

func (n *Node) openCluster() (err error) {
	store, limits := n.storage, n.limits
	n.cluster, err = cluster.New(n.lifetime, cluster.Config{
		Self: n.Cluster.Self, Networked: n.Cluster.Listener != nil, TLS: n.Cluster.TLS,
		Seeds: n.Cluster.Seeds, MayFound: n.Cluster.MayFound, ElectionTimeout: n.Cluster.ElectionTimeout,
		Release: Release{Version: n.Version, MaxLevel: engine.NewestLevel, HoldsLevel: n.HoldLevel || n.Frozen},
		Stores:  store.Stores, Clock: n.clock, Logger: n.Logger,
		Level: n.engine.Level, GroupName: n.groupName, OnRouteChange: n.queue.setLeading,
		RequestSnapshot: func() { _ = store.saver.Start() }, // A snapshot that is already running will do.
	})
	if err != nil {
		return err
	}
	group := n.cluster.Group
	store.retainLogFor = func() []raftlog.Member {
		if limits.isDiskLow() { // A disk that is nearly full has no space to keep entries for followers.
			return nil
		}
		return append(group.Progress(), store.Readers.Progress()...)
	}
	return store.Log.FinishInstall()
}

func (n *Node) wireRequestPath() {
	c := n.cluster
	n.machine = newStateMachine(n.engine, n.storage, n.limits, n.Logger, n.Fatal)
	n.committer = &committer{
		lifetime: n.lifetime, engine: n.engine, clock: n.clock, queue: n.queue, limits: n.limits,
		group: c.Group, router: c.Router, membership: c.Membership, proposals: n.machine.proposals,
		forwarder: &forwarder{engine: n.engine, router: c.Router, link: c.Link}, observer: n.Observer, frozen: n.Frozen,
	}
	n.barrier = newReadBarrier(n.lifetime, n.engine, n.clock, c, n.machine.advanced)
	precomputer := &precomputer{
		lifetime: n.lifetime, engine: n.engine, group: c.Group, router: c.Router, link: c.Link, barrier: n.barrier,
		saver: n.storage.saver, serving: n.serving, logger: n.Logger, builders: newBuilderSlots(),
	}
	n.submitter = &submitter{
		engine: n.engine, clock: n.clock, queue: n.queue, barrier: n.barrier, membership: c.Membership,
		serving: n.serving, logsMessages: c.Link != nil, precomputer: precomputer,
	}
}

func (n *Node) wireMaintenance() {
	c := n.cluster
	n.verifier = verify.New(n.lifetime, verify.Config{
		Group: c.Group, Router: c.Router, Monitor: c.Monitor, Link: c.Link, Digester: n.machine.digester,
		CheckReady: n.submitter.checkServing, LogMarker: n.queue.logDigestMarker,
	})
	n.clockWatch = &clockWatch{engine: n.engine, clock: n.clock, identity: c.Identity, logger: n.Logger}
	n.maintenance = &maintenance{
		lifetime: n.lifetime, engine: n.engine, clock: n.clock, queue: n.queue, limits: n.limits, saver: n.storage.saver,
		cluster: c, clockWatch: n.clockWatch, logger: n.Logger, precomputer: n.submitter.precomputer,
		sweeper:  &sweeper{lifetime: n.lifetime, engine: n.engine, queue: n.queue, router: c.Router, wanted: make(chan struct{}, 1)},
		upgrader: &upgrader{engine: n.engine, queue: n.queue, membership: c.Membership, logger: n.Logger, frozen: n.Frozen},
	}
}

// Close finishes the writes that were accepted and releases the folder. It must
// not run during Recover.
func (n *Node) Close() error {
	n.serving.Store(false)
	n.queue.close()
	n.storage.saver.Close()
	giveUp := time.AfterFunc(2*cluster.LeaderTimeout, n.endLifetime)
	n.committing.Wait()
	giveUp.Stop()
	if n.cluster.Link != nil {
		n.cluster.Link.Close()
	}
	n.endLifetime()
	n.workers.Wait()
	n.machine.stopping.Store(true)
	awaitRaft := n.cluster.Group.Stop()
	n.engine.Close() // Raft waits for a running snapshot, and closing the engine ends that snapshot.
	err := awaitRaft()
	n.engine.Close() // Raft may have applied an entry or restored a snapshot in the meantime.
	return errors.Join(err, n.storage.close())
}

// Engine returns the node's engine, for its figures and its scripts. Commands go through Run or Submit.
func (n *Node) Engine() *engine.Engine { return n.engine }
