package raftfsm

import (
	"slices"

	"rankd/engine"
)

// raiseLevel logs the highest feature level that every member has just said it accepts.
// A member that does not answer keeps the level down, since it may come back as an older version.
func (n *Node) raiseLevel(surveyed ClusterStatus, fresh map[string]report) {
	level, accepted := n.engine.Level(), engine.NewestLevel
	for _, m := range surveyed.Members {
		release := fresh[m.ID].Release
		if m.ID == n.self.ID {
			release = n.release()
		}
		accepted = min(accepted, release.MaxLevel)
		if release.HoldsLevel {
			accepted = level
			break
		}
	}
	// The zone data may be newer than that of the leaders before, so a process checks it once.
	if accepted <= level && (level == engine.FirstLevel || n.seasonsCorrected.Load()) {
		return
	}
	_, _ = n.changeMembers(func(status ClusterStatus) error { // After a failure the next survey tries again.
		if !slices.EqualFunc(status.Members, surveyed.Members, func(a, b MemberStatus) bool { return a.ID == b.ID }) {
			return nil
		}
		if err := n.logChore(chore{level: accepted, correctsSeasons: true}); err != nil {
			return err
		}
		n.seasonsCorrected.Store(true)
		if accepted > level && n.engine.Entries() > 1 {
			n.Logger.Info("raised the feature level; older versions can no longer open this data", "level", accepted)
		}
		return nil
	})
}

// knowsLevel keeps a joiner of an older version from getting a vote. It is about to stop
// at an entry that it cannot read, and would leave the cluster with a dead voter.
func (n *Node) knowsLevel(m MemberStatus) bool {
	return n.askMembers(m)[m.ID].MaxLevel >= n.engine.Level()
}
