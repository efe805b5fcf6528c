package cluster

import (
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/raft"
)

// heldMachine applies no command until release is closed.
type heldMachine struct {
	raft.FSM
	release chan struct{}
}

func (m heldMachine) ApplyBatch(entries []*raft.Log) []any {
	if entries[len(entries)-1].Type == raft.LogCommand {
		<-m.release
	}
	return make([]any, len(entries))
}

// startSoleLeader runs a Raft in memory, on synctest's clock.
func startSoleLeader(t *testing.T, machine raft.BatchingFSM) (*ReadIndex, *Route) {
	g := &Group{lifetime: t.Context(), self: Member{ID: "leader"}}
	config, store, snapshots := raft.DefaultConfig(), raft.NewInmemStore(), raft.NewInmemSnapshotStore()
	config.LocalID, config.Logger = g.self.RaftID(), hclog.NewNullLogger()
	_, transport := raft.NewInmemTransport(g.self.RaftAddress())
	must(t, raft.BootstrapCluster(config, store, store, snapshots, transport, configurationOf([]Member{g.self})))
	var err error
	g.raft, err = raft.NewRaft(config, trackedMachine{machine, &g.applied}, store, store, snapshots, transport)
	must(t, err)
	t.Cleanup(func() { must(t, g.raft.Shutdown().Error()) })
	time.Sleep(10 * config.ElectionTimeout)
	must(t, g.Barrier())
	return &ReadIndex{lifetime: t.Context(), group: g}, &Route{IsLocal: true, term: g.raft.CurrentTerm()}
}

func TestReadWaitsForEveryCommittedEntry(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		machine := heldMachine{release: make(chan struct{})}
		r, route := startSoleLeader(t, machine)
		must(t, r.Confirm(route)) // The last entry is a barrier, which the state machine never sees.

		r.group.raft.Apply(nil, 0)
		synctest.Wait()
		confirmed := make(chan bool, 2)
		go func() { confirmed <- r.Confirm(route) == nil }()
		go func() { confirmed <- r.ConfirmWith(route, "replica", route.term) }()
		synctest.Wait()
		if len(confirmed) > 0 || r.group.HasAppliedCommits() {
			t.Error("a read may run before a committed entry has been applied")
		}
		close(machine.release)
		first, second := <-confirmed, <-confirmed
		if !first || !second || !r.group.HasAppliedCommits() {
			t.Error("a read may not run although the entry has been applied")
		}
	})
}

func TestReadNeedsALocalRouteOfTheLatestTerm(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, route := startSoleLeader(t, heldMachine{})
		for _, stale := range []*Route{{term: route.term}, {IsLocal: true, term: route.term - 1}} {
			if err := r.Confirm(stale); !errors.Is(err, ErrNotLeader) || r.ConfirmWith(stale, "follower", 0) {
				t.Errorf("the route %+v gave %v", stale, err)
			}
		}
		if r.ConfirmWith(route, "follower", route.term+1) {
			t.Error("a follower with a later term has confirmed the leader")
		}
	})
}
