package main

import (
	"crypto/tls"
	"errors"
	"io"
	"log/slog"
	"net"
	"slices"
	"strings"
	"testing"
	"time"

	"rankd/cmd/rankd/internal/config"
	"rankd/cmd/rankd/internal/testcert"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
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

// No socket is opened, so that a broken check could not expose anything.
func TestClusterFlagsAreChecked(t *testing.T) {
	for flags, want := range map[string]string{
		"raft-addr=0.0.0.0:7001 raft-advertise=127.0.0.1:7001":                   "beyond loopback",
		"raft-addr=0.0.0.0:7001 raft-advertise=127.0.0.1:7001 raft-insecure=yes": "",
		"raft-addr=:7001 raft-insecure=yes":                                      "--raft-advertise",
		"join=127.0.0.1:7001":                                                    "needs --raft-addr",
		"raft-addr=127.0.0.1:7001 peers=n2=127.0.0.1:7002":                       "lacks this node",
		"raft-addr=127.0.0.1:7001 peers=n1=127.0.0.1:7001,n2":                    "is not id=host:port",
		"raft-addr=127.0.0.1:7001 peers=n1=127.0.0.1:7001,n2=127.0.0.1:7001":     "repeats",
		"raft-addr=127.0.0.1:7001 raft-cert-file=a":                              "needs all of",
		"node-id=a/b": "--node-id",
	} {
		settings := config.Defaults()
		for flag := range strings.FieldsSeq(flags) {
			name, value, _ := strings.Cut(flag, "=")
			must(t, config.All()[slices.IndexFunc(config.All(), func(s config.Setting) bool { return s.Name == name })].Set(settings, value))
		}
		if _, _, err := readCluster(settings); (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%s gave %v, want %q", flags, err, want)
		}
	}
}

func TestACgroupLimitThatClientsCanPassIsWarnedOf(t *testing.T) {
	for _, c := range []struct {
		maxMemoryBytes int
		err            error
		want           string
	}{{0, nil, "maxmemory is not set"}, {513 << 20, nil, "above the cgroup's limit"}, {512 << 20, nil, ""}, {0, errors.New("no limit"), ""}} {
		var log strings.Builder
		warnOfCgroupLimit(slog.New(slog.NewTextHandler(&log, nil)), c.maxMemoryBytes, func() (int, error) { return 1 << 30, c.err })
		if got := log.String(); !strings.Contains(got, c.want) || c.want == "" && got != "" {
			t.Errorf("%+v logged %q", c, got)
		}
	}
}

func TestReloadableCertificatesStillVerifyTheHost(t *testing.T) {
	ours, settings := testcert.New(t), config.Defaults()
	settings.RaftCertFile, settings.RaftKeyFile, settings.RaftCAFile = ours.CertFile, ours.KeyFile, ours.CertFile
	loaded, err := loadNodeTLS(settings)
	must(t, err)
	secure := reloadable(&new(certificates).forNodes, loaded)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer func() { _ = listener.Close() }()
	for host, want := range map[string]bool{"127.0.0.1": true, "localhost": true, "127.0.0.2": false, "other.invalid": false} {
		near, err := net.Dial("tcp", listener.Addr().String())
		must(t, err)
		far, err := listener.Accept()
		must(t, err)
		go func() { _, _ = io.Copy(io.Discard, tls.Server(far, secure)) }()
		must(t, near.SetDeadline(time.Now().Add(time.Minute)))
		dialling := secure.Clone()
		dialling.ServerName = host
		if err := tls.Client(near, dialling).Handshake(); (err == nil) != want {
			t.Errorf("%s gave %v", host, err)
		}
		must(t, errors.Join(near.Close(), far.Close()))
	}
}
