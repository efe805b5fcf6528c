package raftlog

import (
	"time"

	"github.com/hashicorp/raft"
)

const (
	// This many entries outlive a snapshot, for a follower that is a moment behind.
	trailingEntries = 128
	// More entries are kept for a follower that is further behind, unless it has been silent for this long.
	maxSilence = 2 * time.Minute
	// In both cases the kept entries take no more bytes than the snapshot, which would
	// otherwise be cheaper to send. A smaller snapshot counts as having this size.
	minTrailingBytes = 32 << 20
	// A follower that is installing or catching up is allowed this many times as many bytes.
	// It needs every entry that is written during its transfer and restore, or it would start over.
	catchUpFactor = 4
)

// Member is what the leader knows of a member's progress.
type Member struct {
	MatchIndex uint64
	Installing uint64        // the index of the snapshot that is on its way to the member, or 0
	Silence    time.Duration // negative if the member has not answered
	Failing    bool          // replication to the member fails
}

func (m Member) isGone() bool { return m.Installing == 0 && (m.Silence < 0 || m.Silence >= maxSilence) }

func (s *Store) lastUnneeded(snapshot raft.SnapshotMeta) uint64 {
	members := s.options.Members()
	if len(members) <= 1 {
		return snapshot.Index
	}
	return s.firstNeeded(snapshot, members) - 1
}

// firstNeeded returns the oldest entry that a snapshot should leave in the log.
func (s *Store) firstNeeded(snapshot raft.SnapshotMeta, members []Member) uint64 {
	budgetBytes := max(minTrailingBytes, int(snapshot.Size))
	needed := s.oldestWithin(budgetBytes, snapshot.Index-min(snapshot.Index, trailingEntries), snapshot.Index)
	// The snapshot's last entry stays whatever its size. Without that entry, a follower that
	// installs this snapshot could not go on once the leader has taken the next snapshot.
	needed = min(needed, snapshot.Index)
	for _, m := range members {
		// The follower's last entry stays too, because the next append names that entry's term.
		last := max(m.MatchIndex, m.Installing)
		if last == 0 || last >= needed || m.isGone() {
			continue
		}
		allowedBytes := budgetBytes
		if m.Installing != 0 || !m.Failing {
			allowedBytes *= catchUpFactor
		}
		// The follower needs all of the entries that it lacks. Keeping only some would not help it.
		if s.oldestWithin(allowedBytes, last, snapshot.Index) == last {
			needed = last
		}
	}
	return needed
}

// oldestWithin returns the lowest index, no lower than floor, from which the entries up to last fit a budget.
func (s *Store) oldestWithin(budgetBytes int, floor, last uint64) uint64 {
	var entry raft.Log
	for index := last; index >= max(floor, 1); index-- {
		dataBytes, err := s.peek(index, &entry)
		budgetBytes -= dataBytes + EntryOverheadBytes
		if err != nil || budgetBytes < 0 {
			return index + 1
		}
	}
	return max(floor, 1)
}
