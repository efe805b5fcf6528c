package logging

import (
	"io"
	"sync"
	"time"
)

const (
	maxQueuedBytes = 1 << 20
	// Write waits up to writeTimeout for its line to be written, so that a crash normally does not lose
	// the line.
	writeTimeout = 50 * time.Millisecond
	flushTimeout = 2 * time.Second
)

// queue passes lines on to a destination that may block, such as a full pipe.
type queue struct {
	destination io.Writer
	reportLoss  func(lines int)

	mu      sync.Mutex
	pending []byte
	dropped int
	drained chan struct{} // nil unless a goroutine is writing
}

// Write queues one line. It waits for the line only if the destination has accepted all earlier lines.
func (q *queue) Write(line []byte) (int, error) {
	if drained := q.add(line); drained != nil {
		await(drained, writeTimeout)
	}
	return len(line), nil
}

func (q *queue) add(line []byte) (drained chan struct{}) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if len(q.pending) >= maxQueuedBytes {
		q.dropped++
		return nil
	}
	q.pending = append(q.pending, line...)
	if q.drained != nil {
		return nil
	}
	q.drained = make(chan struct{})
	go q.drain()
	return q.drained
}

func (q *queue) drain() {
	q.mu.Lock()
	defer q.mu.Unlock()
	for len(q.pending) > 0 {
		lines, dropped := q.pending, q.dropped
		q.pending, q.dropped = nil, 0
		q.mu.Unlock()
		if dropped > 0 {
			q.reportLoss(dropped)
		}
		_, _ = q.destination.Write(lines) // There is nowhere to report a failure.
		q.mu.Lock()
	}
	close(q.drained)
	q.drained = nil
}

func (q *queue) flush() {
	q.mu.Lock()
	drained := q.drained
	q.mu.Unlock()
	if drained != nil {
		await(drained, flushTimeout)
	}
}

func await(done <-chan struct{}, timeout time.Duration) {
	select {
	case <-done:
	case <-time.After(timeout):
	}
}
