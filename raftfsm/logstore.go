package raftfsm

import (
	"errors"
	"time"
	"weak"

	"github.com/hashicorp/raft"
)

// logStore is the log as Raft sees it. It decides how much a snapshot truncates.
//
// It does not tell Raft that it is monotonic. Raft would then empty it after an
// install but remember its old end, refuse what follows, and be sent the same
// snapshot for ever.
type logStore struct {
	raft.LogStore
	node  *Node
	stubs stubCache
}

// GetLog gives a large command as a stub.
//
// It also stands in for the last entry of the snapshot, whose term Raft compares
// before it appends. That is never sent, since the entry before it is gone too.
func (s *logStore) GetLog(index uint64, entry *raft.Log) error {
	_, err := s.peek(index, entry)
	if errors.Is(err, raft.ErrLogNotFound) && index > 1 {
		if latest, _, _ := s.node.snapshots.Latest(); latest.Index == index {
			*entry = raft.Log{Index: index, Term: latest.Term, Type: raft.LogNoop}
			return nil
		}
	}
	return err
}

// peek reads an entry or its stub, and returns the size of the entry's data.
func (s *logStore) peek(index uint64, entry *raft.Log) (dataBytes int, err error) {
	found, generation := s.stubs.get(index)
	if found == nil {
		if err := s.LogStore.GetLog(index, entry); err != nil {
			return 0, err
		}
		found = stubOf(entry)
		if found == nil {
			return len(entry.Data), nil
		}
		s.stubs.put(found, generation)
	}
	*entry = found.entry
	return found.dataBytes, nil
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
	_, generation := s.stubs.get(0)
	if err := s.LogStore.StoreLogs(entries); err != nil {
		return err
	}
	for _, entry := range entries {
		if large := stubOf(entry); large != nil {
			if large.dataBytes > minSharedBytes {
				large.stored = weak.Make(entry)
			}
			s.stubs.put(large, generation)
		}
	}
	return nil
}

func (s *logStore) DeleteRange(from, to uint64) error {
	// What lies past the snapshot is a conflict, and goes as asked.
	if latest, _, _ := s.node.snapshots.Latest(); to <= latest.Index && s.leadsTo(latest) {
		to = min(to, s.lastUnneeded(latest))
	}
	defer s.stubs.deleteRange(from, to)
	return s.LogStore.DeleteRange(from, to)
}

// leadsTo is false when a snapshot from the leader has replaced this log's history.
func (s *logStore) leadsTo(snapshot raft.SnapshotMeta) bool {
	var entry raft.Log
	_, err := s.peek(snapshot.Index, &entry)
	return err == nil && entry.Term == snapshot.Term
}

// dropReplaced finishes an install that a crash has interrupted.
func (s *logStore) dropReplaced() error {
	if latest, _, ok := s.node.snapshots.Latest(); ok && !s.leadsTo(latest) {
		return s.DeleteRange(0, latest.Index)
	}
	return nil
}

func (s *logStore) lastUnneeded(snapshot raft.SnapshotMeta) uint64 {
	members := s.node.ClusterStatus().Members
	if len(members) <= 1 || s.node.room.isLow() {
		return snapshot.Index
	}
	return s.firstNeeded(snapshot, members) - 1
}
