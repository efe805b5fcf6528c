package e2e

import (
	"bufio"
	"cmp"
	"context"
	"flag"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"net"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/anishathalye/porcupine"
)

var (
	faultCount = flag.Int("faults", 0, "how many faults the histories go through (default one of each kind)")
	faultSeed  = flag.Uint64("fault-seed", 1, "the seed of the faults and the clients")
)

// access is a read of a key, or a write that swaps the key's value for a unique token.
type access struct {
	key, token string // The token is empty for a read.
	marked     bool   // The same atomic write also adds the token to the key's marks.
}

// marksOf names a board in the slot of a key.
func marksOf(key string) string { return "{" + key + "}done" }

type outcome struct {
	old   string
	known bool
}

var registers = porcupine.Model{
	Partition: func(history []porcupine.Operation) (parts [][]porcupine.Operation) {
		byKey := map[string][]porcupine.Operation{}
		for _, op := range history {
			byKey[op.Input.(access).key] = append(byKey[op.Input.(access).key], op)
		}
		for _, part := range byKey {
			parts = append(parts, part)
		}
		return parts
	},
	Init: func() any { return "nil" },
	Step: func(state, input, output any) (bool, any) {
		a, o := input.(access), output.(outcome)
		return !o.known || o.old == state, cmp.Or(a.token, state.(string))
	},
}

// history records the clients' requests and the replies that they got.
type history struct {
	t        *testing.T
	began    time.Time
	answered atomic.Int64

	mu             sync.Mutex
	known, unknown []porcupine.Operation
	refused        []access
	// journals is nil unless the clients also append to lists, which the level 1 release lacks.
	journals *journals
}

func (h *history) clock() int64 { return int64(time.Since(h.began)) }

func isUnknown(r reply, err error) bool {
	return err != nil || strings.HasPrefix(r.String(), "-UNKNOWN")
}

// These errors promise that nothing was done. Each kind of port may give those of the one before, too.
var (
	plainRefusals   = []string{"TRYAGAIN", "LOADING"}
	shardedRefusals = slices.Concat(plainRefusals, []string{"CLUSTERDOWN", "NOTDONE"})
	clusterRefusals = slices.Concat(shardedRefusals, []string{"MOVED"})
)

func isErrorAmong(r reply, codes []string) bool {
	code, _, _ := strings.Cut(r.text, " ")
	return r.kind == '-' && slices.Contains(codes, code)
}

func isRefusal(r reply) bool { return isErrorAmong(r, clusterRefusals) }

// clientPort is where a client connects, and how it may be refused there.
type clientPort struct {
	address  string
	refusals []string
}

func (h *history) checkRefusal(port clientPort, r reply) {
	if isRefusal(r) && !isErrorAmong(r, port.refusals) {
		h.t.Errorf("%s gave %q, which its clients do not expect", port.address, r)
	}
}

func (h *history) record(a access, calledAt int64, r reply, err error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	text := r.String()
	op := porcupine.Operation{Input: a, Call: calledAt, Return: h.clock(), Output: outcome{text, true}}
	switch {
	case isUnknown(r, err):
		op.Return, op.Output = math.MaxInt64, outcome{}
		h.unknown = append(h.unknown, op)
	case isRefusal(r):
		h.refused = append(h.refused, a)
	case text != "nil" && !strings.HasPrefix(text, a.key+"/"):
		h.t.Errorf("%+v got %q, which is not its reply", a, text)
	default:
		h.known = append(h.known, op)
		h.answered.Add(1)
	}
}

// check tests the history for linearizability. It leaves out the writes of unknown outcome whose token
// nobody read, so that the checker need not try their orderings.
func (h *history) check() porcupine.CheckResult {
	operations, seen := h.known, map[string]bool{}
	for _, op := range h.known {
		seen[op.Output.(outcome).old] = true
	}
	for _, op := range h.unknown {
		if seen[op.Input.(access).token] {
			operations = append(operations, op)
		}
	}
	for _, a := range h.refused {
		if seen[a.token] {
			h.t.Errorf("%s was said to be not done, and was read later", a.token)
		}
	}
	return porcupine.CheckOperationsTimeout(registers, operations, 5*waitTimeout)
}

// readAll repeats a read of many items until it is answered.
func (n *node) readAll(line string) (items []reply) {
	n.t.Helper()
	c := n.connect()
	eventually(n.t, n.name+" answers "+line, func() bool {
		r := c.do(line)
		items = r.items
		return r.kind == '*'
	})
	return items
}

func (h *history) checkMarks(reader *node) {
	done := map[string]bool{}
	for i := range registerCount {
		marks := marksOf(registerKey(i))
		for _, member := range reader.readAll("ZRANGE " + marks + " 0 -1") {
			done[member.text] = true
		}
		if twice := reader.readAll("ZRANGEBYSCORE " + marks + " 2 inf"); len(twice) > 0 {
			h.t.Errorf("these were done twice: %s", twice)
		}
	}
	for _, op := range h.known {
		if a := op.Input.(access); a.marked && !done[a.token] {
			h.t.Errorf("%s was acknowledged, and is missing", a.token)
		}
	}
	for _, a := range h.refused {
		if done[a.token] {
			h.t.Errorf("%s was said to be not done, and is there", a.token)
		}
	}
}

// step is an access with the commands that perform it. The last reply holds the outcome.
type step struct {
	access
	raw     string
	replies int
}

const registerCount = 6

func registerKey(i int) string { return fmt.Sprint("k", i) }

func drawStep(random *rand.Rand, token string) step {
	key := registerKey(random.IntN(registerCount))
	token = key + "/" + token
	switch random.IntN(8) {
	case 0, 1:
		return step{access{key, token, false}, encode("SET", key, token, "GET"), 1}
	case 2:
		return step{access{key, token, true}, "MULTI\r\n" + encode("SET", key, token, "GET") + encode("ZINCRBY", marksOf(key), "1", token) + "EXEC\r\n", 4}
	case 3:
		const script = "redis.call('zincrby',KEYS[2],1,ARGV[1]) return redis.call('set',KEYS[1],ARGV[1],'get')"
		return step{access{key, token, true}, encode("EVAL", script, "2", key, marksOf(key), token), 1}
	case 4:
		return step{access{key: key}, encode("EVAL", "return redis.call('get',KEYS[1])", "1", key), 1}
	}
	return step{access{key: key}, encode("GET", key), 1}
}

// receive reads the step's replies, and returns the one with the outcome.
func (s step) receive(reader *bufio.Reader) (r reply, err error) {
	var refusal reply
	for i := 0; i < s.replies && err == nil; i++ {
		r, err = readReply(reader)
		if isRefusal(r) {
			refusal = r
		}
	}
	// The cluster port redirects a call as it is queued.
	if isRefusal(refusal) && strings.HasPrefix(r.String(), "-EXECABORT") {
		return refusal, err
	}
	if len(r.items) > 0 {
		r = r.items[0]
	}
	return r, err
}

// runClient sends pipelines to one node, and reconnects whenever it loses the connection.
func (h *history) runClient(ctx context.Context, id int, port clientPort) {
	random, sent := rand.New(rand.NewPCG(*faultSeed, uint64(id))), 0
	for ; ctx.Err() == nil; time.Sleep(20 * time.Millisecond) {
		socket, err := net.Dial("tcp", port.address)
		if err != nil {
			continue
		}
		for reader := bufio.NewReader(socket); err == nil && ctx.Err() == nil; time.Sleep(5 * time.Millisecond) {
			var steps []step
			var raw string
			for range 1 + random.IntN(4) {
				sent++
				steps = append(steps, drawStep(random, fmt.Sprint(id, "-", sent)))
				raw += steps[len(steps)-1].raw
			}
			appends := h.journals.draw(random, id)
			for _, a := range appends {
				raw += a.raw()
			}
			calledAt := h.clock()
			_ = socket.SetDeadline(time.Now().Add(waitTimeout))
			_, err = io.WriteString(socket, raw)
			for _, s := range steps {
				var r reply
				if err == nil {
					r, err = s.receive(reader)
				}
				h.checkRefusal(port, r)
				h.record(s.access, calledAt, r, err)
			}
			for _, a := range appends {
				var r reply
				if err == nil {
					r, err = readReply(reader)
				}
				h.checkRefusal(port, r)
				h.journals.record(a, r, err)
			}
		}
		_ = socket.Close()
	}
}

func (h *history) awaitProgress() {
	h.t.Helper()
	from := h.answered.Load()
	eventually(h.t, "clients are answered", func() bool { return h.answered.Load() > from+150 })
}

// A fault disturbs the cluster. Its run function returns once the fault is over.
type fault struct {
	name string
	run  func(c *cluster, h *history, leader, follower, replica *node)
}

// awaitFailover waits until the nodes that are not lost have a leader and have served for a while.
func awaitFailover(c *cluster, h *history, lost ...*node) {
	leaderOf(c.except(lost...))
	h.awaitProgress()
}

// pauseThroughFailover pauses the leader until another node has served for a while.
func pauseThroughFailover(c *cluster, h *history, leader *node) {
	pauseWhile(c, h, leader, func() { awaitFailover(c, h, leader) })
}

// pauseWhile pauses the leader until replace returns. It then sends reads to the paused leader, which finds
// them in its sockets before it learns that it has been replaced.
func pauseWhile(c *cluster, h *history, leader *node, replace func()) {
	var readers [registerCount]*connection
	for i := range readers {
		readers[i] = leader.connect()
		readers[i].expect("PING", "+PONG")
	}
	must(c.t, leader.cmd.Process.Signal(syscall.SIGSTOP))
	replace()
	c.isolate(leader)
	calledAt := h.clock()
	for i, reader := range readers {
		reader.send(encode("GET", registerKey(i)))
	}
	must(c.t, leader.cmd.Process.Signal(syscall.SIGCONT))
	eventually(c.t, "the old leader steps down", func() bool { return !leader.status().IsLeader() })
	c.heal()
	for i, reader := range readers {
		h.record(access{key: registerKey(i)}, calledAt, reader.receive(), nil)
	}
}

var faults = []fault{
	{"kill the leader", func(c *cluster, h *history, leader, _, _ *node) {
		leader.kill()
		awaitFailover(c, h, leader)
		leader.start()
	}},
	{"kill a follower", func(_ *cluster, h *history, _, follower, _ *node) {
		follower.kill()
		h.awaitProgress()
		follower.start()
	}},
	{"kill all", func(c *cluster, _ *history, _, _, _ *node) {
		for _, n := range c.nodes {
			n.kill()
		}
		startAll(c.nodes)
	}},
	{"pause the leader", func(c *cluster, h *history, leader, _, _ *node) {
		pauseThroughFailover(c, h, leader)
	}},
	{"pause the leader as it gives a voter its vote back", func(c *cluster, h *history, leader, follower, _ *node) {
		follower.kill()
		follower.wipe()
		oldID := leader.viewOf(follower).ID
		follower.start()
		eventually(c.t, "the vote is in the leader's log", func() bool {
			listed := leader.viewOf(follower)
			return listed.Voter && listed.ID != oldID
		})
		pauseThroughFailover(c, h, leader)
	}},
	{"cut off the leader as it removes a voter", func(c *cluster, h *history, leader, follower, replica *node) {
		// The leader's log has the new configuration, but no other voter gets it.
		c.isolate(leader, replica)
		leader.ask("RAFT REMOVE " + follower.name)
		awaitFailover(c, h, leader, replica)
	}},
	{"remove a voter and add it again", func(c *cluster, h *history, leader, follower, _ *node) {
		leader.retryClusterCommand("remove", follower.name)
		h.awaitProgress()
		follower.kill()
		follower.wipe()
		follower.start()
	}},
	{"cut off the leader", func(c *cluster, h *history, leader, _, _ *node) {
		c.isolate(leader)
		awaitFailover(c, h, leader)
	}},
	{"cut off the leader with a non-voter", func(c *cluster, h *history, leader, _, replica *node) {
		c.isolate(leader, replica)
		awaitFailover(c, h, leader, replica)
	}},
	{"drop what is sent to the leader", func(c *cluster, h *history, leader, _, _ *node) {
		for _, n := range c.except(leader) {
			c.cut(n.name, leader.name)
		}
		awaitFailover(c, h, leader)
	}},
	{"drop what the leader sends to one follower", func(c *cluster, h *history, leader, follower, _ *node) {
		c.cut(leader.name, follower.name)
		follower.expectEventually(`EVAL_RO "return 1" 0`, "-TRYAGAIN the command was not done: there is no leader")
		h.awaitProgress()
	}},
	{"stop the leader", func(_ *cluster, h *history, leader, _, _ *node) {
		leader.terminate()
		h.awaitProgress()
		leader.start()
	}},
	{"transfer", func(_ *cluster, _ *history, _, follower, replica *node) {
		replica.ask("RAFT TRANSFER " + follower.name)
	}},
	{"wipe a follower after a snapshot", func(c *cluster, _ *history, _, follower, _ *node) {
		follower.kill()
		follower.wipe()
		truncateLogs(c.except(follower))
		follower.start()
	}},
	{"delay a follower and kill the leader", func(c *cluster, h *history, leader, follower, _ *node) {
		c.slowDown(follower, 100*time.Millisecond, 0)
		h.awaitProgress()
		leader.kill()
		leaderOf(c.except(leader))
		leader.start()
	}},
	{"delay the leader", func(c *cluster, h *history, leader, _, _ *node) {
		c.slowDown(leader, 40*time.Millisecond, 0)
		h.awaitProgress()
	}},
	{"throttle the leader under large values", func(c *cluster, h *history, leader, follower, _ *node) {
		c.slowDown(leader, 0, fiftyMegabits)
		h.swapLarge(follower)
		h.awaitProgress()
	}},
	{"kill the leader while a large value is on its way", func(c *cluster, h *history, leader, follower, _ *node) {
		c.slowDown(follower, 0, fiftyMegabits)
		var writer sync.WaitGroup
		writer.Go(func() { h.swapLarge(leader) })
		h.awaitProgress()
		leader.kill()
		writer.Wait()
		awaitFailover(c, h, leader)
		leader.start()
	}},
}

const fiftyMegabits = 50_000_000 / 8 // bytes a second

// slowDown makes all the links of one node slow.
func (c *cluster) slowDown(n *node, roundTrip time.Duration, bytesPerSecond int) {
	for _, other := range c.except(n) {
		c.slow(n.name, other.name, roundTrip, bytesPerSecond)
	}
}

// swapLarge does a marked swap, in a transaction that also writes a value of 3 MB. The nodes' digests
// cover that value.
func (h *history) swapLarge(n *node) {
	socket, err := net.Dial("tcp", n.address())
	if err != nil {
		return
	}
	defer func() { _ = socket.Close() }()
	calledAt := h.clock()
	a := access{"k0", fmt.Sprint("k0/large-", calledAt), true}
	_ = socket.SetDeadline(time.Now().Add(waitTimeout))
	_, err = io.WriteString(socket, "MULTI\r\n"+encode("SET", a.key, a.token, "GET")+encode("ZINCRBY", marksOf(a.key), "1", a.token)+
		encode("SET", "large", strings.Repeat(a.token, 3<<20/len(a.token)))+"EXEC\r\n")
	var r reply
	for i, reader := 0, bufio.NewReader(socket); i < 5 && err == nil; i++ {
		r, err = readReply(reader)
	}
	if len(r.items) > 0 {
		r = r.items[0]
	}
	h.record(a, calledAt, r, err)
}

// recordHistory runs two clients on each node until the caller calls stop.
func recordHistory(t *testing.T, c *cluster) (h *history, stop func()) {
	h = &history{t: t, began: time.Now()}
	var ports []clientPort
	for _, n := range c.nodes {
		port := clientPort{n.address(), plainRefusals}
		ports = append(ports, port, port)
	}
	return h, h.startClients(ports)
}

// startClients runs a client for each port. Their IDs count from 1.
func (h *history) startClients(ports []clientPort) (stop func()) {
	ctx, cancel := context.WithCancel(h.t.Context())
	var clients sync.WaitGroup
	for i, port := range ports {
		clients.Go(func() { h.runClient(ctx, i+1, port) })
	}
	return func() {
		cancel()
		clients.Wait()
	}
}

func (h *history) expectLinearizable(c *cluster, reader *node) {
	expectEqualData(c.nodes)
	h.expectCorrect(reader)
}

func (h *history) expectCorrect(reader *node) {
	h.t.Logf("%d answered, %d not done, %d unknown", len(h.known), len(h.refused), len(h.unknown))
	h.checkMarks(reader)
	if result := h.check(); result != porcupine.Ok {
		h.t.Errorf("the history is %s", result)
	}
}

func TestHistoriesAreLinearizableUnderFaults(t *testing.T) {
	t.Parallel()
	goThroughFaults(t, startCluster(t, 3), faults, *faultCount)
}

// The first node runs the level 1 release, which keeps the cluster at that level.
func TestHistoriesAreLinearizableUnderFaultsWithMixedVersions(t *testing.T) {
	t.Parallel()
	c := planCluster(t, 3)
	c.nodes[0].program = level1Binary(t)
	someFaults, toUpgrade := faults, c.nodes[:1]
	if *faultCount == 0 {
		someFaults = slices.DeleteFunc(slices.Clone(faults), func(f fault) bool { return !strings.HasPrefix(f.name, "kill") })
	} else {
		// Some faults remove the first node for a while. It could not join again if the level rose meanwhile.
		c.nodes[1].flags = append(slices.Clone(c.nodes[1].flags), "--hold-level")
		toUpgrade = c.nodes[:2]
	}
	startAll(c.nodes)
	goThroughFaults(t, c, someFaults, *faultCount/4)
	for _, n := range toUpgrade {
		n.restartAs(binary)
	}
	c.nodes[0].awaitNewestLevel()
}

// goThroughFaults injects each fault once, and then random faults until it has injected count in all.
func goThroughFaults(t *testing.T, c *cluster, faults []fault, count int) {
	replica, random := c.join("--replica"), rand.New(rand.NewPCG(*faultSeed, 0))
	h, stop := recordHistory(t, c)
	defer stop()
	order := random.Perm(len(faults))
	for len(order) < count {
		order = append(order, random.IntN(len(faults)))
	}
	for _, i := range order {
		c.awaitRoles(3, 1)
		h.awaitProgress()
		leader := leaderOf(c.nodes)
		t.Logf("at %v: %s", time.Since(h.began).Round(time.Millisecond), faults[i].name)
		faults[i].run(c, h, leader, c.except(leader, replica)[random.IntN(2)], replica)
		c.heal()
	}
	h.awaitProgress()
	stop()
	h.expectLinearizable(c, replica)
}

// READONLY switches the read barrier off.
func TestCheckerReportsAStaleReadWithoutTheBarrier(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 3, "--replica-max-lag", "600000")
	old, others := c.roles()
	old.expectEventually("SET k k/first", "+OK")
	stale, guarded := old.connect(), old.connect()
	stale.expect("READONLY", "+OK")
	stale.expect("GET k", "k/first")
	c.isolate(old)
	leaderOf(others).expectEventually("SET k k/second", "+OK")

	for reader, want := range map[*connection]porcupine.CheckResult{stale: porcupine.Illegal, guarded: porcupine.Ok} {
		h := &history{t: t, began: time.Now()}
		h.record(access{key: "k", token: "k/first"}, h.clock(), reply{kind: '_'}, nil)
		h.record(access{key: "k", token: "k/second"}, h.clock(), reply{kind: '$', text: "k/first"}, nil)
		time.Sleep(time.Millisecond) // The read must not seem to overlap the write.
		h.record(access{key: "k"}, h.clock(), reader.do("GET k"), nil)
		if got := h.check(); got != want {
			t.Errorf("the history is %s, want %s", got, want)
		}
	}
}
