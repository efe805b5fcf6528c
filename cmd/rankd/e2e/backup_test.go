package e2e

import (
	"os"
	"path/filepath"
	"slices"
	"testing"
)

func TestBackupOfAFollowerRestoresAsASingleNode(t *testing.T) {
	t.Parallel()
	leader, followers := startCluster(t, 3).roles()
	c, path, dir := leader.connect(), filepath.Join(t.TempDir(), "backup"), filepath.Join(t.TempDir(), "new")
	c.fill("b", 100_000)
	c.expect("LB.CREATE gifts KEEP SUM", "+OK")
	first := c.do("LB.SUBMIT gifts ada 5 ID once").String()
	followers[0].tool("", "backup", path)
	c.expect("DEL b", ":1")
	expectFailure(t, "plain file", "", "backup", "--addr", leader.address(), t.TempDir())
	leader.kill()
	followers[1].kill()
	expectFailure(t, "no leader", "", "backup", "--addr", followers[0].address(), path)
	followers[0].tool("", "backup", "--stale", path+".stale")
	leader.start()

	runTool(t, "", binary, "restore", "--dir", dir, path)
	p := start(t, dir)
	expectFailure(t, "in use or not empty", "", "restore", "--dir", dir, path)
	p.connect().expect("LB.SUBMIT gifts ada 5 ID once", first)
	p.connect().expect("ZADD b -1 new", ":1")
	p.kill()
	start(t, dir).connect().expect("ZREVRANK b new", ":100000")
}

func TestRestoreRefusesADamagedFile(t *testing.T) {
	p, path := start(t, t.TempDir()), filepath.Join(t.TempDir(), "backup")
	p.tool("", "backup", path) // This node has had no write yet.
	p.connect().fill("b", 1000)
	p.tool("", "backup", path)
	whole, err := os.ReadFile(path)
	must(t, err)
	flipped := func(at int) []byte {
		data := slices.Clone(whole)
		data[at] ^= 1
		return data
	}
	for _, data := range [][]byte{nil, flipped(0), flipped(20), flipped(len(whole) / 2), flipped(len(whole) - 1), whole[:20], whole[:len(whole)-1], append(whole, 0)} {
		must(t, os.WriteFile(path, data, 0o600))
		dir := filepath.Join(t.TempDir(), "new")
		expectFailure(t, "backup", "", "restore", "--dir", dir, path)
		expectFailure(t, "backup", string(data), "restore", "--dir", dir, "-")
		if _, err := os.Stat(dir); err == nil {
			t.Error("a folder was left behind")
		}
	}
}

func TestABackupGoesThroughAPipe(t *testing.T) {
	t.Parallel()
	p, dir := start(t, t.TempDir()), filepath.Join(t.TempDir(), "new")
	p.connect().fill("b", 1000)
	runTool(t, p.tool("", "backup", "-"), binary, "restore", "--dir", dir, "-")
	start(t, dir).connect().expect("ZCARD b", ":1000")
}
