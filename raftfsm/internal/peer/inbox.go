package peer

import (
	"math"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/hashicorp/raft"
)

const (
	// Raft's main loop blocks once 128 batches wait for the state machine. This is
	// under half of that, since the batches of one call may not be counted yet.
	maxQueuedBatches = 60
	// A heartbeat waits this long for the main loop before it is answered without it.
	heartbeatPatience = 20 * time.Millisecond
)

// inbox stands before Raft's main loop, and keeps a busy follower from seeming to be down.
type inbox struct {
	raft         Raft
	batchEntries uint64
	calls        chan raft.RPC // unbuffered, so a send ends when the main loop takes the call
	closed       <-chan struct{}

	freeBatches uint64 // at least this many more fit under maxQueuedBatches
	// excusedUntil is how long the call that the main loop took last may rightly keep it, since epoch.
	excusedUntil atomic.Int64
	epoch        time.Time
}

func newInbox(batchEntries int, closed <-chan struct{}) *inbox {
	return &inbox{batchEntries: uint64(batchEntries), calls: make(chan raft.RPC), closed: closed, epoch: time.Now()}
}

func (b *inbox) run(arrivals <-chan raft.RPC) {
	for {
		select {
		case call := <-arrivals:
			b.pass(call)
		case <-b.closed:
			return
		}
	}
}

func (b *inbox) pass(call raft.RPC) {
	if ask, isAppend := call.Command.(*raft.AppendEntriesRequest); isAppend {
		b.limitCommit(ask)
	}
	select {
	case b.calls <- call:
	case <-b.closed:
		return
	}
	if _, isSnapshot := call.Command.(*raft.InstallSnapshotRequest); isSnapshot {
		b.excusedUntil.Store(math.MaxInt64)
	} else {
		b.excusedUntil.Store(int64(time.Since(b.epoch) + stallTimeout))
	}
}

// limitCommit tells Raft of no more commits than the state machine's queue has room for.
// The entries are stored all the same, and the leader repeats its commit index in every append.
func (b *inbox) limitCommit(ask *raft.AppendEntriesRequest) {
	queued, commit := b.raft.AppliedIndex(), min(ask.LeaderCommitIndex, reachOf(ask))
	if commit > queued {
		batches := (commit - queued + b.batchEntries - 1) / b.batchEntries
		if batches > b.freeBatches { // Stats is too slow to ask for each append.
			pending, _ := strconv.ParseUint(b.raft.Stats()["fsm_pending"], 10, 64)
			b.freeBatches = maxQueuedBatches - min(pending, maxQueuedBatches)
		}
		batches = min(batches, b.freeBatches)
		b.freeBatches -= batches
		commit = min(commit, queued+batches*b.batchEntries)
	}
	ask.LeaderCommitIndex = commit
}

// passHeartbeat answers for a main loop that is storing a large append or installing a snapshot.
// The answer says only that this node knows no later term, and changes nothing in Raft,
// which notes the leader's contact itself when it has finished.
func (b *inbox) passHeartbeat(call raft.RPC) {
	ask := call.Command.(*raft.AppendEntriesRequest)
	for {
		select {
		case b.calls <- call:
			return
		case <-b.closed:
			return
		case <-time.After(heartbeatPatience):
		}
		if int64(time.Since(b.epoch)) < b.excusedUntil.Load() && ask.Term == b.raft.CurrentTerm() {
			call.Respond(&raft.AppendEntriesResponse{Term: ask.Term, LastLog: b.raft.LastIndex(), Success: true}, nil)
			return
		}
	}
}
