package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"net"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tidwall/redcon"
)

// A rawConn is a connection without a client library, for loads under which the library would be the
// bottleneck.
type rawConn struct {
	net.Conn
	replies *bufio.Reader
}

func (s *server) dial(ctx context.Context) (*rawConn, error) { return dial(ctx, s.address()) }

// dial returns a connection that is closed when ctx ends.
func dial(ctx context.Context, address string) (*rawConn, error) {
	conn, err := net.Dial("tcp", address)
	if err != nil {
		return nil, err
	}
	context.AfterFunc(ctx, func() { _ = conn.Close() })
	return &rawConn{conn, bufio.NewReaderSize(conn, 64<<10)}, nil
}

// skipReply reads and discards one reply. It returns an error reply as an error.
func (w *rawConn) skipReply() error {
	for left := 1; left > 0; left-- {
		line, err := w.replies.ReadSlice('\n')
		if err != nil {
			return err
		}
		text := line[1 : len(line)-2]
		switch line[0] {
		case '-':
			return errors.New(string(text))
		case '*':
			n, _ := strconv.Atoi(string(text))
			left += max(n, 0)
		case '$':
			if n, _ := strconv.Atoi(string(text)); n >= 0 {
				_, _ = w.replies.Discard(n + 2) // The next read returns any error again.
			}
		}
	}
	return nil
}

func appendCommand(buffer []byte, args ...string) []byte {
	buffer = redcon.AppendArray(buffer, len(args))
	for _, arg := range args {
		buffer = redcon.AppendBulkString(buffer, arg)
	}
	return buffer
}

// sendPipelined sends n commands over several connections, in pipelines of the given depth. The commands
// arrive nearly in order.
func (s *server) sendPipelined(ctx context.Context, n, depth int, command func(buffer []byte, i int) []byte) error {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	var next atomic.Int64
	send := func() error {
		w, err := s.dial(ctx)
		for buffer := []byte(nil); err == nil; buffer = buffer[:0] {
			from := int(next.Add(int64(depth))) - depth
			if from >= n {
				break
			}
			for i := from; i < min(n, from+depth); i++ {
				buffer = command(buffer, i)
			}
			_ = w.SetDeadline(time.Now().Add(replyTimeout))
			_, err = w.Write(buffer)
			for i := from; i < min(n, from+depth) && err == nil; i++ {
				err = w.skipReply()
			}
		}
		return err
	}
	var senders sync.WaitGroup
	for range boardConnections {
		senders.Go(func() {
			if err := send(); err != nil {
				stop(err)
			}
		})
	}
	senders.Wait()
	return context.Cause(ctx)
}

// A playerGenerator derives each player's name and score from the player's id.
type playerGenerator struct {
	name  func(text []byte, id int) []byte
	score func(id int) int
}

// scattered returns a function that maps each id to a pseudo-random score below bound.
func scattered(bound int) func(id int) int {
	return func(id int) int {
		mixed := uint64(id+1) * 0x9e3779b97f4a7c15
		return int((mixed ^ mixed>>29) * 0xbf58476d1ce4e5b9 >> 16 % uint64(bound))
	}
}

func (r playerGenerator) appendAdd(buffer []byte, key string, from, to int) []byte {
	var space [64]byte
	buffer = redcon.AppendBulkString(redcon.AppendBulkString(redcon.AppendArray(buffer, 2+2*(to-from)), "ZADD"), key)
	for id := from; id < to; id++ {
		buffer = redcon.AppendBulk(buffer, integerName(space[:0], r.score(id)))
		buffer = redcon.AppendBulk(buffer, r.name(space[:0], id))
	}
	return buffer
}

// fill adds the players with ids in [from, to), with many players in each command.
func (s *server) fill(ctx context.Context, key string, r playerGenerator, from, to int) error {
	return s.fillBy(ctx, 250, key, r, from, to)
}

func (s *server) fillBy(ctx context.Context, perCommand int, key string, r playerGenerator, from, to int) error {
	return s.sendPipelined(ctx, (to-from+perCommand-1)/perCommand, 1, func(buffer []byte, i int) []byte {
		return r.appendAdd(buffer, key, from+i*perCommand, min(to, from+(i+1)*perCommand))
	})
}

const probeKey = "probe"

// longestWait calls work while another client sends small writes, and returns the longest time that one of
// those writes took.
func (s *server) longestWait(ctx context.Context, work func() error) (time.Duration, error) {
	return s.longestWaitOf(ctx, []string{"INCR", probeKey}, work)
}

// longestWaitOf is like longestWait, for a client that repeats any command.
func (s *server) longestWaitOf(ctx context.Context, command []string, work func() error) (longest time.Duration, err error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	w, err := s.dial(ctx)
	if err != nil {
		return 0, err
	}
	done := make(chan error, 1)
	go func() { done <- work() }()
	for probe := appendCommand(nil, command...); len(done) == 0 && err == nil; time.Sleep(2 * time.Millisecond) {
		sent := time.Now()
		_ = w.SetDeadline(sent.Add(replyTimeout))
		_, err = w.Write(probe)
		if err == nil {
			err = w.skipReply()
		}
		longest = max(longest, time.Since(sent))
	}
	if err != nil {
		err = fmt.Errorf("the probe: %w", err)
	}
	return longest, errors.Join(<-done, err)
}
