package cluster

import (
	"cmp"
	"context"
	"sync"
	"time"

	"rankd/raftfsm/internal/clock"
)

// Report is what another member has said of itself.
type Report struct {
	Release
	clock int // the member's system clock in Unix milliseconds, or 0 if it gave none
}

// Monitor polls the other members for their releases and their clocks.
type Monitor struct {
	lifetime context.Context
	group    *Group
	identity *Identity
	prober   prober
	clock    *clock.Clock
}

// Ask returns, by ID, the reports of the given members that answer now. It leaves out this node.
func (m *Monitor) Ask(members ...MemberStatus) map[string]Report {
	var addresses []string
	for _, member := range members {
		if member.ID != m.group.Self().ID {
			addresses = append(addresses, member.Address)
		}
	}
	reports := map[string]Report{}
	cluster := m.identity.current().Cluster
	for _, answer := range m.prober.probe(m.lifetime, addresses...).answers {
		if answer.Cluster == cluster {
			reports[answer.Self.ID] = Report{Release: cmp.Or(answer.Release, FirstRelease()), clock: answer.Clock}
		}
	}
	return reports
}

// Poll asks all members of a status, remembers their releases, and reviews this node's
// clock against theirs. It returns the reports of the members that answered.
func (m *Monitor) Poll(status Status) map[string]Report {
	started := time.Now()
	reports := m.Ask(status.Members...)
	m.group.releases.update(status.Members, reports)
	// If this process was paused during the poll, the reported clocks would seem to be behind.
	if time.Since(started) < clock.Tolerance/2 {
		m.reviewClock(status, reports)
	}
	return reports
}

func (m *Monitor) reviewClock(status Status, reports map[string]Report) {
	var others []int
	for id, report := range reports {
		if member, _ := status.byID(id); member.Voter && report.clock != 0 {
			others = append(others, report.clock)
		}
	}
	self, _ := status.byID(status.Self.ID)
	m.clock.Review(others, status.voters(), self.Voter)
}

// confirmClock runs before this node leads, because its clock may have been wrong from the start.
// Voters of the first release report no clock, so the poll is useful only if they are a minority.
func (m *Monitor) confirmClock() {
	status := m.group.Status()
	silent := status.countVoters(func(member MemberStatus) bool { return member.Release == FirstRelease() })
	reporting := status.voters() - silent
	if !m.clock.IsConfirmed() && reporting > silent {
		m.Poll(status)
	}
}

// LeaderStatus returns the leader's view of the cluster, or this node's view if the leader does not answer.
func (m *Monitor) LeaderStatus() Status {
	own := m.group.Status()
	if own.Leader.ID == "" || own.IsLeader() {
		return own
	}
	answers := m.prober.probe(m.lifetime, own.Leader.Address).answers
	if len(answers) != 1 || answers[0].Cluster != own.Cluster {
		return own
	}
	return m.group.withReleases(answers[0])
}

// releaseCache keeps the release that each member last reported, even while the member is down.
type releaseCache struct {
	mu   sync.Mutex
	byID map[string]Release
}

func (c *releaseCache) get(id string) Release {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.byID[id]
}

// update takes in fresh reports, and forgets the nodes that are not members any more.
func (c *releaseCache) update(members []MemberStatus, fresh map[string]Report) {
	c.mu.Lock()
	defer c.mu.Unlock()
	kept := map[string]Release{}
	for _, m := range members {
		kept[m.ID] = c.byID[m.ID]
	}
	for id, report := range fresh {
		kept[id] = report.Release
	}
	c.byID = kept
}
