package e2e

import (
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
)

// expectStop waits until the node has exited with status 1, and checks that it has said why.
func (n *node) expectStop(words string) {
	n.t.Helper()
	if code := n.wait(); code != 1 || !strings.Contains(n.output(), words) {
		n.t.Fatalf("%s exited with %d; want 1 and %q in:\n%s", n.name, code, words, n.output())
	}
}

// setFlag replaces the value of a flag, or drops the flag if the value is empty.
func (n *node) setFlag(name, value string) {
	if i := slices.Index(n.flags, name); i >= 0 {
		n.flags = slices.Delete(n.flags, i, i+2)
	}
	if value != "" {
		n.flags = append(n.flags, name, value)
	}
}

// moveToNewAddress changes where the other nodes reach a stopped node that is the only one of its group.
func (n *node) moveToNewAddress() {
	n.raftAddress = "127.0.0.1:" + freePort(n.t)
	n.proxyAddress = n.cluster.startProxy(n.name, n.raftAddress)
	n.setFlag("--raft-addr", n.raftAddress)
	n.setFlag("--raft-advertise", n.proxyAddress)
	n.setFlag("--peers", "")
}

func (n *node) clusterTool(args ...string) string {
	n.t.Helper()
	return runTool(n.t, "", binary, n.clusterArgs(args...)...)
}

func (n *node) expectDown(key, group string) {
	n.t.Helper()
	eventually(n.t, n.name+" says that "+group+" is down", func() bool { return strings.HasPrefix(n.ask("GET "+key), "-CLUSTERDOWN the group "+group) })
}

func TestGroupsFindEachOtherThroughFaultsAndNewAddresses(t *testing.T) {
	t.Parallel()
	s := startShards(t, 2, 1)
	s.addGroup(3)
	s.spread()
	first, second, third := s.groups[0].nodes[0], s.groups[1].nodes[0], s.groups[2]
	inFirst, inSecond, inThird := s.keyIn("g1", "k"), s.keyIn("g2", "k"), s.keyIn("g3", "k")
	first.expectEventually("MSET "+inFirst+" 1 "+inSecond+" 2 "+inThird+" 3", "+OK")
	expectContains(t, first.clusterTool("verify"), "Group g3:", "g3n2", "Each of the 16384 slots has exactly one owner.")

	_, followers := third.roles()
	expectFailure(t, "is not in the group g1, but in g3", "", "cluster", "transfer", "--addr", first.address(), followers[0].name)
	first.clusterTool("transfer", "--group", "g3", followers[0].name)
	hung := leaderOf(third.nodes)
	must(t, hung.cmd.Process.Signal(syscall.SIGSTOP))
	must(t, second.cmd.Process.Signal(syscall.SIGSTOP))
	first.expectEventually("GET "+inThird, "3")
	first.expectDown(inSecond, "g2")
	must(t, hung.cmd.Process.Signal(syscall.SIGCONT))
	expectFailure(t, "g2 is down", "", "cluster", "status", "--addr", first.address())

	// The second group comes back elsewhere, without --meet, while the group that admitted it is down.
	second.kill()
	first.kill()
	second.moveToNewAddress()
	second.setFlag("--meet", "")
	second.start()
	second.expectEventually("GET "+inThird, "3")
	third.nodes[0].expectEventually("GET "+inSecond, "2")
	second.expectDown(inFirst, "g1")
	first.start()
	first.expectEventually("MGET "+inFirst+" "+inSecond+" "+inThird, "[1 2 3]")
	s.awaitGroups()
	eventually(t, "g2 has logged its new address", func() bool { return strings.Contains(first.clusterTool("status"), second.proxyAddress) })
	expectContains(t, first.clusterTool("status"), "up (home)", "All groups are up.")

	// A plan and a blocked read of the feed both outlast a leader that hangs.
	first.expectEventually("LB.FEED ON", "+OK")
	reader := first.connect()
	reader.startWaiting(first.connect(), "LB.CHANGES "+fieldsOf(reader.do("LB.FEED INFO"))["cursor"]+" BLOCK 0")
	hung = leaderOf(third.nodes)
	must(t, hung.cmd.Process.Signal(syscall.SIGSTOP))
	expectContains(t, first.clusterTool("rebalance", "--dry-run"), "g3 would have")
	board := s.keyIn("g3", "board")
	first.expectEventually("ZADD "+board+" 1 m", ":1")
	// A busy machine can stretch the election until the group counts as down.
	if got := reader.receive().String(); !strings.Contains(got, board) && !strings.HasPrefix(got, "-CLUSTERDOWN") {
		t.Errorf("the blocked read gives %s", got)
	}
	must(t, hung.cmd.Process.Signal(syscall.SIGCONT))

	// Once one node needs a password, every other one is a way around it.
	second.expectEventually("CONFIG SET requirepass secret", "+OK")
	first.awaitLog("serves the keys of all groups without a password")
	eventually(t, "the status names the open nodes", func() bool {
		output, _ := rankd(t, "cluster", "status", "--addr", first.address())
		return strings.Count(output, "WARNING") == 4 && !strings.Contains(output, "WARNING: "+second.name)
	})

	// A node of a removed group exits even without a majority, whether or not it ran during the removal.
	s.groups[1].nodes = nil
	s.move(groupIn(s.status(), "g3").Slots.String(), "g1")
	_, followers = third.roles()
	absent, present := followers[0], followers[1]
	absent.kill()
	first.retryClusterCommand("remove-group", "g3")
	for _, n := range running(third.nodes) {
		n.expectStop("has been removed")
	}
	present.setFlag("--meet", "")
	for _, n := range []*node{present, absent} {
		n.spawn()
		n.expectStop("has been removed")
	}
}

func TestAGroupThatCannotJoinSaysWhy(t *testing.T) {
	t.Parallel()
	s, webAddress := &shards{network: newNetwork(t)}, "127.0.0.1:"+freePort(t)
	first, second := s.planGroup(1).nodes[0], s.planGroup(1, "--http-addr", webAddress).nodes[0]
	first.start()
	second.spawn()
	second.awaitLog("sharding is not enabled on g1n1")
	expectContains(t, fetch(t, "http://"+webAddress+"/readyz", http.StatusServiceUnavailable), "waiting to join")
	expectContains(t, second.ask("SET k v"), "-LOADING")
	expectContains(t, second.ask("ZADD k 1 a 2 b 3 c 4 d 5 e 6 f"), "-LOADING") // It has more arguments than a client may send before a login.
	first.clusterTool("enable-sharding")
	second.expectReady()

	second.terminate()
	isolated := spawnProgram(t, binary, "--dir", second.dir, "--port", second.clientPort)
	if isolated.wait() != 1 || !strings.Contains(isolated.output(), "give --raft-addr") {
		t.Fatal(isolated.output())
	}
	second.setFlag("--group", "g7")
	second.spawn()
	second.expectStop("holds the data of the group g2")
	second.setFlag("--group", "g2")
	second.wipe()
	second.spawn()
	second.expectStop("another group of that name")

	second.setFlag("--group", "g3")
	second.setFlag("--meet", first.address())
	second.spawn()
	second.awaitLog("may be a port for clients")
	second.kill()
	second.setFlag("--meet", first.proxyAddress)
	first.expectEventually("CONFIG SET requirepass secret", "+OK")
	second.spawn()
	second.expectStop("give --requirepass")

	stray := s.groups[1].plan("--group", "g3", "--join", first.proxyAddress)
	stray.spawn()
	stray.expectStop("g1n1 is in the group g1")
	signedIn := first.connect()
	signedIn.run("AUTH secret")
	if status := signedIn.do("RAFT STATUS").String(); strings.Contains(status, stray.name) {
		t.Errorf("%s has been admitted: %s", stray.name, status)
	}
	signedIn.send(encode("CONFIG", "SET", "requirepass", ""))
	signedIn.expectNext("+OK")

	second.setFlag("--group", "")
	second.setFlag("--meet", "")
	second.start()
	second.expectEventually("SET k v", "+OK")
	second.terminate()
	second.setFlag("--group", "g3")
	second.spawn()
	second.expectStop("give --meet")
	second.setFlag("--meet", first.proxyAddress)
	second.spawn()
	second.expectStop("already holds 1 keys")
}

func TestARemovedGroupNeverServesAgain(t *testing.T) {
	t.Parallel()
	s := startShards(t, 3, 1)
	s.spread()
	home, drained, last := s.groups[0].nodes[0], s.groups[1].nodes[0], s.groups[2].nodes[0]
	lostKey, keptKey := s.keyIn("g1", "k"), s.keyIn("g2", "k")
	last.expectEventually("MSET "+lostKey+" 1 "+keptKey+" 2", "+OK")
	expectFailure(t, "still owns", "", "cluster", "remove-group", "--addr", last.address(), "g2")
	expectFailure(t, "is not lost", "", "cluster", "remove-group", "--addr", last.address(), "--force", "--yes", "g2")
	s.move(groupIn(s.status(), "g2").Slots.String(), "g3")
	last.clusterTool("remove-group", "g2")
	drained.expectStop("has been removed")
	drained.spawn()
	drained.expectStop("has been removed")

	last.expectEventually("LB.FEED ON", "+OK")
	reader := last.connect()
	cursor := fieldsOf(reader.do("LB.FEED INFO"))["cursor"]
	home.kill()
	expectFailure(t, "give --yes", "", "cluster", "remove-group", "--addr", last.address(), "--force", "g1")
	expectContains(t, last.clusterTool("remove-group", "--force", "--yes", "g1"), "g3 now owns the slots 0-5460, empty")
	last.expectEventually("EXISTS "+lostKey, ":0")
	reader.expectScores(cursor, "", "FEEDGAP")
	reader.expectScores("0", "", "")
	cursor = fieldsOf(reader.do("LB.FEED INFO"))["cursor"]
	last.expectEventually("GET "+keptKey, "2")
	home.spawn()
	home.expectStop("has been removed")

	// The name is free again, and the new home admits groups.
	drained.wipe()
	drained.setFlag("--meet", last.proxyAddress)
	drained.start()
	drained.expectEventually("GET "+keptKey, "2")
	s.move(slotOf(lostKey), "g2")
	reader.run("ZADD " + lostKey + " 1 m")
	reader.expectScores(cursor, "", lostKey+"=1")
}

func TestAGroupWithOlderDataGivesUpTheSlotsThatHaveMoved(t *testing.T) {
	t.Parallel()
	s := startShards(t, 2, 1)
	s.spread()
	first, second := s.groups[0].nodes[0], s.groups[1].nodes[0]
	const moved, stays = "a", "d" // These are in the slots 15495 and 11298.
	first.expectEventually("MSET "+moved+" old "+stays+" kept", "+OK")
	backup, copied := filepath.Join(t.TempDir(), "backup"), filepath.Join(t.TempDir(), "copy")
	first.tool("", "backup", backup)
	second.terminate()
	must(t, os.CopyFS(copied, os.DirFS(second.dir)))
	second.start()
	s.awaitGroups()
	s.move("15000-16383", "g1")
	first.expectEventually("SET "+moved+" new", "+OK")

	for _, goBack := range []func(){
		func() { must(t, os.CopyFS(second.dir, os.DirFS(copied))) },
		func() {
			must(t, os.CopyFS(second.dir, os.DirFS(copied)))
			runTool(t, "", binary, "cluster", "recover", "--dir", second.dir, "--yes")
		},
		func() { runTool(t, "", binary, "restore", "--dir", second.dir, "--group", "g2", "--rejoin", backup) },
	} {
		second.kill()
		second.wipe()
		goBack()
		second.start()
		if got := second.ask("GET " + moved); got == "old" {
			t.Fatal("the group serves a slot that it has given away")
		}
		first.expectEventually("MGET "+moved+" "+stays, "[new kept]")
		second.expectEventually("MGET "+moved+" "+stays, "[new kept]")
		expectContains(t, first.clusterTool("verify"), "exactly one owner")
	}
}
