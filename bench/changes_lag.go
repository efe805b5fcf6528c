package main

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"sync"
	"time"
)

const (
	lagRate    = 20_000
	lagRunTime = 20 * time.Second

	// The writes come in bursts. Each ends with a write to the marker, whose score is the time at which the
	// burst was due. The feed keeps their order, so a marker in the table stands for all writes before it.
	burstInterval           = 5 * time.Millisecond
	burstWrites             = int(lagRate * burstInterval / time.Second)
	lagBursts               = int(lagRunTime / burstInterval)
	markerKey, markerMember = "marker", "due"
)

type lagRun struct {
	writesPerSecond float64
	// lagSeconds holds, for each burst, the time from when it was due until a query first showed it.
	lagSeconds []float64
}

// A schedule says when each burst is due. A burst is timed from then, so a stall of rankd counts as lag too.
type schedule struct{ start time.Time }

func (s schedule) due(burst int) time.Time { return s.start.Add(time.Duration(burst) * burstInterval) }

func (s schedule) marker(burst int) int64 { return s.due(burst).UnixMilli() }

// appendLags adds the lags of the bursts that a marker shows for the first time.
func (s schedule) appendLags(lagSeconds []float64, marker int64, seenAt time.Time) []float64 {
	for burst := len(lagSeconds); burst < lagBursts && s.marker(burst) <= marker; burst++ {
		lagSeconds = append(lagSeconds, seenAt.Sub(s.due(burst)).Seconds())
	}
	return lagSeconds
}

func (m mirror) measureLag(ctx context.Context, stream *requestStream) (got lagRun, err error) {
	ctx, cancel := context.WithTimeout(ctx, lagRunTime+idleTimeout+replyTimeout)
	defer cancel()
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	if err := m.source.waitUntilIdle(ctx); err != nil {
		return got, err
	}
	conn, err := m.source.dial(ctx)
	if err != nil {
		return got, err
	}
	s := schedule{time.Now()}
	var workers sync.WaitGroup
	for _, work := range []func() error{
		func() error { return s.sendBursts(conn, stream) },
		func() (err error) {
			got.writesPerSecond, err = s.awaitReplies(conn)
			return err
		},
		func() (err error) {
			got.lagSeconds, err = m.watchMarker(ctx, s)
			return err
		},
	} {
		workers.Go(func() {
			if err := work(); err != nil {
				fail(err)
			}
		})
	}
	workers.Wait()
	return got, context.Cause(ctx)
}

// sendBursts does not wait for replies, so a slow server does not lower the load.
func (s schedule) sendBursts(conn *rawConn, stream *requestStream) error {
	var buffer []byte
	for burst := range lagBursts {
		buffer = buffer[:0]
		for range burstWrites {
			buffer = appendCommand(buffer, stream.next()...)
		}
		buffer = appendCommand(buffer, "ZADD", markerKey, strconv.FormatInt(s.marker(burst), 10), markerMember)
		time.Sleep(time.Until(s.due(burst)))
		if _, err := conn.Write(buffer); err != nil {
			return err
		}
	}
	return nil
}

func (s schedule) awaitReplies(conn *rawConn) (writesPerSecond float64, err error) {
	for range lagBursts * (burstWrites + 1) {
		if err := conn.skipReply(); err != nil {
			return 0, err
		}
	}
	// The last burst stands for the interval that follows it, even if it is answered sooner.
	return float64(lagBursts*burstWrites) / max(time.Since(s.start), lagRunTime).Seconds(), nil
}

// watchMarker overstates each lag by up to the time between two of its queries.
func (m mirror) watchMarker(ctx context.Context, s schedule) (lagSeconds []float64, err error) {
	const query = "SELECT score FROM " + sinkTable + " WHERE db = 0 AND board = ? AND season = 0 AND member = ?"
	var errQuery error
	err = m.sink.poll(ctx, lagRunTime+idleTimeout, func() error {
		var marker float64
		errQuery = m.target.pool.QueryRowContext(ctx, query, markerKey, markerMember).Scan(&marker)
		lagSeconds = s.appendLags(lagSeconds, int64(marker), time.Now())
		if errQuery == nil && len(lagSeconds) < lagBursts {
			return fmt.Errorf("the table has %d of %d bursts", len(lagSeconds), lagBursts)
		}
		return nil
	})
	return lagSeconds, errors.Join(err, errQuery)
}
