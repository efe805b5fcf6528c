package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// documentedRights returns the rules that the manual gives for a task, with these patterns in place of KEYS.
func documentedRights(t *testing.T, task string, keys ...string) (rules []string) {
	t.Helper()
	manual, err := os.ReadFile("../../../docs/operations.md")
	must(t, err)
	row := regexp.MustCompile("(?m)^\\| " + regexp.QuoteMeta(task) + " \\| `([^`]+)`").FindSubmatch(manual)
	if row == nil {
		t.Fatalf("the manual gives no rights for %s", task)
	}
	for rule := range strings.FieldsSeq(strings.ReplaceAll(string(row[1]), `\|`, "|")) {
		if prefix, hasKeys := strings.CutSuffix(rule, "KEYS"); !hasKeys {
			rules = append(rules, rule)
		} else {
			for _, pattern := range keys {
				rules = append(rules, prefix+pattern)
			}
		}
	}
	return rules
}

// operator is a user of the subcommands.
type operator struct {
	t             *testing.T
	admin         *connection
	name, address string
	rules         []string
}

func newOperator(t *testing.T, admin, used *process, name string, rules ...string) *operator {
	o := &operator{t, admin.connect(), name, used.address(), rules}
	o.grantAllBut("")
	return o
}

func (o *operator) grantAllBut(missing string) {
	o.t.Helper()
	rules := slices.DeleteFunc(slices.Clone(o.rules), func(rule string) bool { return rule == missing })
	o.admin.expect(fmt.Sprintf("ACL SETUSER %s reset on >sesame %s", o.name, strings.Join(rules, " ")), "+OK")
}

func (o *operator) args(args ...string) []string {
	return append(slices.Clone(args), "--addr", o.address, "--user", o.name, "--pass", "sesame")
}

func (o *operator) run(input string, args ...string) string {
	o.t.Helper()
	return runTool(o.t, input, binary, o.args(args...)...)
}

// expectEachNeeded takes one rule at a time away, and checks that the subcommand then fails with a line that names it.
func (o *operator) expectEachNeeded(rules []string, input string, args ...string) {
	o.t.Helper()
	for _, rule := range rules {
		o.grantAllBut(rule)
		words := "needs " + rule
		if pattern := strings.TrimLeft(rule, "%R~"); pattern != rule {
			words = strings.TrimSuffix(pattern, "*")
		}
		if rule == "%R~*" || rule == "+acl|list" {
			words = rule
		}
		expectFailure(o.t, words, input, o.args(args...)...)
	}
	o.grantAllBut("")
}

func TestSubcommandsNeedTheDocumentedRightsAndNameAMissingOne(t *testing.T) {
	t.Parallel()
	nodes := startCluster(t, 3)
	leader, followers := nodes.roles()
	c := leader.connect()
	as := func(t *testing.T, task string, keys ...string) *operator {
		return newOperator(t, leader.process, followers[0].process, filepath.Base(t.Name()), documentedRights(t, task, keys...)...)
	}
	c.run("LB.FEED ON; LB.CREATE game:small FIELDS 2 wins DESC time ASC; LB.SUBMIT game:small ada 3,7 DATA red; ZADD secret 1 bob; LB.TEMPLATE SET game:race* ORDER ASC TIES FIRST")

	t.Run("export", func(t *testing.T) {
		o := as(t, "`export`", "game:*")
		if got, want := o.run("", "export", "--key", "game:small"), leader.tool("", "export", "--key", "game:small"); got != want {
			t.Errorf("the user got %q, want %q", got, want)
		}
		o.expectEachNeeded(o.rules, "", "export", "--key", "game:small")
		expectFailure(t, `read access to "secret"`, "", o.args("export", "--key", "secret")...)
		expectFailure(t, "needs +select", "", o.args("export", "--key", "game:small", "--db", "1")...)
		expectFailure(t, "check the password, user", "", "export", "--key", "secret", "--addr", o.address, "--user", o.name)
	})
	t.Run("file", func(t *testing.T) {
		o := as(t, "`import` of scores", "game:*")
		o.expectEachNeeded([]string{"+multi", "+exec", "+expire", "+del", "+lb.stage", "+lb.load", "~rankd:import:*", "~game:*"}, "b,1\na,1\n", "import", "--key", "game:race")
		c.expect("EXISTS game:race", ":0")
		o.run("b,1\na,1\nb,2\n", "import", "--key", "game:race", "--keep", "best")
		o.run("b,1\na,1\nb,2\n", "import", "--key", "game:plain", "--keep", "sum")
		c.expect("LB.TOP game:race 2", "[[:1 b 1] [:2 a 1]]")
		c.expect("ZSCORE game:plain b", "3")
	})
	t.Run("backup", func(t *testing.T) {
		o, dir := as(t, "`backup`, also with `--follow`"), t.TempDir()
		o.run("", "backup", filepath.Join(dir, "one"))
		o.grantAllBut("%R~*")
		expectFailure(t, "%R~*", "", o.args("backup", filepath.Join(dir, "two"))...)
		o.grantAllBut("+acl|list")
		expectFailure(t, "+acl|list", "", o.args("backup", "--follow", filepath.Join(dir, "archive"))...)
		o.grantAllBut("")
		follower := spawnProgram(t, binary, o.args("backup", "--follow", filepath.Join(dir, "archive"))...)
		awaitBase(t, follower)
		c.run("ACL SETUSER backup -snapshot|open")
		expectStop(spawnProgram(t, binary, o.args("backup", "--follow", filepath.Join(dir, "baseless"))...), "needs +snapshot|open")
		o.grantAllBut("+snapshot")
		expectStop(follower, "needs +snapshot|log")
	})
	t.Run("sink", func(t *testing.T) {
		o, args := as(t, "`sink`"), []string{"sink", "jsonl", "--cursor-file", filepath.Join(t.TempDir(), "cursor")}
		o.expectEachNeeded(o.rules, "", args...)
		sink := spawnProgram(t, binary, o.args(args...)...)
		c.run("ZADD secret 2 cy")
		eventually(t, "the sink has the write", func() bool { return strings.Contains(sink.output(), `"cy"`) || !sink.running() })
		o.grantAllBut("+lb.changes")
		expectStop(sink, `"cy"`, "needs +lb.changes")
	})
	t.Run("cluster", func(t *testing.T) {
		o := as(t, "`cluster status`")
		expectContains(t, o.run("", "cluster", "status"), "leader")
		expectFailure(t, "needs +raft|verify", "", o.args("cluster", "verify")...)
		expectFailure(t, "needs +raft|remove", "", o.args("cluster", "remove", "n1")...)
		expectFailure(t, "needs +raft|transfer", "", o.args("cluster", "transfer")...)
		c.run("ACL SETUSER cluster +raft|verify")
		expectContains(t, o.run("", "cluster", "verify"), "the same data")
	})
	t.Run("demo", func(t *testing.T) {
		o := as(t, "`demo`")
		o.run("", "demo", "--players", "10", "--duration", "50ms")
		o.expectEachNeeded(o.rules, "", "demo", "--players", "10", "--duration", "10s")
	})
}

func TestExportOfALargeBoardNeedsNoSnapshot(t *testing.T) {
	t.Parallel()
	p := start(t, t.TempDir())
	c := p.connect()
	c.fill("large", 50_001)
	o := newOperator(t, p, p, "analyst", documentedRights(t, "`export`", "large")...)
	if o.run("", "export", "--key", "large") != p.tool("", "export", "--key", "large") {
		t.Error("the export differs from that of a snapshot")
	}
	c.run("CONFIG SET max-range-members 1000")
	expectFailure(t, "needs +snapshot|open", "", o.args("export", "--key", "large")...)
}

func TestImportFromRankdKeepsRulesWithoutINFOAndLeavesUsers(t *testing.T) {
	t.Parallel()
	source, p := start(t, t.TempDir()), start(t, t.TempDir())
	there, here := source.connect(), p.connect()
	there.run("LB.CREATE game:race ORDER ASC TIES FIRST; ZADD game:race 1 b; ZADD game:race 1 a; SET game:name x; SET other y")
	const note = "users are not copied"
	if output := p.tool("", "import", "--from", source.url(), "--match", "other"); strings.Contains(output, note) {
		t.Errorf("a source without users gave %q", output)
	}
	args := []string{"import", "--from", source.readerURL(), "--match", "game:*", "--verify"}
	expectContains(t, p.tool("", "import", "--from", source.url(), "--match", "other"), note)

	o := newOperator(t, p, p, "importer", documentedRights(t, "`import` from a server or an RDB file", "game:*")...)
	here.run("ACL SETUSER importer -persist")
	expectFailure(t, "needs +persist", "", o.args(args...)...)
	here.expect("KEYS *", "[other]")
	o.grantAllBut("")
	expectContains(t, o.run("", args...), note, "Verified 2 keys")
	here.expect("LB.TOP game:race 2", "[[:1 b 1] [:2 a 1]]")
	expectFailure(t, `access to "other"`, "", o.args("import", "--from", source.url())...)
	there.run("ACL SETUSER reader resetkeys ~game:*")
	expectFailure(t, "%R~*", "", o.args(args...)...)
}

func TestImportFromRedisWithRightsToSomeKeys(t *testing.T) {
	t.Parallel()
	there, p := startFollowedRedis(t, "yes"), start(t, t.TempDir())
	here := p.connect()
	here.run("SET other ours EX 1000")
	there.run("ZADD game:a 1 ada; SET game:b x EX 1000; SET other theirs; SAVE; ACL SETUSER somebody")
	o := newOperator(t, p, p, "importer", documentedRights(t, "`import` from a server or an RDB file", "game:*")...)
	file := []string{"import", filepath.Join(there.do("CONFIG GET dir").items[1].text, "dump.rdb"), "--match", "game:*"}
	follow := []string{"import", "--follow", "--from", there.url, "--match", "game:*", "--replace"}
	for _, command := range []string{"multi", "exec", "watch", "pexpiretime", "pexpireat", "time"} {
		o.grantAllBut("")
		here.run("ACL SETUSER importer -" + command)
		expectFailure(t, "needs +"+command, "", o.args(follow...)...)
		if command == "multi" {
			expectFailure(t, "needs +multi", "", o.args(file...)...)
		}
		here.expect("KEYS *", "[other]")
	}
	o.grantAllBut("")
	expectContains(t, o.run("", file...), "Imported 2 keys")
	expectFailure(t, `"other"`, "", o.args(file[:2]...)...)

	importer := spawnProgram(t, binary, o.args(append(follow, "--verify")...)...)
	there.awaitApplied(importer)
	there.run("ZINCRBY game:a 1 ada")
	importer.terminate()
	expectContains(t, importer.output(), "users are not copied", "Verified 2 keys")
	here.expect("ZSCORE game:a ada", "2")
}
