package e2e

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
)

// run sends commands that are separated by semicolons, and that must succeed.
func (c *connection) run(lines string) {
	c.t.Helper()
	for line := range strings.SplitSeq(lines, ";") {
		if got := c.do(strings.TrimSpace(line)); got.kind == '-' {
			c.t.Fatalf("%s: %s", line, got)
		}
	}
}

// addTied adds members with three scores, in an order that is not that of their names.
func (c *connection) addTied(key string, n int) {
	add := []string{"ZADD", key}
	for i := range n {
		add = append(add, fmt.Sprint(i%3), fmt.Sprint("p", i*7919%n))
	}
	c.send(encode(add...))
	c.expectNext(":")
}

var memoryEntries = regexp.MustCompile(`(memory|shards) :\d+`)

// expectSameReplies sends commands to two servers, whose boards may differ only in their layout.
func expectSameReplies(there, here *connection, lines string) {
	here.t.Helper()
	for line := range strings.SplitSeq(lines, ";") {
		line = strings.TrimSpace(line)
		want, got := memoryEntries.ReplaceAllString(there.do(line).String(), ""), memoryEntries.ReplaceAllString(here.do(line).String(), "")
		if got != want || strings.HasPrefix(want, "-ERR") {
			here.t.Fatalf("%s gave\n%.400s\nwant\n%.400s", line, got, want)
		}
	}
}

// level1Boards makes boards that every release can hold. The schedule is one that no test run meets.
func level1Boards(c *connection) {
	c.run(`LB.CREATE ladder TIES FIRST KEEP SUM CAP 20000 ARCHIVE 2 RESET "0 0 29 2 *" TZ Asia/Tokyo; LB.CREATE laps ORDER ASC TIES LAST; LB.CREATE empty CAP 5`)
	for _, size := range []int{5, 300} {
		c.addTied("ladder", size)
		c.run("LB.ROTATE ladder")
	}
	c.addTied("ladder", 9000)
	c.addTied("laps", 20)
	c.run("ZADD plain 1 a 1 b; HSET hash f v; EXPIRE laps 5000")
}

const level1Standings = `LB.TOP ladder 9000; LB.TOP ladder:season:1 9; LB.TOP ladder:season:2 300; LB.TOP laps 20; LB.INFO plain; LB.INFO empty; HGETALL hash
	; PEXPIRETIME laps; LB.SUBMIT laps new 1; LB.SUBMIT ladder p1 1; LB.SUBMIT ladder new 2; DBSIZE`

func TestImportFromRankdCopiesBoardsWhole(t *testing.T) {
	t.Parallel()
	source, nodes := start(t, t.TempDir()), startCluster(t, 3)
	_, followers := nodes.roles()
	there, here := source.connect(), followers[0].connect()
	level1Boards(there)
	there.run(`LB.TEMPLATE SET country:* KEEP SUM; LB.CREATE cup FIELDS 2 wins DESC time ASC TIES FIRST SEALED MAX 9007199254740995,9
		; LB.SUBMIT cup old 1,1 DATA "\xff"; LB.ROTATE cup; LB.SUBMIT cup cheat 9007199254740993,5 DATA replay; LB.SUBMIT cup ada 9007199254740993,5
		; LB.CREATE week KEEP SUM WINDOW 2; ZADD week 30 ada 50 cheat; LB.ROTATE week; ZINCRBY week 5 ada; LB.SETDATA plain a name; LB.BAN cheat
		; SELECT 4; LB.BAN elsewhere; SELECT 0`)
	here.run("LB.TEMPLATE SET * CAP 1") // No template of the target may change a copy.
	expectContains(t, followers[0].tool("", "import", "--from", "redis://"+source.address(), "--verify"), "Copied 10 keys", "1 templates and 2 bans", "tokens", "Verified 10 keys")
	here.run("LB.TEMPLATE DEL *")
	expectSameReplies(there, here, level1Standings+`; LB.INFO ladder; LB.INFO cup; LB.INFO cup:season:1; LB.INFO week; LB.INFO laps; LB.TEMPLATE LIST
		; LB.TOP plain 9 WITHDATA; LB.TOP cup:season:1 9 WITHDATA; ZREM cup:season:1 old; LB.SUBMIT cup cheat 1,1; LB.UNBAN cheat; LB.TOP cup 9 WITHDATA
		; LB.TOP week 9; LB.ROTATE week; LB.TOP week 9; LB.ROTATE ladder; EXISTS ladder:season:1; SELECT 4; LB.BANS 0`)
	nodes.finish()
}

func TestImportCopiesRulesAndTiesFromAndToTheRelease(t *testing.T) {
	t.Parallel()
	old, p := launch(t, level1Binary(t), t.TempDir()), start(t, t.TempDir())
	there, here := old.connect(), p.connect()
	level1Boards(there)
	expectContains(t, p.tool("", "import", "--from", "redis://"+old.address(), "--verify"), "Copied 7 keys", "agrees")
	expectSameReplies(there, here, level1Standings+"; LB.INFO ladder; LB.INFO ladder:season:2")

	there.run("FLUSHALL")
	expectContains(t, old.tool("", "import", "--from", "redis://"+p.address()), `changed "ladder"`, "its season cannot be set", "Copied 7 keys")
	expectSameReplies(here, there, level1Standings)

	here.run("FLUSHALL; LB.SUBMIT named ada 1 DATA Ada; LB.CREATE cup FIELDS 1 wins DESC; RPUSH queue a; XADD events * a b")
	there.run("FLUSHALL")
	old.expectImportFailure([]string{"--from", "redis://" + p.address()}, "cannot take 4",
		`"queue" in database 0: it is a list, and this server is at feature level 1`, `"events" in database 0: it is a stream, and`)
	there.expect("DBSIZE", ":0")
}

func TestImportingAnExportKeepsFieldsAndData(t *testing.T) {
	t.Parallel()
	p := start(t, t.TempDir())
	c := p.connect()
	c.run("LB.TEMPLATE SET cup* FIELDS 2 wins DESC time ASC TIES FIRST")
	// With 4 KiB of data a row, a board of 4,100 is large enough to be exported from a snapshot.
	for _, size := range []int{0, 4100} {
		c.run(`LB.SUBMIT cup zoe 9007199254740993,-5 DATA "=1,\"\n"; LB.SUBMIT cup ada 9007199254740993,-5 DATA "\xff\x00"; LB.SUBMIT cup bob -1,0`)
		c.run(fmt.Sprintf(`EVAL "for i = 1, %d do redis.call('LB.SUBMIT', 'cup', i, i %% 3 .. ',0', 'DATA', ('x'):rep(4096)) end" 0`, size))
		want := c.do("LB.TOP cup 9000 WITHDATA").String()
		for _, format := range []string{"csv", "jsonl"} {
			exported := p.tool("", "export", "--key", "cup", "--format", format)
			p.tool(exported, "import", "--key", "cup-copy")
			if c.do("LB.TOP cup-copy 9000 WITHDATA").String() != want {
				t.Errorf("%d rows differ after a trip through %s:\n%.600s", size, format, exported)
			}
			c.expect("DEL cup-copy", ":1")
			expectFailure(t, "first create the board", exported, "import", "--addr", p.address(), "--key", "other")
		}
	}
	expectFailure(t, "does not fit FIELDS 2", "name,score\nada,5\n", "import", "--addr", p.address(), "--key", "cup")
	c.expect("DBSIZE", ":1")
}
