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
	snapshotEnd  func() (index, term uint64)
	calls        chan raft.RPC // unbuffered, so a send ends when the main loop takes the call
	closed       <-chan struct{}

	commits chan commitNotice // holds at most one notice
	noticed commitNotice      // the latest notice that run has taken
	// latest is an empty append that follows the leader's latest append. It is zero if there is none.
	latest raft.AppendEntriesRequest

	freeBatches uint64 // at least this many more batches fit under maxQueuedBatches
	// busyUntil is the time, counted from epoch, until which the main loop may rightly be busy with its last call.
	busyUntil atomic.Int64
	epoch     time.Time
}

// commitNotice says that the leader of a term has committed its log up to an index.
type commitNotice struct{ term, index uint64 }

func newInbox(batchEntries int, snapshotEnd func() (index, term uint64), closed <-chan struct{}) *inbox {
	return &inbox{
		batchEntries: uint64(batchEntries), calls: make(chan raft.RPC), commits: make(chan commitNotice, 1),
		snapshotEnd: snapshotEnd, closed: closed, epoch: time.Now(),
	}
}

func (b *inbox) run(arrivals <-chan raft.RPC) {
	for {
		select {
		case call := <-arrivals:
			b.pass(call)
		case b.noticed = <-b.commits:
			b.passNotice()
		case <-b.closed:
			return
		}
	}
}

func (b *inbox) pass(call raft.RPC) {
	if request, isAppend := call.Command.(*raft.AppendEntriesRequest); isAppend {
		if request.Term == b.noticed.term {
			request.LeaderCommitIndex = max(request.LeaderCommitIndex, b.noticed.index)
		}
		b.skipSnapshotted(request)
		b.limitCommit(request)
		b.latest = emptyAppendAfter(request)
	}
	select {
	case b.calls <- call:
	case <-b.closed:
		return
	}
	if _, isSnapshot := call.Command.(*raft.InstallSnapshotRequest); isSnapshot {
		b.latest = raft.AppendEntriesRequest{}
		b.busyUntil.Store(math.MaxInt64)
	} else {
		b.busyUntil.Store(int64(time.Since(b.epoch) + stallTimeout))
	}
}

// passNotice gives Raft the empty append that the leader would send after its CommitTimeout. Raft
// checks it against the log like any other. Entries that have yet to arrive get the notice from pass.
func (b *inbox) passNotice() {
	request := b.latest
	if request.Term == b.noticed.term && min(b.noticed.index, request.PrevLogEntry) > request.LeaderCommitIndex {
		b.pass(raft.RPC{Command: &request, RespChan: make(chan raft.RPCResponse, 1)})
	}
}

func emptyAppendAfter(request *raft.AppendEntriesRequest) raft.AppendEntriesRequest {
	next := *request
	next.Entries = nil
	if n := len(request.Entries); n > 0 {
		next.PrevLogEntry, next.PrevLogTerm = lastIndexOf(request), request.Entries[n-1].Term
	}
	return next
}

// skipSnapshotted makes an append start no earlier than the end of this node's snapshot. The entries up to
// there are committed, so every leader has the same ones. A leader that has missed an answer sends them
// again, and Raft would reject them if a purge has deleted them. The leader would then go further and
// further back, and end up sending an older snapshot, which this node refuses.
func (b *inbox) skipSnapshotted(request *raft.AppendEntriesRequest) {
	index, term := b.snapshotEnd()
	if isHeartbeat := lastIndexOf(request) == 0; isHeartbeat || request.PrevLogEntry >= index {
		return
	}
	request.Entries = request.Entries[min(index-request.PrevLogEntry, uint64(len(request.Entries))):]
	request.PrevLogEntry, request.PrevLogTerm = index, term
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
