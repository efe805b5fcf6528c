package cluster

import (
	"errors"
	"slices"
	"strconv"
	"time"

	"rankd/raftfsm/internal/await"
	"rankd/raftfsm/internal/raftlog"
)

const (
	// A purge waits at most this long for followers to receive the entries that it is about to delete.
	followerGrace        = 5 * time.Second
	followerPollInterval = 2 * time.Millisecond
)

// Purge leaves in the data folder only the newest snapshot and the entries that follow it. A follower
// that still lacks an earlier entry then needs that snapshot. Raft must have been started.
func (g *Group) Purge() error {
	latest, _, _ := g.stores.Snapshots.Latest()
	// A snapshot from the leader is stored before it is loaded, and until then the state machine may read earlier entries.
	if g.raft.Stats()["last_snapshot_index"] != strconv.FormatUint(latest.Index, 10) {
		return errors.New("a snapshot from the leader is being installed")
	}
	if err := g.awaitFollowers(latest.Index); err != nil {
		return err
	}
	if err := g.stores.Log.DeleteThrough(latest); err != nil {
		return err
	}
	if err := g.stores.WAL.Purge(); err != nil {
		return err
	}
	return g.stores.Snapshots.Purge()
}

// awaitFollowers gives this leader's healthy followers, and the clients that copy this node's log, time to receive the log up to an index.
func (g *Group) awaitFollowers(index uint64) error {
	isCatchingUp := func(m MemberStatus) bool {
		// A new leader's followers have neither answered nor failed yet.
		return m.MatchIndex < index && m.LastError == "" && (m.IsUp() || m.Silence < 0)
	}
	isReading := func(reader raftlog.Member) bool { return reader.MatchIndex < index && reader.Silence < followerGrace }
	for deadline := time.Now().Add(followerGrace); time.Now().Before(deadline); {
		status := g.Status()
		hasLateFollower := status.IsLeader() && slices.ContainsFunc(status.Members, isCatchingUp)
		if !hasLateFollower && !slices.ContainsFunc(g.stores.Readers.Progress(), isReading) {
			break
		}
		if !await.Sleep(g.lifetime, followerPollInterval) {
			return await.ErrStopping
		}
	}
	return nil
}
