package raftfsm

import (
	"testing"

	"rankd/engine"
	"rankd/raftfsm/internal/cluster"
)

func TestLevelRisesOnlyAsFarAsEveryMemberAccepts(t *testing.T) {
	newest := Release{MaxLevel: engine.NewestLevel}
	holding := Release{MaxLevel: engine.NewestLevel, HoldsLevel: true}
	for _, c := range []struct {
		name        string
		self, other Release
		want        int
	}{
		{"all are new", newest, newest, engine.NewestLevel},
		{"the other is old", newest, cluster.FirstRelease(), engine.FirstLevel},
		{"the other is silent", newest, Release{}, 0},
		{"the other holds the level", newest, holding, 0},
		{"this node holds the level", holding, newest, 0},
	} {
		self, other := Member{ID: "self"}, Member{ID: "other"}
		status := cluster.Status{Self: self, Release: c.self, Members: []cluster.MemberStatus{{Member: self}, {Member: other}}}
		if got := acceptedLevel(status, map[string]cluster.Report{other.ID: {Release: c.other}}); got != c.want {
			t.Errorf("%s: the accepted level is %d, want %d", c.name, got, c.want)
		}
	}
}
