package raftfsm

import (
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"rankd/raftfsm/internal/clock"

	"github.com/cockroachdb/pebble/v2/vfs"
)

// testClock is the real clock with errors that a test can change.
type testClock struct {
	began time.Time
	// skew moves only the system clock, and elapsed moves both the system clock and the monotonic clock.
	skew, elapsed atomic.Int64
}

func newTestClock(skew time.Duration) *testClock {
	c := &testClock{began: time.Now()}
	c.skew.Store(int64(skew))
	return c
}

func (c *testClock) read() (system, monotonic time.Duration) {
	monotonic = time.Since(c.began) + time.Duration(c.elapsed.Load())
	return time.Duration(c.began.UnixNano()+c.skew.Load()) + monotonic, monotonic
}

const day, year = 24 * time.Hour, 365 * 24 * time.Hour

// startSkewed starts a cluster in this process, with one node for each skew of the system clock.
func startSkewed(t *testing.T, skews ...time.Duration) (nodes []*Node, clocks []*testClock) {
	var listeners []net.Listener
	var addresses []string
	for range skews {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		must(t, err)
		listeners, addresses = append(listeners, listener), append(addresses, listener.Addr().String())
	}
	var starting sync.WaitGroup
	for i, skew := range skews {
		options := testOptions()
		clocks = append(clocks, newTestClock(skew))
		options.readClock = clocks[i].read
		options.Cluster = ClusterOptions{
			Self: Member{Name: fmt.Sprint("n", i), Address: addresses[i]}, Listener: listeners[i],
			Seeds: slices.Delete(slices.Clone(addresses), i, i+1), MayFound: true, ElectionTimeout: time.Second,
		}
		n, err := open(options, vfs.NewMem(), neverSave)
		must(t, err)
		t.Cleanup(func() { must(t, n.Close()) })
		nodes = append(nodes, n)
		starting.Go(func() {
			if err := n.Recover(t.Context(), nil); err != nil {
				t.Error(err)
			}
		})
	}
	starting.Wait()
	t.Cleanup(func() {
		eventually(t, "the data is verified", func() bool {
			v, err := nodes[0].Verify()
			if err != nil || slices.ContainsFunc(v.Nodes, func(n NodeDigest) bool { return n.Error != "" }) {
				return false
			}
			if slices.ContainsFunc(v.Nodes, func(n NodeDigest) bool { return n.Digest != v.Nodes[0].Digest }) {
				t.Errorf("the nodes differ: %+v", v)
			}
			return true
		})
	})
	return nodes, clocks
}

func makeLeader(t *testing.T, n *Node) {
	eventually(t, n.Cluster.Self.Name+" leads", func() bool { return n.Transfer(n.Cluster.Self.Name) == nil && n.cluster.Router.IsLeader() })
}

func TestALeaderThatStartedWithAWrongClockTakesTheVotersTime(t *testing.T) {
	t.Parallel()
	for _, skews := range [][]time.Duration{{0, year, 0}, {0, time.Hour, -time.Hour}} {
		nodes, _ := startSkewed(t, skews...)
		right, fast := nodes[0], nodes[1]
		makeLeader(t, right)
		expect(t, fast, "+OK", "set season 1 ex 1800")
		makeLeader(t, fast)
		expect(t, right, "+OK :1", "set other 1", "exists season")
		if ahead := time.Until(time.UnixMilli(int64(fast.engine.Time()))); ahead > time.Minute {
			t.Errorf("with %v the log time is %v ahead", skews, ahead)
		}
	}
}

func TestAJumpCountsOnlyOnceAMajorityConfirmsIt(t *testing.T) {
	t.Parallel()
	nodes, clocks := startSkewed(t, 0, 0, 0)
	leader, slow := nodes[0], nodes[2]
	makeLeader(t, leader)
	deadline := strconv.Itoa(leader.clock.Now() + int(30*time.Minute/time.Millisecond))
	expect(t, slow, "+OK", "set season 1 pxat "+deadline)
	clocks[0].skew.Store(int64(year))
	leader.maintenance.reviewMembers()
	expect(t, slow, "+OK :1", "set other 1", "exists season")
	if ahead := leader.ClockStatus().SystemAhead; ahead < year-time.Minute {
		t.Errorf("the status says %v", ahead)
	}

	clocks[1].skew.Store(int64(year))
	eventually(t, "the key expires", func() bool { return run(slow, "exists season") == ":0" })
	// The key stays gone, and the log time stays where it is, when the clocks come back.
	clocks[0].skew.Store(0)
	clocks[1].skew.Store(0)
	makeLeader(t, slow)
	for _, n := range nodes {
		expect(t, n, ":0", "exists season")
	}
	expect(t, leader, "+OK :0", "set season 2 pxat "+deadline, "exists season")

	eventually(t, "the status shows the log time", func() bool { return slow.ClockStatus().LogAhead > year-time.Minute })
	run(leader, "clock|rewind -")
	expect(t, leader, "+OK :1", "set season 3 pxat "+deadline, "exists season")
}

func startAlone(t *testing.T, fs vfs.FS, source *testClock) *Node {
	options := testOptions()
	options.readClock = source.read
	return startWith(t, options, fs, neverSave)
}

func TestASingleNodeBelievesOnlyAJumpThatLastsAndIsNotHuge(t *testing.T) {
	source := newTestClock(0)
	n := startAlone(t, vfs.NewMem(), source)
	defer func() { must(t, n.Close()) }()
	expect(t, n, "+OK", "set k 1 ex 3600")
	jump := func(by, lasting time.Duration) {
		source.skew.Store(int64(by))
		n.maintenance.reviewMembers()
		source.elapsed.Add(int64(lasting))
		n.maintenance.reviewMembers()
	}
	for _, j := range [][2]time.Duration{{year, 10 * time.Minute}, {-year, 10 * time.Minute}, {day, time.Second}, {0, time.Second}} {
		jump(j[0], j[1])
		expect(t, n, "+OK :1", "set other 1", "exists k")
	}
	jump(day, clock.JumpProbation)
	expect(t, n, ":0", "exists k")
}

func TestASingleNodeDoesNotExpireKeysAtAStartThatIsFarTooLate(t *testing.T) {
	fs := vfs.NewMem()
	n := startAlone(t, fs, newTestClock(0))
	expect(t, n, "+OK", "set k 1 ex 864000")
	must(t, n.Close())

	options := testOptions()
	options.readClock = newTestClock(year).read
	n, err := open(options, fs, neverSave)
	must(t, err)
	if err := n.Recover(t.Context(), nil); err == nil || !strings.Contains(err.Error(), "last ran 365 days ago") {
		t.Errorf("got %v", err)
	}
	must(t, n.Close())
	n = startAlone(t, fs, newTestClock(day))
	expect(t, n, ":1", "exists k")
	must(t, n.Close())

	options.TrustClock = true
	n = startWith(t, options, fs, neverSave)
	expect(t, n, ":0", "exists k")
	must(t, n.Close())
}
