package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
)

func TestImportChangesABoardWhollyOrNotAtAll(t *testing.T) {
	p := start(t, t.TempDir())
	c, path := p.connect(), filepath.Join(t.TempDir(), "scores.csv")
	c.expect("ZADD b 1 old 2 ada", ":2")
	var file strings.Builder
	for i := range 50_000 {
		fmt.Fprintf(&file, "p%d,%d\n", i, i)
	}
	expectFailure(t, "line 50001", file.String()+"ada,lots\n", "import", "--addr", p.address(), "--key", "b")
	c.expect("ZCARD b", ":2")
	c.expect("DBSIZE", ":1")

	must(t, os.WriteFile(path, []byte(file.String()+"ada,7.5\n"), 0o600))
	expectContains(t, p.tool("", "import", "--key", "b", path), "Imported 50001 members")
	c.expect("ZCARD b", ":50002")
	c.expect("ZREVRANK b ada", ":49992")
	c.expect("TTL b", ":-1")

	p.tool(`{"name":"grace","points":3}`, "import", "--key", "b", "--replace")
	c.expect("ZCARD b", ":1")
	c.expect("TTL b", ":-1")
	c.expect("SET text x", "+OK")
	expectFailure(t, "WRONGTYPE", "a,1\n", "import", "--addr", p.address(), "--key", "text")
	expectFailure(t, "no such file", "", "import", "--addr", p.address(), "--key", "b", path+"x")
	c.expect("DBSIZE", ":2")
}

func TestImportingAnExportGivesTheSameBoard(t *testing.T) {
	p := start(t, t.TempDir())
	c := p.connect()
	awkward := []string{"", " padded ", "=1+1", "'=1", "-5", "@x", "a,b", `"`, "two\nlines", "cr\r", "\xff\x00", "hex:41", "007", "7", "玩家", "rank"}
	scores := []string{"1", "1", "0.1", "-inf", "inf", "1e300", "1", "-2.5e-9"}
	for n, board := range []struct {
		rules string
		size  int // Above 50,000 members, an export comes from a snapshot.
	}{{"", 0}, {"TIES FIRST", 200}, {"TIES LAST", 200}, {"ORDER ASC TIES LAST", 200}, {"TIES FIRST", 50_001}, {"ORDER ASC TIES FIRST", 50_001}} {
		key := fmt.Sprint("b", n)
		c.expect("LB.CREATE "+key+" "+board.rules, "+OK")
		add := []string{"ZADD", key}
		for i, member := range awkward {
			add = append(add, scores[i%len(scores)], member)
		}
		for i := range board.size {
			add = append(add, fmt.Sprint(i%3), fmt.Sprint("p", i*7919%board.size))
		}
		c.send(encode(add...))
		c.expectNext(":")
		want := c.do("ZRANGE " + key + " 0 -1 WITHSCORES").String()
		for _, format := range []string{"csv", "jsonl"} {
			c.expect("LB.CREATE copy "+board.rules, "+OK")
			exported := p.tool("", "export", "--key", key, "--format", format)
			p.tool(exported, "import", "--key", "copy")
			if c.do("ZRANGE copy 0 -1 WITHSCORES").String() != want {
				t.Errorf("%+v differs after a trip through %s:\n%.600s", board, format, exported)
			}
			c.expect("DEL copy", ":1")
		}
	}
	expectContains(t, p.tool("", "export", "--key", "b0"), "rank,member,score\n1,", ",'=1+1,0.1\n")
	expectFailure(t, `no board "none"`, "", "export", "--addr", p.address(), "--key", "none")
}

// The writer moves the lowest and the highest member together, so any one moment shows them in step.
func TestExportIsOfOneMoment(t *testing.T) {
	p := start(t, t.TempDir())
	c, done := p.connect(), make(chan string, 1)
	c.fill("b", 200_000)
	move := func(i int) { c.expect(fmt.Sprintf("ZADD b CH %d 0 %d 199999", -1_000_000-i, 1_000_000+i), ":2") }
	move(0)
	go func() {
		output, _ := rankd(t, "export", "--addr", p.address(), "--key", "b")
		done <- output
	}()
	moves := 1
	for ; len(done) == 0; moves++ {
		move(moves)
	}
	lines := strings.Split(strings.TrimSpace(<-done), "\n")
	high, low := strings.TrimPrefix(lines[min(1, len(lines)-1)], "1,199999,"), strings.TrimPrefix(lines[len(lines)-1], "200000,0,")
	if len(lines) != 200_001 || "-"+high != low {
		t.Errorf("%d lines from %s to %s", len(lines), high, low)
	}
	if last := fmt.Sprint(1_000_000 + moves - 1); high == last {
		t.Errorf("no write followed the export's moment, %s, so the test has shown nothing", high)
	}
}

func TestImportFromRedis(t *testing.T) {
	source, p := startRedis(t), start(t, t.TempDir())
	there, here, from := source.connect(), p.connect(), "redis://"+source.address()
	there.fill("big", 30_000)
	for i := range 600 {
		there.do(fmt.Sprint("HSET player:", i, " level ", i))
	}
	for _, line := range []string{
		"ZADD small inf a 0.1 b", "SADD friends 1 2 x", `SET "odd\xff" "\x00"`, `SET empty ""`, "SET taken theirs",
		"RPUSH queue a", "EXPIRE big 5000", "SELECT 3", "SET other 1 EX 5000", "SELECT 0",
	} {
		there.do(line)
	}
	here.expect("SET taken ours", "+OK")
	output := p.tool("", "import", "--from", from)
	expectContains(t, output, "may be missed", `skipped "taken"`, "Copied 607 keys and skipped 1")
	if strings.Contains(output, "agrees") || strings.Contains(strings.ToLower(output), "verif") {
		t.Errorf("an import without --verify claims a check:\n%s", output)
	}
	here.expect("DBSIZE", ":607")
	expectContains(t, here.do("GET taken").text, "ours")
	expectContains(t, p.tool("", "import", "--from", from, "--match", "tak*", "--replace"), "Copied 1 keys")
	expectContains(t, p.tool("", "import", "--from", from, "--verify-only"), "Verified 608 keys")
	for _, line := range []string{
		"ZRANGE big 0 -1 WITHSCORES", "ZRANGE small 0 -1 WITHSCORES", "SMISMEMBER friends 1 2 x", "HGETALL player:599",
		`MGET "odd\xff" empty taken`, "TTL small", "LRANGE queue 0 -1", "SELECT 3", "GET other",
	} {
		here.expect(line, there.do(line).String())
	}
	here.expect("EXPIRE other 4000 LT", ":1")
	here.expect("SELECT 0", "+OK")
	here.expect("EXPIRE big 5010 GT", ":1") // GT succeeds only if the key has an earlier deadline.
	here.expect("EXPIRE big 4000 LT", ":1")
	expectFailure(t, "the same server", "", "import", "--addr", p.address(), "--from", "redis://"+p.address())

	here.run("FLUSHALL; LB.TEMPLATE SET small FIELDS 1 n ASC; LB.CREATE s SEALED; ZADD s 1 a; LB.ROTATE s")
	there.run("SELECT 0; ZADD s:season:1 2 b")
	expectFailure(t, "cannot take 2", "", "import", "--addr", p.address(), "--from", from, "--match", "s*", "--replace")
	here.expect("DBSIZE", ":2")
}

func TestImportKeepsNoPartOfAKeyThatVanishes(t *testing.T) {
	source, p := start(t, t.TempDir()), start(t, t.TempDir())
	there, here, done := source.connect(), p.connect(), make(chan string, 1)
	const members = 300_000
	there.fill("big", members)
	go func() {
		output, _ := rankd(t, "import", "--addr", p.address(), "--from", "redis://"+source.address())
		done <- output
	}()
	eventually(t, "the copy starts", func() bool { return here.do("DBSIZE").text != "0" })
	there.expect("DEL big", ":1")
	// On a very slow machine, the copy may have finished before the DEL.
	output := <-done
	if here.do("ZCARD big").text != strconv.Itoa(members) {
		expectContains(t, output, `skipped "big"`)
		here.expect("DBSIZE", ":0")
	}
}
