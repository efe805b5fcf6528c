package e2e

import (
	"testing"

	"rankd/engine/slot"
)

func TestGroupsFindEachOtherAfterRestarts(t *testing.T) {
	t.Parallel()
	s := startShards(t, 2, 3)
	s.addGroup(1)
	status := s.groups[2].nodes[0].shardingStatus()
	if len(status.Groups) != 3 || status.Home != "g1" || status.Self != "g3" || groupIn(status, "g1").Slots.Len() != slot.Count {
		t.Fatalf("the status is %+v", status)
	}
	leaderOf(s.groups[1].nodes).kill()
	s.awaitGroups()
}
