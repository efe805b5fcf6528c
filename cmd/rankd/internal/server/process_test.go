package server

import (
	"errors"
	"go/build"
	"slices"
	"strings"
	"testing"
	"time"

	"rankd/cmd/rankd/internal/config"
)

func TestThePackageKnowsNothingOfSockets(t *testing.T) {
	pkg, err := build.ImportDir(".", 0)
	if err != nil {
		t.Fatal(err)
	}
	for _, path := range []string{"net", "crypto/tls", "syscall", "rankd/cmd/rankd/internal/conn"} {
		if slices.Contains(pkg.Imports, path) {
			t.Errorf("the package imports %s", path)
		}
	}
}

func TestAPipelineOfWritesWaitsForTheNodeOnce(t *testing.T) {
	d := connect(t, newTestServer(t, config.Defaults()))
	d.exchange("ZADD board 1 an", "", WaitInput)
	d.send("n\r\nZADD board 2 bob\r\nZREVRANK board ann\r\nZINCRBY board 5 ann\r\n")
	d.expect("", WaitNode)
	d.step()
	d.expect(":1\r\n:1\r\n:1\r\n$1\r\n6\r\n", WaitInput)
}

func TestOtherClientsAreServedWhileOneWaitsForTheNode(t *testing.T) {
	s := newTestServer(t, config.Defaults())
	first, second := connect(t, s), connect(t, s)
	first.send("INCR visits\r\n")
	second.exchange("INCR visits\r\n", ":1\r\n", WaitInput)
	first.expect("", WaitNode)
	first.step()
	first.expect(":2\r\n", WaitInput)
}

func TestRepliesOfTheServerAndTheEngineStayInOrder(t *testing.T) {
	d := connect(t, newTestServer(t, config.Defaults()))
	d.exchange("INCR n\r\nCLIENT ID\r\nWATCH n\r\nMULTI\r\nINCR n\r\nWAIT 1 0\r\nINCR n\r\nEXEC\r\nQUIT\r\nINCR n\r\n",
		":1\r\n:1\r\n+OK\r\n+OK\r\n+QUEUED\r\n+QUEUED\r\n+QUEUED\r\n*3\r\n:2\r\n:0\r\n:3\r\n+OK\r\n", Closed)
}

func TestABlockedPopIsServedByAClientOnTheSameGoroutine(t *testing.T) {
	s := newTestServer(t, config.Defaults())
	popper, writer := connect(t, s), connect(t, s)
	popper.exchange("PING\r\nBZPOPMIN jobs 0\r\n", "+PONG\r\n", WaitBlocked)
	popper.exchange("ZCARD jobs\r\n", "", WaitBlocked)
	writer.exchange("ZADD jobs 1 a\r\n", ":1\r\n", WaitInput)
	popper.awaitWake()
	popper.runUntilIdle()
	popper.expect("*3\r\n$4\r\njobs\r\n$1\r\na\r\n$1\r\n1\r\n:0\r\n", WaitInput)

	popper.exchange("BZPOPMIN jobs 0\r\n", "", WaitBlocked)
	writer.exchange("CLIENT UNBLOCK 1 ERROR\r\n", ":1\r\n", WaitInput)
	popper.awaitWake()
	popper.runUntilIdle()
	popper.expect("-UNBLOCKED client unblocked via CLIENT UNBLOCK\r\n", WaitInput)
}

func TestBlockedCommandsEndAtTheirDeadlines(t *testing.T) {
	d := connect(t, newTestServer(t, config.Defaults()))
	d.send("BZPOPMIN jobs 0.01\r\nWAIT 1 10\r\n")
	for d.runUntilIdle() == WaitBlocked {
		if d.client.Deadline().IsZero() {
			t.Fatal("the client is blocked without a deadline")
		}
		time.Sleep(time.Until(d.client.Deadline()))
		d.process()
	}
	d.expect("*-1\r\n:0\r\n", WaitInput)
}

func TestOnlyCommandsThatMayBlockNeedATask(t *testing.T) {
	calls := 0
	count := func(ctx Context, _ [][]byte) error {
		calls++
		ctx.Out.Int(calls)
		return nil
	}
	d := connect(t, newTestServer(t, config.Defaults(), Declare("quick", 1, 0, count, "", ""), Declare("slow", 1, 0, count, "", "").With(MayBlock)))
	wait := d.send("QUICK\r\nSLOW\r\n")
	if wait != WaitTask || calls != 1 {
		t.Fatalf("got wait %d after %d calls", wait, calls)
	}
	d.step()
	d.expect(":1\r\n:2\r\n", WaitInput)

	d.send("MULTI\r\nSLOW\r\nEXEC\r\n")
	for d.wait == WaitNode {
		d.step()
	}
	if d.wait != WaitTask || calls != 2 {
		t.Fatalf("in a transaction, got wait %d after %d calls", d.wait, calls)
	}
	d.step()
	d.expect("+OK\r\n+QUEUED\r\n*1\r\n:3\r\n", WaitInput)
}

func TestPushesAreSentWhenTheDriverAsks(t *testing.T) {
	s := newTestServer(t, config.Defaults())
	subscriber, publisher := connect(t, s), connect(t, s)
	subscriber.exchange("SUBSCRIBE news\r\n", "*3\r\n$9\r\nsubscribe\r\n$4\r\nnews\r\n:1\r\n", WaitInput)
	publisher.exchange("PUBLISH news hi\r\n", ":1\r\n", WaitInput)
	subscriber.expect("", WaitInput)
	if !subscriber.pushesScheduled.Load() {
		t.Fatal("the driver was not told of the message")
	}
	subscriber.client.SendPushes()
	subscriber.expect("*3\r\n$7\r\nmessage\r\n$4\r\nnews\r\n$2\r\nhi\r\n", WaitInput)
}

func TestASlowSubscriberIsCountedOnce(t *testing.T) {
	settings := config.Defaults()
	s := newTestServer(t, settings)
	subscriber := connect(t, s)
	subscriber.send("SUBSCRIBE news\r\n")
	s.Publish([]byte("news"), []byte("first"))
	subscriber.unreadBytes.Store(int64(settings.OutputLimitBytes) + 1)
	subscriber.client.SendPushes()
	s.Publish([]byte("news"), []byte("arrives before the client has closed"))
	subscriber.awaitWake()
	if counted := s.Stats().OutputLimitDisconnections; counted != 1 || subscriber.wait != Closed {
		t.Errorf("got %d disconnections and wait %d", counted, subscriber.wait)
	}
}

func withBudget() *config.Values {
	settings := config.Defaults()
	settings.MaxMemoryBytes = 256 << 20
	return settings
}

func TestAFullOutputQueueHoldsBackTheNextCommands(t *testing.T) {
	s := newTestServer(t, withBudget())
	d := connect(t, s)
	d.unreadBytes.Store(int64(s.memory.pool.LimitBytes() / 2))
	d.send("PING\r\n")
	d.step()
	d.expect("", WaitOutput)
	d.unreadBytes.Store(0)
	d.runUntilIdle()
	d.expect("+PONG\r\n", WaitInput)
}

func TestAReadThatFindsTheBudgetInUseRunsAgain(t *testing.T) {
	s := newTestServer(t, withBudget())
	d := connect(t, s)
	d.exchange(`EVAL "redis.call('SET', 'big', string.rep('x', 1000000))" 0`+"\r\n", "$-1\r\n", WaitInput)
	other := s.OpenAccount()
	charge := other.NewCharge()
	charge.Set(s.memory.pool.LimitBytes())
	d.send("GET big\r\n")
	d.step()
	d.expect("", WaitTask)
	other.Close()
	d.runUntilIdle()
	d.expect("$1000000\r\n"+strings.Repeat("x", 1000000)+"\r\n", WaitInput)
	if stats := s.Stats(); stats.ErrorReplies != 0 || len(s.memory.retryTurn) != 0 {
		t.Errorf("the retry left %d errors and %d tokens", stats.ErrorReplies, len(s.memory.retryTurn))
	}
}

func TestBadInputEndsTheClientAfterEarlierReplies(t *testing.T) {
	s := newTestServer(t, config.Defaults())
	connect(t, s).exchange("PING\r\n*x\r\n", "+PONG\r\n-ERR Protocol error: invalid multibulk length\r\n", Closed)
	connect(t, s).exchange("PING\r\nPOST / HTTP/1.1\r\nPING\r\n", "+PONG\r\n-ERR this port speaks the Redis protocol, not HTTP\r\n", Closed)
}

func TestConnectRefusesAClientPastTheLimit(t *testing.T) {
	settings := config.Defaults()
	settings.MaxClients = 1
	s := newTestServer(t, settings)
	connect(t, s)
	if _, err := s.Connect(new(memoryDriver), 0); !errors.Is(err, errTooManyClients) || s.Stats().RejectedConnections != 1 {
		t.Errorf("got %v and %d rejected connections", err, s.Stats().RejectedConnections)
	}
}
