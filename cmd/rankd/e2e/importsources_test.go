package e2e

import (
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"rankd/cmd/rankd/internal/testcert"
)

func startRedisWith(t *testing.T, flags ...string) *process {
	t.Helper()
	return launch(t, needProgram(t, "redis-server", "v=8.8."), t.TempDir(), append([]string{"--bind", "127.0.0.1", "--save", ""}, flags...)...)
}

func (p *process) url() string { return "redis://" + p.address() }

// readerURL adds a user who may only read keys and connect, and returns that user's URL.
func (p *process) readerURL() string {
	p.connect().run("ACL SETUSER reader on >sesame ~* +@read +@connection")
	return "redis://reader:sesame@" + p.address()
}

// expectImportFailure checks that an import into the server exits with status 1, and prints all of the parts.
func (p *process) expectImportFailure(args []string, parts ...string) {
	p.t.Helper()
	cmd := exec.CommandContext(p.t.Context(), binary, slices.Concat([]string{"import", "--addr", p.address()}, args)...)
	output, _ := cmd.CombinedOutput()
	if cmd.ProcessState.ExitCode() != 1 {
		p.t.Errorf("%q: exit code %d; want 1:\n%.3000s", args, cmd.ProcessState.ExitCode(), output)
	}
	expectContains(p.t, string(output), parts...)
}

func TestImportTakesOnlyTheChosenDatabaseAndKeys(t *testing.T) {
	t.Parallel()
	source, p := startRedis(t), start(t, t.TempDir())
	there, here := source.connect(), p.connect()
	there.run("SET k zero; SELECT 2; SET k two")
	const read = `EVAL "local all = {} for db = 0, 2 do redis.call('SELECT', db) all[db + 1] = redis.call('GET', 'k') end return all" 0`
	for ending, want := range map[string]string{
		"?db=2": "[ours nil two]", "/2": "[ours nil two]", "/2/": "[ours nil two]", "/%32": "[ours nil two]", "/?client_name=x&db=2": "[ours nil two]",
		"?db=0": "[zero nil nil]", "/0": "[zero nil nil]", "": "[zero nil two]", "/": "[zero nil two]", "?client_name=a/2": "[zero nil two]",
	} {
		here.run("FLUSHALL; SET k ours")
		p.tool("", "import", "--from", source.url()+ending, "--replace")
		if got := here.do(read).String(); got != want {
			t.Errorf("a URL that ends in %q gave %s; want %s", ending, got, want)
		}
	}
	here.run("FLUSHALL")
	p.tool("", "import", "--from", source.url()+"?db=2", "--db", "1", "--verify")
	here.expect(read, "[nil two nil]")
	p.expectImportFailure([]string{"--from", source.url() + "/0?db=2"}, "one number")
	p.expectImportFailure([]string{"--from", source.url() + "?db="}, "one number")
	p.expectImportFailure([]string{"--from", source.url(), "--db", "1"}, "the databases [0 2]")
	p.expectImportFailure([]string{"--verify", "--key", "b"}, "only with --from")

	here.run("FLUSHALL")
	expectContains(t, p.tool("", "import", "--from", source.readerURL(), "--verify"), "Copied 2 keys", "Verified 2 keys")

	there.run(`SELECT 0; MSET a,b 1 a 1 b 1 "" 1 rankd:import:x 1; ARSET array 0 x; HSET session id 1 token 2; HEXPIRE session 5000 FIELDS 1 token`)
	p.expectImportFailure([]string{"--from", source.url(), "--exclude", "a,*"},
		`refused "array" in database 0: rankd has no type array`, `refused "session" in database 0: its field "token" has an expiry`, "cannot take 2")
	here.expect(`EXISTS a b ""`, ":3")
	here.expect("DBSIZE", ":4")
	p.tool("", "import", "--from", source.url(), "--exclude", "a,*", "--exclude", "array", "--exclude", "sess*", "--verify")
	here.run("HSET session id 1 token 2")
	p.expectImportFailure([]string{"--from", source.url(), "--verify-only"}, "no type array", `field "token" has an expiry`, "3 of 8 keys")
}

func TestImportCopiesEveryMasterOfARedisCluster(t *testing.T) {
	t.Parallel()
	p := start(t, t.TempDir())
	var masters []*process
	for i, slots := range []string{"0 4999", "5000 9999", "10000 16383"} {
		bus := freePort(t)
		master := startRedisWith(t, "--cluster-enabled", "yes", "--cluster-port", bus)
		masters = append(masters, master)
		master.connect().run(fmt.Sprintf("CLUSTER SET-CONFIG-EPOCH %d; CLUSTER ADDSLOTSRANGE %s", i+1, slots))
		if i == 0 {
			p.expectImportFailure([]string{"--from", master.url()}, "only 5000 of the 16384 slots")
		}
		for _, other := range masters[:i] {
			other.connect().run("CLUSTER MEET 127.0.0.1 " + master.port + " " + bus)
		}
	}
	for _, master := range masters {
		c := master.connect()
		eventually(t, "the cluster forms", func() bool { return strings.Contains(c.do("CLUSTER INFO").text, "cluster_state:ok") })
		for i := range 300 {
			c.do(fmt.Sprint("ZADD key:", i, " 1 a")) // The two other masters answer with MOVED.
		}
		master.readerURL()
	}
	here := p.connect()
	for _, from := range []string{masters[1].url(), masters[2].readerURL()} {
		here.run("FLUSHALL")
		expectContains(t, p.tool("", "import", "--from", from, "--verify"), "3 masters", "Copied 300 keys", "Verified 300 keys")
		here.expect("DBSIZE", ":300")
	}
	here.run("SET extra 1; SELECT 1; SET elsewhere 1")
	p.expectImportFailure([]string{"--from", masters[0].url(), "--verify-only"}, `"extra"`, `"elsewhere" in database 1`, "2 of 302 keys")
	masters[0].expectImportFailure([]string{"--from", p.url()}, "can only be the source")
	masters[2].kill()
	p.expectImportFailure([]string{"--from", masters[0].url()}, "cannot reach "+masters[2].address())
}

func TestImportRefusesAReplicaThatIsNotInSync(t *testing.T) {
	t.Parallel()
	master, p := startRedisWith(t, "--repl-diskless-sync", "no", "--requirepass", "sesame"), start(t, t.TempDir())
	master.connect().run("AUTH sesame; SET k v")
	replica := startRedisWith(t, "--replicaof", "127.0.0.1", master.port)
	urls, c := []string{replica.url(), replica.readerURL()}, replica.connect()
	expectRefusals := func() {
		for _, from := range urls {
			p.expectImportFailure([]string{"--from", from}, "not in sync")
			p.expectImportFailure([]string{"--from", from + "/0", "--verify-only"}, "not in sync")
		}
	}
	expectRefusals()
	c.run("CONFIG SET masterauth sesame; REPLICAOF NO ONE; REPLICAOF 127.0.0.1 " + master.port)
	eventually(t, "the replica syncs", func() bool { return c.info("master_link_status") == "up" })
	for _, from := range urls {
		expectContains(t, p.tool("", "import", "--from", from, "--replace"), "Copied 1 keys")
	}
	master.kill()
	eventually(t, "the replica loses its master", func() bool { return c.info("master_link_status") == "down" })
	expectRefusals()
}

func TestImportShowsTheSourceAClientCertificate(t *testing.T) {
	t.Parallel()
	ours, port, p := testcert.New(t), freePort(t), start(t, t.TempDir())
	source := startRedisWith(t, "--tls-port", port, "--tls-cert-file", ours.CertFile, "--tls-key-file", ours.KeyFile, "--tls-ca-cert-file", ours.CertFile)
	source.connect().run("SET k v")
	from, certificate := "rediss://127.0.0.1:"+port, []string{"--from-cert", ours.CertFile, "--from-cert-key", ours.KeyFile}
	p.expectImportFailure([]string{"--from", from, "--from-cacert", ours.CertFile}, "127.0.0.1:"+port)
	p.expectImportFailure(append([]string{"--from", from}, certificate...), "unknown authority")
	p.expectImportFailure([]string{"--from", from, "--from-cert", ours.CertFile}, "--from-cert-key")
	p.tool("", append([]string{"import", "--from", from, "--from-cacert", ours.CertFile, "--verify"}, certificate...)...)
	p.connect().expect("GET k", "v")
}

// The hash is too large for one command, and the string is copied in two pieces.
func TestImportBoundsItsBatchesByBytes(t *testing.T) {
	t.Parallel()
	source, p := startRedis(t), start(t, t.TempDir())
	there, here := source.connect(), p.connect()
	there.run(`EVAL "local text = ('x'):rep(40000) for i = 1, 3500 do redis.call('HSET', 'replays', i, i .. text) end" 0; SETRANGE long 17000000 end`)
	expectContains(t, p.tool("", "import", "--from", source.url(), "--verify"), "Verified 2 keys")
	here.expect("HLEN replays", ":3500")
	here.expect("HSTRLEN replays 3500", ":40004")
	here.expect("GETRANGE long 17000000 -1", "end")
	here.run("SETRANGE long 17000000 END")
	p.expectImportFailure([]string{"--from", source.url(), "--verify-only", "--match", "long"}, "its value from byte 16777216", `end" there`)
}
