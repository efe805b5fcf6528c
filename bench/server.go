package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"
)

const (
	loopback     = "127.0.0.1"
	startTimeout = 5 * time.Minute
	idleTimeout  = 5 * time.Minute
	replyTimeout = 3 * time.Minute
	pollInterval = 20 * time.Millisecond
	logTailBytes = 2000
)

// backgroundFields are the lines of INFO persistence that are 1 during background work.
var backgroundFields = []string{"loading", "rdb_bgsave_in_progress", "aof_rewrite_in_progress", "aof_rewrite_scheduled"}

// A server is a running rankd or peer, or a process that works with one, such as a sink.
type server struct {
	program
	port, dataDir string
	process       *os.Process
	logPath       string
	client        *redis.Client
	terminate     context.CancelFunc
	exited        chan struct{}
	// exitStatus is set before exited is closed.
	exitStatus string

	// A server that stands for several masters has the routes of their load, and the masters beside itself.
	routes []route
	others []*server
}

// usage describes a whole process, all threads included.
type usage struct {
	// cpu is user plus system time since the process started.
	cpu           time.Duration
	residentBytes int64
}

// startServer returns once the server answers. Its data and log go in workDir.
func startServer(ctx context.Context, p program, workDir string) (*server, error) {
	s, err := newServer(p, workDir)
	if err == nil {
		err = s.launch(ctx)
	}
	if err != nil {
		return nil, err
	}
	if err := s.waitUntilServing(ctx); err != nil {
		defer s.discard()
		return nil, s.explain(err)
	}
	return s, nil
}

func newServer(p program, workDir string) (s *server, err error) {
	s = &server{program: p}
	s.port, err = freePort()
	if err == nil {
		s.dataDir, err = os.MkdirTemp(workDir, "")
	}
	s.logPath = s.dataDir + ".log"
	return s, err
}

// launch starts the process, for the first time or again, and does not wait for it.
func (s *server) launch(ctx context.Context) error {
	return s.launchWith(ctx, append([]string{"--port", s.port, "--bind", loopback, "--dir", s.dataDir}, s.args...))
}

// launchWith is like launch, for a program that does not take the flags of Redis.
func (s *server) launchWith(ctx context.Context, args []string) error {
	logFile, err := os.Create(s.logPath)
	if err != nil {
		return err
	}
	defer func() { _ = logFile.Close() }()
	lifetime, terminate := context.WithCancel(ctx)
	cmd := childCommand(lifetime, s.path, args...)
	cmd.Stdout, cmd.Stderr = logFile, logFile
	if err := cmd.Start(); err != nil {
		terminate()
		return fmt.Errorf("start %s: %w", s.name, err)
	}
	s.process, s.client, s.terminate, s.exited = cmd.Process, newClient(s.port), terminate, make(chan struct{})
	go func() {
		_ = cmd.Wait()
		s.exitStatus = cmd.ProcessState.String()
		close(s.exited)
	}()
	return nil
}

func (s *server) address() string { return net.JoinHostPort(loopback, s.port) }

var portsTried atomic.Int64

// freePort tries the ports below the system's ephemeral range in turn. Asking the system for port 0 could
// return the same port twice, or a port that an outgoing connection takes while the server restarts.
func freePort() (port string, err error) {
	const first, ports = 10_000, 20_000
	for range ports {
		port = strconv.Itoa(first + (os.Getpid()*997+int(portsTried.Add(1)))%ports)
		var listener net.Listener
		listener, err = net.Listen("tcp", net.JoinHostPort(loopback, port))
		if err == nil {
			return port, listener.Close()
		}
	}
	return "", fmt.Errorf("no port is free: %w", err)
}

func newClient(port string) *redis.Client {
	return redis.NewClient(&redis.Options{
		Addr:            net.JoinHostPort(loopback, port),
		Protocol:        2,
		DisableIdentity: true,
		PoolSize:        boardConnections,
		ReadTimeout:     replyTimeout,
		WriteTimeout:    replyTimeout,
		// A retry would hide a failure.
		MaxRetries:    -1,
		DialerRetries: 1,
	})
}

func (s *server) stop() {
	_ = s.client.Close()
	s.terminate()
	<-s.exited
}

func (s *server) kill() {
	_ = s.process.Kill() // The process may already have exited.
	s.stop()
}

// discard kills the server and deletes its data.
func (s *server) discard() {
	s.kill()
	_ = os.RemoveAll(s.dataDir) // If this fails, runSuites still removes the whole work folder.
}

func (s *server) waitUntilServing(ctx context.Context) error {
	return s.poll(ctx, startTimeout, func() error { return s.client.DBSize(ctx).Err() })
}

// info returns one field of INFO, or "" if the field cannot be read.
func (s *server) info(ctx context.Context, section, field string) string {
	_, rest, _ := strings.Cut(s.client.Info(ctx, section).Val(), "\n"+field+":")
	value, _, _ := strings.Cut(rest, "\r")
	return value
}

func (s *server) awaitInfo(ctx context.Context, section, field, want string) error {
	return s.poll(ctx, idleTimeout, func() error {
		if got := s.info(ctx, section, field); got != want {
			return fmt.Errorf("%s is %q", field, got)
		}
		return nil
	})
}

func (s *server) waitUntilIdle(ctx context.Context) error {
	return s.poll(ctx, idleTimeout, func() error {
		info, err := s.client.Info(ctx, "persistence").Result()
		if err != nil {
			return err
		}
		return checkIdle(info)
	})
}

func checkIdle(info string) error {
	for _, field := range backgroundFields {
		if strings.Contains("\n"+info, "\n"+field+":1") {
			return fmt.Errorf("INFO reports %s", field)
		}
	}
	return nil
}

// poll repeats check until it passes.
func (s *server) poll(ctx context.Context, timeout time.Duration, check func() error) error {
	deadline := time.After(timeout)
	for {
		err := check()
		if err == nil {
			return nil
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-s.exited:
			return errors.New("the server is not running")
		case <-deadline:
			return fmt.Errorf("after %v: %w", timeout, err)
		case <-time.After(pollInterval):
		}
	}
}

// idleUsage waits for background work to finish before it reads the usage, so that the cost of a snapshot
// counts towards the writes that caused it.
func (s *server) idleUsage(ctx context.Context) (usage, error) {
	for _, master := range append([]*server{s}, s.others...) {
		if err := master.waitUntilIdle(ctx); err != nil {
			return usage{}, err
		}
	}
	return s.usage()
}

// usage adds up the processes that the server stands for.
func (s *server) usage() (total usage, err error) {
	for _, master := range append([]*server{s}, s.others...) {
		used, err := processUsage(master.process.Pid)
		if err != nil {
			return usage{}, err
		}
		total.cpu += used.cpu
		total.residentBytes += used.residentBytes
	}
	return total, nil
}

// explain adds the server's name, exit status and last log lines to err, because the log is removed with
// the data.
func (s *server) explain(err error) error {
	err = fmt.Errorf("%s: %w", s.name, err)
	select {
	case <-s.exited:
		err = fmt.Errorf("%w (%s)", err, s.exitStatus)
	case <-time.After(pollInterval):
	}
	if text, _ := os.ReadFile(s.logPath); len(text) > 0 {
		tail := strings.TrimSpace(string(text[max(0, len(text)-logTailBytes):]))
		err = fmt.Errorf("%w\nits log ends with:\n%s", err, tail)
	}
	return err
}
