package e2e

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"
)

// runTool runs a program that must succeed, and returns what it prints.
func runTool(t testing.TB, input, program string, args ...string) string {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 3*waitTimeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Stdin = strings.NewReader(input)
	output, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s %q: %v\n%s", program, args, err, output)
	}
	return string(output)
}

func expectContains(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("no %q in:\n%.3000s", part, text)
		}
	}
}

func TestRedisCLIModes(t *testing.T) {
	cli, p := needProgram(t, "redis-cli", "8.8."), start(t, t.TempDir())
	run := func(input string, args ...string) string {
		return runTool(t, input, cli, append([]string{"-p", p.port}, args...)...)
	}
	expectContains(t, run("ZADD board 1 a 2 b\r\nHSET player f v\r\nSADD friends a\r\nSET name x\r\n", "--pipe"), "errors: 0, replies: 4")
	expectContains(t, run("", "--scan"), "board\n", "player\n", "friends\n", "name\n")
	expectContains(t, run("", "--bigkeys"), `"board" has 2 members`)
	expectContains(t, run("", "--memkeys"), `"board" has`, "bytes")
	expectContains(t, run("", "--keystats"), `"board"`)
	expectContains(t, run("", "-3", "--json", "ZRANGE", "board", "0", "-1", "WITHSCORES"), `[["a",1],["b",2]]`)
	expectContains(t, run("help ZREVRANK\n"), "key member [WITHSCORE]")

	output := new(process)
	stat := exec.CommandContext(t.Context(), "stdbuf", "-oL", cli, "-p", p.port, "--stat", "-i", "0.01")
	stat.Stdout, stat.WaitDelay = output, time.Second
	must(t, stat.Start())
	eventually(t, "--stat counts four keys", func() bool { return strings.Contains(output.output(), "\n4  ") })
	must(t, stat.Process.Kill())
	_ = stat.Wait()
}

// .ci/packages runs this on each installed binary too.
func TestMainJob(t *testing.T) {
	cli, dir := needProgram(t, "redis-cli", "8.8."), t.TempDir()
	var players strings.Builder
	for i := range 100_000 {
		fmt.Fprintf(&players, "ZADD ladder %d user:%012d\r\n", i, i)
	}
	p := start(t, dir)
	expectContains(t, runTool(t, players.String(), cli, "-p", p.port, "--pipe"), "errors: 0, replies: 100000")
	p.kill()
	c := start(t, dir).connect()
	c.expect("ZREVRANK ladder user:000000000007", ":99992")
	expectContains(t, c.do("ZREVRANGE ladder 0 0").String(), "user:000000099999")
}

func TestRedisBenchmark(t *testing.T) {
	const cases = "ping,set,get,incr,sadd,hset,spop,zadd,zpopmin,mset"
	output := runTool(t, "", needProgram(t, "redis-benchmark", "8.8."), "-p", start(t, t.TempDir()).port, "-n", "2000", "-r", "1000", "--csv", "-t", cases)
	for name := range strings.SplitSeq(strings.ToUpper(cases), ",") {
		expectContains(t, output, "\n\""+name)
	}
	if lower := strings.ToLower(output); strings.Contains(lower, "error") || strings.Contains(lower, "warning") {
		t.Error(output)
	}
}

// nodeScript runs a file of testdata/node, whose packages `npm ci` installs.
func nodeScript(t *testing.T, name string, args ...string) string {
	t.Helper()
	if _, err := os.Stat("testdata/node/node_modules"); err != nil && os.Getenv("CI") == "" {
		t.Skip("run `npm ci` in cmd/rankd/e2e/testdata/node first")
	}
	return runTool(t, "", needProgram(t, "node", "v"), append([]string{"testdata/node/" + name}, args...)...)
}

func TestNodeClients(t *testing.T) {
	for _, name := range []string{"ioredis.mjs", "node-redis.mjs"} {
		t.Run(name, func(t *testing.T) { expectContains(t, nodeScript(t, name, start(t, t.TempDir()).port), "passed") })
	}
}
