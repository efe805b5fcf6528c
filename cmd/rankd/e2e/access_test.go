package e2e

import (
	"crypto/tls"
	"strings"
	"testing"

	"rankd/cmd/rankd/internal/testcert"
)

func TestPasswordGuardsEveryCommand(t *testing.T) {
	t.Setenv("RANKD_REQUIREPASS", "open sesame")
	p := start(t, t.TempDir(), "--slowlog-log-slower-than", "0")
	c := p.connect()
	c.send("ZADD board 1 a\r\nMULTI\r\nHELLO 3\r\nAUTH wrong\r\nAUTH other \"open sesame\"\r\nPING\r\n")
	c.expectNext("-NOAUTH", "-NOAUTH", "-NOAUTH", "-WRONGPASS", "-WRONGPASS", "-NOAUTH")
	c.send("AUTH \"open sesame\"\r\n" + encode("SET", "long", strings.Repeat("x", 1<<20)) + "RESET\r\nGET long\r\n")
	c.expectNext("+OK", "+OK", "+RESET", "-NOAUTH")
	c.send("HELLO 3 AUTH default \"open sesame\"\r\nEXISTS board\r\n")
	c.expectNext("%[server redis", ":0")
	if log := c.do("SLOWLOG GET -1").String() + p.output(); strings.Contains(log, "sesame") || !strings.Contains(log, "AUTH") {
		t.Errorf("the logs show the password, or lack AUTH: %.500s", log)
	}

	for _, frame := range []string{"*11\r\n", "*2\r\n$4\r\nAUTH\r\n$20000\r\n"} {
		stranger := p.connect()
		stranger.send(frame)
		stranger.expectNext("-ERR Protocol error")
		stranger.expectClosed()
	}

	deaf := p.connect()
	go func() { _, _ = deaf.Write([]byte(strings.Repeat("a\n", 4<<20))) }()
	c.awaitInfo("client_output_buffer_limit_disconnections", 1)
}

func TestTLSServesOnlyClientsWithACertificate(t *testing.T) {
	ours, port := testcert.New(t), freePort(t)
	start(t, t.TempDir(), "--tls-port", port, "--tls-cert-file", ours.CertFile, "--tls-key-file", ours.KeyFile, "--tls-ca-cert-file", ours.CertFile)
	dial := func(certificates []tls.Certificate) *connection {
		socket, err := tls.Dial("tcp", "127.0.0.1:"+port, &tls.Config{RootCAs: ours.Client.RootCAs, Certificates: certificates})
		must(t, err)
		return newConnection(t, socket)
	}
	c := dial(ours.Client.Certificates)
	c.fill("board", 100_000)
	c.expect("BZPOPMIN none 0.01", "nil")
	if n := len(c.do("ZRANGE board 0 -1").items); n != 100_000 {
		t.Errorf("got %d members", n)
	}
	for _, certificates := range [][]tls.Certificate{nil, testcert.New(t).Client.Certificates} {
		stranger := dial(certificates)
		_, _ = stranger.Write([]byte("PING\r\n"))
		if r, err := readReply(stranger.reader); err == nil {
			t.Errorf("a stranger got %s", r)
		}
	}
	launch(t, binary, t.TempDir(), "--tls-port", freePort(t)).expectRefusal("--tls-cert-file")
}

func TestClientsCanBeListedAndKilled(t *testing.T) {
	p := start(t, t.TempDir())
	c, other := p.connect(), p.connect()
	other.send("CLIENT SETNAME scorer\r\nCLIENT SETINFO lib-name kit\r\nSELECT 3\r\n")
	other.expectNext("+OK", "+OK", "+OK")
	id := other.do("CLIENT ID").text
	line := c.do("CLIENT LIST ID " + id).text
	for _, field := range []string{"addr=" + other.LocalAddr().String(), "name=scorer", "db=3", "lib-name=kit", "cmd=client|id"} {
		if !strings.Contains(line, " "+field+" ") {
			t.Errorf("%q lacks %s", line, field)
		}
	}
	c.expect("CLIENT KILL ID "+id, ":1")
	other.expectClosed()
	c.awaitInfo("connected_clients", 1)
}

func TestInfoCountsWhatHappened(t *testing.T) {
	c := start(t, t.TempDir()).connect()
	c.send("ZADD board 1 a\r\nZADD board x a\r\nZADD\r\nGET board\r\nZSCORE none a\r\nSET k v EX 1000\r\n")
	c.expectNext(":1", "-ERR", "-ERR", "-WRONGTYPE", "nil", "+OK")
	for field, want := range map[string]string{
		"cmdstat_zadd": "rejected_calls=1,failed_calls=1", "errorstat_ERR": "count=2", "errorstat_WRONGTYPE": "count=1",
		"keyspace_hits": "1", "keyspace_misses": "1", "db0": "keys=2,expires=1,", "total_error_replies": "3",
	} {
		if got := c.info(field); !strings.Contains(got, want) {
			t.Errorf("%s is %q, want %q", field, got, want)
		}
	}
}
