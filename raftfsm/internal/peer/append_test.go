package peer

import (
	"errors"
	"testing"

	"github.com/hashicorp/raft"
)

func (e *end) store(t *testing.T, entries, sizeBytes int) {
	data := make([]byte, sizeBytes)
	for range entries {
		must(t, e.log.StoreLog(&raft.Log{Index: e.state.last.Add(1), Term: 1, Data: data, Extensions: []byte("kept")}))
	}
}

func TestAppendIsSizedByBytes(t *testing.T) {
	for _, c := range []struct{ entries, sizeBytes, want int }{
		{5000, 100, 5000},
		{20, 1<<20 - 1<<10, 8},
		{2, maxAppendBytes + 1, 1},
	} {
		e := newEnd(t, "leader")
		e.store(t, c.entries, c.sizeBytes)
		request := &raft.AppendEntriesRequest{Term: 1, LeaderCommitIndex: uint64(c.entries), Entries: []*raft.Log{{Index: 1}, {Index: 2}}}
		must(t, e.resizeAppend(request))
		if len(request.Entries) != c.want || request.LeaderCommitIndex != uint64(c.want) {
			t.Errorf("%+v gave %d entries, and commits %d", c, len(request.Entries), request.LeaderCommitIndex)
		}
		for i, entry := range request.Entries {
			if entry.Index != uint64(i+1) || len(entry.Data) != c.sizeBytes || string(entry.Extensions) != "kept" {
				t.Fatalf("%+v: place %d has entry %d with %d bytes", c, i, entry.Index, len(entry.Data))
			}
		}
	}
}

// deposingLog lets another leader take over while an append is filled.
type deposingLog struct {
	raft.LogStore
	state *fakeRaft
}

func (l deposingLog) GetLog(index uint64, entry *raft.Log) error {
	l.state.term.Store(2)
	return l.LogStore.GetLog(index, entry)
}

func TestDeposedLeaderSendsNothingFromItsLog(t *testing.T) {
	e := newEnd(t, "leader")
	e.store(t, 2, 1)
	e.options.Log = deposingLog{e.log, e.state}
	if err := e.resizeAppend(&raft.AppendEntriesRequest{Term: 1, Entries: []*raft.Log{{Index: 1, Data: []byte{0}}}}); !errors.Is(err, errTermEnded) {
		t.Errorf("it gave %v", err)
	}
}

func TestCommitsAreLimitedToTheRoomInTheQueue(t *testing.T) {
	const last = 100_000
	state, b := &fakeRaft{}, newInbox(16, noSnapshot, nil)
	b.raft = state
	for round := 0; state.AppliedIndex() < last; round++ {
		request := &raft.AppendEntriesRequest{PrevLogEntry: last, LeaderCommitIndex: min(uint64(round*round), 2*last)}
		b.limitCommit(request)
		state.pendingBatches += int(request.LeaderCommitIndex-state.applied.Swap(request.LeaderCommitIndex)+15) / 16
		if state.pendingBatches > maxQueuedBatches || request.LeaderCommitIndex > last || round > 10_000 {
			t.Fatalf("round %d commits %d, with %d batches queued", round, request.LeaderCommitIndex, state.pendingBatches)
		}
		if round > 200 {
			state.pendingBatches /= 2
		}
	}
}
