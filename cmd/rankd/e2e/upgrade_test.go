package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"rankd/engine"
)

// level1Commit is the release that stores format 1 and knows only feature level 1.
const level1Commit = "7047d94"

var buildLevel1 = sync.OnceValues(func() (string, error) {
	source, program := filepath.Join(buildDir, "level1"), filepath.Join(buildDir, "rankd-level1")
	const script = `mkdir "$2" && git -C ../../.. archive -o "$2.tar" "$1" && tar -xf "$2.tar" -C "$2" && CGO_ENABLED=0 go build -C "$2" -buildvcs=false -o "$3" ./cmd/rankd`
	if output, err := exec.Command("sh", "-c", script, "sh", level1Commit, source, program).CombinedOutput(); err != nil {
		return "", fmt.Errorf("cannot build %s: %w\n%s", level1Commit, err, output)
	}
	return program, nil
})

// level1Binary builds the level 1 release from the repository's history.
func level1Binary(t *testing.T) string {
	t.Helper()
	if exec.Command("git", "cat-file", "-e", level1Commit).Run() != nil && os.Getenv("CI") == "" {
		t.Skip("this copy lacks the git history")
	}
	program, err := buildLevel1()
	must(t, err)
	return program
}

// restartAs stops a node as an operator would, and starts another program on its folder.
func (n *node) restartAs(program string, flags ...string) {
	n.t.Helper()
	n.terminate()
	n.program, n.flags = program, append(slices.DeleteFunc(n.flags, func(flag string) bool { return flag == "--hold-level" }), flags...)
	n.start()
}

func (n *node) awaitNewestLevel() {
	n.t.Helper()
	want := fmt.Sprintf("feature_level:%d\r", engine.NewestLevel)
	eventually(n.t, n.name+" is at the newest level", func() bool { return strings.Contains(n.ask("INFO replication"), want) })
}

func startLevel1Cluster(t *testing.T) *cluster {
	c := planCluster(t, 3)
	for _, n := range c.nodes {
		n.program = level1Binary(t)
	}
	startAll(c.nodes)
	return c
}

func TestAFolderAndABackupOfTheReleaseOpen(t *testing.T) {
	t.Parallel()
	old, dir, backup := level1Binary(t), t.TempDir(), filepath.Join(t.TempDir(), "backup")
	expectData := func(p *process) *connection {
		t.Helper()
		c := p.connect()
		playScript(t, c, "testdata/format1-reads.txt")
		return c
	}
	p := launch(t, old, dir)
	playScript(t, p.connect(), "testdata/format1-writes.txt")
	copied := t.TempDir()
	p.terminate()
	must(t, os.CopyFS(copied, os.DirFS(dir)))
	runTool(t, "", old, "backup", "--addr", launch(t, old, copied).address(), backup)

	// Under --hold-level, the level 1 release can still open the folder and its backups.
	p = start(t, dir, "--hold-level")
	c, held, heldBackup := expectData(p), t.TempDir(), backup+".held"
	expectContains(t, c.do("CLOCK REWIND").String(), "-ERR", "needs feature level 2", "--hold-level")
	expectContains(t, c.do(`EVAL "return redis.call('clock','rewind')" 0`).String(), "-ERR")
	p.tool("", "backup", heldBackup)
	c.send("SELECT 9\r\nSET large " + strings.Repeat("x", 1000) + "\r\n" + encode("APPEND", "large", strings.Repeat("x", 3<<20)))
	c.expectNext("+OK", "+OK", ":3146728")
	p.kill()
	p = launch(t, old, dir)
	c = p.connect()
	c.expect("SELECT 9", "+OK")
	c.expect("STRLEN large", ":3146728")
	c.expect("DEL large", ":1")
	p.terminate()
	runTool(t, "", old, "restore", "--dir", held, heldBackup)
	launch(t, old, held).terminate()

	p = start(t, dir)
	p.connect().expect("CLOCK REWIND", ":0")
	p.kill()
	launch(t, old, dir).expectRefusal("newer rankd")

	restored := t.TempDir()
	runTool(t, "", binary, "restore", "--dir", restored, backup)
	for _, dir := range []string{held, restored} {
		if level := expectData(start(t, dir)).info("feature_level"); level != "2" {
			t.Errorf("the level is %q", level)
		}
	}
}

func TestHistoriesAreLinearizableThroughARollbackAndAnUpgrade(t *testing.T) {
	t.Parallel()
	old, c := level1Binary(t), startLevel1Cluster(t)
	h, stop := recordHistory(t, c)
	defer stop()
	roll := func(program string, flags ...string) {
		for i, n := range c.nodes {
			h.awaitProgress()
			n.restartAs(program, flags...)
			c.awaitRoles(3, 0)
			// Each version leads in turn, while a follower of the other version catches up from a
			// snapshot.
			if i == 0 {
				for _, leader := range c.nodes[:2] {
					behind := c.except(leader, c.nodes[2])[0]
					behind.kill()
					truncateLogs(c.except(behind))
					leader.retryClusterCommand("transfer", leader.name)
					behind.start()
					h.swapLarge(behind)
					h.awaitProgress()
				}
			}
		}
	}
	roll(binary, "--hold-level")
	c.verify()
	// The versions in the status come from a poll once a second, and n2 has only just restarted.
	eventually(t, "the status says that n2 holds level 1", func() bool {
		status, _ := c.nodes[0].clusterCommand("status")
		return strings.Contains(status, "The feature level is 1.") && strings.Contains(status, "n2 keeps the level from rising")
	})

	for _, n := range c.nodes {
		h.awaitProgress()
		n.restartAs(old)
	}
	for _, n := range c.nodes[:2] {
		h.awaitProgress()
		n.restartAs(binary)
	}
	first := c.nodes[0]
	first.retryClusterCommand("transfer", first.name)
	version := first.connect().info("rankd_version")
	eventually(t, "INFO shows the versions", func() bool {
		info := first.ask("INFO replication")
		return strings.Contains(info, "id=n2,version="+version+",max_level=2") && strings.Contains(info, "id=n3,version=0.1.0,max_level=1")
	})
	eventually(t, "the new command is refused", func() bool { return strings.Contains(c.nodes[1].ask("CLOCK REWIND"), "needs feature level 2") })
	eventually(t, "verify names the old node", func() bool {
		output, succeeded := first.clusterCommand("verify")
		return !succeeded && strings.Contains(output, "n3 runs version 0.1.0")
	})
	c.nodes[2].restartAs(binary)
	for _, n := range c.nodes {
		n.awaitNewestLevel()
	}
	h.swapLarge(first)
	h.awaitProgress()
	stop()
	h.expectLinearizable(c, first)
}

func TestAMemberThatIsDownKeepsTheLevel(t *testing.T) {
	t.Parallel()
	c := startLevel1Cluster(t)
	absent, others := c.nodes[2], c.nodes[:2]
	for _, n := range others {
		n.restartAs(binary)
	}
	absent.kill()
	// A new leader checks the members' versions before it is ready.
	for _, n := range others {
		n.kill()
	}
	startAll(others)
	leaderOf(others).expectEventually("SET k 1", "+OK")
	absent.start()
	absent.expectEventually("GET k", "1")
	others[0].retryClusterCommand("remove", absent.name)
	others[0].awaitNewestLevel()
	absent.kill()
	c.nodes = others
}

func TestTheReleaseStopsWhenItJoinsARaisedCluster(t *testing.T) {
	t.Parallel()
	for _, bySnapshot := range []bool{false, true} {
		c := startCluster(t, 1)
		leader := c.nodes[0]
		leader.connect().expect("CLOCK REWIND", ":0")
		if bySnapshot {
			leader.expectEventually("SAVE", "+OK")
		}
		joiner := c.plan("--join", leader.proxyAddress)
		joiner.program = level1Binary(t)
		joiner.spawn()
		if code := joiner.wait(); code != 1 || !strings.HasSuffix(joiner.output(), "has format 2; this version reads format 1\n") {
			t.Fatalf("exit code %d after:\n%s", code, joiner.output())
		}
		leader.expectEventually("SET k 1", "+OK") // This write would wait for the joiner if the joiner had a vote.
		joiner.program = binary
		joiner.start()
		joiner.expectEventually("GET k", "1")
		c.awaitRoles(2, 0)
	}
}
