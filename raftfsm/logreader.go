package raftfsm

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"

	"github.com/hashicorp/raft"
	"github.com/zeebo/xxh3"
)

// ErrLogGap means that this node's log does not go on from a cursor.
var ErrLogGap = errors.New("the log does not go on from this cursor")

// LogPage is a stretch of the committed log.
type LogPage struct {
	// The page covers the indexes above After and up to Last. Raft's own entries are left out.
	After, Last uint64
	Entries     []LogEntry
	Cursor      string // asks for the next page
	Time        int    // the leader's clock, in Unix milliseconds
	// IsCurrent says that the log up to Last holds every write that was answered before Time.
	IsCurrent bool
}

// LogEntry holds what Engine.Replay takes.
type LogEntry struct {
	Index uint64
	Data  []byte
}

// logCursor names the last entry that a reader has. An index alone would not do, because a data
// folder that was copied back from an earlier day writes other entries at the same indexes.
type logCursor struct {
	reader, cluster uint64
	index, term     uint64
	proposal        uint64 // a hash of the entry's proposal ID, or 0 if only a snapshot had the entry
}

const logCursorFormat = "%x-%x-%x-%x-%x"

func (c logCursor) String() string {
	return fmt.Sprintf(logCursorFormat, c.reader, c.cluster, c.index, c.term, c.proposal)
}

func (c *logCursor) moveTo(entry *raft.Log) {
	c.index, c.term, c.proposal = entry.Index, entry.Term, xxh3.Hash(entry.Extensions)
}

// ReadLog returns the committed entries after a cursor, which any node of the cluster may have given. The
// empty cursor starts no later than any snapshot that this node saves afterwards. A page has
// at most maxBytes of data, or else a single entry.
func (n *Node) ReadLog(cursor string, maxBytes int) (page LogPage, err error) {
	if !n.serving.Load() {
		return page, ErrLoading
	}
	now, err := n.catchUpWithTime()
	if err != nil {
		return page, err
	}
	status := n.cluster.Group.Status()
	at := logCursor{cluster: xxh3.HashString(status.Cluster)}
	if cursor == "" {
		at, err = n.startLogCursor(at)
	} else {
		at, err = n.checkLogCursor(cursor, at.cluster, status.CommitIndex)
	}
	if err != nil {
		return page, err
	}
	n.storage.Readers.Note(at.reader, at.index)
	page = LogPage{After: at.index, Time: now}
	for at.index < status.CommitIndex {
		var entry raft.Log
		if err := n.storage.WAL.GetLog(at.index+1, &entry); errors.Is(err, raft.ErrLogNotFound) {
			return page, fmt.Errorf("%w: a snapshot has replaced entry %d", ErrLogGap, at.index+1)
		} else if err != nil {
			return page, err
		}
		if entry.Type == raft.LogCommand {
			const entryOverheadBytes = 32
			maxBytes -= len(entry.Data) + entryOverheadBytes
			if maxBytes < 0 && len(page.Entries) > 0 {
				break
			}
			page.Entries = append(page.Entries, LogEntry{entry.Index, entry.Data})
		}
		at.moveTo(&entry)
	}
	page.Last, page.Cursor, page.IsCurrent = at.index, at.String(), at.index >= status.CommitIndex
	return page, nil
}

// catchUpWithTime returns the leader's clock, because that is the one that entries carry.
func (n *Node) catchUpWithTime() (now int, err error) {
	now = n.clock.Now()
	if n.barrier.isCurrent() {
		return now, nil
	}
	point, err := n.barrier.catchUps.wait()
	return cmp.Or(point.Time, now), err
}

func (n *Node) startLogCursor(at logCursor) (logCursor, error) {
	at.reader = rand.Uint64()
	var entry raft.Log
	err := n.storage.WAL.GetLog(n.machine.appliedIndex.Load(), &entry)
	if err != nil && !errors.Is(err, raft.ErrLogNotFound) {
		return at, err
	}
	// The snapshot is looked at second, so that it covers an entry that was just deleted.
	at.index, at.term = n.storage.Snapshots.LastEntry()
	if err == nil && entry.Index >= at.index {
		at.moveTo(&entry)
	}
	return at, nil
}

func (n *Node) checkLogCursor(cursor string, cluster, commitIndex uint64) (at logCursor, err error) {
	if _, err := fmt.Sscanf(cursor, logCursorFormat, &at.reader, &at.cluster, &at.index, &at.term, &at.proposal); err != nil {
		return at, errors.New("invalid cursor")
	}
	if at.cluster != cluster {
		return at, fmt.Errorf("%w: it is of another cluster, or the data has been restored", ErrLogGap)
	}
	var entry raft.Log
	err = n.storage.WAL.GetLog(at.index, &entry)
	if err != nil && !errors.Is(err, raft.ErrLogNotFound) {
		return at, err
	}
	snapshotIndex, snapshotTerm := n.storage.Snapshots.LastEntry()
	differs := at.index > max(commitIndex, snapshotIndex) || at.index == snapshotIndex && at.term != snapshotTerm
	if err == nil {
		differs = differs || at.term != entry.Term || at.proposal != 0 && at.proposal != xxh3.Hash(entry.Extensions)
	}
	if differs {
		return at, fmt.Errorf("%w: the data has gone back to an earlier state", ErrLogGap)
	}
	return at, nil
}
