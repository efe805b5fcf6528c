package peer

import (
	"testing"
	"testing/synctest"

	"github.com/hashicorp/raft"
)

func noSnapshot() (index, term uint64) { return 0, 0 }

func TestARepeatedAppendStartsAfterTheSnapshot(t *testing.T) {
	// An append is described by its previous entry, that entry's term, and the number of its entries.
	for _, c := range []struct{ sent, want [3]uint64 }{
		{[3]uint64{7, 1, 5}, [3]uint64{10, 2, 2}},
		{[3]uint64{7, 1, 2}, [3]uint64{10, 2, 0}},
		{[3]uint64{11, 3, 2}, [3]uint64{11, 3, 2}},
		{[3]uint64{}, [3]uint64{}}, // a heartbeat
	} {
		b := newInbox(16, func() (index, term uint64) { return 10, 2 }, t.Context().Done())
		b.raft = &fakeRaft{}
		request := &raft.AppendEntriesRequest{Term: 3, PrevLogEntry: c.sent[0], PrevLogTerm: c.sent[1]}
		for i := range c.sent[2] {
			request.Entries = append(request.Entries, &raft.Log{Index: c.sent[0] + 1 + i})
		}
		go b.pass(raft.RPC{Command: request})
		<-b.calls
		got := [3]uint64{request.PrevLogEntry, request.PrevLogTerm, uint64(len(request.Entries))}
		if got != c.want || got[2] > 0 && request.Entries[0].Index != got[0]+1 {
			t.Errorf("for %v Raft got %v, want %v", c.sent, got, c.want)
		}
	}
}

func TestCommitNoticeReachesRaftOnlyForEntriesOfItsLeader(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		arrivals, b := make(chan raft.RPC), newInbox(16, noSnapshot, t.Context().Done())
		b.raft = &fakeRaft{}
		go b.run(arrivals)
		// An append is described by its term, its previous entry and that entry's term, and its commit index.
		expectPassed := func(want [4]uint64) {
			t.Helper()
			synctest.Wait()
			var got [4]uint64
			select {
			case call := <-b.calls:
				request := call.Command.(*raft.AppendEntriesRequest)
				got = [4]uint64{request.Term, request.PrevLogEntry, request.PrevLogTerm, request.LeaderCommitIndex}
			default:
			}
			if got != want {
				t.Fatalf("Raft got %v, want %v", got, want)
			}
		}
		receive := func(term, previous, previousTerm uint64) {
			arrivals <- raft.RPC{Command: &raft.AppendEntriesRequest{
				Term: term, PrevLogEntry: previous, PrevLogTerm: previousTerm, LeaderCommitIndex: 4,
				Entries: []*raft.Log{{Index: previous + 1, Term: term}},
			}}
		}
		var nothing [4]uint64

		receive(2, 4, 1)
		expectPassed([4]uint64{2, 4, 1, 4})
		b.commits <- commitNotice{term: 1, index: 5}
		expectPassed(nothing)
		b.commits <- commitNotice{term: 2, index: 7}
		expectPassed([4]uint64{2, 5, 2, 5})
		b.commits <- commitNotice{term: 2, index: 7}
		expectPassed(nothing)
		receive(2, 5, 2)
		expectPassed([4]uint64{2, 5, 2, 6})
		receive(3, 6, 2)
		expectPassed([4]uint64{3, 6, 2, 4})
	})
}
