package e2e

import (
	"bytes"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

// connectEarly connects as soon as the server listens, which may be before it is ready.
func (p *process) connectEarly() (c *connection) {
	p.t.Helper()
	eventually(p.t, "the server listens", func() bool {
		socket, err := net.Dial("tcp", p.address())
		if err == nil {
			c = newConnection(p.t, socket)
		}
		return err == nil
	})
	return c
}

func expectNoFileHolds(t *testing.T, dir, text string) {
	t.Helper()
	must(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := os.ReadFile(path)
		if bytes.Contains(data, []byte(text)) {
			t.Errorf("%s holds %q", path, text)
		}
		return err
	}))
}

func TestUsersSurviveFlushesRestartsAndRestores(t *testing.T) {
	t.Parallel()
	dir, archive, backup := t.TempDir(), t.TempDir(), filepath.Join(t.TempDir(), "backup")
	p := start(t, dir)
	c := p.connect()
	awaitBase(t, startArchive(t, archive, p.address()))
	c.addUser("early", "+@all ~a*")
	c.expect("SAVE", "+OK")
	moment := markMoment()
	c.addUser("late", "+get ~b*")
	c.send("SWAPDB 0 1\r\nFLUSHALL\r\nDBSIZE\r\n")
	c.expectNext("+OK", "+OK", ":0")
	users := c.do("ACL LIST").String()
	frozen := restoreUntil(t, archive, moment)
	frozen.expect("ACL USERS", "[default early]")
	frozen.expectPrefix("ACL DELUSER early", "-FROZEN")

	p.kill()
	expectNoFileHolds(t, dir, "-secret")
	if info, err := os.Stat(filepath.Join(dir, "users")); err != nil || info.Mode() != 0o600 {
		t.Errorf("the file with the hashes is not private: %v, %v", info, err)
	}
	p = start(t, dir)
	p.connect().expect("ACL LIST", users)
	p.signIn("late").expect("GET a", noKeyRight)

	p.tool("", "backup", backup)
	restored := t.TempDir()
	runTool(t, "", binary, "restore", "--dir", restored, backup)
	copied, err := os.ReadFile(filepath.Join(restored, "users"))
	must(t, err)
	expectContains(t, string(copied), "early", "late")
	start(t, restored).connect().expect("ACL LIST", users)

	p.terminate()
	must(t, os.WriteFile(filepath.Join(dir, "users"), bytes.Replace(copied, []byte("late"), []byte("fate"), 1), 0o600))
	launch(t, binary, dir).expectRefusal("fails its checksum")
	must(t, os.Remove(filepath.Join(dir, "users")))
	start(t, dir).connect().expect("ACL LIST", users)
}

func TestTheDefaultUserCombinesWithTheFlagsOfItsNode(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	p := start(t, dir, "--hold-level")
	c := p.connect()
	expectContains(t, c.do("ACL SETUSER someone").String(), "-ERR", "needs feature level 2", "--hold-level")
	c.expect("ACL USERS", "[default]")
	p.terminate()

	p = start(t, dir, "--requirepass", "flag-secret")
	c = p.connect()
	c.send("AUTH flag-secret\r\nACL SETUSER default nopass -del\r\n")
	c.expectNext("+OK", "+OK")
	p.connect().expectPrefix("PING", "-NOAUTH")
	p.connect().expectPrefix("AUTH default anything", "-WRONGPASS")
	c.expect("ACL SETUSER default >default-secret", "+OK")
	p.connect().expect("AUTH flag-secret", "+OK")
	p.signIn("default").expectPrefix("DEL a", "-NOPERM")
	c.expect(`CONFIG SET requirepass ""`, "+OK")
	p.connect().expectPrefix("AUTH flag-secret", "-WRONGPASS")
	p.connect().expectPrefix("PING", "-NOAUTH")
	c.send("CONFIG SET requirepass flag-secret\r\nACL SETUSER default off -@all\r\n")
	c.expectNext("+OK", "+OK")
	p.connect().expectPrefix("AUTH flag-secret", "-WRONGPASS")
	p.terminate()

	p = start(t, dir, "--unlock-default-user", "--requirepass", "rescue")
	c = p.connect()
	c.send("AUTH default-secret\r\nAUTH rescue\r\n" + encode("EVAL", "return redis.call('del', 'a')", "0") + "ACL SETUSER default on +@all\r\n")
	c.expectNext("-WRONGPASS", "+OK", ":0", "+OK")
	p.terminate()
	p = start(t, dir)
	p.connect().expectPrefix("AUTH rescue", "-WRONGPASS")
	p.signIn("default").expect("DEL a", ":0")
}

func TestChangesOfUsersOnDifferentNodesAllTakeEffect(t *testing.T) {
	t.Parallel()
	const changes = 10
	nodes := startCluster(t, 3, slowElections...)
	leader, followers := nodes.roles()
	var editors []*connection
	for _, n := range nodes.nodes {
		c := n.connect()
		for i := range changes {
			c.send(fmt.Sprintf("ACL SETUSER shared ~%s:%d\r\n", n.name, i))
		}
		editors = append(editors, c)
	}
	for _, c := range editors {
		for range changes {
			c.expectNext("+OK")
		}
	}
	for _, c := range editors {
		if list := c.do("ACL LIST").String(); strings.Count(list, "~n") != len(editors)*changes {
			t.Errorf("some change is missing from %s", list)
		}
	}

	// A follower that has missed a change finds these commands waiting when it wakes up, and checks them by the old rights.
	admin, stopped := leader.connect(), followers[0]
	admin.addUser("stale", "+@all ~*")
	admin.expect("SET private 1", "+OK")
	var waiting []*connection
	lines := []string{
		"GET private", "SET private 2", `EVAL "return redis.call('set', 'private', 2)" 0`,
		"ACL SETUSER stale ~*", "ACL DELUSER shared", "CONFIG SET requirepass planted", "RAFT TRANSFER",
	}
	for range lines {
		waiting = append(waiting, stopped.signIn("stale"))
	}
	must(t, stopped.cmd.Process.Signal(syscall.SIGSTOP))
	nodes.isolate(stopped)
	admin.expect("ACL SETUSER stale resetkeys -@admin", "+OK")
	for i, line := range lines {
		waiting[i].send(line + "\r\n")
	}
	nodes.heal()
	must(t, stopped.cmd.Process.Signal(syscall.SIGCONT))
	for _, c := range waiting {
		c.expectNext("-")
	}
	leader.expectEventually("GET private", "1")
}

func TestANodeWithoutAQuorumKnowsItsUsersAndJudgesItsClientsAgain(t *testing.T) {
	t.Parallel()
	nodes := startCluster(t, 3)
	change := func(among []*node, line string) { leaderOf(among).expectEventually(line, "+OK") }
	change(nodes.nodes, "ACL SETUSER operator on >operator-secret +@all ~*")
	change(nodes.nodes, "ACL SETUSER leaver on >leaver-secret +@all ~*")
	absent, others := nodes.roles()

	// A node that is cut off accepts a password that has been taken away, until it has caught up.
	change(nodes.nodes, "ACL SETUSER leaver >spare-secret")
	nodes.isolate(absent)
	change(others, "ACL SETUSER leaver <spare-secret")
	doubtful, rightful := absent.connect(), absent.signIn("leaver")
	doubtful.expect("AUTH leaver spare-secret", "+OK")
	nodes.heal()
	doubtful.expectClosed()
	rightful.expect("ACL WHOAMI", "leaver")
	absent.expectEventually("EXISTS nothing", ":0")
	absent.kill()

	// The node misses these changes, and has to get them in a snapshot.
	change(others, "ACL SETUSER leaver resetpass >next-secret")
	truncateLogs(others)
	informed := leaderOf(others)
	admin := informed.signIn("operator")
	eventually(t, "default needs a password", func() bool { return admin.do("ACL SETUSER default >default-secret").String() == "+OK" })
	for _, n := range others {
		n.kill()
	}

	informed.spawn()
	c := informed.connectEarly()
	c.send("CONFIG GET port\r\nAUTH leaver leaver-secret\r\nAUTH operator operator-secret\r\nGET a\r\nACL DELUSER leaver\r\n")
	c.expectNext("-NOAUTH", "-WRONGPASS", "+OK", "-LOADING", "-LOADING")
	c.send("CONFIG SET requirepass planted\r\nCONFIG SET maxclients 100\r\n")
	c.expectNext("-LOADING", "+OK")
	informed.kill()

	absent.spawn()
	stranger := absent.connectEarly()
	stranger.expect("ACL WHOAMI", "default")
	subscriber, leaver, operator := absent.connect(), absent.signIn("leaver"), absent.signIn("operator")
	leaver.expect("ACL WHOAMI", "leaver")
	subscriber.expect("SUBSCRIBE news", "[subscribe news :1]")
	startAll(others)
	absent.expectReady()
	stranger.expectPrefix("GET filler", "-NOAUTH")
	subscriber.expectClosed()
	leaver.expectClosed()
	eventually(t, "default is open again", func() bool { return operator.do("ACL SETUSER default nopass").String() == "+OK" })
	expectContains(t, absent.output(), "loading a snapshot from the leader")
}
