package raftfsm

import (
	"cmp"
	"maps"
	"sync"
	"time"

	"rankd/engine"
)

// Release describes the program that a node runs. It is zero while that is not known.
type Release struct {
	Version string
	// MaxLevel is the highest feature level that the program knows.
	MaxLevel   int
	HoldsLevel bool // the node was told to keep the level as it is
}

// firstRelease is the only one that does not describe itself.
var firstRelease = Release{Version: "0.1.0", MaxLevel: engine.FirstLevel}

func (n *Node) release() Release {
	return Release{Version: n.Version, MaxLevel: engine.NewestLevel, HoldsLevel: n.HoldLevel}
}

// report is what another member has said of itself.
type report struct {
	Release
	clock int // its system's clock in Unix milliseconds, or 0
}

// reports keeps the latest from each member, also of one that is down.
type reports struct {
	mu   sync.Mutex
	byID map[string]report
}

func (r *reports) releaseOf(id string) Release {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.byID[id].Release
}

func (r *reports) update(status ClusterStatus, fresh map[string]report) {
	r.mu.Lock()
	defer r.mu.Unlock()
	kept := maps.Clone(fresh)
	for _, m := range status.Members {
		if _, answered := fresh[m.ID]; !answered {
			kept[m.ID] = r.byID[m.ID]
		}
	}
	r.byID = kept
}

// askMembers returns, by ID, the reports of those among some members that answer now.
func (n *Node) askMembers(members ...MemberStatus) map[string]report {
	var addresses []string
	for _, m := range members {
		if m.ID != n.self.ID {
			addresses = append(addresses, m.Address)
		}
	}
	fresh, cluster := map[string]report{}, n.currentIdentity().Cluster
	for _, answer := range n.survey(n.lifetime, addresses).answers {
		if answer.Cluster == cluster {
			fresh[answer.Self.ID] = report{cmp.Or(answer.Release, firstRelease), answer.Clock}
		}
	}
	return fresh
}

// pollMembers learns the other members' releases and clocks, and returns the fresh reports.
func (n *Node) pollMembers(status ClusterStatus) map[string]report {
	started := time.Now()
	fresh := n.askMembers(status.Members...)
	n.reports.update(status, fresh)
	if time.Since(started) < clockTolerance/2 { // After a pause of this process their clocks would seem behind.
		n.reviewClock(status, fresh)
	}
	return fresh
}

// watchMembers runs on every node, so that a new leader knows already whether its clock is right.
func (n *Node) watchMembers() {
	const interval = time.Second
	var clocks ClockStatus
	for n.pause(interval) {
		n.reviewMembers()
		clocks = n.logClockChanges(clocks)
		if err := n.noteRunning(); err != nil {
			n.Logger.Error("cannot store the node's identity", "error", err)
		}
	}
}

func (n *Node) reviewMembers() {
	status := n.ClusterStatus()
	fresh := n.pollMembers(status)
	if n.isLeader() {
		n.raiseLevel(status, fresh)
	}
}
