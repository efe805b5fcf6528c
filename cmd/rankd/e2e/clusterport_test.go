package e2e

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"rankd/engine/slot"
)

func (n *node) connectCluster() *connection {
	n.t.Helper()
	return (&process{t: n.t, port: n.clusterPort}).connect()
}

// awaitMaster waits until a node sends the clients of a key to another.
func awaitMaster(asked *node, key string, master *node) {
	c := asked.connectCluster()
	eventually(asked.t, asked.name+" redirects to "+master.name, func() bool {
		return c.do("EXISTS "+key).String() == fmt.Sprintf("-MOVED %d 127.0.0.1:%s", slot.Of([]byte(key)), master.clusterPort)
	})
}

// startRedisShard starts a Redis Cluster of one master, which has all slots, and one replica.
func startRedisShard(t *testing.T) (master, replica *process) {
	bus := freePort(t)
	flags := []string{"--cluster-enabled", "yes", "--cluster-node-timeout", "60000", "--cluster-ping-interval", "100", "--repl-diskless-sync-delay", "0", "--cluster-port"}
	master, replica = startRedisWith(t, append(flags, bus)...), startRedisWith(t, append(flags, freePort(t))...)
	m, r := master.connect(), replica.connect()
	m.run("CLUSTER ADDSLOTSRANGE 0 16383")
	r.run("CLUSTER MEET 127.0.0.1 " + master.port + " " + bus)
	eventually(t, "the replica knows its master", func() bool { return r.do("CLUSTER REPLICATE "+m.do("CLUSTER MYID").text).String() == "+OK" })
	eventually(t, "the master lists its replica", func() bool {
		// A replica is listed once it has got some data.
		return m.do("SET b 1").kind == '+' && r.do("GET b").String() == "-MOVED 3300 "+master.address() &&
			len(m.do("CLUSTER SLOTS").items[0].items) == 4 && strings.Count(m.do("CLUSTER SHARDS").String(), "online") == 2
	})
	return master, replica
}

// A shardPair is a connection to a master and one to its replica.
type shardPair struct {
	master, replica *connection
	ids, names      *strings.Replacer // put in the IDs, and take out the IDs and ports
}

func newShardPair(master, replica *connection, masterPort, replicaPort string) shardPair {
	masterID, replicaID := master.do("CLUSTER MYID").text, replica.do("CLUSTER MYID").text
	return shardPair{
		master, replica, strings.NewReplacer("<master>", masterID, "<replica>", replicaID),
		strings.NewReplacer(masterID, "<master>", replicaID, "<replica>", masterPort, "<master port>", replicaPort, "<replica port>"),
	}
}

// varying matches what two servers need not agree on: bus ports, times and epochs, offsets, and rankd's hint about hash tags.
var varying = regexp.MustCompile(`@\d+| \d+ \d+ \d+ |offset :\d+|; give them one hash tag.*`)

// describe gives the reply with its type, and without the IDs and ports of this pair.
func (p shardPair) describe(c *connection, line string) string {
	r := c.do(p.ids.Replace(line))
	lines := strings.Split(p.names.Replace(varying.ReplaceAllString(r.String(), "")), "\n")
	slices.Sort(lines)
	return string(r.kind) + strings.Join(lines, "\n")
}

func TestClusterPortGetsRedisReplies(t *testing.T) {
	t.Parallel()
	group := planCluster(t, 2, slowElections...)
	for _, n := range group.nodes {
		n.clusterPort = freePort(t)
		n.flags = append(n.flags, "--cluster-port", n.clusterPort)
	}
	startAll(group.nodes)
	master, replica := startRedisShard(t)
	leader, followers := group.roles()
	follower := followers[0]
	awaitMaster(follower, "b", leader)
	c := leader.connectCluster()
	eventually(t, "the follower is listed", func() bool { return strings.Count(c.do("CLUSTER SHARDS").String(), "online") == 2 })

	const atMaster = "CLUSTER SLOTS; CLUSTER SHARDS; CLUSTER NODES; CLUSTER MYID; CLUSTER REPLICAS <master>; CLUSTER SLAVES <replica>; CLUSTER REPLICAS x; " +
		"CLUSTER KEYSLOT {a}b; CLUSTER KEYSLOT; CLUSTER NOTHING; CLUSTER; INFO cluster; ASKING; SET b 1; MGET a b; MGET {b}1 b; DEL a b; RENAME b a; " +
		"EVAL return 2 a b; SPUBLISH a b; SSUBSCRIBE a b; SELECT 0; SELECT 1; SELECT x; MOVE b 1; SWAPDB 0 1; COPY b {b}2 DB 1; " +
		"MULTI; SET a 1; SET b 2; EXEC; EXEC; MULTI; MGET a b; EXEC; MULTI; GET b; GET {b}1; EXEC; " +
		"CLUSTER COUNTKEYSINSLOT x; CLUSTER COUNTKEYSINSLOT 16384; CLUSTER GETKEYSINSLOT 1 -1; CLUSTER GETKEYSINSLOT 1 x; " +
		"CLUSTER COUNTKEYSINSLOT 3300; CLUSTER GETKEYSINSLOT 3300 5; CLUSTER GETKEYSINSLOT 3300 0; CLUSTER COUNTKEYSINSLOT 1"
	const atReplica = "GET {b}1; SET b 1; WATCH b; MULTI; SET b 1; EXEC; READONLY; GET {b}1; SET b 1; READWRITE; GET {b}1; SPUBLISH a b; PING"
	compare := func(protocol string) {
		ours := newShardPair(leader.connectCluster(), follower.connectCluster(), leader.clusterPort, follower.clusterPort)
		theirs := newShardPair(master.connect(), replica.connect(), master.port, replica.port)
		expectContains(t, ours.master.do("HELLO "+protocol).String(), "mode cluster role master")
		expectContains(t, ours.replica.do("HELLO "+protocol).String(), "mode cluster role replica")
		theirs.master.do("HELLO " + protocol)
		theirs.replica.do("HELLO " + protocol)
		for line := range strings.SplitSeq(atMaster, "; ") {
			if got, want := ours.describe(ours.master, line), theirs.describe(theirs.master, line); got != want {
				t.Errorf("RESP%s, %s: got\n%s\nwant\n%s", protocol, line, got, want)
			}
		}
		for line := range strings.SplitSeq(atReplica, "; ") {
			if got, want := ours.describe(ours.replica, line), theirs.describe(theirs.replica, line); got != want {
				t.Errorf("RESP%s, %s at the replica: got\n%s\nwant\n%s", protocol, line, got, want)
			}
		}
		theirInfo := theirs.master.do("CLUSTER INFO").String()
		for line := range strings.Lines(ours.master.do("CLUSTER INFO").String()) {
			if field, _, isEpoch := strings.Cut(line, "_epoch:"); isEpoch {
				line = field
			}
			expectContains(t, theirInfo, line)
		}
	}
	compare("2")
	compare("3")
	leader.expectEventually("SHARDING ENABLE", "+OK")
	compare("2")

	expectContains(t, c.do("INFO").String(), "redis_mode:cluster", "tcp_port:"+leader.clusterPort, "port="+follower.clusterPort, "sharding_slots_served:16384")
	expectContains(t, follower.connectCluster().do("ROLE").String(), "[slave 127.0.0.1 :"+leader.clusterPort)
	expectContains(t, c.do("CLUSTER SETSLOT 1 STABLE").String(), "-ERR rankd does not support CLUSTER SETSLOT; move slots with 'rankd cluster move'")
	for _, line := range []string{"CLUSTER SLOTS", "CLUSTER SHARDS", "CLUSTER HELP", "CLUSTER FAILOVER", "ASKING"} {
		leader.connect().expect(line, "-ERR This instance has cluster support disabled")
	}
	expectContains(t, leader.ask("INFO"), "redis_mode:standalone", "cluster_enabled:0", "sharding_enabled:1")
	expectContains(t, leader.ask("HELLO 3"), "mode standalone")

	t.Run("COMMAND", func(t *testing.T) { compareRouting(t, describedCommands(c), describedCommands(master.connect())) })
}

// routingOf returns what a cluster client reads in a command's COMMAND INFO to pick a node.
func routingOf(info reply) string {
	routing := fmt.Sprint(info.items[3:6])
	for _, word := range slices.Concat(sorted(info.items[2], 1).items, info.items[7].items) {
		if word.text == "pubsub" || word.text == "movablekeys" || word.text == "no_mandatory_keys" || strings.Contains(word.text, "_policy:") {
			routing += " " + word.text
		}
	}
	for _, spec := range info.items[8].items {
		// The search comes last, after the notes and the flags.
		if search := fmt.Sprint(spec.items[len(spec.items)-4:]); !strings.Contains(search, "unknown") {
			routing += " " + search
		}
	}
	return routing
}

func compareRouting(t *testing.T, ours, redis map[string]reply) {
	different := []string{
		"acl|setuser", "acl|deluser", "acl|save", // One node applies them for all.
		"cluster|slot-stats", // It is refused.
		"sort_ro",            // Redis calls its keys movable, but finds only the first.
	}
	for name, info := range ours {
		if theirs, isShared := redis[name]; isShared && !slices.Contains(different, name) && routingOf(info) != routingOf(theirs) {
			t.Errorf("%s: got\n%s\nwant\n%s", name, routingOf(info), routingOf(theirs))
		}
	}
	expectContains(t, routingOf(ours["lb.submit"]), "[:1 :1 :1]", "[index :1]", "lastkey :0")
	expectContains(t, routingOf(ours["lb.load"]), "[:1 :2 :1]", "[index :1]", "[index :2]")
	expectContains(t, routingOf(ours["lb.msubmit"]), "movablekeys", "[index :1]", "keynumidx :0 firstkey :1 keystep :3")
}
