package raftfsm

import (
	"bytes"
	"log/slog"
	"math"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"

	"rankd/engine"
	"rankd/engine/resp"
	"rankd/raftfsm/internal/saver"
)

var (
	neverSave = saver.Policy{MinLogBytes: math.MaxInt, MaxApplyTime: time.Hour}
	saveOften = saver.Policy{MinLogBytes: 4 << 10, MaxApplyTime: time.Hour, RetryDelay: time.Millisecond}
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func testOptions() Options {
	return Options{Dir: "data", Logger: slog.New(slog.DiscardHandler), Fatal: func(err error) { panic(err) }}
}

func startWith(t *testing.T, options Options, fs vfs.FS, policy saver.Policy) *Node {
	t.Helper()
	n, err := open(options, fs, policy)
	must(t, err)
	must(t, n.Recover(t.Context(), nil))
	return n
}

func start(t *testing.T, fs vfs.FS, policy saver.Policy) *Node {
	t.Helper()
	return startWith(t, testOptions(), fs, policy)
}

// run sends command lines as one pipeline, and returns the replies with spaces for line breaks.
func run(n *Node, lines ...string) string { return runAs(n, nil, lines...) }

func runAs(n *Node, caller engine.Caller, lines ...string) string {
	request := newRequest(lines...)
	request.Caller = caller
	for len(request.Calls) > 0 {
		answered := n.Run(request)
		request.Calls = request.Calls[answered:]
	}
	return repliesTo(request)
}

func newRequest(lines ...string) *Request {
	request := new(Request)
	request.Out = &resp.Writer{LimitBytes: math.MaxInt}
	commands := engine.Commands()
	for _, line := range lines {
		args := bytes.Fields([]byte(line))
		i := slices.IndexFunc(commands, func(c *engine.Command) bool { return c.Name == string(args[0]) })
		request.Calls = append(request.Calls, engine.Call{Command: commands[i], Args: args})
	}
	return request
}

func repliesTo(request *Request) string {
	return strings.Join(strings.Fields(string(request.Out.Buffer)), " ")
}

func expect(t *testing.T, n *Node, want string, lines ...string) {
	t.Helper()
	if got := run(n, lines...); got != want {
		t.Fatalf("%q gave %q, want %q", lines, got, want)
	}
}

func scoreOf(n *Node, member string) int {
	fields := strings.Fields(run(n, "zscore board "+member))
	score, _ := strconv.Atoi(fields[len(fields)-1])
	return score
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("timed out waiting until " + what)
		}
	}
}

func isLogSync(op errorfs.Op) bool {
	return op.Kind == errorfs.OpFileSyncData && strings.HasSuffix(op.Path, ".log")
}

// stallingDisk can hold up one sync of the log.
type stallingDisk struct {
	vfs.FS
	armed   atomic.Bool
	stalled chan struct{} // closed when the sync has begun
	release chan struct{} // the test closes it to let the sync finish
}

func newStallingDisk() *stallingDisk {
	d := &stallingDisk{stalled: make(chan struct{}), release: make(chan struct{})}
	d.FS = errorfs.Wrap(vfs.NewMem(), errorfs.InjectorFunc(func(op errorfs.Op) error {
		if !isLogSync(op) {
			return nil
		}
		wasArmed := d.armed.Swap(false)
		if wasArmed {
			close(d.stalled)
			<-d.release
		}
		return nil
	}))
	return d
}

func (d *stallingDisk) stallNextSync() { d.armed.Store(true) }
