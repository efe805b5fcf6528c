package raftfsm

import (
	"time"

	"github.com/hashicorp/raft"
)

const (
	// trailingEntries outlive a snapshot, for a follower that is a moment behind.
	trailingEntries = 128
	// More do for one that is further behind, and not silent for too long.
	trailingSilence = 2 * time.Minute
	// Either way the log keeps no more bytes than the snapshot has, which is then
	// the cheaper thing to send, or than this.
	minTrailingBytes = 32 << 20
	// A follower that is installing or catching up gets this many times as much. It needs
	// all that is written during its transfer and restore, or it would start over.
	catchUpFactor = 4
)

// firstNeeded returns the oldest entry that a snapshot should leave in the log.
func (s *logStore) firstNeeded(snapshot raft.SnapshotMeta, members []MemberStatus) uint64 {
	budgetBytes := max(minTrailingBytes, int(snapshot.Size))
	needed := s.reachBack(snapshot.Index, snapshot.Index-min(snapshot.Index, trailingEntries), budgetBytes)
	// The last entry stays whatever its size, or no follower of this snapshot could go on after the next.
	needed = min(needed, snapshot.Index)
	for _, m := range members {
		// The follower's last entry stays too, since the next append names its term.
		has := max(m.MatchIndex, m.Installing)
		if has == 0 || has >= needed || m.Installing == 0 && !m.answeredWithin(trailingSilence) {
			continue
		}
		allowedBytes := budgetBytes
		if m.Installing != 0 || m.LastError == "" {
			allowedBytes *= catchUpFactor
		}
		// A part of what the follower lacks would be of no use to it.
		if s.reachBack(snapshot.Index, has, allowedBytes) == has {
			needed = has
		}
	}
	return needed
}

// reachBack returns the first entry, no older than floor, from which the log up to last fits a budget.
func (s *logStore) reachBack(last, floor uint64, budgetBytes int) uint64 {
	var entry raft.Log
	for index := last; index >= max(floor, 1); index-- {
		dataBytes, err := s.peek(index, &entry)
		budgetBytes -= dataBytes + entryOverheadBytes
		if err != nil || budgetBytes < 0 {
			return index + 1
		}
	}
	return max(floor, 1)
}
