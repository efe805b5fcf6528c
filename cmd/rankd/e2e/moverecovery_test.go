package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"rankd/engine/handover"
)

func TestThePartnerOfALostGroupKeepsACompleteCopy(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		point holdPoint
		lost  int
		want  string
	}{
		"the source is lost before the copy is complete": {holdPoint{handover.Chunk, true}, 0, "nil"},
		"the source is lost once the target is ready":    {holdPoint{handover.Verify, true}, 0, "kept"},
		"the target is lost after the release":           {holdPoint{handover.Own, false}, 1, "kept"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := startShards(t, 2, 1)
			lost, left := s.groups[c.lost], s.groups[1-c.lost].nodes[0]
			left.expectEventually("SET k kept", "+OK")
			left.expectEventually("LB.FEED ON", "+OK")
			cursor := fieldsOf(left.connect().do("LB.FEED INFO"))["cursor"]
			left.moveUntil(s.holdAt(c.point), slotText("k"), "g2")
			lost.nodes[0].kill()
			left.retryClusterCommand("remove-group", "--force", "--yes", lost.name)
			left.expectEventually("GET k", c.want)
			left.connect().expectScores(cursor, "", "FEEDGAP")
			left.expectEventually("SET k new", "+OK")
			expectContains(t, left.clusterTool("verify"), "Each of the 16384 slots has exactly one owner.")
		})
	}
}

func TestSlotsThatARecoveredTargetHasLostWaitToBeAdopted(t *testing.T) {
	t.Parallel()
	s := startShards(t, 2, 1)
	source, target := s.groups[0].nodes[0], s.groups[1].nodes[0]
	source.expectEventually("MSET moved 1 stays 2", "+OK")
	older := filepath.Join(t.TempDir(), "older")
	target.terminate()
	must(t, os.CopyFS(older, os.DirFS(target.dir)))
	target.start()
	s.move(slotText("moved"), "g2")

	target.kill()
	target.wipe()
	must(t, os.CopyFS(target.dir, os.DirFS(older)))
	runTool(t, "", binary, "cluster", "recover", "--dir", target.dir, "--yes")
	target.start()
	eventually(t, "the slot has no owner", func() bool { return source.shardingStatus().Unowned.String() == slotText("moved") })
	expectFailure(t, slotText("moved"), "", "cluster", "verify", "--addr", source.address())
	expectFailure(t, "SHARDING ADOPT", "", "cluster", "status", "--addr", source.address())
	expectFailure(t, "SHARDING ADOPT", "", "cluster", "rebalance", "--addr", source.address())
	backup, restored := filepath.Join(t.TempDir(), "backup"), t.TempDir()
	if output, succeeded := rankd(t, "backup", "--addr", source.address(), backup); !succeeded || !strings.Contains(output, "no group owns the slots "+slotText("moved")) {
		t.Fatal(output)
	}
	expectContains(t, runTool(t, "", binary, "restore", "--dir", restored, backup), "g1 gets them empty", "--raft-cert-file")
	if got := source.ask("GET moved"); !strings.HasPrefix(got, "-") {
		t.Fatalf("a slot without an owner gives %s", got)
	}
	target.expectEventually("SHARDING ADOPT "+slotText("moved"), "g1")
	target.expectEventually("MGET moved stays", "[nil 2]")
	expectContains(t, source.clusterTool("verify"), "exactly one owner")
}
