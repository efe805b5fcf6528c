// Package move gives slots from one group to another. It does the I/O for package handover, which makes all decisions.
package move

import (
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"rankd/cmd/rankd/internal/groups"
	"rankd/engine"
	"rankd/engine/handover"
	"rankd/engine/slot"
	"rankd/raftfsm"
)

// Hooks let other state of a group keep pace with a move. Each may be nil.
type Hooks struct {
	// BeforeFreeze runs on the source's leader once all keys have been read, while the copy goes on.
	// It is repeated after an error, and the move is aborted if it has not succeeded within a minute.
	BeforeFreeze func(context.Context, *handover.Move) error
	// BeforeReady runs on the target's leader in each attempt, while the slots are frozen. It is
	// repeated after an error for as long as the freeze may last.
	BeforeReady func(context.Context, *handover.Move) error
	// BeforeGain returns the Data for a step of the kind Settle or Adopt, given the slots that the step begins to serve.
	BeforeGain func(slot.Set) ([]byte, error)
}

// Mover is one node's part in moves. It is safe for concurrent use.
type Mover struct {
	// Hooks must be set before the node recovers.
	Hooks Hooks

	node   *raftfsm.Node
	engine *engine.Engine
	groups *groups.Groups
	logger *slog.Logger

	stop    context.CancelFunc
	running sync.WaitGroup
	report  atomic.Pointer[report]
}

// New must be called before the node recovers. Close must be called before that of the groups.
func New(node *raftfsm.Node, all *groups.Groups, logger *slog.Logger) *Mover {
	m := &Mover{node: node, engine: node.Engine(), groups: all, logger: logger}
	m.report.Store(new(report))
	m.handleCalls()
	all.DescribeMoves(m.describe)
	lifetime, stop := context.WithCancel(context.Background())
	m.stop = stop
	m.running.Go(func() { m.run(lifetime) })
	return m
}

// Close stops this node's work. A move goes on under the next leader.
func (m *Mover) Close() {
	m.stop()
	m.running.Wait()
}

// run drives the group's moves whenever this node leads.
func (m *Mover) run(lifetime context.Context) {
	if !m.awaitSharding(lifetime) {
		return
	}
	for lifetime.Err() == nil {
		leader, changed := m.node.Leader()
		term, endTerm := context.WithCancel(lifetime)
		var driving sync.WaitGroup
		if leader.ID == m.groups.Self().ID {
			driving.Go(func() { (&driver{Mover: m}).run(term) })
		}
		for isSame := true; isSame && lifetime.Err() == nil; {
			select {
			case <-changed:
			case <-lifetime.Done():
			}
			var next raftfsm.Member
			next, changed = m.node.Leader()
			isSame = next.ID == leader.ID
		}
		endTerm()
		driving.Wait()
	}
}

// awaitSharding also waits until the node serves, because a group that has come back from older data is paused only by then.
func (m *Mover) awaitSharding(lifetime context.Context) bool {
	const pollInterval = 20 * time.Millisecond
	for {
		table, changed := m.engine.WatchSlots()
		var poll <-chan time.Time
		if table != nil {
			if !m.node.Status().Loading {
				return true
			}
			poll = time.After(pollInterval)
		}
		select {
		case <-changed:
		case <-poll:
		case <-lifetime.Done():
			return false
		}
	}
}
