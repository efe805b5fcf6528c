package server

import (
	"bytes"
	"log/slog"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"rankd/cmd/rankd/internal/budget"
	"rankd/cmd/rankd/internal/config"
	"rankd/raftfsm"
)

// newTestServer starts a single node, and a server that also has the declared commands.
func newTestServer(t *testing.T, settings *config.Values, declared ...*Command) *Server {
	t.Helper()
	logger := slog.New(slog.DiscardHandler)
	node, err := raftfsm.Open(raftfsm.Options{Dir: t.TempDir(), Logger: logger, Fatal: func(err error) { panic(err) }})
	if err != nil {
		t.Fatal(err)
	}
	s := New(node, settings, Options{Commands: NewCommandTable(declared), Logger: logger, ObserveRequest: func(time.Duration) {}})
	t.Cleanup(func() {
		s.Close()
		if err := node.Close(); err != nil {
			t.Error(err)
		}
	})
	if err := node.Recover(t.Context(), s); err != nil {
		t.Fatal(err)
	}
	return s
}

// memoryDriver drives a client without a socket or a goroutine, as an event loop would.
// The test's goroutine serves all of the drivers.
type memoryDriver struct {
	t      *testing.T
	server *Server
	client *Client
	wait   Wait // the latest result of Process

	output          bytes.Buffer
	unreadBytes     atomic.Int64 // is reported as the size of the queue
	woken           chan struct{}
	pushesScheduled atomic.Bool
}

func connect(t *testing.T, s *Server) *memoryDriver {
	t.Helper()
	d := &memoryDriver{t: t, server: s, woken: make(chan struct{}, 1)}
	var err error
	d.client, err = s.Connect(d, 0)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		d.unreadBytes.Store(0)
		for d.runUntilIdle() != Closed {
			d.client.Receive(strings.NewReader("")) // This reports the end of the input.
			d.process()
		}
		d.client.Release()
	})
	d.process()
	return d
}

func (d *memoryDriver) process() Wait {
	d.wait = d.client.Process()
	return d.wait
}

// send hands over input, which must fit one read, and returns the first wait.
func (d *memoryDriver) send(input string) Wait {
	d.client.Receive(strings.NewReader(input))
	return d.process()
}

// step ends the current WaitNode, WaitTask or WaitOutput, and lets the client go on to its next wait.
func (d *memoryDriver) step() {
	switch d.wait {
	case WaitNode:
		d.client.Answered(d.server.Router.Run(d.client.Request()))
	case WaitTask:
		d.client.RunTask()
	}
	d.process()
}

// runUntilIdle steps until the client needs input, is blocked or has ended.
func (d *memoryDriver) runUntilIdle() Wait {
	for d.wait == WaitNode || d.wait == WaitTask || d.wait == WaitOutput {
		d.step()
	}
	return d.wait
}

// exchange sends input, and checks all of the output and the wait that follows.
func (d *memoryDriver) exchange(input, want string, wantWait Wait) {
	d.t.Helper()
	d.send(input)
	d.runUntilIdle()
	d.expect(want, wantWait)
}

// expect checks the current wait, and the output since the last check.
func (d *memoryDriver) expect(want string, wantWait Wait) {
	d.t.Helper()
	if got := d.output.String(); got != want || d.wait != wantWait {
		d.t.Fatalf("got %q and wait %d, want %q and wait %d", got, d.wait, want, wantWait)
	}
	d.output.Reset()
}

// awaitWake waits for a wake that unblocks the client. A new table of users wakes all clients, and unblocks none.
func (d *memoryDriver) awaitWake() {
	d.t.Helper()
	for {
		select {
		case <-d.woken:
		case <-time.After(time.Minute):
			d.t.Fatal("the client was not woken")
		}
		if d.process() != WaitBlocked {
			return
		}
	}
}

func (d *memoryDriver) Write(data []byte) (int, error) { return d.output.Write(data) }

func (d *memoryDriver) WriteOwned(buffer []byte, charge *budget.Charge) (int, error) {
	charge.Set(0)
	return d.Write(buffer)
}

func (d *memoryDriver) Wake() {
	select {
	case d.woken <- struct{}{}:
	default:
	}
}

func (d *memoryDriver) QueuedBytes() int             { return int(d.unreadBytes.Load()) }
func (d *memoryDriver) HeldBytes() int               { return d.QueuedBytes() }
func (d *memoryDriver) SinceProgress() time.Duration { return 0 }
func (d *memoryDriver) SchedulePushes()              { d.pushesScheduled.Store(true) }
func (d *memoryDriver) Close()                       {}
func (d *memoryDriver) Abort()                       {}
func (d *memoryDriver) RemoteAddress() string        { return "client" }
func (d *memoryDriver) LocalAddress() string         { return "server" }
