package e2e

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func startArchive(t *testing.T, dir, addresses string, flags ...string) *process {
	return spawnProgram(t, binary, append([]string{"backup", "--follow", dir, "--addr", addresses}, flags...)...)
}

func awaitBase(t *testing.T, follower *process) {
	t.Helper()
	eventually(t, "the follower has taken a base", func() bool { return strings.Contains(follower.output(), "took a base") })
}

// markMoment returns a time after the writes that have been answered, and before the next write.
func markMoment() string {
	defer time.Sleep(2 * time.Millisecond)
	return time.Now().Format(time.RFC3339Nano)
}

// restoreUntil waits for the archive to reach a moment, and serves the data as it was then.
func restoreUntil(t *testing.T, archive, moment string) *connection {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "new")
	eventually(t, "the archive reaches "+moment, func() bool {
		output, succeeded := rankd(t, "restore", "--dir", dir, "--until", moment, archive)
		if !succeeded && !strings.Contains(output, "the archive ends before") {
			t.Fatal(output)
		}
		return succeeded
	})
	return start(t, dir, "--frozen").connect()
}

func TestAnArchiveRestoresEachMomentThroughKillsAndPurges(t *testing.T) {
	t.Parallel()
	nodes, archive := startCluster(t, 3), t.TempDir()
	leader, followers := nodes.roles()
	addresses := strings.Join([]string{leader.address(), followers[0].address(), followers[1].address()}, ",")
	followers[0].expectEventually("LB.FEED ON", "+OK")
	c, follower := leader.connect(), startArchive(t, archive, addresses)
	awaitBase(t, follower)
	expectFailure(t, "in use", "", "backup", "--follow", archive, "--addr", addresses)
	moments := map[string]boardCopy{}
	mark := func() { moments[markMoment()] = c.readBoards() }

	c.run(boardsBeforeSink)
	c.expect("SAVE", "+OK")
	mark()
	follower.kill()
	c.run(changesUnderSink)
	c.send(encode("EVAL", "redis.call('SET', 'large', string.rep('x', 2500000)) redis.call('ZADD', 'bplain', 1, 'script')", "0"))
	c.receive()
	mark()
	follower = startArchive(t, archive, addresses)
	stop := keepPlaying(followers[0], 1)
	leader.kill()
	leader.start()
	stop()
	leader, _ = nodes.roles()
	leader.expectEventually("SET settled 1", "+OK")
	eventually(t, "the bans have reached all boards", func() bool { return leader.ask("SAVE") == "+OK" })
	c = leader.connect()
	mark()
	c.run("FLUSHALL")

	for moment, want := range moments {
		if got := restoreUntil(t, archive, moment).readBoards(); len(want) == 0 || !maps.Equal(got, want) {
			t.Errorf("at %s the boards are %.2000s\nwant %.2000s", moment, fmt.Sprint(got), fmt.Sprint(want))
		}
	}
	follower.terminate()
	if bases, _ := filepath.Glob(filepath.Join(archive, "*.backup")); len(bases) != 1 {
		t.Errorf("the bases are %q:\n%s", bases, follower.output())
	}
}

func TestAnArchiveReportsAGapAndIsPrunedByAge(t *testing.T) {
	t.Parallel()
	p, archive, dir := start(t, t.TempDir(), "--requirepass", "secret"), t.TempDir(), filepath.Join(t.TempDir(), "new")
	expectFailure(t, "NOAUTH", "", "backup", "--follow", archive, "--addr", p.address())
	expectFailure(t, "needs --follow", "", "backup", "--keep", "1h", "file")
	expectFailure(t, "holds no base", "", "restore", "--dir", dir, archive)
	p.kill()
	data := t.TempDir()
	p = start(t, data)
	follower := startArchive(t, archive, p.address())
	awaitBase(t, follower)
	follower.terminate()
	p.kill()
	p = start(t, data)
	c := p.connect()
	c.run("SET k missed; SAVE")
	inGap := markMoment()
	follower = startArchive(t, archive, p.address())
	awaitBase(t, follower)
	follower.terminate()
	expectFailure(t, "has a gap until", "", "restore", "--dir", dir, "--until", inGap, archive)
	expectFailure(t, "starts at", "", "restore", "--dir", dir, "--until", "1000", archive)
	expectFailure(t, "with its zone", "", "restore", "--dir", dir, "--until", "2026-05-04 13:20", archive)
	if _, err := os.Stat(dir); err == nil {
		t.Error("a folder was left behind")
	}

	name := uniqueName()
	follower = startArchive(t, archive, p.address(), "--base-every", "1s", "--keep", "1s")
	c.run("ZADD board 1 " + name)
	expectOnDiskEventually := func(want bool) {
		eventually(t, fmt.Sprint("the archive holds the name: ", want), func() bool { return len(filesWith(t, archive, name)) > 0 == want })
	}
	expectOnDiskEventually(true)
	c.run("LB.ERASE " + name + "; SET k last")
	expectOnDiskEventually(false)
	follower.terminate()

	follower = startArchive(t, archive, p.address())
	eventually(t, "the follower has started", func() bool { return strings.Contains(follower.output(), "following") })
	must(t, os.Rename(archive, filepath.Join(t.TempDir(), "moved")))
	awaitBase(t, follower)
	c.run("SET brief 1 PX 1")
	time.Sleep(3 * time.Millisecond)
	restoreUntil(t, archive, markMoment()).expect("EXISTS brief", ":0")
	follower.terminate()
	expectContains(t, runTool(t, "", binary, "restore", "--dir", dir, archive), "The data is as of")
	start(t, dir).connect().expect("GET k", "last")
}
