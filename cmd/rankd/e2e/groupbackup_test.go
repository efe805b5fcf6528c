package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// startRestored starts the restored groups g1, g2 and so on from their folders, on new addresses.
func startRestored(t *testing.T, dirs ...string) *shards {
	t.Helper()
	s := &shards{network: newNetwork(t)}
	for _, dir := range dirs {
		n := s.planGroup(1).nodes[0]
		n.dir = dir
		n.setFlag("--peers", "")
	}
	startAll(s.all())
	s.awaitGroups()
	return s
}

func TestABackupOfAllGroupsRestoresBesideThemWhileSlotsMove(t *testing.T) {
	t.Parallel()
	const keys = 300
	s, dir := startShards(t, 2, 1), t.TempDir()
	s.spread()
	first := s.groups[0].nodes[0]
	setAll, existsAll := "MSET", "EXISTS"
	for i := range keys {
		setAll, existsAll = fmt.Sprint(setAll, " k", i, " v"), fmt.Sprint(existsAll, " k", i)
	}
	first.expectEventually(setAll, "+OK")
	first.expectEventually("ZADD a 1 ada", ":1") // The second group has this key throughout.
	backup := filepath.Join(dir, "backup")
	taking := spawnProgram(t, binary, "backup", "--addr", first.address(), backup)
	for i := 0; taking.running(); i++ {
		s.move("0-4000", s.groups[1-i%2].name)
	}
	if taking.wait() != 0 {
		t.Fatal(taking.output())
	}

	runTool(t, "", binary, "restore", "--dir", filepath.Join(dir, "all"), backup)
	restored := startRestored(t, filepath.Join(dir, "all", "g1"), filepath.Join(dir, "all", "g2"))
	copied := restored.groups[1].nodes[0]
	copied.expectEventually(existsAll, fmt.Sprint(":", keys))
	copied.expectEventually("DBSIZE", fmt.Sprint(":", keys+1))
	expectContains(t, copied.clusterTool("verify"), "exactly one owner")
	copied.expectEventually("FLUSHALL", "+OK")
	first.expectEventually("DBSIZE", fmt.Sprint(":", keys+1))
	if restored.status().Installation == s.status().Installation {
		t.Error("the restored groups are of the old installation")
	}

	for _, name := range []string{"g1", "g2"} {
		runTool(t, "", binary, "restore", "--dir", filepath.Join(dir, name), "--group", name, "--as", "drill", backup)
	}
	startRestored(t, filepath.Join(dir, "g1"), filepath.Join(dir, "g2")).groups[0].nodes[0].expectEventually(existsAll, fmt.Sprint(":", keys))

	runTool(t, "", binary, "restore", "--dir", filepath.Join(dir, "one"), "--key", "a", backup)
	expectContains(t, start(t, filepath.Join(dir, "one"), "--frozen").tool("", "export", "--key", "a"), "1,ada,1")

	expectFailure(t, "--group needs one of", "", "restore", "--dir", filepath.Join(dir, "none"), "--group", "g1", backup)
	whole, err := os.ReadFile(backup)
	must(t, err)
	for _, at := range []int{20, len(whole) / 2, len(whole) - 1} {
		whole[at] ^= 1
		expectFailure(t, "damaged", string(whole), "restore", "--dir", filepath.Join(dir, "none"), "-")
		whole[at] ^= 1
	}
	expectFailure(t, "damaged", string(whole[:len(whole)-1]), "restore", "--dir", filepath.Join(dir, "none"), "-")
}

func TestAnArchiveFollowsAClusterIntoGroups(t *testing.T) {
	t.Parallel()
	s, archive := &shards{network: newNetwork(t)}, t.TempDir()
	first := s.planGroup(1).nodes[0]
	first.start()
	follower := startArchive(t, archive, first.address())
	awaitBase(t, follower)
	first.expectEventually("MSET a 1 b 1", "+OK")
	beforeSharding := markMoment()
	first.clusterTool("enable-sharding")
	s.addGroup(1)
	eventually(t, "the second group has a base", func() bool { return strings.Contains(follower.output(), `"took a base" group=g2`) })
	s.spread()
	first.expectEventually("MSET a 2 b 2", "+OK")
	afterMove := markMoment()
	s.move("0-8191", "g2")
	first.expectEventually("MSET a 3 b 3", "+OK")

	restoreUntil(t, archive, beforeSharding).expect("MGET a b", "[1 1]")
	dir := filepath.Join(t.TempDir(), "new")
	eventually(t, "the archive reaches the move", func() bool {
		output, succeeded := rankd(t, "restore", "--dir", dir, "--until", afterMove, archive)
		if !succeeded && !strings.Contains(output, "the archive ends before") {
			t.Fatal(output)
		}
		return succeeded
	})
	startRestored(t, filepath.Join(dir, "g1"), filepath.Join(dir, "g2")).groups[0].nodes[0].expectEventually("MGET a b", "[2 2]")
}
