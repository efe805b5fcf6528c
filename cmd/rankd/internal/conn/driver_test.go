package conn

import (
	"bufio"
	"fmt"
	"io"
	"log/slog"
	"net"
	"strings"
	"sync"
	"testing"
	"time"

	"rankd/cmd/rankd/internal/config"
	"rankd/cmd/rankd/internal/server"
	"rankd/raftfsm"
)

// hangTimeout only ends a test that would otherwise hang.
const hangTimeout = time.Minute

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

type testServer struct {
	t        *testing.T
	driver   *Driver
	listener *net.TCPListener
	adopt    func(*net.TCPConn) error
}

func newTestServer(t *testing.T) *testServer {
	logger, settings := slog.New(slog.DiscardHandler), config.Defaults()
	settings.ScriptMilliseconds = int(hangTimeout.Milliseconds())
	node, err := raftfsm.Open(raftfsm.Options{Dir: t.TempDir(), Logger: logger, Fatal: func(err error) { panic(err) }})
	must(t, err)
	s := server.New(node, settings, server.Options{Commands: server.NewCommandTable(nil), Logger: logger, ObserveRequest: func(time.Duration) {}})
	must(t, node.Recover(t.Context(), s))
	driver, err := NewDriver(s)
	must(t, err)
	listener, err := Listen(&net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	must(t, err)
	t.Cleanup(func() {
		must(t, listener.Close())
		s.Close()
		driver.Close()
		must(t, node.Close())
	})
	return &testServer{t: t, driver: driver, listener: listener, adopt: func(socket *net.TCPConn) error { return driver.loops.add(socket, port{}) }}
}

// withEachDriver runs a test on the event loop, and on a goroutine for each connection.
func withEachDriver(t *testing.T, test func(t *testing.T, s *testServer)) {
	t.Run("loop", func(t *testing.T) { test(t, newTestServer(t)) })
	t.Run("goroutines", func(t *testing.T) {
		s := newTestServer(t)
		s.adopt = func(socket *net.TCPConn) error { return startConnection(socket, port{}, s.driver.server) }
		test(t, s)
	})
}

type testClient struct {
	*net.TCPConn
	t       *testing.T
	replies *bufio.Reader
}

func (s *testServer) dial() *testClient {
	socket, err := net.DialTCP("tcp", nil, s.listener.Addr().(*net.TCPAddr))
	must(s.t, err)
	s.t.Cleanup(func() { _ = socket.Close() })
	must(s.t, socket.SetDeadline(time.Now().Add(hangTimeout)))
	accepted, err := s.listener.AcceptTCP()
	must(s.t, err)
	must(s.t, s.adopt(accepted))
	return &testClient{socket, s.t, bufio.NewReader(socket)}
}

func (c *testClient) send(input string) {
	c.t.Helper()
	if _, err := io.WriteString(c, input); err != nil {
		c.t.Error(err)
	}
}

func (c *testClient) expect(want string) {
	c.t.Helper()
	got := make([]byte, len(want))
	if _, err := io.ReadFull(c.replies, got); err != nil || string(got) != want {
		c.t.Errorf("got %.80q and %v, want %.80q", got, err, want)
	}
}

func (c *testClient) exchange(input, want string) {
	c.t.Helper()
	c.send(input)
	c.expect(want)
}

func (c *testClient) expectEnd() {
	c.t.Helper()
	if rest, err := io.ReadAll(c.replies); len(rest) > 0 || err != nil {
		c.t.Errorf("got %.80q and %v, want the end of the connection", rest, err)
	}
}

func bulk(text string) string { return fmt.Sprintf("$%d\r\n%s\r\n", len(text), text) }

// A read that fills the buffer exactly leaves no sign of whether more has arrived.
func TestInputOfEverySizeIsAnsweredInFull(t *testing.T) {
	withEachDriver(t, func(t *testing.T, s *testServer) {
		const command = "PING  \r\n" // Its length divides the size of every buffer.
		for n := 1; n <= 1<<17; n *= 2 {
			for _, count := range []int{n, n + 1} {
				c := s.dial()
				c.exchange(strings.Repeat(command, count), strings.Repeat("+PONG\r\n", count))
				c.exchange("ECHO end\r\n", bulk("end"))
			}
		}
	})
}

func TestCommandsThatArriveWithTheEndOfTheInputAreAnswered(t *testing.T) {
	withEachDriver(t, func(t *testing.T, s *testServer) {
		for i := 1; i <= 50; i++ {
			c := s.dial()
			c.send("INCR n\r\nEXISTS n\r\n")
			must(t, c.CloseWrite())
			c.expect(fmt.Sprintf(":%d\r\n:1\r\n", i))
			c.expectEnd()
		}
	})
}

func TestInputThatArrivesDuringAWriteIsAnsweredInOrder(t *testing.T) {
	withEachDriver(t, func(t *testing.T, s *testServer) {
		var clients sync.WaitGroup
		for i := range 20 {
			c := s.dial()
			clients.Go(func() {
				for range 100 {
					c.send(fmt.Sprintf("INCR n%d\r\n", i))
					c.send(fmt.Sprintf("GET n%d\r\n", i))
				}
				for n := 1; n <= 100; n++ {
					c.expect(fmt.Sprintf(":%d\r\n", n) + bulk(fmt.Sprint(n)))
				}
			})
		}
		clients.Wait()
	})
}

func TestAnUnreadReplyHoldsUpNobodyAndSurvivesQuit(t *testing.T) {
	withEachDriver(t, func(t *testing.T, s *testServer) {
		large := strings.Repeat("0123456789abcdef", 1<<20)
		slow, leaving, other := s.dial(), s.dial(), s.dial()
		other.exchange("*3\r\n"+bulk("SET")+bulk("k")+bulk(large), "+OK\r\n")
		slow.send("GET k\r\n")
		leaving.send("GET k\r\nQUIT\r\n")
		for _, c := range []*testClient{slow, leaving} {
			_, err := c.replies.Peek(1)
			must(t, err)
		}
		other.exchange("INCR n\r\nSTRLEN k\r\n", fmt.Sprintf(":1\r\n:%d\r\n", len(large)))
		slow.exchange("PING\r\n", bulk(large)+"+PONG\r\n")
		leaving.expect(bulk(large) + "+OK\r\n")
		leaving.expectEnd()
	})
}

func TestClientsThatWaitForARunningScriptHoldUpNobody(t *testing.T) {
	withEachDriver(t, func(t *testing.T, s *testServer) {
		scripted, admin := s.dial(), s.dial()
		// A loop that has seen only writes stops watching its sockets for a moment.
		for i := 1; i <= 40; i++ {
			scripted.exchange("INCR n\r\n", fmt.Sprintf(":%d\r\n", i))
		}
		scripted.send("EVAL 'while true do end' 0\r\n")
		waiting := map[*testClient]string{}
		for killed := false; !killed && !t.Failed(); {
			for input, want := range map[string]string{"GET n\r\n": bulk("40"), "KEYS n\r\n": "*1\r\n" + bulk("n"), "COPY x y\r\n": ":0\r\n"} {
				c := s.dial()
				c.send(input)
				waiting[c] = want
			}
			time.Sleep(20 * time.Millisecond) // This makes it likely that the script and the reads have started.
			admin.exchange("PING\r\n", "+PONG\r\n")
			admin.send("SCRIPT KILL\r\n")
			line, err := admin.replies.ReadString('\n')
			must(t, err)
			killed = line == "+OK\r\n"
		}
		scripted.expect("-")
		for c, want := range waiting {
			c.expect(want)
		}
	})
}

func TestBlockedAndSubscribedClientsAreWoken(t *testing.T) {
	withEachDriver(t, func(t *testing.T, s *testServer) {
		blocked, subscriber, other := s.dial(), s.dial(), s.dial()
		blocked.exchange("BZPOPMIN z 0.01\r\n", "*-1\r\n")
		blocked.send("BZPOPMIN z 0\r\nPING\r\n")
		subscriber.exchange("SUBSCRIBE news\r\n", "*3\r\n"+bulk("subscribe")+bulk("news")+":1\r\n")
		for _, message := range []string{"short", strings.Repeat("long", 1<<20), "short"} {
			other.exchange("*3\r\n"+bulk("PUBLISH")+bulk("news")+bulk(message), ":1\r\n")
			subscriber.expect("*3\r\n" + bulk("message") + bulk("news") + bulk(message))
		}
		other.exchange("ZADD z 1 m\r\n", ":1\r\n")
		blocked.expect("*3\r\n" + bulk("z") + bulk("m") + bulk("1") + "+PONG\r\n")
		other.exchange("CLIENT KILL TYPE PUBSUB\r\n", ":1\r\n")
		subscriber.expectEnd()
	})
}
