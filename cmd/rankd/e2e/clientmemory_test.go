package e2e

import (
	"bufio"
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"os"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"rankd/cmd/rankd/internal/memory"
	"rankd/cmd/rankd/internal/testcert"
)

// expectPeakBelowCeiling checks the peak resident memory of the process, where that can be measured.
func (p *process) expectPeakBelowCeiling(maxMemoryBytes int) {
	p.t.Helper()
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.cmd.Process.Pid))
	build, _ := debug.ReadBuildInfo()
	if err != nil || slices.Contains(build.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		return
	}
	_, rest, _ := strings.Cut(string(status), "VmHWM:")
	peakKilobytes, err := strconv.Atoi(strings.Fields(rest)[0])
	must(p.t, err)
	p.t.Logf("the peak was %d MB", peakKilobytes>>10)
	if ceiling := memory.Ceiling(maxMemoryBytes); peakKilobytes<<10 > ceiling {
		p.t.Errorf("the process reached %d MB, past its ceiling of %d MB", peakKilobytes>>10, ceiling>>20)
	}
}

func (c *connection) infoNumber(field string) int {
	c.t.Helper()
	n, err := strconv.Atoi(c.info(field))
	must(c.t, err)
	return n
}

func (c *connection) awaitClientMemoryBelow(sizeBytes int) {
	c.t.Helper()
	eventually(c.t, "the clients' memory is freed", func() bool { return c.infoNumber("mem_clients_normal") < sizeBytes })
}

// skimReply reads a reply without keeping it, and returns its first line.
func skimReply(source *bufio.Reader) (string, error) {
	line, err := source.ReadString('\n')
	if err != nil {
		return "", err
	}
	line = strings.TrimSpace(line)
	switch n, _ := strconv.Atoi(line[1:]); line[0] {
	case '$':
		_, err = source.Discard(n + 2)
	case '*':
		for ; n > 0 && err == nil; n-- {
			_, err = skimReply(source)
		}
	}
	return line, err
}

// retryUntilReply repeats a command on new connections until it gets the reply. On a busy machine, the
// server can take any reader for stalled and disconnect it.
func (p *process) retryUntilReply(line, want string) {
	p.t.Helper()
	eventually(p.t, line+" is answered", func() bool {
		c := p.connect()
		defer func() { _ = c.Close() }()
		c.send(line + "\r\n")
		got, err := skimReply(c.reader)
		return err == nil && got == want
	})
}

// flood sends the same bytes on many connections that never read.
func flood(clients int, connect func() *connection, input string) {
	var sending sync.WaitGroup
	for range clients {
		c := connect()
		sending.Go(func() { _, _ = io.WriteString(c, input) }) // The server may disconnect this client.
	}
	sending.Wait()
}

func numbered(prefix string, n int) []string {
	names := make([]string, n)
	for i := range names {
		names[i] = prefix + strconv.Itoa(i)
	}
	return names
}

func TestUnreadRangesShareOneBudget(t *testing.T) {
	t.Parallel()
	p := start(t, t.TempDir(), "--maxmemory", "64mb")
	c := p.connect()
	for batch := range 100 {
		args := []string{"ZADD", "board"}
		for i := batch * 10_000; i < (batch+1)*10_000; i++ {
			args = append(args, strconv.Itoa(1_000_000_000+i), fmt.Sprintf("player:%d:of:europe", i))
		}
		c.send(encode(args...))
		c.expectNext(":10000")
	}
	const whole = "ZRANGE board 0 -1 WITHSCORES"
	c.send(whole + "\r\n")
	if got, err := skimReply(c.reader); got != "*2000000" || err != nil {
		t.Fatalf("a range that fits gave %q and %v", got, err)
	}

	flood(40, p.connect, whole+"\r\n")
	askedAt := time.Now()
	eventually(t, "a client is evicted", func() bool {
		// On a slow machine, the waiting clients give up before the first one counts as stalled, so the
		// test adds another.
		if time.Since(askedAt) > 5*time.Second {
			flood(1, p.connect, whole+"\r\n")
			askedAt = time.Now()
		}
		c.expect("ZSCORE board player:7:of:europe", "1000000007")
		return c.infoNumber("evicted_clients") > 0
	})
	p.retryUntilReply(whole, "*2000000")
	p.expectPeakBelowCeiling(64 << 20)
	eventually(t, "the eviction is logged", func() bool { return strings.Contains(p.output(), "disconnected a client") })
}

func TestNothingThatClientsHoldPassesTheCeiling(t *testing.T) {
	t.Parallel()
	value, names := strings.Repeat("x", 1<<20), numbered("name:", 50_000)
	for name, c := range map[string]struct {
		clients int
		input   string
	}{
		"unfinished commands": {20, "*2\r\n$4\r\nECHO\r\n$15000000\r\n" + strings.Repeat(value, 14)},
		"transactions":        {30, "MULTI\r\n" + strings.Repeat(encode("ECHO", value), 15)},
		"pipelined replies":   {30, strings.Repeat("GET small\r\n", 2000)},
		"subscriptions":       {30, encode(append([]string{"SUBSCRIBE"}, names...)...)},
		"blocking pops":       {30, encode(slices.Concat([]string{"BZPOPMIN"}, names, []string{"0"})...)},
		"watches":             {30, encode(append([]string{"WATCH"}, names...)...)},
		"tracked keys":        {4, "CLIENT TRACKING ON\r\n" + encode(append([]string{"EXISTS"}, names...)...)},
	} {
		t.Run(name, func(t *testing.T) {
			p := start(t, t.TempDir(), "--maxmemory", "16mb")
			small := p.connect()
			small.expect("SET small "+value[:15_000], "+OK")
			sentBytes := small.infoNumber("total_net_input_bytes") + len(c.input)*c.clients
			flood(c.clients, p.connect, c.input)
			eventually(t, "the input is read, or a client is evicted", func() bool {
				return small.infoNumber("total_net_input_bytes") >= sentBytes || small.infoNumber("evicted_clients") > 0
			})
			eventually(t, "the clients hold much, within their budget", func() bool {
				held := small.infoNumber("mem_clients_normal")
				return held > 4<<20 && held <= small.infoNumber("mem_clients_limit") || small.infoNumber("evicted_clients") > 0
			})
			small.expect("SET other 1", "+OK")
			p.expectPeakBelowCeiling(16 << 20)
		})
	}
}

func TestUnreadMessagesShareTheBudget(t *testing.T) {
	t.Parallel()
	p := start(t, t.TempDir(), "--maxmemory", "16mb")
	publisher := p.connect()
	flood(30, p.connect, "SUBSCRIBE news\r\n")
	publisher.awaitInfo("pubsub_clients", 30)
	for range 25 {
		publisher.send(encode("PUBLISH", "news", strings.Repeat("x", 1<<20)))
		publisher.expectNext(":")
	}
	eventually(t, "a subscriber is evicted", func() bool { return publisher.infoNumber("evicted_clients") > 0 })
	p.expectPeakBelowCeiling(16 << 20)
}

func TestUnreadRepliesOverTLSShareTheBudget(t *testing.T) {
	t.Parallel()
	ours, port := testcert.New(t), freePort(t)
	p := start(t, t.TempDir(), "--maxmemory", "64mb", "--tls-port", port, "--tls-cert-file", ours.CertFile, "--tls-key-file", ours.KeyFile)
	connect := func() *connection {
		socket, err := tls.Dial("tcp", "127.0.0.1:"+port, ours.Client)
		must(t, err)
		return newConnection(t, socket)
	}
	c := connect()
	c.expect("SETRANGE long 19999999 x", ":20000000")
	if n := len(c.do("GET long").text); n != 20_000_000 {
		t.Errorf("got %d bytes", n)
	}
	c.awaitClientMemoryBelow(1 << 20)
	flood(30, connect, "GET long\r\n")
	eventually(t, "a client is evicted", func() bool { return c.infoNumber("evicted_clients") > 0 })
	p.expectPeakBelowCeiling(64 << 20)
}

func TestWhatIsTooLargeForTheBudgetGetsAnError(t *testing.T) {
	t.Parallel()
	p := start(t, t.TempDir(), "--maxmemory", "16mb")
	c, value := p.connect(), strings.Repeat("x", 1<<20)
	c.send("*3\r\n$3\r\nSET\r\n$1\r\nk\r\n$" + strconv.Itoa(100<<20) + "\r\n")
	c.expectNext("-OOM") // The error arrives before any of the value is sent.
	for range 100 {
		c.send(value)
	}
	c.send("\r\n")
	c.expect("EXISTS k", ":0")

	c.send("MULTI\r\nSET k 1\r\n" + strings.Repeat(encode("ECHO", value), 70) + "EXEC\r\n")
	var replies []string
	for range 73 {
		code, _, _ := strings.Cut(c.receive().String(), " ")
		replies = append(replies, code)
	}
	if got := strings.Join(slices.Compact(replies), " "); got != "+OK +QUEUED -OOM +QUEUED -EXECABORT" {
		t.Errorf("a large transaction got %s", got)
	}

	c.send(encode("SET", "k", value) + "MGET" + strings.Repeat(" k", 200) + "\r\n")
	c.expectNext("+OK", "-OOM")
	c.awaitClientMemoryBelow(100 << 10)
	c.awaitInfo("evicted_clients", 0)
	p.expectPeakBelowCeiling(16 << 20)
}

func TestALargeValueThatFitsIsServed(t *testing.T) {
	t.Parallel()
	p := start(t, t.TempDir(), "--maxmemory", "1gb")
	c, value := p.connect(), strings.Repeat("0123456789", 10_000_000)
	c.send(encode("SET", "k", value))
	c.expectNext("+OK")
	if c.do("GET k").text != value {
		t.Error("the value came back changed")
	}
	c.awaitClientMemoryBelow(100 << 10)
	p.expectPeakBelowCeiling(1 << 30)
}

func TestConnectionsCountTowardsTheBudget(t *testing.T) {
	t.Parallel()
	ours, port := testcert.New(t), freePort(t)
	p := start(t, t.TempDir(), "--maxmemory", "1mb", "--tls-port", port, "--tls-cert-file", ours.CertFile, "--tls-key-file", ours.KeyFile)
	c := p.connect()
	for range 500 { // TLS connections cost the most memory, so the test needs fewer descriptors.
		socket, err := net.Dial("tcp", "127.0.0.1:"+port)
		must(t, err)
		newConnection(t, socket)
	}
	eventually(t, "a connection is refused", func() bool { return c.infoNumber("rejected_connections") > 0 })
	c.expect("CONFIG SET maxmemory 0", "+OK")
	p.connect().expect("PING", "+PONG")
}

func TestRepliesOfTheServerKeepTheirPlacesInATransaction(t *testing.T) {
	t.Parallel()
	c := start(t, t.TempDir(), "--maxmemory", "16mb").connect()
	c.send("MULTI\r\nCLIENT SETNAME scorer\r\nSET k value\r\nCLIENT GETNAME\r\nUNWATCH\r\nGET k\r\nCLIENT GETREDIR\r\nEXEC\r\n")
	c.expectNext("+OK", "+QUEUED", "+QUEUED", "+QUEUED", "+QUEUED", "+QUEUED", "+QUEUED", "[+OK +OK scorer +OK value :-1]")
}
