package e2e

import (
	"fmt"
	"io"
	"net"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
)

// followedRedis is a source whose snapshots start at once.
type followedRedis struct {
	*connection
	url string
}

func startFollowedRedis(t *testing.T, diskless string) followedRedis {
	p := startRedis(t)
	c := p.connect()
	c.write("CONFIG SET repl-diskless-sync-delay 0 hz 100 repl-backlog-size 64mb repl-diskless-sync " + diskless + " requirepass sesame\nAUTH sesame")
	return followedRedis{c, "redis://:sesame@" + p.address()}
}

func (r followedRedis) follow(addresses string, flags ...string) *process {
	return spawnProgram(r.t, binary, append([]string{"import", "--follow", "--from", r.url, "--addr", addresses}, flags...)...)
}

// awaitApplied waits until the import has acknowledged the source's current offset.
func (r followedRedis) awaitApplied(importer *process) {
	r.t.Helper()
	eventually(r.t, "the import is attached", func() bool { return !importer.running() || r.info("connected_slaves") == "1" })
	r.write("PUBLISH anything advances-the-offset")
	eventually(r.t, "the import has caught up", func() bool {
		if !importer.running() {
			r.t.Fatalf("the import has stopped:\n%s", importer.output())
		}
		return r.do("WAIT 1 100").String() == ":1"
	})
}

func expectStop(importer *process, words ...string) {
	importer.t.Helper()
	if code := importer.wait(); code != 1 {
		importer.t.Fatalf("exit code %d, want 1:\n%s", code, importer.output())
	}
	expectContains(importer.t, importer.output(), words...)
}

func TestImportFollowsEachKindOfWrite(t *testing.T) {
	t.Parallel()
	there, server := startFollowedRedis(t, "yes"), start(t, t.TempDir())
	here := server.connect()
	there.write("SET flushed 1")
	importer := there.follow(server.address())
	there.awaitApplied(importer)
	there.write("FLUSHALL" + keysOfEachType + `
		SETEX lifetime 1000 v
		GETEX text EX 2000
		EXPIRE hash 3000 NX
		MSETEX 2 m1 a m2 b EX 500
		INCREX counter BYINT 5 EX 700
		INCRBYFLOAT float 1.25
		HINCRBYFLOAT hash f 0.5
		HSETEX hash FIELDS 1 h 2
		DELEX m1 IFEQ a
		SET m2 EX IFEQ b KEEPTTL
		SPOP set
		BLMOVE list list2 LEFT RIGHT 0
		ZMPOP 1 zset MIN
		SORT list ALPHA STORE sorted
		XADD capped MAXLEN ~ 1 LIMIT 10 * limit 1
		XTRIM capped MAXLEN ~ 0 LIMIT 1000
		XAUTOCLAIM stream g eve 0 0 COUNT 2
		EVAL "redis.call('INCR', 'scripted') redis.call('RESTORE', 'restored', 90000, redis.call('DUMP', 'stream'))" 0
		COPY hash hash DB 3
		MOVE float 4
		SWAPDB 0 4
		SELECT 3
		INCR selected`)
	there.awaitApplied(importer)
	importer.kill()
	there.write("INCR selected") // The source does not select the database again.
	importer = there.follow(server.address())
	there.awaitApplied(importer)
	there.write("CLIENT KILL TYPE replica\nINCR selected")
	there.awaitApplied(importer)
	there.write("INCR selected")
	importer.terminate()
	expectSameKeys(there.connection, here, "*", 0, 3, 4)
	expectContains(t, importer.output(), "DEL rankd:import:position")

	there.write("INCR afterdrain")
	expectStop(there.follow(server.address()), "--resume")
	importer = there.follow(server.address(), "--resume")
	there.awaitApplied(importer)
	importer.terminate()
	expectSameKeys(there.connection, here, "*", 0, 3, 4)
	if syncs := there.info("sync_full"); syncs != "1" {
		t.Errorf("the source has sent %s snapshots, want 1", syncs)
	}
}

func TestImportDestroysNothingThatItWasNotAskedToReplace(t *testing.T) {
	t.Parallel()
	there, server := startFollowedRedis(t, "yes"), start(t, t.TempDir())
	here := server.connect()
	there.write("SET counter 1")
	expectStop(there.follow(strings.TrimPrefix(there.url, "redis://:sesame@"), "--pass", "sesame", "--replace"), "needs rankd at --addr")
	here.write("LB.TEMPLATE SET top:* CAP 2")
	importer := there.follow(server.address())
	there.awaitApplied(importer)
	expectContains(t, importer.output(), "Database 0 has templates")
	other := startFollowedRedis(t, "yes")
	expectStop(other.follow(server.address()), "already has keys")
	there.write("INCR counter")
	importer.terminate()

	here.write("INCRBY counter 100") // This stands for the traffic of a rehearsal.
	importer = there.follow(server.address(), "--replace")
	there.awaitApplied(importer)
	here.expect("GET counter", "2")
	importer.kill()

	// The other server is empty and has another history, like a source that has restarted without its data.
	expectStop(other.follow(server.address(), "--replace"), "come back empty")
	here.expect("GET counter", "2")
}

func TestImportKeepsAKeyWhoseDeadlineTheSourceHasExtended(t *testing.T) {
	t.Parallel()
	there, server := startFollowedRedis(t, "no"), start(t, t.TempDir())
	here := server.connect()
	importer := there.follow(server.address())
	there.awaitApplied(importer)
	must(t, importer.cmd.Process.Signal(syscall.SIGSTOP))
	there.write("MULTI\nSET kept 5 PX 50\nINCR kept\nPEXPIRE kept 900000\nSET lapsed 5 PX 50\nINCR lapsed\nEXEC")
	eventually(t, "the first deadline has passed", func() bool { return there.do("EXISTS lapsed").String() == ":0" })
	must(t, importer.cmd.Process.Signal(syscall.SIGCONT))
	importer.terminate()
	here.expect("MGET kept lapsed", "[6 nil]")
	expectSameKeys(there.connection, here, "*", 0)
}

func TestImportFollowsOnlyTheKeysThatItTakes(t *testing.T) {
	t.Parallel()
	there, server := startFollowedRedis(t, "no"), start(t, t.TempDir())
	here := server.connect()
	there.write("SET in:old 1\nARSET out:array 0 a")
	here.write("SET in:stale 1\nSET out:mine 1")
	expectStop(there.follow(server.address(), "--exclude", "out:*"), `"in:stale"`, "--replace")

	flags := []string{"--replace", "--exclude", "out:*"}
	importer := there.follow(server.address(), flags...)
	there.awaitApplied(importer)
	here.expect("MGET in:stale in:old out:mine", "[nil 1 1]")
	there.write("FLUSHALL\nSET in:new 1")
	eventually(t, "the import has a new snapshot", func() bool { return here.do("MGET in:old in:new out:mine").String() == "[nil 1 1]" })
	there.write(`
		MSET in:a 1 out:mine 2 in:b 3 in:c 4
		DEL out:mine in:b
		RENAME in:c out:c
		PFADD out:visitors a
		SADD in:set a b
		SMOVE in:set out:set a
		SMOVE out:set in:set2 a
		SUNIONSTORE out:union in:set in:set2
		RPUSH in:list a b
		LMOVE in:list out:list RIGHT LEFT`)
	for key, write := range map[string]string{
		"in:bits": "SETBIT in:bits 1 1", "in:copy": "COPY out:union in:copy", "in:fields": "HSETEX in:fields EX 900 FIELDS 1 f v",
	} {
		there.awaitApplied(importer)
		there.write("MULTI\nINCR in:before-" + key + "\n" + write + "\nEXEC")
		expectStop(importer, strconv.Quote(key), "--exclude")
		here.expect("EXISTS in:before-"+key, ":0")
		there.write("DEL " + key)
		flags = append(flags, "--exclude", key)
		importer = there.follow(server.address(), flags...)
	}
	there.awaitApplied(importer)

	// After an error in the middle of a transaction, only a snapshot makes the copy right again.
	here.write("SET in:board foreign")
	there.write("ZADD in:board 1 a")
	expectStop(importer, `"in:board"`, "WRONGTYPE")
	importer = there.follow(server.address(), flags...)
	there.awaitApplied(importer)
	importer.terminate()
	expectSameKeys(there.connection, here, "in:*", 0)
	here.expect("KEYS out:*", "[out:mine]")
	if syncs := there.info("sync_full"); syncs != "3" {
		t.Errorf("the source has sent %s snapshots, want 3", syncs)
	}
}

// startReplyDropper is a proxy that closes a connection in place of passing on a reply, whenever drops is set.
func startReplyDropper(t *testing.T, address string, drops *atomic.Bool) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	serve := func(client net.Conn) {
		defer func() { _ = client.Close() }()
		server, err := net.Dial("tcp", address)
		if err != nil {
			return
		}
		defer func() { _ = server.Close() }()
		go func() { _, _ = io.Copy(server, client) }()
		for data := make([]byte, 64<<10); ; {
			n, err := server.Read(data)
			if err != nil || strings.Contains(string(data[:n]), "\r\n*") && drops.Swap(false) { // An array is the reply to EXEC.
				return
			}
			_, _ = client.Write(data[:n])
		}
	}
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			go serve(client)
		}
	}()
	return listener.Addr().String()
}

func TestImportAppliesIncrementsOnceAcrossAFailover(t *testing.T) {
	t.Parallel()
	there, c := startFollowedRedis(t, "yes"), startCluster(t, 3)
	leader, others := c.roles()
	var drops atomic.Bool
	importer := there.follow(startReplyDropper(t, leader.address(), &drops)+","+others[0].address()+","+others[1].address(), "--verify")
	there.awaitApplied(importer)
	const rounds, perRound = 60, 200
	load := func(rounds int) {
		for range rounds {
			there.send(strings.Repeat("INCR total\r\nZINCRBY board 1 ada\r\n", perRound))
			for range 2 * perRound {
				there.receive()
			}
		}
	}
	drops.Store(true)
	load(rounds / 3)
	there.awaitApplied(importer)
	expectContains(t, importer.output(), "whose reply was lost has applied")
	load(rounds / 3)
	leader = leaderOf(c.nodes)
	leader.kill()
	load(rounds / 3)
	importer.terminate()
	expectContains(t, importer.output(), "Verified 2 keys")
	survivor := leaderOf(c.except(leader))
	survivor.expectEventually("GET total", fmt.Sprint(rounds*perRound))
	survivor.expectEventually("ZSCORE board ada", fmt.Sprint(rounds*perRound))
}

func TestImportRefusesToFollowWhatItCannot(t *testing.T) {
	t.Parallel()
	server := start(t, t.TempDir())
	clusterNode := launch(t, needProgram(t, "redis-server", "v=8.8."), t.TempDir(), "--bind", "127.0.0.1", "--cluster-enabled", "yes", "--cluster-port", freePort(t))
	for words, source := range map[string]string{
		"Redis Cluster": clusterNode.address(), "this is rankd": server.address(), "connection refused": "127.0.0.1:" + freePort(t),
	} {
		expectFailure(t, words, "", "import", "--follow", "--addr", server.address(), "--from", "redis://"+source)
	}
}
