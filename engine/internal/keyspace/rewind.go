package keyspace

import (
	"bytes"

	"rankd/engine/internal/schedule"
)

// Rewind moves the log's time back. Keys and tokens that have expired stay gone, and
// seasons that have ended stay ended. The running seasons end at their first boundary
// after the new time. Keys keep their deadlines, since nothing tells which were relative.
func (s *Keyspace) Rewind(time int) {
	for s.reap() {
	}
	for s.forgetTokens() {
	}
	s.time = time
	s.shortenTokens()
	s.rescheduleAll(func(league *League) int { return s.nextReset(league.Rules) })
}

// PlanRewind computes the boundaries that Rewind will ask for.
func (s *Keyspace) PlanRewind(calendar *schedule.Calendar, time int) {
	for _, d := range s.databases {
		for board := range d.resets.All() {
			_, _ = calendar.Next(d.values.Get(board.Member).league.line(), time) // LB.CREATE has checked the line.
		}
	}
}

// shortenTokens lets no token count for longer than a window from now.
func (s *Keyspace) shortenTokens() {
	deadlines, latest := s.Find(ownDatabase, tokenDeadlines), float64(s.time+1000*s.TokenLimits().WindowSeconds)
	for b := deadlines.Board(); b.Len() > 0 && b.At(b.Len()-1).Score > latest; {
		ref := b.Find(bytes.Clone(b.At(b.Len() - 1).Member))
		deadlines.SetScore(&ref, latest)
	}
}
