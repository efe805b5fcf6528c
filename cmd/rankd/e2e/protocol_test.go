package e2e

import (
	"fmt"
	"net"
	"strings"
	"testing"
)

func TestServerCommands(t *testing.T) {
	c := start(t, t.TempDir()).connect()
	for _, step := range [][2]string{
		{`zAdD board 1.5 "a b" 2 ''`, ":2"},
		{"ZREVRANGE board 0 -1 WITHSCORES", "[ 2 a b 1.5]"},
		{"HELLO 4", "-NOPROTO unsupported protocol version"},
		{"HELLO 3 SETNAME me", "%[server redis version 8.8.0 proto :3 id :1 mode standalone role master modules []]"},
		{"ZREVRANGE board 0 -1 WITHSCORES", "[[ ,2] [a b ,1.5]]"},
		{"CONFIG GET append* SAVE", "%[appendfsync always appendonly yes save ]"},
		{"CONFIG", "-ERR wrong number of arguments for 'config' command"},
		{"CONFIG GET", "-ERR wrong number of arguments for 'config|get' command"},
		{"CONFIG nothing", "-ERR unknown subcommand 'nothing'. Try CONFIG HELP."},
		{"config|get save", "-ERR unknown command 'config|get', with args beginning with: 'save' "},
		{`"LPUSH\r\n" a b`, "-ERR unknown command 'LPUSH  ', with args beginning with: 'a' 'b' "},
		{"ZCARD", "-ERR wrong number of arguments for 'zcard' command"},
		{"COMMAND INFO zcard nothing", "[[zcard :2 ~[+readonly +fast] :1 :1 :1 ~[+@read +@sortedset +@fast] ~[] ~[] []] nil]"},
		{"COMMAND DOCS zcard", "%[zcard %[summary Counts the members. group sorted-set arguments [%[name key type key]]]]"},
		{"COMMAND GETKEYS ZUNIONSTORE a 2 b c WEIGHTS 1 2", "[a b c]"},
		{"COMMAND LIST FILTERBY PATTERN zrevr*k", "[zrevrank]"},
		{"SAVE", "+OK"},
		{"SHUTDOWN SAVE NOSAVE", "-ERR syntax error"},
	} {
		c.expect(step[0], step[1])
	}
	c.expect("COMMAND COUNT", fmt.Sprint(":", len(c.do("COMMAND").items)))
	c.expect("LASTSAVE", ":"+c.info("rdb_last_save_time"))
	if got := c.info("db0") + c.info("loading") + c.info("rdb_saves"); got != "keys=1,expires=0,avg_ttl=001" {
		t.Errorf("INFO gave %q", got)
	}
	c.send("QUIT\r\nPING\r\n")
	c.expectNext("+OK")
	c.expectClosed()
}

func TestBadInputClosesOnlyItsConnectionAfterEarlierReplies(t *testing.T) {
	p := start(t, t.TempDir())
	bystander := p.connect()
	bad := map[string]string{
		"*2\r\n$4\r\nECHO\r\n$-5\r\n":            "-ERR Protocol error: invalid bulk length",
		"*2\r\n$4\r\nECHO\r\n$200000000\r\n":     "-ERR Protocol error: invalid bulk length: a command may have at most",
		"*2000000000\r\n":                        "-ERR Protocol error: invalid multibulk length: a command may have at most",
		"*1\r\n+PING\r\n":                        "-ERR Protocol error: expected '$', got '+'",
		"ECHO \"a\r\n":                           "-ERR Protocol error: unbalanced quotes in request",
		"POST / HTTP/1.1\r\nHost: localhost\r\n": "-ERR this port speaks the Redis protocol",
	}
	for input, want := range bad {
		c := p.connect()
		c.send("ZINCRBY board 1 x\r\n" + input + "FLUSHALL\r\n")
		c.receive()
		c.expectNext(want)
		c.expectClosed()
	}
	bystander.expect("ZSCORE board x", fmt.Sprint(len(bad)))
}

func TestHugeCommandsSurviveARestart(t *testing.T) {
	dir, member := t.TempDir(), strings.Repeat("m", 64<<20)
	p := start(t, dir)
	c := p.connect()
	c.fill("many", 500_000)
	c.send(encode("ZADD", "long", "7", member))
	c.expectNext(":1")
	p.kill()

	c = start(t, dir).connect()
	c.expect("ZREVRANK many 0", ":499999")
	if got := c.do("ZRANGE long 0 0").items[0].text; got != member {
		t.Errorf("the member came back with %d bytes", len(got))
	}
}

func TestPipelineThatIsSentBeforeAnyReadDoesNotDeadlock(t *testing.T) {
	const commands = 30_000
	c, word := start(t, t.TempDir()).connect(), strings.Repeat("w", 1000)
	c.send(strings.Repeat(encode("ECHO", word), commands))
	must(t, c.Conn.(*net.TCPConn).CloseWrite())
	for range commands {
		c.expectNext(word)
	}
	c.expectClosed()
}

func TestOutputLimit(t *testing.T) {
	p := start(t, t.TempDir(), "--client-output-limit", "1mb")
	c := p.connect()
	c.fill("board", 100_000)
	c.expect("ZRANGE board 0 -1 WITHSCORES", "-ERR the reply is larger than client-output-limit allows; ask for it in pages")

	// The replies are far larger than the socket's buffers, and nobody reads them.
	const pages = 1000
	c.send(strings.Repeat("ZRANGE board 0 9999\r\nZINCRBY pages 1 x\r\nLASTSAVE\r\n", pages))
	watcher := p.connect()
	eventually(t, "the client is refused", func() bool { return watcher.info("client_output_buffer_limit_disconnections") == "1" })
	answered, last := 0, c.receive()
	for ; last.kind != '-'; last = c.receive() {
		if last.kind == '$' {
			answered++
		}
	}
	if !strings.Contains(last.text, "of replies are unread") || answered == pages {
		t.Errorf("%d pages and then %q", answered, last)
	}
	c.expectClosed()
	watcher.expect("ZSCORE pages x", fmt.Sprint(answered))
}

func TestClientLimit(t *testing.T) {
	p := start(t, t.TempDir(), "--maxclients", "1")
	first := p.connect()
	first.expect("PING", "+PONG")
	second := p.connect()
	second.expectNext("-ERR max number of clients reached")
	second.expectClosed()
	first.expect("PING", "+PONG")
}
