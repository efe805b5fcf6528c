package e2e

import (
	"errors"
	"io"
	"net"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"
)

func startWeb(t *testing.T, flags ...string) (p *process, url string) {
	address := "127.0.0.1:" + freePort(t)
	return start(t, t.TempDir(), append(flags, "--http-addr", address)...), "http://" + address
}

// fetch checks the status, and returns the body.
func fetch(t *testing.T, url string, status int, adjust ...func(*http.Request)) string {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, url, nil)
	must(t, err)
	for _, change := range adjust {
		change(request)
	}
	response, err := http.DefaultClient.Do(request)
	must(t, err)
	body, err := io.ReadAll(response.Body)
	must(t, err)
	must(t, response.Body.Close())
	if response.StatusCode != status {
		t.Fatalf("%s gave %d, want %d: %s", url, response.StatusCode, status, body)
	}
	return string(body)
}

func TestMetricsCountWhatHappened(t *testing.T) {
	p, url := startWeb(t)
	c := p.connect()
	c.fill("b", 10)
	c.do("ZADD b nan x")
	c.expect("SAVE", "+OK")
	expectContains(t, fetch(t, url+"/metrics", http.StatusOK), `rankd_commands_total{command="zadd"} 2`, `rankd_command_failures_total{command="zadd"} 1`,
		"rankd_snapshots_total 1", "rankd_raft_is_leader 1", "rankd_connected_clients 1", `rankd_raft_member_lag_entries{node="n1"} 0`,
		"rankd_commit_batch_commands_sum 2", "rankd_log_sync_duration_seconds_bucket", "rankd_request_duration_seconds_bucket", "rankd_memory_used_bytes")
	fetch(t, url+"/readyz", http.StatusOK)
	fetch(t, url+"/debug/pprof/", http.StatusNotFound)
}

func TestProbesAnswerWhileIdleConnectionsFillTheLimit(t *testing.T) {
	t.Parallel()
	_, url := startWeb(t)
	var conns []net.Conn
	for range 140 {
		conn, err := net.Dial("tcp", strings.TrimPrefix(url, "http://"))
		must(t, err)
		t.Cleanup(func() { _ = conn.Close() })
		conns = append(conns, conn)
	}
	for _, route := range []string{"/healthz", "/readyz", "/metrics"} {
		fetch(t, url+route, http.StatusOK)
	}
	// Had the probes waited for the read timeout, it would have ended the hundredth connection too.
	must(t, conns[100].SetReadDeadline(time.Now().Add(100*time.Millisecond)))
	_, kept := conns[100].Read(make([]byte, 1))
	must(t, conns[0].SetReadDeadline(time.Now().Add(time.Second)))
	_, evicted := conns[0].Read(make([]byte, 1))
	if !errors.Is(kept, os.ErrDeadlineExceeded) || !errors.Is(evicted, io.EOF) {
		t.Errorf("the oldest connection gave %v, and a newer one %v", evicted, kept)
	}
}

func TestANodeWithoutAQuorumIsHealthyButNotReady(t *testing.T) {
	address := "127.0.0.1:" + freePort(t)
	c := startCluster(t, 1)
	watched := c.join("--http-addr", address)
	c.awaitRoles(2, 0)
	fetch(t, "http://"+address+"/readyz", http.StatusOK)
	c.except(watched)[0].kill()
	eventually(t, "the leader is missed", func() bool { return watched.status().Leader.ID == "" })
	fetch(t, "http://"+address+"/readyz", http.StatusServiceUnavailable)
	fetch(t, "http://"+address+"/healthz", http.StatusOK)
	c.except(watched)[0].start()
}

func TestOnlyTheOwnerReadsTheConsole(t *testing.T) {
	p, url := startWeb(t, "--pprof")
	c := p.connect()
	c.expect("ZADD b 1 ada", ":1")
	paths := []string{"/api/board?db=0&key=b", "/api/boards", "/api/shape?db=0&key=b", "/api/status", "/api/cluster",
		"/api/rows?db=0&key=b", "/api/player?db=0&key=b&member=ada", "/api/bans?db=0", "/api/feed", "/debug/pprof/heap"}
	for _, path := range paths {
		fetch(t, url+path, http.StatusOK)
		fetch(t, url+path, http.StatusForbidden, func(r *http.Request) { r.Host = "rebound.example" })
		fetch(t, url+path, http.StatusForbidden, func(r *http.Request) { r.Header.Set("Sec-Fetch-Site", "cross-site") })
	}
	c.expect("CONFIG SET requirepass sesame", "+OK")
	for _, path := range paths {
		fetch(t, url+path, http.StatusUnauthorized)
		fetch(t, url+path, http.StatusUnauthorized, func(r *http.Request) { r.SetBasicAuth("", "guess") })
		fetch(t, url+path, http.StatusOK, func(r *http.Request) { r.SetBasicAuth("", "sesame") })
	}
	fetch(t, url+"/api/top?db=0&key=b", http.StatusUnauthorized)
	fetch(t, url+"/api/top?db=0&key=b", http.StatusForbidden, func(r *http.Request) { r.Header.Set("Sec-Fetch-Site", "cross-site") })
}
