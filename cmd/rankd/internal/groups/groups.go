// Package groups connects the Raft groups of an installation.
//
// Each group replicates a directory of all groups, so that it can find them again after a restart. Each node
// watches every group's leader over a lasting stream, on which that leader sends heartbeats and changes. From those
// the node builds a View: who owns which slot, who leads, and who is down. Other packages register handlers
// here, and call those of other groups.
//
// Locks are taken in this order: Groups.syncing or Groups.storing, then Groups.mu.
package groups

import (
	"context"
	"errors"
	"log/slog"
	"math"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"rankd/engine"
	"rankd/engine/handover"
	"rankd/engine/resp"
	"rankd/raftfsm"
)

const (
	// MaxGroups is the most groups that an installation has at one time.
	MaxGroups = 1000

	// leaderTimeout is how long a group may be without a leader before it counts as down. A node's own clients wait as long.
	leaderTimeout = 3 * time.Second
	// A leader that has been replaced still gets answerGrace to answer the calls that it has.
	answerGrace   = 500 * time.Millisecond
	retryInterval = 50 * time.Millisecond
)

// Options configures New.
type Options struct {
	Name           string // the value of --group, or empty
	Meet           string // the value of --meet, or empty
	ClusterAddress string // where clients reach this node's cluster port, or empty
	Logger         *slog.Logger
	// Stop is called when the node must serve no more, because its group has been removed or replaced.
	Stop func(error)
}

// Groups is one node's link to all groups. It is safe for concurrent use.
type Groups struct {
	options Options
	node    *raftfsm.Node
	engine  *engine.Engine
	self    Node

	lifetime context.Context
	end      context.CancelFunc
	workers  sync.WaitGroup

	// These fields do not change once the node has begun to recover.
	calls         map[string]callHandler
	streams       map[string]streamHandler
	beforeServing []func(context.Context) error
	describeMoves func() []MoveStatus
	maxMemory     func() int
	guard         func() Guard

	view    atomic.Pointer[View]
	local   atomic.Pointer[Group]
	changed atomic.Pointer[chan struct{}]
	// joined is set once the group may act in the installation, which is just before the hooks of BeforeServing run.
	joined     atomic.Bool
	exchanging atomic.Bool
	recovered  atomic.Bool // the node has applied its log

	syncing sync.Mutex // is held to take in the state of this node's own group
	storing sync.Mutex // is held to log the directory
	stored  storedCache

	mu sync.Mutex
	// id and name are those of this node's group, and cluster is the ID of its Raft cluster. The name is empty while sharding is off.
	id, name, cluster string
	directory         directory // what is stored, and what has been heard since
	digest            uint64    // of the directory
	merged            []uint64  // the latest digests of directories that this one includes
	claims            handover.Claims
	table             *handover.Table // the latest table whose claims have been merged
	own               *peer
	peers             map[string]*peer  // the other groups, by ID
	members           []Node            // those of this group, by Raft's configuration
	clusterAddresses  map[string]string // what members have said of themselves, by their IDs
	guards            map[string]Guard  // likewise
	warnedOpenAt      time.Time
	leading           context.Context // nil unless this node leads; ends when it stops leading
	endLeading        context.CancelFunc
	term              uint64 // the term of leading
}

// New must be called before the node recovers. Close must be called before the node's.
func New(node *raftfsm.Node, options Options) *Groups {
	g := &Groups{
		options: options, node: node, engine: node.Engine(), self: nodeOf(node.ClusterStatus().Self),
		calls: map[string]callHandler{}, streams: map[string]streamHandler{}, peers: map[string]*peer{},
		guards: map[string]Guard{}, guard: func() Guard { return Open },
	}
	g.lifetime, g.end = context.WithCancel(context.Background())
	g.self.ClusterAddress = options.ClusterAddress
	g.members, g.clusterAddresses = []Node{g.self}, map[string]string{g.self.ID: g.self.ClusterAddress}
	g.own = g.newPeer("")
	changed := make(chan struct{})
	g.changed.Store(&changed)
	g.publish()

	g.streams[watchMethod] = streamHandler{serve: g.serveWatch, access: anyLeader}
	exchangeMethod.handle(g, anyMember, g.answerExchange)
	directoryMethod.Handle(g, g.answerDirectory)
	claimsMethod.handle(g, anyLeader, g.answerClaims)
	statusMethod.handle(g, anyLeader, g.answerStatus)
	meetMethod.handle(g, anyone, g.answerMeet)
	admitMethod.Handle(g, g.answerAdmit)
	removeMethod.Handle(g, g.answerRemove)
	leaveMethod.Handle(g, g.answerLeave)
	giveUpMethod.Handle(g, g.answerGiveUp)
	reachesMethod.handle(g, anyLeader, g.answerReaches)
	g.handleOperations()
	node.BeforeServing = g.start
	g.streams[snapshotMethod] = streamHandler{serve: g.serveSnapshot, access: anyNode}
	wasRemovedMethod.handle(g, anyone, g.answerWasRemoved)
	if options.Meet != "" {
		g.workers.Go(g.askIfRemoved)
	}
	return g
}

// Close ends all calls, streams and watches.
func (g *Groups) Close() {
	g.mu.Lock()
	g.end()
	g.mu.Unlock()
	g.workers.Wait()
}

// View returns nil while sharding is off. It takes no lock.
func (g *Groups) View() *View { return g.view.Load() }

// CurrentView is like View, for a caller that has found sharding on in the engine. The view follows the
// engine on another goroutine, so just after enabling it may have yet to be made.
func (g *Groups) CurrentView() *View {
	if g.View() == nil && g.engine.Slots() != nil {
		g.syncLocal()
	}
	return g.View()
}

// Local returns this node's group, and takes no lock. While sharding is off, that group has no name and all slots.
func (g *Groups) Local() *Group { return g.local.Load() }

// Self returns this node.
func (g *Groups) Self() Node { return g.self }

// Changed returns a channel that is closed when View or Local next changes. Call it before them.
func (g *Groups) Changed() <-chan struct{} { return *g.changed.Load() }

// Leading returns nil unless this node leads its group. The context ends when it stops leading.
func (g *Groups) Leading() context.Context {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.leading
}

// BeforeServing adds a step to the start of a node with sharding. It runs once the group has joined, while clients still get LOADING.
func (g *Groups) BeforeServing(step func(context.Context) error) {
	g.beforeServing = append(g.beforeServing, step)
}

// Log runs one control call through the log of this node's group, and returns the reply as RESP. An error reply becomes the error.
func (g *Groups) Log(call engine.Call) (reply []byte, err error) {
	request := &raftfsm.Request{Request: engine.Request{Out: &resp.Writer{LimitBytes: math.MaxInt}, Calls: []engine.Call{call}}}
	g.node.WriteInOrder([]*raftfsm.Request{request})
	reply = request.Out.Buffer
	if len(reply) == 0 || reply[0] != '-' {
		return reply, nil
	}
	message := strings.TrimSpace(string(reply[1:]))
	if strings.HasPrefix(message, "UNKNOWN") {
		return nil, errors.New(message)
	}
	return nil, &Refusal{Reason: message}
}

// forEachGroup runs visit for each group, some at the same time, and waits for all.
func (g *Groups) forEachGroup(list []*Group, visit func(i int, group *Group)) {
	const maxAtOnce = 128
	var visits sync.WaitGroup
	running := make(chan struct{}, maxAtOnce)
	for i, group := range list {
		running <- struct{}{}
		visits.Go(func() {
			visit(i, group)
			<-running
		})
	}
	visits.Wait()
}

// await returns true once a condition on the view holds, and false if ctx ends first.
func (g *Groups) await(ctx context.Context, holds func() bool) bool {
	for {
		changed := g.Changed()
		if holds() {
			return true
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return false
		}
	}
}

// Sleep returns false if ctx ends first.
func Sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}
