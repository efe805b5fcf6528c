package raftfsm

import (
	"log/slog"
	"sync/atomic"

	"rankd/engine"
	"rankd/raftfsm/internal/cluster"
)

// upgrader brings the data up to date with the program, while this node leads. It raises the
// feature level, and corrects the seasons for this program's time zone data.
type upgrader struct {
	engine     *engine.Engine
	queue      *writeQueue
	membership *cluster.Membership
	logger     *slog.Logger
	frozen     bool // the node leaves even the seasons as they are, because a corrected season may be over at once

	seasonsCorrected atomic.Bool // this process has checked the seasons against its zone data
}

// review takes the reports of a poll that has just ended. If it fails, the next review tries again.
func (u *upgrader) review(polled cluster.Status, reports map[string]cluster.Report) {
	if u.frozen {
		return
	}
	accepted := acceptedLevel(polled, reports)
	if accepted > u.engine.Level() {
		u.raiseLevel(accepted, polled.Members)
	} else {
		u.correctSeasons()
	}
}

// acceptedLevel returns the highest feature level that every member has just said it accepts. It returns
// 0 if a member holds the level, or has not answered and so may come back as an older version.
func acceptedLevel(polled cluster.Status, reports map[string]cluster.Report) int {
	accepted := engine.NewestLevel
	for _, m := range polled.Members {
		release := reports[m.ID].Release
		if m.ID == polled.Self.ID {
			release = polled.Release
		}
		if release.HoldsLevel {
			return 0
		}
		accepted = min(accepted, release.MaxLevel)
	}
	return accepted
}

// raiseLevel logs a level, unless the members have changed since they accepted it.
func (u *upgrader) raiseLevel(level int, accepting []cluster.MemberStatus) {
	err := u.membership.IfUnchanged(accepting, func() error {
		// The same entry corrects the seasons, so that no client meets the new level with unchecked seasons.
		return u.logWithSeasons(controlEntry{level: level})
	})
	if err == nil && u.engine.Entries() > 1 { // In a new cluster this is the first entry, and there is no older data.
		u.logger.Info("raised the feature level; older versions can no longer open this data", "level", level)
	}
}

// correctSeasons checks the ends of the seasons once in each process, because this program's
// zone data may be newer than that of earlier leaders. An entry of the first level cannot carry corrections.
func (u *upgrader) correctSeasons() {
	if u.engine.Level() > engine.FirstLevel && !u.seasonsCorrected.Load() {
		_ = u.logWithSeasons(controlEntry{}) // The next review tries again.
	}
}

func (u *upgrader) logWithSeasons(control controlEntry) error {
	control.correctsSeasons = true
	if err := u.queue.logControl(control); err != nil {
		return err
	}
	u.seasonsCorrected.Store(true)
	return nil
}
