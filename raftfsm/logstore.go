package raftfsm

import (
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/hashicorp/raft"
)

const (
	// trailingEntries outlive a snapshot, for a follower that is a moment behind.
	trailingEntries = 128
	// For one that is further behind, and not silent for too long, the log reaches
	// back over some more snapshots.
	trailingSnapshots = 4
	trailingSilence   = 2 * time.Minute
)

// logStore is the log as Raft sees it. It decides how much a snapshot truncates.
//
// It does not tell Raft that it is monotonic. Raft would then empty it after an
// install but remember its old end, refuse what follows, and be sent the same
// snapshot for ever.
type logStore struct {
	raft.LogStore
	node *Node

	mu      sync.Mutex
	indexes []uint64 // of the latest snapshots, oldest first
}

// GetLog stands in for the last entry of the snapshot, whose term Raft compares
// before it appends. It is never sent, since the entry before it is gone too.
func (s *logStore) GetLog(index uint64, entry *raft.Log) error {
	err := s.LogStore.GetLog(index, entry)
	if errors.Is(err, raft.ErrLogNotFound) && index > 1 {
		if latest, _, _ := s.node.snapshots.Latest(); latest.Index == index {
			*entry = raft.Log{Index: index, Term: latest.Term, Type: raft.LogNoop}
			return nil
		}
	}
	return err
}

// StoreLogs counts barriers, which take space though they are never applied.
func (s *logStore) StoreLogs(entries []*raft.Log) error {
	for _, entry := range entries {
		if entry.Type == raft.LogBarrier {
			s.node.saver.noteApplied(backlog{sizeBytes: entryOverheadBytes})
		}
	}
	if observer := s.node.Observer; observer != nil {
		defer func(start time.Time) { observer.ObserveSync(time.Since(start)) }(time.Now())
	}
	return s.LogStore.StoreLogs(entries)
}

func (s *logStore) DeleteRange(from, to uint64) error {
	// What lies past the snapshot is a conflict, and goes as asked.
	if latest, _, _ := s.node.snapshots.Latest(); to <= latest.Index && s.leadsTo(latest) {
		to = min(to, s.lastUnneeded(latest.Index))
	}
	return s.LogStore.DeleteRange(from, to)
}

// leadsTo is false when a snapshot from the leader has replaced this log's history.
func (s *logStore) leadsTo(snapshot raft.SnapshotMeta) bool {
	var entry raft.Log
	return s.LogStore.GetLog(snapshot.Index, &entry) == nil && entry.Term == snapshot.Term
}

// dropReplaced finishes an install that a crash has interrupted.
func (s *logStore) dropReplaced() error {
	if latest, _, ok := s.node.snapshots.Latest(); ok && !s.leadsTo(latest) {
		return s.LogStore.DeleteRange(0, latest.Index)
	}
	return nil
}

func (s *logStore) lastUnneeded(snapshotIndex uint64) uint64 {
	status := s.node.ClusterStatus()
	if len(status.Members) <= 1 || s.node.room.isLow() {
		return snapshotIndex
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.indexes = append(s.indexes, snapshotIndex)
	s.indexes = slices.Delete(s.indexes, 0, max(0, len(s.indexes)-trailingSnapshots-1))
	var floor uint64
	if len(s.indexes) > trailingSnapshots {
		floor = s.indexes[0]
	}
	needed := snapshotIndex - min(snapshotIndex, trailingEntries)
	for _, m := range status.Members {
		if has := max(m.MatchIndex, m.Installing); has >= max(floor, 1) && (m.Installing != 0 || m.answeredWithin(trailingSilence)) {
			needed = min(needed, has)
		}
	}
	return max(needed, 1) - 1
}
