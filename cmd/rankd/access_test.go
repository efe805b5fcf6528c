package main

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"math/big"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"rankd/cmd/rankd/internal/config"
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

// No socket is opened, so that a broken check could not expose anything.
func TestListeningBeyondLoopbackNeedsAPassword(t *testing.T) {
	for _, c := range []struct {
		bind, password, mode string
		allowed              bool
	}{
		{"127.0.0.1 ::1", "", "yes", true}, {"127.0.0.1 0.0.0.0", "", "yes", false}, {"::", "", "yes", false},
		{"0.0.0.0", "secret", "yes", true}, {"0.0.0.0", "", "no", true},
	} {
		settings := config.Defaults()
		settings.Bind, settings.Password, settings.ProtectedMode = c.bind, c.password, c.mode
		endpoints, err := resolveEndpoints(settings)
		must(t, err)
		if err := checkProtection(settings, endpoints); (err == nil) != c.allowed {
			t.Errorf("%+v gave %v", c, err)
		}
	}
}

// credentials are a certificate for 127.0.0.1 that is its own authority.
type credentials struct {
	certFile, keyFile string
	client            *tls.Config
}

func newCredentials(t testing.TB) credentials {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	must(t, err)
	template := &x509.Certificate{
		SerialNumber: big.NewInt(1), NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(24 * time.Hour),
		IsCA: true, BasicConstraintsValid: true, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}, DNSNames: []string{"localhost"},
	}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, &key.PublicKey, key)
	must(t, err)
	private, err := x509.MarshalPKCS8PrivateKey(key)
	must(t, err)
	dir := t.TempDir()
	c := credentials{certFile: filepath.Join(dir, "cert.pem"), keyFile: filepath.Join(dir, "key.pem")}
	must(t, os.WriteFile(c.certFile, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate}), 0o600))
	must(t, os.WriteFile(c.keyFile, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private}), 0o600))
	pair, err := tls.LoadX509KeyPair(c.certFile, c.keyFile)
	must(t, err)
	c.client = &tls.Config{Certificates: []tls.Certificate{pair}, RootCAs: x509.NewCertPool()}
	c.client.RootCAs.AddCert(pair.Leaf)
	return c
}

func TestTLSServesOnlyClientsWithACertificate(t *testing.T) {
	ours, port := newCredentials(t), freePort(t)
	start(t, t.TempDir(), "--tls-port", port, "--tls-cert-file", ours.certFile, "--tls-key-file", ours.keyFile, "--tls-ca-cert-file", ours.certFile)
	dial := func(certificates []tls.Certificate) *connection {
		socket, err := tls.Dial("tcp", "127.0.0.1:"+port, &tls.Config{RootCAs: ours.client.RootCAs, Certificates: certificates})
		must(t, err)
		return newConnection(t, socket)
	}
	c := dial(ours.client.Certificates)
	c.fill("board", 100_000)
	c.expect("BZPOPMIN none 0.01", "nil")
	if n := len(c.do("ZRANGE board 0 -1").items); n != 100_000 {
		t.Errorf("got %d members", n)
	}
	for _, certificates := range [][]tls.Certificate{nil, newCredentials(t).client.Certificates} {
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
