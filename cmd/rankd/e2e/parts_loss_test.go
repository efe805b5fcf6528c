package e2e

import (
	"fmt"
	"path/filepath"
	"testing"
)

// The heads must be back before their slots serve, because otherwise a client's first write takes their name.
func TestSpreadBoardsGetTheirHeadsBackWithTheirSlots(t *testing.T) {
	t.Parallel()
	s := startShards(t, 2, 1)
	s.spread()
	first, second := s.groups[0].nodes[0], s.groups[1].nodes[0]
	rotated, replaced, later := s.keyIn("g2", "rotated"), s.keyIn("g2", "replaced"), s.keyIn("g2", "later")
	elsewhere := s.keyIn("g1", "elsewhere")
	c, backup := first.connect(), filepath.Join(t.TempDir(), "backup")
	create := func(key, rules string) {
		c.expect("LB.CREATE "+key+" "+rules+" PARTS 4", "+OK")
		c.fill(key, 100)
	}
	create(rotated, "KEEP SUM")
	create(replaced, "KEEP BEST")
	create(elsewhere, "ARCHIVE 0")
	first.tool("", "backup", backup)
	c.run(fmt.Sprintf("LB.ROTATE %s; LB.ROTATE %[1]s; DEL %s; LB.ROTATE %s", rotated, replaced, elsewhere))
	create(replaced, "KEEP LATEST")
	create(later, "KEEP LATEST")
	// typeOnceServed gives the first answer that comes from the key's slot.
	typeOnceServed := func(key string) string { return first.insist("TYPE " + key).String() }

	second.kill()
	second.wipe()
	runTool(t, "", binary, "restore", "--dir", second.dir, "--group", "g2", "--rejoin", backup)
	second.start()
	if got := typeOnceServed(later); got != "+zset" {
		t.Errorf("a board from after the backup is of the type %s", got)
	}
	// The restored parts are still in the season that has ended, and must take no write for it.
	for _, member := range numbered("new", 20) {
		first.insistOn("ZADD "+elsewhere+" 1 "+member, ":1")
	}
	first.insistOn("ZCARD "+elsewhere, ":20")
	first.expectEventually("ZCARD {"+rotated+"}:season:1", ":100")
	for _, key := range []string{replaced, later} {
		first.expectEventually("LB.ALTER "+key+" PARTS 4", "+OK")
		expectContains(t, first.insist("LB.INFO "+key).String(), "keep LATEST")
	}

	second.kill()
	first.clusterTool("remove-group", "--force", "--yes", "g2")
	if got := typeOnceServed(rotated); got != "+zset" {
		t.Errorf("after the removal of its head's group, a board is of the type %s", got)
	}
	first.expectEventually("LB.ALTER "+rotated+" PARTS 4", "+OK")
	expectContains(t, first.insist("LB.INFO "+rotated).String(), "keep SUM", "season :3")
}

func TestSpreadBoardIsCopiedBackFromAFrozenRestore(t *testing.T) {
	t.Parallel()
	s := startShards(t, 2, 1)
	s.spread()
	live := s.groups[0].nodes[0]
	c, backup, dir := live.connect(), filepath.Join(t.TempDir(), "backup"), filepath.Join(t.TempDir(), "before")
	c.expect("LB.CREATE board PARTS 4", "+OK")
	c.fill("board", 100)
	live.tool("", "backup", backup)
	c.expect("ZREMRANGEBYSCORE board -inf +inf", ":100")
	runTool(t, "", binary, "restore", "--key", "board", "--dir", dir, backup)
	live.tool("", "import", "--from", start(t, dir, "--frozen").url(), "--match", "board", "--replace")
	c.expect("ZCARD board", ":100")
}
