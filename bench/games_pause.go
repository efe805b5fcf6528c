package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"
)

// quietTime is how long the data must keep its size for background work to count as complete.
const quietTime = 2 * time.Second

// A pause is what other clients notice of a large piece of work.
type pause struct {
	writerWait, readerWait, took time.Duration
}

func (p pause) String() string {
	return fmt.Sprintf("longest wait: writer %d ms, reader %d ms; complete after %.2f s", p.writerWait.Milliseconds(), p.readerWait.Milliseconds(), p.took.Seconds())
}

// watchPause calls work while one client writes another key and one reads the top of a board. The work
// returns its own duration, because it may first wait for a boundary.
func (s *server) watchPause(ctx context.Context, readKey string, work func() (time.Duration, error)) (p pause, err error) {
	// The writer's counter starts high, so that its length, and with it the size of the data, stays the same.
	if err := cmp.Or(s.call(ctx, "SET", probeKey, "1000000000000").Err(), s.waitUntilIdle(ctx)); err != nil {
		return p, err
	}
	p.writerWait, err = s.longestWait(ctx, func() (err error) {
		p.readerWait, err = s.longestWaitOf(ctx, []string{"LB.TOP", readKey, "10"}, func() (err error) {
			p.took, err = work()
			return err
		})
		return err
	})
	return p, err
}

// timeUntilStable returns the time from start to the last change in the size of the data. It names no key,
// because the server would bring that key up to date ahead of its turn.
func (s *server) timeUntilStable(ctx context.Context, start time.Time) (time.Duration, error) {
	var lastSize int
	var changedAt time.Time
	err := s.poll(ctx, idleTimeout, func() error {
		askedAt := time.Now()
		size, err := s.datasetBytes(ctx)
		if err != nil || size != lastSize {
			lastSize, changedAt = size, time.Now()
		}
		if askedAt.Sub(changedAt) < quietTime {
			return cmp.Or(err, errors.New("the data is still changing"))
		}
		return nil
	})
	return changedAt.Sub(start), err
}

// boundaryAfter returns the first whole second after a time, and a schedule that has no other boundary that year.
func boundaryAfter(earliest time.Time) (boundary time.Time, cron string) {
	boundary = earliest.UTC().Truncate(time.Second).Add(time.Second)
	return boundary, fmt.Sprintf("%d %d %d %d %d *", boundary.Second(), boundary.Minute(), boundary.Hour(), boundary.Day(), boundary.Month())
}

func sleepUntil(ctx context.Context, end time.Time) error {
	if time.Now().After(end) {
		return fmt.Errorf("the preparations ran %v past the boundary", time.Since(end))
	}
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(time.Until(end)):
		return nil
	}
}
