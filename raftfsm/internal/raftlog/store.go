// Package raftlog is the log as Raft sees it. Raft limits what it reads ahead and what
// it keeps after a snapshot by the count of entries; this package limits both by bytes.
package raftlog

import (
	"errors"
	"sync/atomic"
	"time"
	"weak"

	"github.com/hashicorp/raft"

	"rankd/raftfsm/internal/snapstore"
)

// EntryOverheadBytes is about what the log adds to the data of each entry on disk.
const EntryOverheadBytes = 64

// Options configures New.
type Options struct {
	Snapshots *snapstore.Store
	// Members returns the members for whose sake entries may outlive a snapshot.
	Members func() []Member
	// OnBarrier is called for each barrier that is stored. A barrier takes space in the
	// log, but the state machine never sees it.
	OnBarrier func()
	// OnSync, unless it is nil, is told how long each write to the log took.
	OnSync func(took time.Duration)
}

// Store is a raft.LogStore in front of the log on disk.
//
// Store does not implement raft.MonotonicLogStore. Raft would then empty the log after
// installing a snapshot but remember the log's old end. It would refuse the entries that
// follow, and the leader would send the same snapshot for ever.
type Store struct {
	raft.LogStore
	options Options
	headers headerCache
	// lastDeleted stands in for the last entry that DeleteThrough has deleted, or is nil. With it, later
	// snapshots can keep the log for a follower that has exactly the entries up to that one.
	lastDeleted atomic.Pointer[raft.Log]
}

// New wraps the log on disk.
func New(log raft.LogStore, options Options) *Store { return &Store{LogStore: log, options: options} }

// GetLog gives only the header of a large command.
//
// GetLog also makes up the last entry that the snapshot covers if the log lacks it, because
// Raft compares that entry's term before it appends.
func (s *Store) GetLog(index uint64, entry *raft.Log) error {
	_, err := s.peek(index, entry)
	if errors.Is(err, raft.ErrLogNotFound) && index > 1 {
		if lastIndex, term := s.options.Snapshots.LastEntry(); lastIndex == index {
			*entry = *standIn(index, term)
			return nil
		}
	}
	return err
}

// standIn makes up a deleted entry. A deletion can come between Raft's reads for one append, so Raft may
// try to send the result. It therefore looks like a header, whose data the transport then fails to load.
func standIn(index, term uint64) *raft.Log {
	return &raft.Log{Index: index, Term: term, Type: raft.LogCommand}
}

// peek reads an entry, or only its header if it is large, and returns the size of the entry's data.
func (s *Store) peek(index uint64, entry *raft.Log) (dataBytes int, err error) {
	found, generation := s.headers.get(index)
	if found == nil {
		if err := s.LogStore.GetLog(index, entry); err != nil {
			if deleted := s.lastDeleted.Load(); errors.Is(err, raft.ErrLogNotFound) && deleted != nil && deleted.Index == index {
				*entry = *deleted
				return 0, nil
			}
			return 0, err
		}
		found = headerOf(entry)
		if found == nil {
			return len(entry.Data), nil
		}
		s.headers.put(found, generation)
	}
	*entry = found.entry
	return found.dataBytes, nil
}

// StoreLogs stores entries, and caches the headers of the large entries.
func (s *Store) StoreLogs(entries []*raft.Log) error {
	for _, entry := range entries {
		if entry.Type == raft.LogBarrier {
			s.options.OnBarrier()
		}
	}
	if s.options.OnSync != nil {
		started := time.Now()
		defer func() { s.options.OnSync(time.Since(started)) }()
	}
	_, generation := s.headers.get(0)
	if err := s.LogStore.StoreLogs(entries); err != nil {
		return err
	}
	for _, entry := range entries {
		if large := headerOf(entry); large != nil {
			if large.dataBytes > minSharedBytes {
				large.whole = weak.Make(entry)
			}
			s.headers.put(large, generation)
		}
	}
	return nil
}

// DeleteRange spares the entries that followers still need when Raft truncates the log after
// a snapshot. A range that reaches past the snapshot conflicts with the leader's log, and
// is deleted in full.
func (s *Store) DeleteRange(from, to uint64) error {
	if latest, _, _ := s.options.Snapshots.Latest(); to <= latest.Index && s.matches(latest) {
		to = min(to, s.lastUnneeded(latest))
	}
	defer s.headers.deleteRange(from, to)
	return s.LogStore.DeleteRange(from, to)
}

// DeleteThrough deletes every entry that a stored snapshot covers, even those that followers still need.
func (s *Store) DeleteThrough(snapshot raft.SnapshotMeta) error {
	// Raft turns to the snapshot only when a read fails, and it reads no other entry before it sends the first.
	if snapshot.Index > 1 {
		s.lastDeleted.Store(standIn(snapshot.Index, snapshot.Term))
	}
	defer s.headers.deleteRange(0, snapshot.Index)
	return s.LogStore.DeleteRange(0, snapshot.Index)
}

// matches reports whether the log holds the last entry of a snapshot. It does not when
// a snapshot from the leader has replaced this log's history.
func (s *Store) matches(snapshot raft.SnapshotMeta) bool {
	var entry raft.Log
	_, err := s.peek(snapshot.Index, &entry)
	return err == nil && entry.Term == snapshot.Term
}

// FinishInstall deletes the entries that a snapshot from the leader has replaced, in case
// a crash interrupted the install.
func (s *Store) FinishInstall() error {
	if latest, _, ok := s.options.Snapshots.Latest(); ok && !s.matches(latest) {
		return s.DeleteRange(0, latest.Index)
	}
	return nil
}
