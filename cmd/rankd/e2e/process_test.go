// Package e2e tests the real rankd binary, on one node and on several.
package e2e

import (
	"bytes"
	"context"
	"flag"
	"fmt"
	"io/fs"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"
)

// waitTimeout bounds every wait. It is far above what a slow machine needs.
const waitTimeout = time.Minute

// binary is the real program, built once for all tests.
var binary string

// buildDir holds the programs that the tests build.
var buildDir string

var installed = flag.String("binary", "", "test this rankd, and build none")

func TestMain(m *testing.M) { os.Exit(buildAndRun(m)) }

func buildAndRun(m *testing.M) int {
	var err error
	buildDir, err = os.MkdirTemp("", "rankd-test")
	if err != nil {
		panic(err)
	}
	defer func() { _ = os.RemoveAll(buildDir) }()
	flag.Parse()
	if *installed != "" {
		binary = *installed
		return m.Run()
	}
	binary = filepath.Join(buildDir, "rankd")
	build, _ := debug.ReadBuildInfo()
	race := slices.Contains(build.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
	if output, err := exec.Command("go", "build", fmt.Sprint("-race=", race), "-o", binary, "..").CombinedOutput(); err != nil {
		panic(string(output))
	}
	return m.Run()
}

// readSources registers the source files as inputs of the tests. The go command does not see that the
// binary is built from them, and would otherwise reuse cached results after they have changed.
var readSources = sync.OnceValue(func() error {
	for _, dir := range []string{"cmd", "engine", "raftfsm", "skiplist", "wal", "go.mod"} {
		err := filepath.Walk(filepath.Join("../../..", dir), func(_ string, info fs.FileInfo, err error) error {
			if err == nil && info.Name() == "testdata" {
				return filepath.SkipDir
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
})

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(waitTimeout); !holds(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("timed out waiting until " + what)
		}
	}
}

// process is a server that a test has started on loopback. It is killed when the test ends.
type process struct {
	t      testing.TB
	port   string
	cmd    *exec.Cmd
	exited chan struct{}

	mu  sync.Mutex
	log bytes.Buffer
}

func (p *process) Write(data []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.log.Write(data)
}

func (p *process) output() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.log.String()
}

func (p *process) address() string { return net.JoinHostPort("127.0.0.1", p.port) }

var lastPort atomic.Int64

// freePort picks a port below the system's ephemeral range, so that the port stays free while its server
// restarts.
func freePort(t testing.TB) string {
	const first, ports = 10_000, 20_000
	for range ports {
		port := strconv.Itoa(first + (os.Getpid()*997+int(lastPort.Add(1)))%ports)
		if listener, err := net.Listen("tcp", "127.0.0.1:"+port); err == nil {
			must(t, listener.Close())
			return port
		}
	}
	t.Fatal("no port is free")
	return ""
}

// launch returns once the program is ready for clients or has exited.
func launch(t testing.TB, program, dir string, flags ...string) *process {
	t.Helper()
	for attempt := 1; ; attempt++ {
		p := launchOn(t, program, freePort(t), dir, flags...)
		// Another test may take the port after freePort has checked it.
		if attempt == 5 || p.running() || !strings.Contains(p.output(), "already in use") {
			return p
		}
	}
}

func launchOn(t testing.TB, program, port, dir string, flags ...string) *process {
	t.Helper()
	p := spawn(t, program, port, dir, flags...)
	p.awaitReady()
	return p
}

// spawn starts the program, and does not wait until it is ready.
func spawn(t testing.TB, program, port, dir string, flags ...string) *process {
	t.Helper()
	p := spawnProgram(t, program, append([]string{"--port", port, "--dir", dir}, flags...)...)
	p.port = port
	return p
}

func spawnProgram(t testing.TB, program string, args ...string) *process {
	t.Helper()
	must(t, readSources())
	p := &process{t: t, exited: make(chan struct{})}
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Hour)
	p.cmd = exec.CommandContext(ctx, program, args...)
	p.cmd.Stdout, p.cmd.Stderr = p, p
	must(t, p.cmd.Start())
	go func() {
		_ = p.cmd.Wait()
		close(p.exited)
	}()
	t.Cleanup(func() {
		cancel()
		<-p.exited
		if log := p.output(); strings.Contains(log, "DATA RACE") || strings.Contains(log, "panic:") {
			t.Errorf("the server failed:\n%s", log)
		}
	})
	return p
}

func (p *process) awaitReady() {
	p.t.Helper()
	eventually(p.t, "the server is ready", func() bool {
		return !p.running() || strings.Contains(strings.ToLower(p.output()), "ready to accept connections")
	})
}

// start runs rankd on a folder.
func start(t testing.TB, dir string, flags ...string) *process {
	t.Helper()
	p := launch(t, binary, dir, flags...)
	if !p.running() {
		t.Fatalf("rankd did not start:\n%s", p.output())
	}
	return p
}

func (p *process) running() bool {
	select {
	case <-p.exited:
		return false
	default:
		return true
	}
}

func (p *process) wait() (exitCode int) {
	p.t.Helper()
	eventually(p.t, "the server exits", func() bool { return !p.running() })
	return p.cmd.ProcessState.ExitCode()
}

func (p *process) kill() {
	p.t.Helper()
	must(p.t, p.cmd.Process.Kill())
	p.wait()
}

func (p *process) terminate() {
	p.t.Helper()
	must(p.t, p.cmd.Process.Signal(syscall.SIGTERM))
	if code := p.wait(); code != 0 {
		p.t.Fatalf("exit code %d after SIGTERM:\n%s", code, p.output())
	}
}

// expectRefusal checks that the program exited with status 1 and one line that contains words.
func (p *process) expectRefusal(words string) {
	p.t.Helper()
	if p.running() {
		p.t.Fatalf("rankd started; want a refusal with %q", words)
	}
	if output := p.output(); p.wait() != 1 || strings.Count(output, "\n") != 1 || !strings.Contains(output, words) {
		p.t.Fatalf("exit code %d with %q; want 1 and one line with %q", p.wait(), output, words)
	}
}
