package e2e

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
)

func TestAFrozenNodeServesABackupAsItWas(t *testing.T) {
	t.Parallel()
	source, backup, dir := start(t, t.TempDir()), filepath.Join(t.TempDir(), "backup"), filepath.Join(t.TempDir(), "new")
	c := source.connect()
	c.expect("ZADD board 1 ada", ":1")
	// The backup must hold a key and a season that are overdue when it is served. A slow machine needs longer deadlines.
	var p *process
	for seconds := 1; p == nil; seconds *= 2 {
		c.do("DEL weekly")
		c.expect(`LB.CREATE weekly RESET "*/`+strconv.Itoa(seconds)+` * * * * *" ARCHIVE 1`, "+OK")
		c.expect("ZADD weekly 5 bob", ":1")
		c.run(`SELECT 1; FLUSHDB; LB.CREATE cup RESET "*/` + strconv.Itoa(seconds) + ` * * * * *" ARCHIVE 1; ZADD cup 1 old; LB.ROTATE cup; ZADD cup 1 new; SELECT 0`)
		c.expect("SET brief v EX "+strconv.Itoa(seconds), "+OK")
		source.tool("", "backup", backup)
		if c.do("EXISTS brief").String() == ":1" && c.do("ZCARD weekly").String() == ":1" {
			eventually(t, "the key expires and the season ends", func() bool {
				return c.do("EXISTS brief").String() == ":0" && c.do("ZCARD weekly").String() == ":0"
			})
			runTool(t, "", binary, "restore", "--dir", dir, backup)
			p = start(t, dir, "--frozen")
		}
	}
	c = p.connect()
	expectContains(t, p.output(), "read-only because of --frozen")
	expectContains(t, c.do("INFO persistence").String(), "frozen:1", "frozen_at_ms:")
	frozenAt, ttl := c.info("frozen_at_ms"), c.do("PTTL brief").String()

	target := start(t, t.TempDir())
	expectContains(t, target.tool("", "import", "--from", "redis://"+p.address()+"/1"), `changed "cup:season:1"`, "copy it alone")
	expectContains(t, target.tool("", "import", "--from", "redis://"+p.address()+"/1", "--match", "cup:season:1", "--verify"), "Copied 1 keys", "agrees")

	const refused = "-FROZEN this server was started with --frozen, and accepts no writes"
	for _, write := range []string{
		"ZADD board 2 ada", "DEL missing", "FLUSHALL", "LB.ROTATE weekly", "BZPOPMIN missing 0", "CLOCK REWIND",
		`EVAL "return redis.call('zrem','board','ada')" 0`, `EVAL "redis.pcall('del','missing') return 1" 0`,
	} {
		c.expect(write, refused)
	}
	c.send("MULTI\r\nDEL board\r\nEXEC\r\n")
	c.expectNext("+OK", refused, "-EXECABORT")
	c.send("MULTI\r\nEVAL \"redis.call('del','board')\" 0\r\nEXEC\r\n")
	c.expectNext("+OK", "+QUEUED", refused)
	c.send("MULTI\r\nZCARD board\r\nEVAL \"return redis.call('get','brief')\" 0\r\nEXEC\r\n")
	c.expectNext("+OK", "+QUEUED", "+QUEUED", "[:1 v]")
	c.expect(`EVAL_RO "return redis.call('zscore','weekly','bob')" 0`, "5")
	expectContains(t, p.tool("", "export", "--key", "weekly"), "1,bob,5")
	p.tool("", "backup", backup+".again")
	c.expect("SAVE", "+OK")

	p.kill()
	p = start(t, dir, "--frozen")
	c = p.connect()
	c.expect("PTTL brief", ttl)
	c.expect("ZRANGE weekly 0 -1", "[bob]")
	if now := c.info("frozen_at_ms"); now != frozenAt || strings.HasPrefix(ttl, ":-") {
		t.Errorf("the log time went from %s to %s, and PTTL is %s", frozenAt, now, ttl)
	}

	p.terminate()
	c = start(t, dir).connect()
	c.expect("EXISTS brief", ":0")
	c.expect("ZCARD weekly", ":0")
	c.expect("ZADD board 2 eve", ":1")
}

func TestFrozenIsRefusedWhereItCannotHold(t *testing.T) {
	t.Parallel()
	missing := filepath.Join(t.TempDir(), "missing")
	launch(t, binary, missing, "--frozen").expectRefusal("--frozen needs data")
	if _, err := os.Stat(missing); err == nil {
		t.Error("the refusal created the folder")
	}
	launch(t, binary, t.TempDir(), "--frozen").expectRefusal("--frozen needs data")

	member := startCluster(t, 2).nodes[0]
	member.terminate()
	launch(t, binary, member.dir, append([]string{"--frozen"}, member.flags...)...).expectRefusal("leave out --raft-addr")
	launch(t, binary, member.dir, "--frozen").expectRefusal("--frozen needs a node on its own")
	member.start()
}
