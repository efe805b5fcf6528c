package peer

import (
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hashicorp/raft"
)

// acceptAppends answers a follower's appends, and passes on the last index of each.
func (e *end) acceptAppends(t *testing.T) <-chan uint64 {
	received := make(chan uint64, 10)
	go func() {
		for {
			select {
			case call := <-e.Consumer():
				received <- lastIndexOf(call.Command.(*raft.AppendEntriesRequest))
				call.Respond(&raft.AppendEntriesResponse{Term: 1, Success: true}, nil)
			case <-t.Context().Done():
				return
			}
		}
	}()
	return received
}

func TestEntryIsSentWhileItIsStoredAndOnlyOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		leader, follower, _ := newPair(t)
		received, log := follower.acceptAppends(t), leader.WithEarlyAppends(leader.log)
		expectReceived := func(want ...uint64) {
			t.Helper()
			time.Sleep(time.Second)
			var got []uint64
			for len(received) > 0 {
				got = append(got, <-received)
			}
			if !slices.Equal(got, want) {
				t.Fatalf("the follower got appends up to %v, want %v", got, want)
			}
		}
		store := func(index uint64, kind raft.LogType) []*raft.Log {
			entries := []*raft.Log{{Index: index, Term: 1, Type: kind, Data: []byte{0}}}
			must(t, log.StoreLogs(entries))
			return entries
		}
		replicate := func(previous uint64, entries []*raft.Log) {
			t.Helper()
			must(t, leader.append(follower, &raft.AppendEntriesRequest{Term: 1, PrevLogEntry: previous, PrevLogTerm: 1, Entries: entries}))
			if got, want := leader.Progress("follower", 1).MatchIndex, previous+uint64(len(entries)); got != want {
				t.Fatalf("the follower counts as having entry %d, want %d", got, want)
			}
		}

		replicate(0, store(1, raft.LogCommand))
		expectReceived(1)
		second := store(2, raft.LogCommand)
		expectReceived(2)
		replicate(1, second)
		expectReceived()

		// Until the leader has synced an entry, Raft sends empty appends, and must not hear that the follower has the entry.
		third := store(3, raft.LogCommand)
		replicate(2, nil)
		expectReceived(3, 2)
		replicate(2, third)
		expectReceived(3)

		configuration := store(4, raft.LogConfiguration)
		expectReceived()
		replicate(3, configuration)
		expectReceived(4)
		leader.state.term.Store(2)
		store(5, raft.LogCommand)
		expectReceived()
	})
}
