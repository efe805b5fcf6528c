package peer

import (
	"math"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/hashicorp/raft"
)

const (
	// Raft's main loop blocks once 128 batches wait for the state machine. This limit is
	// under half of that number, because the batches of the last call may not be counted yet.
	maxQueuedBatches = 60
	// A heartbeat waits this long for the main loop before the inbox answers it.
	heartbeatWait = 20 * time.Millisecond
)

// inbox passes incoming calls to Raft's main loop, and keeps a busy follower from seeming to be down.
type inbox struct {
	raft         Raft
	batchEntries uint64
	calls        chan raft.RPC // unbuffered, so a send ends when the main loop takes the call
	closed       <-chan struct{}

	freeBatches uint64 // at least this many more batches fit under maxQueuedBatches
	// busyUntil is the time, counted from epoch, until which the main loop may rightly be busy with its last call.
	busyUntil atomic.Int64
	epoch     time.Time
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
	if request, isAppend := call.Command.(*raft.AppendEntriesRequest); isAppend {
		b.limitCommit(request)
	}
	select {
	case b.calls <- call:
	case <-b.closed:
		return
	}
	if _, isSnapshot := call.Command.(*raft.InstallSnapshotRequest); isSnapshot {
		b.busyUntil.Store(math.MaxInt64)
	} else {
		b.busyUntil.Store(int64(time.Since(b.epoch) + stallTimeout))
	}
}

// limitCommit tells Raft of no more commits than the state machine's queue has room for.
// Raft stores the entries regardless, and the leader repeats its commit index in every append.
func (b *inbox) limitCommit(request *raft.AppendEntriesRequest) {
	queued := b.raft.AppliedIndex()
	commit := min(request.LeaderCommitIndex, lastIndexOf(request))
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
	request.LeaderCommitIndex = commit
}

// passHeartbeat passes a heartbeat on, or answers it while the main loop is storing a large append
// or installing a snapshot. Such an answer says only that this node knows no later term, and
// changes nothing in Raft. Raft notes the leader's contact itself when it has finished the long call.
func (b *inbox) passHeartbeat(call raft.RPC) {
	request := call.Command.(*raft.AppendEntriesRequest)
	for {
		select {
		case b.calls <- call:
			return
		case <-b.closed:
			return
		case <-time.After(heartbeatWait):
		}
		if int64(time.Since(b.epoch)) < b.busyUntil.Load() && request.Term == b.raft.CurrentTerm() {
			call.Respond(&raft.AppendEntriesResponse{Term: request.Term, LastLog: b.raft.LastIndex(), Success: true}, nil)
			return
		}
	}
}
