package e2e

import (
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func (n *node) connectToClusterPort() *connection {
	socket, err := net.Dial("tcp", net.JoinHostPort("127.0.0.1", n.clusterPort))
	must(n.t, err)
	return newConnection(n.t, socket)
}

func (c *connection) expectError(line, words string) {
	c.t.Helper()
	if got := c.do(line); got.kind != '-' || !strings.Contains(got.text, words) {
		c.t.Fatalf("%s gave %.300s, want an error with %q", line, got, words)
	}
}

// sharedSettings lists what must be the same on every node.
func (c *connection) sharedSettings() string {
	return fmt.Sprint(c.do("ACL LIST"), c.do("LB.BANS 0 COUNT 1"), c.do("LB.BANS 0"), c.do("LB.TEMPLATE LIST"), c.do("LB.TOKENS").items[:4])
}

func expectSameSettings(t *testing.T, nodes []*node) {
	t.Helper()
	want := nodes[0].connect().sharedSettings()
	for _, n := range nodes[1:] {
		if got := n.connect().sharedSettings(); got != want {
			t.Fatalf("%s has %s\n%s has %s", n.name, got, nodes[0].name, want)
		}
	}
}

func TestSettingsHoldInGroupsThatAreNewOrWereDown(t *testing.T) {
	t.Parallel()
	s := startShards(t, 1, 1)
	n1 := s.groups[0].nodes[0]
	c1 := n1.connect()
	c1.run("ACL SETUSER game on >secret ~w* +@all; LB.TEMPLATE SET w* KEEP SUM; LB.BAN early; LB.BAN cheat; LB.TOKENS WINDOW 77")
	n2, n3 := s.addGroup(1).nodes[0], s.addGroup(1).nodes[0]
	s.spread()
	expectSameSettings(t, s.all())
	k2, k3 := s.keyIn("g2", "w"), s.keyIn("g3", "w")

	// A change on either port of any group has reached all groups when it answers.
	game, c2 := n3.connect(), n2.connectToClusterPort()
	game.run("AUTH game secret; LB.SUBMIT " + k2 + " ada 1 ID t; LB.SUBMIT " + k2 + " ada 1; ZADD " + k3 + " 1 ada 2 secretname")
	game.expect("ZSCORE "+k2+" ada", "2")
	game.expectError("LB.SUBMIT "+k3+" cheat 1", "BANNED")
	game.expectError("LB.BAN ada", "NOPERM")
	c2.expect("LB.BAN ada", ":1")
	c2.expect("LB.BAN ada", ":0")
	game.expect("ZSCORE "+k3+" ada", "nil")
	c2.expect("LB.TOKENS CAP 9", "[window :77 cap :9 held :1]")
	c2.expectError("LB.TOKENS CAP 0", "CAP")
	c2.expectError("LB.TEMPLATE SET w* KEEP ALL", "KEEP")
	c2.run("ACL SETUSER game -zscore; LB.UNBAN ada; LB.ERASE secretname; MULTI; LB.BAN ada")
	expectContains(t, c2.do("EXEC").String(), "concerns all groups")
	game.expectError("ZSCORE "+k2+" ada", "NOPERM")
	for _, n := range s.all() {
		n.connect().run("SAVE")
		must(t, filepath.WalkDir(n.dir, func(path string, _ fs.DirEntry, _ error) error {
			if data, _ := os.ReadFile(path); strings.Contains(string(data), "secretname") { // A folder has no data.
				t.Errorf("%s holds an erased name", path)
			}
			return nil
		}))
	}

	// The third group misses some changes, and gets them from the second, because the home is down by then.
	n3.kill()
	c1.run("ACL DELUSER game; LB.ERASE ada; LB.UNBAN early; LB.TEMPLATE DEL w*")
	c1.expect("LB.TOKENS", "[window :77 cap :9 held nil]")
	n1.kill()
	n3.start()
	c3 := n3.connect()
	c3.expectError("AUTH game secret", "WRONGPASS")
	c3.expect("ZCARD "+k3, ":0")
	expectSameSettings(t, []*node{n2, n3})
	c3.expectError("LB.BAN bob", "CLUSTERDOWN the group g1")
	c3.expectError("ACL SETUSER bob", "CLUSTERDOWN the group g1")
	c3.send("LB.BAN bob\r\nZADD " + k2 + " 1 bob\r\n") // A client may repeat the whole pipeline.
	c3.expectNext("-CLUSTERDOWN", "-CLUSTERDOWN")
	c3.expect("ZADD "+k2+" 1 bob", ":1")

	// The role moves with slot 0.
	n1.start()
	s.awaitGroups()
	s.move("0", "g3")
	n1.kill()
	c2.run("LB.BAN bob; ACL SETUSER bob on")
	n1.start()
	expectSameSettings(t, s.all())
	n1.connect().run("FLUSHALL")
	c3.expect("LB.BANS 0", "[0 [cheat bob]]")
}

func TestANewGroupLetsNobodyInBeforeItHasTheUsers(t *testing.T) {
	t.Parallel()
	s := startShards(t, 1, 1)
	n1 := s.groups[0].nodes[0]
	n1.connect().run("ACL SETUSER admin on >secret ~* +@all; ACL SETUSER default off")
	n1.kill()
	n2 := s.planGroup(1).nodes[0]
	n2.spawn()
	n2.awaitLog("waiting to join")
	eventually(t, "the new node listens", func() bool {
		socket, err := net.Dial("tcp", n2.address())
		return err == nil && socket.Close() == nil
	})
	early := []*connection{n2.connect(), n2.connectToClusterPort()}
	for _, c := range early {
		c.expectError("CONFIG SET requirepass mine", "LOADING")
		c.expectError("AUTH default anything", "LOADING")
	}
	n1.spawn()
	n2.awaitLog("ready to accept")
	for _, c := range early {
		c.expectError("CONFIG GET port", "NOAUTH")
		c.expect("AUTH admin secret", "+OK")
	}
	n2.kill()
	n1.kill()
}
