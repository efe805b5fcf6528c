package e2e

import (
	"bufio"
	"context"
	"net/http"
	"strings"
	"testing"
)

func signedIn(name, password string) func(*http.Request) {
	return func(r *http.Request) { r.SetBasicAuth(name, password) }
}

func atHostName(r *http.Request) { r.Host = "rebound.example" }

func openTopStreamAs(t *testing.T, url, query, name, password string) *topStream {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), waitTimeout)
	t.Cleanup(cancel)
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url+"/api/top?"+query, nil)
	must(t, err)
	request.SetBasicAuth(name, password)
	response, err := http.DefaultClient.Do(request)
	must(t, err)
	return &topStream{t, response, bufio.NewReader(response.Body)}
}

func expectLacks(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			t.Errorf("%q is in %s", part, text)
		}
	}
}

func TestConsoleShowsAUserOnlyWhatARedisClientCouldRead(t *testing.T) {
	t.Parallel()
	p, url := startWeb(t, "--pprof")
	c := p.connect()
	c.run("LB.CREATE some:b ARCHIVE 2; ZADD some:b 1 old; LB.ROTATE some:b; ZADD some:b 1 ada; ZADD secret 1 bob; ZADD strings:b 1 bob; LB.BAN cheat; LB.FEED ON")
	c.run("SELECT 1; ZADD some:elsewhere 1 bob; SELECT 0")
	c.expect(`ACL SETUSER analyst on >sesame +@read ~some:* "(+get ~strings:*)"`, "+OK")
	get := func(path string, status int) string {
		t.Helper()
		return fetch(t, url+path, status, signedIn("analyst", "sesame"))
	}
	listed := get("/api/boards", http.StatusOK)
	expectContains(t, listed, `"some:b"`, `"matches":2`)
	expectLacks(t, listed, "secret", "strings", "elsewhere")
	expectContains(t, get("/api/board?db=0&key=some:b", http.StatusOK), "some:b:season:1")
	expectContains(t, get("/api/rows?db=0&key=some:b&from=1", http.StatusOK), "ada")
	for _, route := range []string{"board", "rows", "player", "shape"} {
		route = "/api/" + route + "?member=bob&from=1&"
		get(route+"db=0&key=some:b", http.StatusOK)
		missing := get(route+"db=0&key=some:missing", http.StatusNotFound)
		for _, hidden := range []string{"db=0&key=secret", "db=0&key=strings:b", "db=1&key=some:elsewhere"} {
			if got := get(route+hidden, http.StatusNotFound); got != missing {
				t.Errorf("%s gave %q, and a missing board %q", route+hidden, got, missing)
			}
		}
	}
	if hidden, missing := get("/api/boards?filter=secret", http.StatusOK), get("/api/boards?filter=some:missing", http.StatusOK); hidden != missing {
		t.Errorf("the search for a hidden board gave %s, and for a missing one %s", hidden, missing)
	}
	expectContains(t, get("/api/status", http.StatusOK), `"user":"analyst"`, `"figures":null`)
	expectLacks(t, get("/api/bans?db=0", http.StatusForbidden), "cheat")
	get("/api/cluster", http.StatusForbidden)
	get("/debug/pprof/heap", http.StatusForbidden)
	c.expect("ACL LOG", "[]")

	c.run("ACL SETUSER analyst %R~* +info +raft|status +monitor +select -lb.rank")
	expectContains(t, get("/api/boards", http.StatusOK), "secret", "elsewhere")
	expectContains(t, get("/api/status", http.StatusOK), "residentBytes")
	expectContains(t, get("/api/bans?db=0", http.StatusOK), "cheat")
	expectContains(t, get("/api/cluster", http.StatusOK), "leader")
	expectContains(t, get("/api/player?db=0&key=secret&member=bob", http.StatusForbidden), "'lb.rank'")
	get("/debug/pprof/heap", http.StatusOK)
}

func TestConsoleLogsFailedSignInsAndNeedsAPasswordAtAHostName(t *testing.T) {
	t.Parallel()
	p, url := startWeb(t)
	url += "/api/status"
	c := p.connect()
	c.run("ACL SETUSER guest on nopass; ACL SETUSER member on >sesame; ACL SETUSER former off >sesame")
	for _, name := range []string{"", "default", "guest"} {
		fetch(t, url, http.StatusOK, signedIn(name, "anything"))
		fetch(t, url, http.StatusForbidden, signedIn(name, "anything"), atHostName)
	}
	fetch(t, url, http.StatusOK, signedIn("member", "sesame"), atHostName)
	c.run("CONFIG SET requirepass master")
	fetch(t, url, http.StatusForbidden, signedIn("guest", "master"), atHostName)
	fetch(t, url, http.StatusOK, signedIn("", "master"), atHostName)
	fetch(t, url, http.StatusUnauthorized)
	c.expect("ACL LOG", "[]")

	for name, password := range map[string]string{"member": "master", "former": "sesame", "nobody": "sesame", "default": "sesame"} {
		fetch(t, url, http.StatusUnauthorized, signedIn(name, password))
		entry := c.do("ACL LOG 1").String()
		expectContains(t, entry, "reason auth", "username "+name, "name=console")
		expectLacks(t, entry, password)
	}
}

func TestConsoleStreamsEndOnEveryNodeWhenTheirUserChanges(t *testing.T) {
	t.Parallel()
	nodes, address := startCluster(t, 1), "127.0.0.1:"+freePort(t)
	c, url := nodes.nodes[0].connect(), "http://"+address
	nodes.join("--http-addr", address)
	for _, change := range []string{"SETUSER ann resetkeys", "SETUSER ann -lb.top", "SETUSER ann resetpass >other", "SETUSER ann off", "DELUSER ann"} {
		c.run("ACL SETUSER ann reset on >sesame +@read ~b; DEL b")
		stream := openTopStreamAs(t, url, "db=0&key=b", "ann", "sesame")
		for stream.next() != "[]" { // The follower may not have applied the DEL yet.
		}
		c.run("ACL SETUSER ann >second; ACL SETUSER bystander; ZADD b 1 ada")
		expectContains(t, stream.next(), "ada")
		c.run("ACL " + change + "; ZADD b 2 secret")
		stream.expectEnd()
	}
	c.run("ACL SETUSER ann on >sesame +@read")
	hidden := openTopStreamAs(t, url, "db=0&key=b", "ann", "sesame")
	hidden.expect("[]")
	c.run("ZADD b 3 secret; ACL SETUSER ann ~b")
	hidden.expectEnd()
}

func TestReadinessNamesItsCauseAndUsersSignInWithoutAQuorum(t *testing.T) {
	t.Parallel()
	nodes, address := planCluster(t, 2), "127.0.0.1:"+freePort(t)
	watched, other, url := nodes.nodes[0], nodes.nodes[1], "http://"+address
	watched.flags = append(watched.flags, "--http-addr", address)
	awaitCause := func(cause string) {
		t.Helper()
		watched.awaitLog("the console is at")
		eventually(t, "/readyz says "+cause, func() bool { return fetch(t, url+"/readyz", http.StatusServiceUnavailable) == cause+"\n" })
	}
	watched.spawn()
	awaitCause("waiting for peers")
	other.start()
	watched.expectReady()
	other.connect().run("ZADD b 1 ada; ACL SETUSER ann on >sesame +@read ~*; ACL SETUSER default resetpass >master")
	other.kill()
	watched.kill()

	watched.spawn()
	awaitCause("no leader")
	fetch(t, url+"/api/status", http.StatusUnauthorized)
	fetch(t, url+"/api/status", http.StatusUnauthorized, signedIn("ann", "guess"))
	expectContains(t, fetch(t, url+"/api/status", http.StatusOK, signedIn("ann", "sesame")), "no leader")
	fetch(t, url+"/api/board?db=0&key=b", http.StatusServiceUnavailable, signedIn("ann", "sesame"))
	other.start()
	watched.expectReady()
	fetch(t, url+"/readyz", http.StatusOK)
	fetch(t, url+"/api/board?db=0&key=b", http.StatusOK, signedIn("ann", "sesame"))
	other.connect().run("AUTH master; ACL SETUSER default nopass") // The final comparison of the nodes gives no password.
}
