package main

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"
)

const (
	moveWritesPerSecond = 20_000
	writeInterval       = time.Second / moveWritesPerSecond
	// maxWriterBatch bounds the pipeline with which the writer catches up after a stall.
	maxWriterBatch = moveWritesPerSecond / 2
	maxIncrement   = 1_000_000
)

// A steadyWriter raises scores on one board at a fixed rate. Like a cluster client, it follows MOVED and
// repeats a write after TRYAGAIN. It repeats nothing else, so every write must count exactly once.
type steadyWriter struct {
	writerTarget
	board board // has the scores that the acknowledged writes lead to
	lanes []writerLane
	start time.Time
	writerResult
}

// A writerTarget says where the writes go.
type writerTarget struct {
	addresses []string
	// place picks one of the addresses, and a key there.
	place func(member []byte) (address int, key string)
	// Writers with different seeds draw different members.
	seed int
}

func oneAddress(address string) writerTarget {
	return writerTarget{addresses: []string{address}, place: func([]byte) (int, string) { return 0, boardKey }}
}

// A writerLane is the connection to one address.
type writerLane struct {
	conn *rawConn
	// pending holds the writes that are due and not yet acknowledged, oldest first.
	pending []steadyWrite
	buffer  []byte
}

type steadyWrite struct {
	due         time.Time
	key, member string
	player      *player
	increment   int
}

type writerResult struct {
	writes    int
	perSecond float64
	// longestWait counts from the time at which a write was due, so a stall cannot hide by delaying later writes.
	longestWait time.Duration
	// refusals counts the replies after which a write was sent again.
	refusals int
}

// writeSteadily writes while it calls work, and adds each write to the board's arrivals, which must be in the order of their ids.
func writeSteadily(ctx context.Context, target writerTarget, b board, work func() error) (_ writerResult, err error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	w := steadyWriter{writerTarget: target, board: b, lanes: make([]writerLane, len(target.addresses))}
	for i, address := range target.addresses {
		w.lanes[i].conn, err = dial(ctx, address)
		if err != nil {
			return writerResult{}, err
		}
	}
	w.start = time.Now()
	done := make(chan error, 1)
	go func() { done <- work() }()
	for next := 0; err == nil && (len(done) == 0 || w.writes < next); {
		for ; len(done) == 0 && next-w.writes < maxWriterBatch && time.Now().After(w.due(next)); next++ {
			w.add(next)
		}
		err = w.sendPending(ctx)
		time.Sleep(time.Millisecond)
	}
	w.perSecond = float64(w.writes) / time.Since(w.start).Seconds()
	if err != nil {
		err = fmt.Errorf("the writer: %w", err)
	}
	return w.writerResult, errors.Join(<-done, err)
}

func (w *steadyWriter) due(n int) time.Time { return w.start.Add(time.Duration(n) * writeInterval) }

func (w *steadyWriter) add(n int) {
	draw := drawFor(w.seed<<32 + n)
	p := &w.board.arrivals[draw(len(w.board.arrivals))]
	member := w.board.member(*p)
	lane, key := w.place([]byte(member))
	increment := 1 + draw(min(maxIncrement, len(w.board.arrivals)))
	w.lanes[lane].pending = append(w.lanes[lane].pending, steadyWrite{w.due(n), key, member, p, increment})
}

// sendPending leaves the writes that were refused pending.
func (w *steadyWriter) sendPending(ctx context.Context) error {
	for i := range w.lanes {
		if err := w.lanes[i].send(); err != nil {
			return err
		}
	}
	for i := range w.lanes {
		if err := w.receive(ctx, &w.lanes[i]); err != nil {
			return err
		}
	}
	return nil
}

func (l *writerLane) send() error {
	l.buffer = l.buffer[:0]
	for _, write := range l.pending {
		l.buffer = appendCommand(l.buffer, "ZINCRBY", write.key, strconv.Itoa(write.increment), write.member)
	}
	_ = l.conn.SetDeadline(time.Now().Add(replyTimeout))
	_, err := l.conn.Write(l.buffer)
	return err
}

func (w *steadyWriter) receive(ctx context.Context, l *writerLane) error {
	refused, movedTo := l.pending[:0], ""
	for _, write := range l.pending {
		err := l.conn.skipReply()
		waited := time.Since(write.due)
		switch {
		case err == nil:
			write.player.score += int32(write.increment)
			w.writes++
			w.longestWait = max(w.longestWait, waited)
		case waited > replyTimeout:
			return err
		case strings.HasPrefix(err.Error(), "MOVED "):
			refused, movedTo = append(refused, write), err.Error()[strings.LastIndexByte(err.Error(), ' ')+1:]
		case strings.HasPrefix(strings.TrimPrefix(err.Error(), "NOTDONE "), "TRYAGAIN "):
			refused = append(refused, write)
		default:
			return err
		}
	}
	l.pending, w.refusals = refused, w.refusals+len(refused)
	if movedTo == "" {
		return nil
	}
	_ = l.conn.Close()
	var err error
	l.conn, err = dial(ctx, movedTo)
	return err
}
