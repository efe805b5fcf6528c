package cluster

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"slices"
	"testing"
	"time"

	"github.com/hashicorp/raft"

	"rankd/raftfsm/internal/peer"
)

const leaderTerm = 5

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newTestLink(t *testing.T, self Member) *peer.Link {
	link := peer.NewLink(self, nil, slog.New(slog.DiscardHandler))
	link.SetCluster("test")
	t.Cleanup(link.Close)
	return link
}

// fakeMember answers each question with the next term that the test gives it, and is silent until then.
type fakeMember struct {
	server raft.Server
	terms  chan uint64
	asked  chan struct{}
}

func startFakeMember(t *testing.T, id string) *fakeMember {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	self := Member{ID: id, Address: listener.Addr().String()}
	m := &fakeMember{server: raft.Server{ID: self.RaftID(), Address: self.RaftAddress()}, terms: make(chan uint64, 10), asked: make(chan struct{}, 10)}
	link := newTestLink(t, self)
	link.HandleFrames(termPath, func(string, peer.Frame) peer.Frame {
		m.asked <- struct{}{}
		select {
		case term := <-m.terms:
			return peer.Frame{term}
		case <-t.Context().Done():
			return peer.Frame{unknownTerm}
		}
	})
	link.Serve(listener)
	return m
}

func newTestPoll(t *testing.T, members ...*fakeMember) *termPoll {
	p := &termPoll{lifetime: t.Context(), selfID: "leader", link: newTestLink(t, Member{ID: "leader"})}
	servers := []raft.Server{{ID: "leader"}}
	for _, m := range members {
		servers = append(servers, m.server)
	}
	p.setVoters(servers)
	return p
}

// startRound begins a round that first asks only the voters that it needs.
func startRound(p *termPoll, needed int) <-chan error {
	result := make(chan error, 1)
	p.racedAt = time.Now().Add(time.Hour)
	go func() { result <- p.run(&Route{term: leaderTerm}, needed) }()
	return result
}

func expectNoMajority(t *testing.T, round <-chan error) {
	t.Helper()
	if err := <-round; !errors.Is(err, errNoMajority) {
		t.Fatalf("the round gave %v", err)
	}
}

func TestVoterConfirmsUnlessItKnowsALaterTerm(t *testing.T) {
	voter := startFakeMember(t, "a")
	p := newTestPoll(t, voter)
	for _, term := range []uint64{leaderTerm - 1, leaderTerm} {
		voter.terms <- term
		must(t, <-startRound(p, 1))
	}
	for _, term := range []uint64{leaderTerm + 1, unknownTerm} {
		voter.terms <- term
		voter.terms <- term // A voter that has not confirmed is asked once more, with all the others.
		expectNoMajority(t, startRound(p, 1))
	}
}

func TestAnswerToAnEarlierRoundConfirmsNothing(t *testing.T) {
	late, other := startFakeMember(t, "a"), startFakeMember(t, "b")
	p := newTestPoll(t, late, other)
	late.terms <- leaderTerm
	other.terms <- leaderTerm
	must(t, <-startRound(p, 2))
	<-late.asked

	// The next round asks the silent voter first, and must get past it.
	slices.SortFunc(p.voters, func(a, b *voter) int { return cmp.Compare(a.member.ID, b.member.ID) })
	round := startRound(p, 1)
	<-late.asked
	other.terms <- leaderTerm
	must(t, <-round)
	if first := p.voters[0].member.ID; first != "b" {
		t.Errorf("the next round would ask %s first", first)
	}

	round = startRound(p, 1)
	late.terms <- leaderTerm
	for range 2 {
		late.terms <- leaderTerm + 1
		other.terms <- leaderTerm + 1
	}
	expectNoMajority(t, round)
}

func TestNonVoterAndWipedVoterConfirmNothing(t *testing.T) {
	replica, wiped := startFakeMember(t, "replica"), startFakeMember(t, "new")
	replica.server.Suffrage = raft.Nonvoter
	before := peer.MemberAt(wiped.server.Address)
	before.ID = "old"
	wiped.server = raft.Server{ID: before.RaftID(), Address: before.RaftAddress()}
	replica.terms <- leaderTerm
	wiped.terms <- leaderTerm
	expectNoMajority(t, startRound(newTestPoll(t, replica, wiped), 1))
}

func TestRemovedVoterConfirmsNothing(t *testing.T) {
	removed, added := startFakeMember(t, "a"), startFakeMember(t, "b")
	p := newTestPoll(t, removed)
	removed.terms <- leaderTerm
	must(t, <-startRound(p, 1))
	p.setVoters([]raft.Server{{ID: "leader"}, added.server})
	removed.terms <- leaderTerm
	added.terms <- leaderTerm + 1
	expectNoMajority(t, startRound(p, 1))
}

func TestOnlyVotersCountTowardsAMajority(t *testing.T) {
	for _, c := range []struct {
		voters  int
		present []raft.ServerID
		want    int
	}{
		{1, []raft.ServerID{"0"}, 0},
		{2, []raft.ServerID{"0"}, 1},
		{3, []raft.ServerID{"0", "1"}, 0},
		{3, []raft.ServerID{"0", "0"}, 1},
		{3, []raft.ServerID{"0", "replica"}, 1},
		{3, []raft.ServerID{"0", "wiped"}, 1},
		{3, []raft.ServerID{"removed"}, 2},
		{4, []raft.ServerID{"0", "1"}, 1},
		{5, []raft.ServerID{"0"}, 2},
	} {
		servers := []raft.Server{{ID: "replica", Suffrage: raft.Nonvoter}}
		for i := range c.voters {
			servers = append(servers, raft.Server{ID: raft.ServerID(fmt.Sprint(i))})
		}
		if got := votesMissing(servers, c.present...); got != c.want {
			t.Errorf("%+v: %d votes are missing", c, got)
		}
	}
}
