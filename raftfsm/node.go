// Package raftfsm makes an engine durable. Writes are gathered into Raft log
// entries, synced, and only then applied. A single node is a Raft group of one.
package raftfsm

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/hashicorp/raft"

	"rankd/engine"
	"rankd/raftfsm/internal/datadir"
	"rankd/raftfsm/internal/peer"
	"rankd/raftfsm/internal/snapstore"
	"rankd/wal"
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

	Version string // of the program, as other nodes are told
	// HoldLevel keeps the feature level from rising while this node is a member, so
	// that an older version can still take its place.
	HoldLevel bool
	// TrustClock lets a sole voter start however long ago its clock says that it last ran.
	TrustClock bool

	readClock func() (system, monotonic time.Duration) // for tests
}

// Observer hears of each log entry, for metrics.
type Observer interface {
	ObserveBatch(commands int)
	ObserveSync(took time.Duration)
}

// Node is an engine with its log and snapshots. It is safe for concurrent use.
type Node struct {
	Options
	engine    *engine.Engine
	dir       *datadir.Dir
	log       *wal.Store
	snapshots *snapstore.Store
	// snapshotLoaded says that the engine holds what the stored snapshot does, if there is one.
	snapshotLoaded atomic.Bool

	machine *stateMachine
	queue   *writeQueue
	saver   *saver
	room    *room
	clock   *clock

	self       Member
	identityMu sync.Mutex
	identity   identity
	link       *peer.Link // nil for a node on its own

	raftLog     *logStore
	raftStarted atomic.Bool // guards the next two
	raft        *raft.Raft
	transport   *peer.Transport

	// Locks are taken in this order. proposing is read-held while an entry is on
	// its way, and held to hand over the leadership.
	membershipMu sync.Mutex
	proposing    sync.RWMutex

	route                   atomic.Pointer[route]
	soleVoter               atomic.Bool // it leads, and nobody else can
	confirmations, catchUps rounds
	currentAt               atomic.Pointer[time.Time] // when the last catch-up that worked began

	reports          reports
	seasonsCorrected atomic.Bool // this process has checked the seasons against its zone data
	verifying        sync.Mutex  // held by the leader during a Verify

	ready      atomic.Bool
	lifetime   context.Context
	end        context.CancelFunc
	committing sync.WaitGroup
	workers    sync.WaitGroup
}

// Open claims a data folder, creating it if need be, and checks its log. The
// node serves nothing until Recover has returned.
func Open(options Options) (*Node, error) { return open(options, vfs.Default, defaultSavePolicy) }

func open(options Options, fs vfs.FS, policy savePolicy) (n *Node, err error) {
	n = &Node{Options: options, engine: engine.New(), queue: newWriteQueue(), clock: newClock(options.readClock)}
	n.lifetime, n.end = context.WithCancel(context.Background())
	n.Cluster.ElectionTimeout = cmp.Or(n.Cluster.ElectionTimeout, DefaultElectionTimeout)
	n.confirmations.work, n.catchUps.work = n.commitBarrier, n.catchUp
	n.currentAt.Store(new(time.Time))
	n.setRoute(Member{}, 0)
	n.room = newRoom(n.engine, fs, options.Dir)
	if n.dir, err = datadir.Open(fs, options.Dir); err != nil {
		return nil, err
	}
	if err := n.openStores(fs); err != nil {
		_ = n.dir.Close() // the refusal is the error to report
		return nil, err
	}
	n.saver = newSaver(n.snapshots, policy, options.Logger)
	n.machine = &stateMachine{
		engine: n.engine, saver: n.saver, room: n.room, fatal: options.Fatal, advanced: make(chan struct{}, 1),
		digester: newDigester(n.engine), raiseFormat: n.dir.RaiseFormat,
	}
	n.engine.EntryStarted = func() { n.machine.entryStart = time.Now() }
	n.self = n.Cluster.Self
	if n.self.ID = n.identity.Node; n.Cluster.Listener != nil {
		n.serveOtherNodes()
	}
	return n, nil
}

func (n *Node) openStores(fs vfs.FS) (err error) {
	n.snapshots, err = snapstore.Open(fs, n.dir.SnapshotPath(), snapstore.Options{
		NewChecker: engine.NewSnapshotChecker, OnDamage: n.replaceDamagedSnapshot, OnRefusal: n.noteRefusedSnapshot,
	})
	if err != nil {
		return err
	}
	latest, _, _ := n.snapshots.Latest()
	n.log, err = wal.Open(n.dir.LogPath(), wal.Options{
		FS: fs, Logger: n.Logger, SnapshotIndex: latest.Index, Fatal: n.Fatal,
		MustExist: !n.dir.IsNew(), BeforeWrite: n.prepareFirstWrite,
	})
	if err != nil {
		return err
	}
	n.raftLog = &logStore{LogStore: n.log, node: n}
	if err := cmp.Or(n.loadIdentity(), n.raftLog.dropReplaced()); err != nil {
		return errors.Join(err, n.log.Close())
	}
	return nil
}

// prepareFirstWrite keeps a folder with a damaged snapshot as it is. An ordinary
// start writes nothing until it has loaded the snapshot, and so reads it only once.
func (n *Node) prepareFirstWrite() error {
	if !n.snapshotLoaded.Load() {
		if err := n.snapshots.Check(func(int) bool { return true }); err != nil {
			return n.cannotLoadSnapshot(err)
		}
	}
	if err := n.dir.FinishCreation(); err != nil {
		return err
	}
	return n.snapshots.Prepare()
}

// Close finishes the writes that were accepted and releases the folder. It must
// not run during Recover.
func (n *Node) Close() error {
	n.ready.Store(false)
	n.queue.close()
	n.saver.close()
	giveUp := time.AfterFunc(2*leaderPatience, n.end)
	n.committing.Wait()
	if giveUp.Stop(); n.link != nil {
		n.link.Close()
	}
	n.end()
	n.workers.Wait()
	n.machine.stopping.Store(true)
	var err error
	if n.raft != nil {
		shutdown := n.raft.Shutdown()
		if n.transport != nil {
			_ = n.transport.Close() // It never fails.
		}
		n.engine.Close() // Raft waits for a running snapshot, and this ends it.
		err = shutdown.Error()
	}
	n.engine.Close()
	return errors.Join(err, n.log.Close(), n.dir.Close())
}

// Status describes a node.
type Status struct {
	Loading       bool
	FreeDiskBytes int
	SaveStatus

	SnapshotChecks   int       // reads of the stored snapshot that reached its end or met damage
	DamagedSnapshots int       // found damaged or missing since the start
	SnapshotDamaged  bool      // the stored one is, and has yet to be replaced
	LastGoodCheck    time.Time // zero if there has been none since the start
}

// Status describes the node now. It never waits for a command.
func (n *Node) Status() Status {
	checks := n.snapshots.CheckStatus()
	return Status{
		Loading: !n.ready.Load(), FreeDiskBytes: int(n.room.freeBytes.Load()), SaveStatus: n.saver.status(),
		SnapshotChecks: checks.Checks, DamagedSnapshots: checks.Damaged, SnapshotDamaged: n.snapshots.IsDamaged(), LastGoodCheck: checks.LastGood,
	}
}

// Engine is the node's engine, for its figures and its scripts. Commands go through Run.
func (n *Node) Engine() *engine.Engine { return n.engine }
