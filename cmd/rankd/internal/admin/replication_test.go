package admin

import (
	"slices"
	"testing"

	"rankd/raftfsm"
)

func TestAFollowerOfUnknownPositionIsNotListed(t *testing.T) {
	leader := raftfsm.Member{ID: "leader"}
	status := raftfsm.ClusterStatus{Self: leader, Leader: leader, LastIndex: 900, Members: []raftfsm.MemberStatus{
		{Member: leader, MatchIndex: 900},
		{Member: raftfsm.Member{ID: "behind"}, MatchIndex: 700},
		{Member: raftfsm.Member{ID: "answers only heartbeats"}},
		{Member: raftfsm.Member{ID: "installing"}, Installing: 800},
		{Member: raftfsm.Member{ID: "dead"}, Silence: -1},
	}}
	var listed []string
	for _, m := range listedFollowers(status) {
		listed = append(listed, m.ID)
	}
	if want := []string{"behind", "installing"}; !slices.Equal(listed, want) {
		t.Errorf("the followers are %q, want %q", listed, want)
	}
}
