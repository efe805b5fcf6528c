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
	board board // has the scores that the acknowledged writes lead to
	conn  *rawConn
	start time.Time
	// pending holds the numbers of the writes that are due and not yet acknowledged, in rising order.
	pending []int
	buffer  []byte
	writerResult
}

type writerResult struct {
	writes    int
	perSecond float64
	// longestWait counts from the time at which a write was due, so a stall cannot hide by delaying later writes.
	longestWait time.Duration
}

// writeSteadily writes while it calls work, and adds each write to the board's arrivals, which must be in the order of their ids.
func writeSteadily(ctx context.Context, address string, b board, work func() error) (writerResult, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	conn, err := dial(ctx, address)
	if err != nil {
		return writerResult{}, err
	}
	w := steadyWriter{board: b, conn: conn, start: time.Now()}
	done := make(chan error, 1)
	go func() { done <- work() }()
	for next := 0; err == nil && (len(done) == 0 || len(w.pending) > 0); {
		for ; len(done) == 0 && len(w.pending) < maxWriterBatch && time.Now().After(w.due(next)); next++ {
			w.pending = append(w.pending, next)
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

func (w *steadyWriter) write(n int) (p *player, increment int) {
	draw := drawFor(n)
	return &w.board.arrivals[draw(len(w.board.arrivals))], 1 + draw(min(maxIncrement, len(w.board.arrivals)))
}

// sendPending leaves in pending the writes that were refused.
func (w *steadyWriter) sendPending(ctx context.Context) error {
	w.buffer = w.buffer[:0]
	for _, n := range w.pending {
		p, increment := w.write(n)
		w.buffer = appendCommand(w.buffer, "ZINCRBY", boardKey, strconv.Itoa(increment), w.board.member(*p))
	}
	_ = w.conn.SetDeadline(time.Now().Add(replyTimeout))
	if _, err := w.conn.Write(w.buffer); err != nil {
		return err
	}
	refused, movedTo := w.pending[:0], ""
	for _, n := range w.pending {
		err := w.conn.skipReply()
		waited := time.Since(w.due(n))
		switch {
		case err == nil:
			p, increment := w.write(n)
			p.score += int32(increment)
			w.writes++
			w.longestWait = max(w.longestWait, waited)
		case waited > replyTimeout:
			return err
		case strings.HasPrefix(err.Error(), "MOVED "):
			refused, movedTo = append(refused, n), err.Error()[strings.LastIndexByte(err.Error(), ' ')+1:]
		case strings.HasPrefix(err.Error(), "TRYAGAIN "):
			refused = append(refused, n)
		default:
			return err
		}
	}
	w.pending = refused
	if movedTo == "" {
		return nil
	}
	_ = w.conn.Close()
	var err error
	w.conn, err = dial(ctx, movedTo)
	return err
}
