package e2e

import (
	"io"
	"strings"
	"testing"
)

const (
	noKeyRight   = "-NOPERM No permissions to access a key"
	scriptDenial = "-ERR ACL failure in script: "
)

// signIn connects as a user whose password is its name and "-secret".
func (p *process) signIn(user string) *connection {
	p.t.Helper()
	c := p.connect()
	c.expect("AUTH "+user+" "+user+"-secret", "+OK")
	return c
}

// addUser makes a user for signIn.
func (c *connection) addUser(user, rules string) {
	c.t.Helper()
	c.expect("ACL SETUSER "+user+" on >"+user+"-secret "+rules, "+OK")
}

func (c *connection) expectPrefix(line, prefix string) {
	c.t.Helper()
	c.send(line + "\r\n")
	c.expectNext(prefix)
}

func (c *connection) awaitBlockedUser(user string) {
	c.t.Helper()
	eventually(c.t, user+" is blocked", func() bool {
		for line := range strings.Lines(c.do("CLIENT LIST").String()) {
			if strings.Contains(line, " flags=b ") && strings.Contains(line, " user="+user+" ") {
				return true
			}
		}
		return false
	})
}

// rightsScenarios change users through admin, and use them on a node that may be another. Each has its own users and keys.
var rightsScenarios = map[string]func(t *testing.T, admin *connection, on *process){
	"pipelines":     checkRightsInPipelines,
	"transactions":  checkRightsInTransactions,
	"scripts":       checkRightsInScripts,
	"blocked calls": checkRightsOfBlockedCalls,
	"subscribers":   checkRightsOfSubscribers,
	"monitors":      checkRightsOfMonitors,
	"archives":      checkRightsOnArchives,
	"unnamed keys":  checkRightsOnUnnamedKeys,
	"connections":   checkConnectionsOfUsers,
}

func TestRightsHoldOnEveryPath(t *testing.T) {
	t.Parallel()
	single := start(t, t.TempDir(), "--slowlog-log-slower-than", "0", "--slowlog-max-len", "1000")
	_, followers := startCluster(t, 3, slowElections...).roles()
	for _, setup := range []struct {
		name   string
		at, on *process
	}{{"one node", single, single}, {"two followers", followers[0].process, followers[1].process}} {
		for name, scenario := range rightsScenarios {
			t.Run(setup.name+"/"+name, func(t *testing.T) {
				scenario(t, (&process{t: t, port: setup.at.port}).connect(), &process{t: t, port: setup.on.port})
			})
		}
	}
	c := single.connect()
	if logs := c.do("SLOWLOG GET -1").String() + c.do("ACL LOG 128").String() + single.output(); strings.Contains(logs, "-secret") || !strings.Contains(logs, "ACL SETUSER") {
		t.Errorf("the logs show a password, or lack ACL SETUSER: %.2000s", logs)
	}
}

func checkRightsInPipelines(_ *testing.T, admin *connection, on *process) {
	admin.addUser("piper", "+@all -del ~pipe:* %R~shared")
	c := on.signIn("piper")
	c.send("SET pipe:1 a\r\nSET other a\r\nGET pipe:1\r\nDEL pipe:1\r\nGET shared\r\nSET shared a\r\nMSET pipe:2 a other a\r\nWATCH other\r\nEXISTS pipe:2\r\n")
	c.expectNext("+OK", noKeyRight, "a", "-NOPERM User piper has no permissions to run the 'del' command", "nil", noKeyRight, noKeyRight, noKeyRight, ":0")
	admin.expect("ACL SETUSER piper +del", "+OK")
	c.send("DEL pipe:1\r\nACL SETUSER piper -get\r\nGET pipe:1\r\nAUTH default any\r\nGET other\r\nAUTH piper piper-secret\r\nSET other a\r\n")
	c.expectNext(":1", "+OK", "-NOPERM", "+OK", "nil", "+OK", noKeyRight)
}

func checkRightsInTransactions(_ *testing.T, admin *connection, on *process) {
	admin.addUser("queuer", "+@all ~multi:*")
	c := on.signIn("queuer")
	c.send("MULTI\r\nSET multi:a 1\r\nSET other 1\r\nEXEC\r\nEXISTS multi:a\r\n")
	c.expectNext("+OK", "+QUEUED", noKeyRight, "-EXECABORT", ":0")

	c.send("MULTI\r\nSET multi:a 1\r\nSET multi:b 1\r\nCLIENT ID\r\nGET multi:a\r\n")
	c.expectNext("+OK", "+QUEUED", "+QUEUED", "+QUEUED", "+QUEUED")
	admin.expect("ACL SETUSER queuer resetkeys ~multi:a -client", "+OK")
	watcher := on.connect() // The trace for a monitor must cope with a call that has been refused.
	watcher.expect("MONITOR", "+OK")
	const changed = "-NOPERM ACLs rules changed between the moment the transaction was accumulated and the EXEC call. " +
		"This command is no longer allowed for the following reason: no permission to "
	c.expect("EXEC", "[+OK "+changed+"touch the specified keys "+changed+"execute the command or subcommand 1]")
	admin.expect("EXISTS multi:b", ":0")
}

func checkRightsInScripts(_ *testing.T, admin *connection, on *process) {
	admin.addUser("scripter", "+@all -del ~lua:* resetchannels")
	admin.expect("SET hidden 1", "+OK")
	c := on.signIn("scripter")
	c.expect(`EVAL "return redis.call('set', 'lua:a', 1)" 0`, "+OK")
	c.expect(`EVAL "return 1" 1 hidden`, noKeyRight)
	for _, eval := range []string{"EVAL", "EVAL_RO"} {
		c.expectPrefix(eval+` "return redis.call('get', 'hidden')" 0`, scriptDenial+"No permissions to access a key")
		c.expectPrefix(eval+` "return redis.call('sort_ro', 'lua:list', 'get', 'hidden*')" 0`, scriptDenial)
		c.expect(eval+` "local may = redis.acl_check_cmd `+
			`return {may('get', 'lua:a'), may('get', 'hidden'), may('del', 'lua:a'), may('config', 'get', 'port')}" 0`, "[:1 nil nil :1]")
	}
	c.expectPrefix(`EVAL "return redis.pcall('del', 'lua:a')" 0`, scriptDenial+"User scripter has no permissions to run the 'del' command")
	c.expectPrefix(`EVAL "return redis.call('publish', 'news', 1)" 0`, scriptDenial+"No permissions to access a channel")
	c.expectPrefix(`EVAL "return redis.acl_check_cmd('nonesuch')" 0`, "-ERR Invalid command passed to redis.acl_check_cmd()")
	c.send("MULTI\r\nSET lua:b 1\r\n" + encode("EVAL_RO", "return redis.call('get', 'hidden')", "0") + "EXEC\r\n")
	c.expectNext("+OK", "+QUEUED", "+QUEUED", "[+OK "+scriptDenial)

	// The call that stores users has no name that a client or a script could use.
	admin.expectPrefix(`ACL.EDIT scripter "" x`, "-ERR unknown command")
	admin.expectPrefix(`EVAL "return redis.call('acl.edit', 'scripter', '', 'x')" 0`, "-ERR Unknown Redis command")
	admin.expectPrefix(`EVAL "return redis.call('acl', 'deluser', 'scripter')" 0`, "-ERR This Redis command is not allowed")
	admin.expectPrefix("SELECT 16", "-ERR DB index is out of range")
}

func checkRightsOfBlockedCalls(t *testing.T, admin *connection, on *process) {
	admin.expect("LB.FEED ON", "+OK")
	local := on.connect()
	for _, test := range []struct{ user, waits, serves string }{
		{"popper", "BLPOP wait:list 0", "RPUSH wait:list a"},
		{"streamer", "XREAD BLOCK 0 STREAMS wait:stream $", "XADD wait:stream * a 1"},
		{"feeder", "LB.CHANGES $ MATCH wait:* BLOCK 0", "ZADD wait:board 1 a"},
	} {
		admin.addUser(test.user, "+@all ~wait:*")
		c := on.signIn(test.user)
		c.send(test.waits + "\r\n")
		local.awaitBlockedUser(test.user)
		admin.expect("ACL SETUSER "+test.user+" resetkeys", "+OK")
		admin.do(test.serves)
		c.expectNext("-NOPERM")
	}
	admin.expect("LPOP wait:list", "a")

	admin.addUser("sleeper", "+@all ~wait:*")
	c := on.signIn("sleeper")
	c.send("BLPOP wait:list 0\r\n")
	local.awaitBlockedUser("sleeper")
	admin.send("ACL DELUSER sleeper\r\nRPUSH wait:list b\r\n")
	admin.expectNext(":1", ":1")
	// The call is refused first if the push reaches it before its connection has closed.
	if last, err := io.ReadAll(c.reader); err != nil || len(last) > 0 && string(last) != "-NOPERM the connection's user has been deleted\r\n" {
		t.Errorf("got %q and %v, want the end of the connection", last, err)
	}
	admin.expect("LPOP wait:list", "b")
}

func checkRightsOfSubscribers(_ *testing.T, admin *connection, on *process) {
	admin.addUser("listener", "+@all ~top:* resetchannels &news:* &kept &__top@*")
	subscribe := func(line string) *connection {
		c := on.signIn("listener")
		c.expectPrefix(line, "["+strings.ToLower(strings.Fields(line)[0]))
		return c
	}
	c := on.signIn("listener")
	for _, line := range []string{"SUBSCRIBE other", "PSUBSCRIBE *", "SSUBSCRIBE other", "PUBLISH other a", "SUBSCRIBE __keyspace@0__:top:a", "SUBSCRIBE __top@0__:3:private",
		"PUBLISH __top@0__:3:private forged"} {
		c.expectPrefix(line, "-NOPERM")
	}
	losers := []*connection{subscribe("SUBSCRIBE news:1"), subscribe("PSUBSCRIBE news:*"), subscribe("SSUBSCRIBE news:1"), subscribe("SUBSCRIBE __top@0__:3:top:a")}
	losers[3].expectNext("[message __top@0__:3:top:a")
	kept := subscribe("PSUBSCRIBE __top@*")
	kept.expectPrefix("SUBSCRIBE kept", "[subscribe")
	admin.send("ACL SETUSER listener resetkeys resetchannels &kept &__top@*\r\nPUBLISH news:1 a\r\nSPUBLISH news:1 a\r\nZADD top:a 1 a\r\n")
	admin.expectNext("+OK", ":", ":", ":1")
	for _, loser := range losers {
		loser.expectClosed()
	}

	// A pattern that matches the channel of a top list gets none of its messages.
	allowed := on.connect()
	allowed.send("SUBSCRIBE __top@0__:3:top:a\r\n")
	allowed.expectNext("[subscribe", "[message")
	admin.do("PUBLISH kept b")
	kept.expectNext("[message kept b]")
}

func checkRightsOfMonitors(t *testing.T, admin *connection, on *process) {
	admin.addUser("watcher", "+monitor")
	c := on.signIn("watcher")
	c.expect("MONITOR", "+OK")
	on.signIn("watcher")
	if line := c.receive().String(); !strings.HasSuffix(line, `"AUTH" "(redacted)" "(redacted)"`) {
		t.Errorf("the monitor got %q", line)
	}
	admin.send("ACL SETUSER watcher -monitor >more-secret\r\nPING\r\n")
	admin.expectNext("+OK", "+PONG")
	c.expectClosed()
}

func checkRightsOnArchives(_ *testing.T, admin *connection, on *process) {
	admin.addUser("keeper", "+@all ~mine*")
	admin.send("LB.CREATE theirs ARCHIVE 5\r\nZADD theirs 1 a\r\nLB.ROTATE theirs\r\nRENAME theirs mine\r\n")
	admin.expectNext("+OK", ":1", "theirs:season:1", "+OK")
	c := on.signIn("keeper")
	for _, line := range []string{"LB.ALTER mine ARCHIVE 0", "LB.ROTATE mine", "RENAME mine mine2"} {
		c.expect(line, noKeyRight)
	}
	c.expectPrefix(`EVAL "return redis.call('lb.alter', 'mine', 'archive', 0)" 0`, scriptDenial)
	c.send("SELECT 1\r\nMULTI\r\nSELECT 0\r\nLB.ALTER mine ARCHIVE 0\r\nEXEC\r\n")
	c.expectNext("+OK", "+OK", "+QUEUED", "+QUEUED", "[+OK "+noKeyRight+"]")
	c.expectPrefix("LB.RESTORE mine:staged mine3 NX 1 theirs:season:1 BOARD 2 0 0", "-NOPERM")
	admin.expect("DEL theirs:season:1", ":1")
	c.send("ZADD mine 1 a\r\nLB.ROTATE mine\r\nLB.ALTER mine ARCHIVE 0\r\n")
	c.expectNext(":1", "mine:season:2", "+OK")
}

func checkRightsOnUnnamedKeys(_ *testing.T, admin *connection, on *process) {
	admin.addUser("tenant", "+@all ~game:*")
	admin.expect("ZADD rival 1 cheat", ":1")
	c := on.signIn("tenant")
	for _, line := range []string{
		"LB.ERASE cheat", "LB.ERASE cheat MATCH *l", "LB.BAN cheat", "LB.UNBAN cheat", "LB.BANS 0", "LB.TEMPLATE SET r* CAP 1", "LB.TEMPLATE DEL r*",
		"LB.TOKENS CAP 1", "LB.FEED OFF", "LB.CHANGES 0", "LB.DUMP rival 0 10", "LB.LOAD game:a rival", "LB.MSUBMIT 2 game:a p 1 rival p 1",
		"ZUNIONSTORE game:a 1 rival", "SORT game:a STORE rival", "SNAPSHOT OPEN", "SNAPSHOT LOG $",
	} {
		c.expectPrefix(line, "-NOPERM")
	}
	c.expect("SORT game:a BY weight:*", "-ERR BY option of SORT denied due to insufficient ACL permissions.")
	c.send("ZADD game:a 1 cheat\r\nLB.ERASE cheat MATCH game:*\r\nZCARD game:a\r\n")
	c.expectNext(":1", "+OK", ":0")
	admin.expect("ZRANGE rival 0 -1", "[cheat]")

	admin.addUser("analyst", "+@read +snapshot ~*")
	c = on.signIn("analyst")
	for _, line := range []string{"SNAPSHOT OPEN", "RAFT REMOVE n1", "RAFT TRANSFER", "SENTINEL MASTERS", "CONFIG GET requirepass", "SHUTDOWN", "FLUSHALL"} {
		c.expectPrefix(line, "-NOPERM")
	}
}

func checkConnectionsOfUsers(t *testing.T, admin *connection, on *process) {
	admin.addUser("visitor", "+@all ~*")
	old, local := on.connect(), on.connect()
	old.expectPrefix("HELLO 3 AUTH visitor wrong-secret", "-WRONGPASS")
	old.expectPrefix("HELLO 3 AUTH visitor visitor-secret", "%[server")
	expectContains(t, old.do("CLIENT INFO").String(), " user=visitor ")

	admin.expect("ACL SETUSER visitor resetpass >next-secret", "+OK")
	c := on.connect()
	c.expectPrefix("AUTH visitor visitor-secret", "-WRONGPASS")
	c.send("AUTH visitor next-secret\r\nACL WHOAMI\r\nRESET\r\nACL WHOAMI\r\n")
	c.expectNext("+OK", "visitor", "+RESET", "default")
	admin.expect("ACL SETUSER visitor off", "+OK")
	c.expectPrefix("AUTH visitor next-secret", "-WRONGPASS")
	old.expect("ACL WHOAMI", "visitor")

	admin.expect("ACL DELUSER visitor nobody visitor", ":1")
	admin.addUser("visitor", "+@all ~*")
	old.expectClosed()

	killed := on.signIn("visitor")
	local.expect("CLIENT KILL USER nobody", "-ERR No such user 'nobody'")
	local.expect("CLIENT KILL USER visitor", ":1")
	killed.expectClosed()
	c = on.signIn("visitor")
	c.send("ACL DELUSER visitor\r\nPING\r\n")
	c.expectNext(":1")
	c.expectClosed()
}
