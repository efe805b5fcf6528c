package raftfsm

import (
	"fmt"
	"log/slog"
	"time"

	"rankd/engine"
	"rankd/raftfsm/internal/clock"
	"rankd/raftfsm/internal/cluster"
)

// clockWatch compares the node's clock with the system's clock, the log time, and the time of the node's last run.
type clockWatch struct {
	engine   *engine.Engine
	clock    *clock.Clock
	identity *cluster.Identity
	logger   *slog.Logger

	logged ClockStatus // the status that logChanges saw last
}

func (w *clockWatch) status() ClockStatus {
	now, systemAhead := w.clock.NowAndSkew()
	status := ClockStatus{SystemAhead: systemAhead}
	if ahead := time.Duration(w.engine.Time())*time.Millisecond - now; ahead > 2*clock.Tolerance {
		status.LogAhead = ahead
	}
	return status
}

// logChanges reports a fault of a clock when the fault begins, and when the system's clock
// is followed again. Only one goroutine may call it.
func (w *clockWatch) logChanges() {
	before, now := w.logged, w.status()
	w.logged = now
	switch {
	case now.SystemAhead != 0 && before.SystemAhead == 0:
		w.logger.Warn("neither the monotonic clock nor other voters confirm the system's clock; going on from the last confirmed time",
			"ahead_by", now.SystemAhead.Round(time.Second))
	case now.SystemAhead == 0 && before.SystemAhead != 0:
		w.logger.Info("following the system's clock again")
	}
	if now.LogAhead != 0 && before.LogAhead == 0 {
		w.logger.Warn("the log time is ahead of the clock, so keys do not expire and seasons do not end; if the clock is right, send CLOCK REWIND",
			"ahead_by", now.LogAhead.Round(time.Second))
	}
}

// checkDowntime guards against a start with a clock that is far ahead. It fails only if data would be lost.
func (w *clockWatch) checkDowntime() error {
	now, lastRan := w.clock.Now(), w.identity.LastRan()
	downtime := time.Duration(now-lastRan) * time.Millisecond
	if lastRan == 0 || downtime <= clock.MaxUnconfirmedJump || !w.engine.HasExpired(now) {
		return nil
	}
	return fmt.Errorf("by the system's clock this node last ran %d days ago, and keys would expire or seasons end; "+
		"set the clock, or give --trust-clock if it is right", downtime/(24*time.Hour))
}

// noteRunning keeps the stored time that checkDowntime uses correct to within an hour. A frozen run does not count.
func (w *clockWatch) noteRunning() error {
	now := w.clock.Now()
	if age := time.Duration(now-w.identity.LastRan()) * time.Millisecond; age.Abs() < time.Hour || w.clock.IsFrozen() {
		return nil
	}
	return w.identity.SetLastRan(now)
}
