package raftfsm

import (
	"fmt"
	"time"
)

// now is in Unix milliseconds.
func (n *Node) now() int { return n.clock.now() }

// ClockStatus says how far the clocks are apart. Both are 0 when all is well.
type ClockStatus struct {
	// SystemAhead is by how much the system's clock is ahead of the time that the
	// node uses in its place. It is negative for a clock that is behind.
	SystemAhead time.Duration
	// LogAhead is by how much the log's time is ahead of the node's. Expiry stands still meanwhile.
	LogAhead time.Duration
}

// ClockStatus never waits.
func (n *Node) ClockStatus() (s ClockStatus) {
	now, systemAhead := n.clock.nowAndError()
	if ahead := time.Duration(n.engine.Time())*time.Millisecond - now; ahead > 2*clockTolerance {
		s.LogAhead = ahead
	}
	s.SystemAhead = systemAhead
	return s
}

// reviewClock compares the clock with the voters' in a survey that has just ended.
func (n *Node) reviewClock(status ClusterStatus, reports map[string]report) {
	var others []int
	for id, r := range reports {
		if m, _ := status.member(id); m.Voter && r.clock != 0 {
			others = append(others, r.clock)
		}
	}
	self, _ := status.member(n.self.ID)
	n.clock.review(others, status.countVoters(func(MemberStatus) bool { return true }), self.Voter)
}

// confirmClock comes before a node leads, since its clock may have been wrong from the start.
func (n *Node) confirmClock() {
	status := n.ClusterStatus()
	silent := status.countVoters(func(m MemberStatus) bool { return m.Release == firstRelease })
	reporting := status.countVoters(func(m MemberStatus) bool { return m.Release != firstRelease })
	if !n.clock.confirmed.Load() && reporting > silent {
		n.pollMembers(status)
	}
}

// logClockChanges reports each fault when it begins and when it ends.
func (n *Node) logClockChanges(before ClockStatus) (now ClockStatus) {
	now = n.ClockStatus()
	switch {
	case now.SystemAhead != 0 && before.SystemAhead == 0:
		n.Logger.Warn("neither the monotonic clock nor other voters confirm the system's clock; going on from the last confirmed time",
			"ahead_by", now.SystemAhead.Round(time.Second))
	case now.SystemAhead == 0 && before.SystemAhead != 0:
		n.Logger.Info("following the system's clock again")
	}
	if now.LogAhead != 0 && before.LogAhead == 0 {
		n.Logger.Warn("the log's time is ahead of the clock, so keys do not expire and seasons do not end; if the clock is right, send CLOCK REWIND",
			"ahead_by", now.LogAhead.Round(time.Second))
	}
	return now
}

// checkDowntime guards a sole voter that starts with a wrong clock, which nothing else
// could contradict. It lets the start pass unless data would be lost.
func (n *Node) checkDowntime() error {
	now, lastRan := n.now(), n.currentIdentity().LastRan
	downtime := time.Duration(now-lastRan) * time.Millisecond
	if n.TrustClock || lastRan == 0 || downtime <= maxUnconfirmedJump || !n.ClusterStatus().isSoleVoter() || !n.engine.HasExpired(now) {
		return nil
	}
	return fmt.Errorf("by the system's clock this node last ran %d days ago, and keys would expire or seasons end; "+
		"set the clock, or give --trust-clock if it is right", downtime/(24*time.Hour))
}

// noteRunning keeps the time for checkDowntime up to date to within an hour.
func (n *Node) noteRunning() error {
	now := n.now()
	if age := time.Duration(now-n.currentIdentity().LastRan) * time.Millisecond; age.Abs() < time.Hour {
		return nil
	}
	return n.changeIdentity(func(id *identity) { id.LastRan = now })
}
