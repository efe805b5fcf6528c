// Package relay carries messages, invalidations and wake-ups between the groups of a sharded installation.
//
// A node whose clients need it keeps one stream to the leader of each other group, and says on it what it
// cares about. The asking end is a link, and the leader's end is a listener. Each end gathers what it has
// to say in a buffer, so neither a write nor a client waits for the network while it holds a lock.
package relay

import (
	"context"
	"sync"
	"time"

	"rankd/cmd/rankd/internal/blocking"
	"rankd/cmd/rankd/internal/groups"
	"rankd/cmd/rankd/internal/pubsub"
	"rankd/cmd/rankd/internal/tracking"
	"rankd/engine"
	"rankd/raftfsm"
)

const (
	streamMethod = "relay"
	// tidyInterval is how often a node with links looks for those that it no longer needs.
	tidyInterval = time.Second
)

// Options has the parts of a server that the relay connects with those of other nodes.
type Options struct {
	Node     *raftfsm.Node
	Groups   *groups.Groups
	Broker   *pubsub.Broker
	Tracking *tracking.Table
	Blocking *blocking.Dispatcher
	TopLists Follower
}

// Follower follows keys beside the tracking table, as the top lists do.
type Follower interface {
	Changed(db int, name []byte)
	Follows(name string) bool
	Count() int
}

// Relay is safe for concurrent use. It does nothing while sharding is off.
type Relay struct {
	Options
	source   source
	ctx      context.Context
	stop     context.CancelFunc
	running  sync.WaitGroup
	hasLinks chan struct{} // holds one value, which starts the timer for tidying

	// mu guards the fields below and those of the links. It is taken before the locks in Options.
	mu       sync.Mutex
	links    map[string]*link // by the name of the group
	events   engine.KeyspaceEvents
	prefixes [][]byte
	// subscribedAt has the start of each subscription since sharding was enabled, so that none gets older messages from a backlog.
	subscribedAt  map[topic]time.Time
	confirmations Ticket // counts the rounds that groups have confirmed
	tidiedAt      Ticket
	lastProbeID   int
}

// New makes a relay. The node must not have begun to recover. Run must be called.
func New(options Options) *Relay {
	r := &Relay{Options: options, links: map[string]*link{}, subscribedAt: map[topic]time.Time{}, hasLinks: make(chan struct{}, 1)}
	r.ctx, r.stop = context.WithCancel(context.Background())
	r.Groups.HandleStream(streamMethod, r.serve)
	r.Groups.Handle(fenceMethod, r.source.fence)
	return r
}

// Run keeps the links in step with the groups until closed is closed, and then ends them.
func (r *Relay) Run(closed <-chan struct{}) {
	var tidyTime <-chan time.Time
	changed := r.Groups.Changed()
	for {
		select {
		case <-closed:
			r.mu.Lock()
			r.stop() // No link starts from now on.
			r.mu.Unlock()
			r.running.Wait()
			return
		case <-changed:
			changed = r.Groups.Changed()
			r.followGroups()
		case <-r.hasLinks:
			if tidyTime == nil {
				tidyTime = time.After(tidyInterval)
			}
		case <-tidyTime:
			tidyTime = nil
			r.tidy()
		}
	}
}

func (r *Relay) followGroups() {
	r.mu.Lock()
	defer r.mu.Unlock()
	view := r.Groups.View()
	if view == nil {
		return
	}
	for name, l := range r.links {
		if group := view.Group(name); group == nil || group.ID != l.groupID {
			l.close()
		}
		l.wakeStrayProbes(view)
	}
	if len(r.links) == 0 { // Sharding may just have been enabled.
		r.prefixes = r.Tracking.ForeignPrefixes()
	}
	if r.needsAllGroups() {
		for _, group := range view.Groups {
			if r.links[group.Name] == nil {
				// The group may have changed keys with a prefix before its link is up.
				r.linkTo(group).hasMissed = true
			}
		}
	}
}

func (r *Relay) needsAllGroups() bool { return len(r.prefixes) > 0 || !r.Broker.IsEmpty() }

// linkToAll must be called only while sharding is on.
func (r *Relay) linkToAll() {
	for _, group := range r.Groups.View().Groups {
		r.linkTo(group)
	}
}

// tidy makes sure that other groups do no work for clients that have left.
func (r *Relay) tidy() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.forgetUnusedKeys()
	needsAll := r.needsAllGroups()
	for _, l := range r.links {
		if !l.wasUsed && !needsAll && len(l.keys) == 0 && len(l.probes) == 0 {
			l.close()
		}
		l.stopTrackingIfIdle()
		l.wasUsed = false
	}
	if len(r.links) > 0 {
		signal(r.hasLinks)
	}
}

// signal leaves a value in a channel that has room for one.
func signal(c chan struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}
