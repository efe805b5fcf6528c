package e2e

import (
	"fmt"
	"os"
	"strings"
	"testing"
)

// changes returns the next cursor and the events of a reply to LB.CHANGES, each as its type, key and member.
func (r reply) changes(t testing.TB) (cursor, events string) {
	t.Helper()
	if len(r.items) != 2 {
		t.Fatalf("LB.CHANGES gave %s", r)
	}
	var lines []string
	for _, event := range r.items[1].items {
		line := event.items[1].text + " " + event.items[5].text
		if len(event.items) > 11 && event.items[10].text == "member" {
			line += " " + event.items[11].text
		}
		lines = append(lines, line)
	}
	return r.items[0].text, strings.Join(lines, "; ")
}

func (c *connection) expectChanges(want string) (cursor string) {
	c.t.Helper()
	cursor, got := c.receive().changes(c.t)
	if got != want {
		c.t.Fatalf("the events are %q, want %q", got, want)
	}
	return cursor
}

// startWaiting returns once the server shows the connection as blocked in a command.
func (c *connection) startWaiting(other *connection, line string) (id string) {
	id = c.do("CLIENT ID").text
	c.send(line + "\r\n")
	eventually(c.t, line+" waits", func() bool { return strings.Contains(other.do("CLIENT LIST ID "+id).text, "flags=b") })
	return id
}

func TestChangesWaitsForAMatchingEvent(t *testing.T) {
	t.Parallel()
	p := start(t, t.TempDir())
	c, reader := p.connect(), p.connect()
	reader.send("LB.CHANGES $ BLOCK 0\r\n")
	reader.expectNext("-FEEDOFF")
	c.run("LB.FEED ON; ZADD b 1 early")

	reader.startWaiting(c, "LB.CHANGES $ MATCH b BLOCK 0\r\nPING")
	c.run("ZADD other 1 a; SET text x; ZADD b 2 late 3 later")
	cursor := reader.expectChanges("set b late; set b later")
	reader.expectNext("+PONG")

	reader.send("LB.CHANGES " + cursor + " BLOCK 20\r\n")
	if next := reader.expectChanges(""); next != cursor {
		t.Errorf("a timeout moved the cursor from %s to %s", cursor, next)
	}
	reader.send("MULTI\r\nLB.CHANGES $ BLOCK 0\r\nEXEC\r\n")
	reader.expectNext("+OK", "+QUEUED", "[["+cursor+" []]]")

	c.expect("CLIENT UNBLOCK "+reader.startWaiting(c, "LB.CHANGES $ BLOCK 0"), ":1")
	reader.expectChanges("")
	c.expect("CLIENT UNBLOCK "+reader.startWaiting(c, "LB.CHANGES $ BLOCK 0")+" ERROR", ":1")
	reader.expectNext("-UNBLOCKED")
	reader.startWaiting(c, "LB.CHANGES $ BLOCK 0")
	c.run("LB.FEED OFF")
	reader.expectNext("-FEEDOFF")

	// One command writes more than the feed keeps, while a reader waits at the feed's end.
	c.run("LB.FEED ON MAXBYTES 1024")
	reader.startWaiting(c, "LB.CHANGES $ BLOCK 0")
	c.run(`EVAL "for i = 1, 500 do redis.call('zadd', 'b', i, i) end" 0`)
	reader.expectNext("-FEEDGAP")
	reader.startWaiting(c, "LB.CHANGES $ BLOCK 0")
	p.terminate()
}

func TestAScriptThatIsRolledBackLeavesNoEvent(t *testing.T) {
	t.Parallel()
	c := start(t, t.TempDir()).connect()
	c.run("LB.FEED ON; CONFIG SET lua-time-limit 50")
	c.send(encode("EVAL", "redis.call('zadd', 'b', 1, 'undone') while true do end", "0") + "ZADD b 1 kept\r\nLB.CHANGES 0\r\n")
	c.expectNext("-", ":1")
	c.expectChanges("set b kept")
}

func TestACursorWorksOnAnyNodeAfterAFailoverAndAnInstall(t *testing.T) {
	t.Parallel()
	nodes := startCluster(t, 3)
	leader, followers := nodes.roles()
	followers[0].expectEventually("LB.FEED ON", "+OK")
	c, reader := followers[0].connect(), followers[1].connect()
	reader.startWaiting(followers[1].connect(), "LB.CHANGES $ BLOCK 0")
	c.run("ZADD b 1 first")
	cursor := reader.expectChanges("set b first")

	leader.kill()
	followers[0].expectEventually("ZSCORE b first", "1")
	name := uniqueName()
	c.run(fmt.Sprintf("ZADD b 2 second 3 %s; LB.ERASE %[1]s", name))
	for _, n := range followers {
		n.connect().expect("SAVE", "+OK") // This also drops the entries that the former leader lacks.
		expectPurged(t, n.dir, name)
	}
	leader.start()
	for _, n := range append(followers, leader) {
		n.expectEventually("ZCARD b", ":2")
		reader := n.connect()
		reader.send("LB.CHANGES " + cursor + "\r\n")
		reader.expectChanges("set b second; rescan b")
	}
	leader.awaitLog("snapshot")
	nodes.finish()
}

func TestFeedGuideIsTrue(t *testing.T) {
	t.Parallel()
	page, err := os.ReadFile("../../../docs/changes.md")
	must(t, err)
	guide{string(page), strings.NewReplacer()}.check(t, start(t, t.TempDir()).connect())
}
