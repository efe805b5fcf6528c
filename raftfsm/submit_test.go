package raftfsm

import (
	"errors"
	"fmt"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
)

// eventLoop serves many requests from the test's one goroutine.
type eventLoop struct {
	t       *testing.T
	node    *Node
	ready   chan *Request // has space for every request, so that a callback never blocks
	pending map[*Request]bool
}

func newEventLoop(t *testing.T, n *Node) *eventLoop {
	return &eventLoop{t: t, node: n, ready: make(chan *Request, 1000), pending: map[*Request]bool{}}
}

// submit goes on until a request is answered or has to wait.
func (l *eventLoop) submit(request *Request) *Request {
	for len(request.Calls) > 0 {
		answered, state := l.node.Submit(request, func() { l.ready <- request })
		if state == Pending {
			l.pending[request] = true
			l.node.Flush()
			break
		} else if state == WouldBlock {
			answered = l.node.Run(request)
		}
		request.Calls = request.Calls[answered:]
	}
	return request
}

func (l *eventLoop) resume(request *Request) {
	if !l.pending[request] {
		l.t.Fatal("a request that was not pending became ready")
	}
	answered, state := l.node.Resume(request)
	if state != Pending {
		delete(l.pending, request)
		request.Calls = request.Calls[answered:]
		l.submit(request)
	}
}

// drain returns once every request has been answered.
func (l *eventLoop) drain() {
	for len(l.pending) > 0 {
		l.resume(<-l.ready)
	}
	if len(l.ready) > 0 {
		l.t.Error("a request became ready once too often")
	}
}

func expectReplies(t *testing.T, request *Request, want string) {
	t.Helper()
	if got := repliesTo(request); got != want {
		t.Errorf("the replies are %q, want %q", got, want)
	}
}

func startLeaderAndFollower(t *testing.T) (leader, follower *Node) {
	nodes, _ := startSkewed(t, 0, 0, 0)
	makeLeader(t, nodes[0])
	return nodes[0], nodes[1]
}

func TestSubmitDoesNotWaitForTheDiskAndStartsNoGoroutines(t *testing.T) {
	const clients = 500
	disk := newStallingDisk()
	n := start(t, disk, neverSave)
	loop := newEventLoop(t, n)
	disk.stallNextSync()
	writes := []*Request{loop.submit(newRequest("incr counter"))}
	<-disk.stalled

	before := runtime.NumGoroutine()
	for len(writes) < clients {
		writes = append(writes, loop.submit(newRequest("incr counter")))
	}
	if started := runtime.NumGoroutine() - before; started > clients/10 {
		t.Errorf("%d writes started %d goroutines", clients, started)
	}
	expectReplies(t, loop.submit(newRequest("exists counter")), ":0")
	if len(loop.pending) != clients || len(loop.ready) > 0 {
		t.Errorf("before the sync %d requests are pending and %d are ready", len(loop.pending), len(loop.ready))
	}

	close(disk.release)
	loop.drain()
	for i, write := range writes {
		expectReplies(t, write, fmt.Sprint(":", i+1))
	}
	must(t, n.Close())
}

func TestOneGoroutineServesManyClientsOnALeaderAndOnAFollower(t *testing.T) {
	t.Parallel()
	const clients = 100
	leader, follower := startLeaderAndFollower(t)
	for _, n := range []*Node{leader, follower} {
		loop := newEventLoop(t, n)
		var requests []*Request
		for i := range clients {
			key := fmt.Sprint(n.Cluster.Self.Name, ":", i)
			// KEYS is slow, so it does not share an entry with the writes, and waits for a barrier of its own.
			requests = append(requests, loop.submit(newRequest("exists "+key, "incr "+key, "keys none", "incr "+key, "get "+key)))
		}
		if len(loop.pending) != clients {
			t.Errorf("only %d of %d reads wait for a barrier", len(loop.pending), clients)
		}
		loop.drain()
		for _, request := range requests {
			expectReplies(t, request, ":0 :1 *0 :2 $1 2")
		}
	}
}

func TestSubmittedReadOnAFollowerSeesEveryAnsweredWrite(t *testing.T) {
	t.Parallel()
	leader, follower := startLeaderAndFollower(t)
	loop := newEventLoop(t, follower)
	for i := range 30 {
		loop.submit(newRequest("zcard board")) // The barrier of this read may be running when the next read arrives.
		expect(t, leader, ":1", fmt.Sprint("zadd board 1 ", i))
		read := loop.submit(newRequest("zcard board"))
		loop.drain()
		expectReplies(t, read, fmt.Sprint(":", i+1))
	}
}

func TestSubmittedReadWaitsOnlyIfItsNodeMayLagTooMuch(t *testing.T) {
	t.Parallel()
	leader, follower := startLeaderAndFollower(t)
	expect(t, leader, "+OK", "set k 1")
	loop := newEventLoop(t, follower)
	for _, c := range []struct {
		maxLag    time.Duration
		wantWaits bool
	}{{time.Nanosecond, true}, {time.Hour, false}} {
		read := newRequest("exists k")
		read.MaxLag = c.maxLag
		loop.submit(read)
		if loop.pending[read] != c.wantWaits {
			t.Errorf("with a lag of at most %v, pending is %v", c.maxLag, loop.pending[read])
		}
		loop.drain()
		expectReplies(t, read, ":1")
	}
}

func TestSubmittedReadOfAnOverdueKeyExpiresItThroughAFollower(t *testing.T) {
	t.Parallel()
	nodes, clocks := startSkewed(t, 0, 0, 0)
	makeLeader(t, nodes[0])
	expect(t, nodes[0], "+OK", "set k 1 ex 3600")
	for _, c := range clocks {
		c.elapsed.Add(int64(day))
	}
	loop := newEventLoop(t, nodes[1])
	read := loop.submit(newRequest("exists k"))
	loop.drain()
	expectReplies(t, read, ":0")
}

// submitOverdueRead leaves a read waiting for an entry that cannot be synced until the disk is released.
func submitOverdueRead(t *testing.T, disk *stallingDisk) (*eventLoop, *Request) {
	source := newTestClock(0)
	n := startAlone(t, disk, source)
	expect(t, n, "+OK +OK", "set overdue 1 ex 3600", "set lasting 1")
	disk.stallNextSync()
	source.elapsed.Add(int64(day))
	loop := newEventLoop(t, n)
	read := loop.submit(newRequest("exists overdue lasting"))
	<-disk.stalled
	if !loop.pending[read] || len(loop.ready) > 0 {
		t.Error("the read did not wait for the log time to advance")
	}
	return loop, read
}

func TestSubmittedReadOfAnOverdueKeyWaitsForAnEntry(t *testing.T) {
	disk := newStallingDisk()
	loop, read := submitOverdueRead(t, disk)
	close(disk.release)
	loop.drain()
	expectReplies(t, read, ":1")
	must(t, loop.node.Close())
}

func TestCloseMakesEveryPendingRequestReady(t *testing.T) {
	disk := newStallingDisk()
	loop, read := submitOverdueRead(t, disk)
	write := loop.submit(newRequest("incr counter"))
	closed := make(chan error)
	go func() { closed <- loop.node.Close() }()
	eventually(t, "the node is closing", func() bool { return loop.node.Status().Loading })
	close(disk.release)
	must(t, <-closed)
	if len(loop.ready) != 2 {
		t.Fatalf("%d of 2 requests are ready", len(loop.ready))
	}
	loop.drain()
	expectReplies(t, write, ":1")
	// The engine is empty by now, so the read must fail and not report that its keys are missing.
	expectReplies(t, read, "-"+errNotRead+"the node is stopping")
}

func TestFailedBarrierDeclinesTheReadsThatWaitForIt(t *testing.T) {
	n := start(t, vfs.NewMem(), neverSave)
	n.barrier.catchUps.work = func() (readPoint, error) { return readPoint{}, errors.New("no majority") }
	for reason, want := range map[waitReason]string{awaitingReadPoint: errNotRead, awaitingFreshData: errStale} {
		read := newRequest("exists k")
		read.allCalls = read.Calls
		n.submitter.awaitCatchUp(read, reason)
		read.done.wait()
		answered, state := n.Resume(read)
		if answered != 1 || state != Done || !strings.HasPrefix(read.Declined, want) {
			t.Errorf("the read has %d answers, its state is %v, and it was declined with %q", answered, state, read.Declined)
		}
		expectReplies(t, read, "-"+want+"no majority")
	}
	must(t, n.Close())
}

func TestSubmittingWritesAllocatesNothingForEachRequest(t *testing.T) {
	const clients = 200
	n := start(t, vfs.NewMem(), neverSave)
	// The test takes the committer's place on a queue of its own, so that each run makes exactly one batch.
	n.submitter.queue = newWriteQueue()
	var requests []*Request
	for range clients {
		requests = append(requests, newRequest("zincrby board 1 x"))
	}
	readied := 0
	ready := func() { readied++ }
	allocations := testing.AllocsPerRun(20, func() {
		for _, request := range requests {
			n.Submit(request, ready)
		}
		completeAll(n.submitter.queue.take())
		for _, request := range requests {
			n.Resume(request)
		}
	})
	// AllocsPerRun adds one run to warm up. It also counts the list of the batch, and the node's background work.
	if allocations > clients/4 || readied != 21*clients {
		t.Errorf("a batch took %v allocations, and %d requests became ready", allocations, readied)
	}
	must(t, n.Close())
}

func TestMisuseOfSubmitPanics(t *testing.T) {
	n := start(t, vfs.NewMem(), neverSave)
	for name, misuse := range map[string]func(){
		"Submit without a callback": func() { n.Submit(newRequest("incr k"), nil) },
		"Resume without Submit":     func() { n.Resume(newRequest("incr k")) },
	} {
		func() {
			defer func() {
				message, _ := recover().(string)
				if !strings.HasPrefix(message, "raftfsm: ") {
					t.Errorf("%s was not refused", name)
				}
			}()
			misuse()
		}()
	}
	must(t, n.Close())
}
