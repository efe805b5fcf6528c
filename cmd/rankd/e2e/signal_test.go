package e2e

import (
	"crypto/tls"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"rankd/cmd/rankd/internal/testcert"
)

// hangUp sends SIGHUP, and waits for a new log line that contains words.
func (p *process) hangUp(words string) {
	p.t.Helper()
	before := strings.Count(p.output(), words)
	must(p.t, p.cmd.Process.Signal(syscall.SIGHUP))
	eventually(p.t, "the server logs "+words, func() bool { return strings.Count(p.output(), words) > before || !p.running() })
	if !p.running() {
		p.t.Fatalf("SIGHUP ended the server:\n%s", p.output())
	}
}

func copyOver(t testing.TB, path, from string) {
	data, err := os.ReadFile(from)
	must(t, err)
	must(t, os.WriteFile(path, data, 0o600))
}

func replaceCredentials(t testing.TB, c, other testcert.Credentials) {
	copyOver(t, c.CertFile, other.CertFile)
	copyOver(t, c.KeyFile, other.KeyFile)
}

func TestHangupWithoutCertificatesChangesNothing(t *testing.T) {
	t.Parallel()
	p := start(t, t.TempDir())
	p.hangUp("no certificates")
	p.connect().expect("PING", "+PONG")
}

func TestHangupReloadsTheCertificatesForClients(t *testing.T) {
	t.Parallel()
	old, renewed, port := testcert.New(t), testcert.New(t), freePort(t)
	p := start(t, t.TempDir(), "--tls-port", port, "--tls-cert-file", old.CertFile, "--tls-key-file", old.KeyFile, "--tls-ca-cert-file", old.CertFile)
	serves := func(trusted, shown testcert.Credentials) bool {
		socket, err := tls.Dial("tcp", "127.0.0.1:"+port, &tls.Config{RootCAs: trusted.Client.RootCAs, Certificates: shown.Client.Certificates})
		if err != nil {
			return false
		}
		c := newConnection(t, socket)
		_, _ = c.Write([]byte("PING\r\n"))
		_, err = readReply(c.reader)
		return err == nil
	}
	copyOver(t, old.CertFile, renewed.CertFile) // The key no longer matches.
	p.hangUp("the old ones stay")
	if !serves(old, old) {
		t.Error("a bad certificate replaced the good one")
	}
	replaceCredentials(t, old, renewed)
	p.hangUp("reloaded the certificates")
	if !serves(renewed, renewed) || serves(renewed, old) || serves(old, renewed) {
		t.Error("the old certificate or the old authority is still in use")
	}
}

// startLoggingTo runs rankd with its standard error on a pipe.
func startLoggingTo(t *testing.T, pipe *os.File) *process {
	p := &process{t: t, port: freePort(t), exited: make(chan struct{})}
	p.cmd = exec.CommandContext(t.Context(), binary, "--port", p.port, "--dir", t.TempDir())
	p.cmd.Stderr = pipe
	must(t, p.cmd.Start())
	must(t, pipe.Close())
	go func() {
		_ = p.cmd.Wait()
		close(p.exited)
	}()
	t.Cleanup(func() { <-p.exited })
	eventually(t, "the server listens", func() bool { return p.listens() || !p.running() })
	return p
}

func TestServerOutlivesTheReaderOfItsLog(t *testing.T) {
	t.Parallel()
	for _, state := range []string{"closed", "full"} {
		t.Run(state, func(t *testing.T) {
			reader, writer, err := os.Pipe()
			must(t, err)
			defer func() { _ = reader.Close() }()
			if state == "closed" {
				must(t, reader.Close())
			} else {
				must(t, writer.SetWriteDeadline(time.Now().Add(200*time.Millisecond)))
				if _, err := writer.Write(make([]byte, 4<<20)); !errors.Is(err, os.ErrDeadlineExceeded) {
					t.Fatalf("filling the pipe gave %v", err)
				}
			}
			p := startLoggingTo(t, writer)
			c := p.connect()
			eventually(t, "a write is done", func() bool { return c.do("SET k v").String() == "+OK" })
			c.expect("SAVE", "+OK")
			p.terminate()
		})
	}
}

func TestTerminationDoesNotWaitForTheFolderToOpen(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	must(t, syscall.Mkfifo(filepath.Join(dir, "FORMAT"), 0o600)) // Reading this pipe blocks for ever.
	p := spawn(t, binary, freePort(t), dir)
	eventually(t, "the server listens", func() bool { return p.listens() || !p.running() })
	p.terminate()
}

func TestHangupReloadsTheCertificatesBetweenNodes(t *testing.T) {
	t.Parallel()
	old, renewed, c := testcert.New(t), testcert.New(t), newCluster(t)
	plan := func(own testcert.Credentials, flags ...string) *node {
		n := c.plan(append(flags, "--raft-cert-file", own.CertFile, "--raft-key-file", own.KeyFile, "--raft-ca-cert-file", own.CertFile)...)
		n.proxyAddress = n.raftAddress // The proxy cannot read TLS.
		n.flags[slices.Index(n.flags, "--raft-advertise")+1] = n.proxyAddress
		return n
	}
	first := plan(old)
	first.flags = append(first.flags, "--peers", "n1="+first.proxyAddress)
	first.start()
	replaceCredentials(t, old, renewed)
	first.hangUp("reloaded the certificates")

	// The joiner dials the leader, and the leader dials back to replicate.
	second := plan(renewed, "--join", first.proxyAddress)
	second.start()
	second.expectEventually("SET score 1", "+OK")
	c.awaitRoles(2, 0)
}
