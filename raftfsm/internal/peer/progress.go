package peer

import (
	"fmt"
	"log/slog"
	"time"

	"github.com/hashicorp/raft"
)

// Calls to a follower may fail for this long without a warning, as they do when the follower restarts.
const failureGrace = 3 * time.Second

// Progress is what a leader knows of a follower.
type Progress struct {
	Term       uint64
	MatchIndex uint64
	// Installing is the index of the snapshot that is on its way, or 0.
	Installing uint64
	Contact    time.Time
	// LastError says why replication to the follower fails. It is empty while replication works.
	LastError string
	// Looping is set if the snapshot on its way has been sent before. That happens when the
	// follower's divergent log ends exactly at the snapshot's index, and only a newer snapshot helps.
	Looping   bool
	installed uint64

	// Heartbeats may get through while entries and snapshots do not, so the two kinds
	// of failure are kept apart.
	heartbeats, replication failure
}

type callKind string

const (
	heartbeatCall callKind = "a heartbeat"
	appendCall    callKind = "log entries"
	snapshotCall  callKind = "a snapshot"
)

// failure is zero while calls work.
type failure struct {
	call  callKind
	since time.Time // when the first of the consecutive failed calls began
	err   error
}

// Progress is zero for a follower that has not been called in this term.
func (t *Transport) Progress(id raft.ServerID, term uint64) Progress {
	t.mu.Lock()
	defer t.mu.Unlock()
	p := t.progress[id]
	if p.Term != term {
		return Progress{}
	}
	for _, f := range []failure{p.replication, p.heartbeats} {
		if f.err != nil {
			p.LastError = fmt.Sprintf("cannot send %s: %v", f.call, f.err)
		}
	}
	return p
}

func (t *Transport) note(id raft.ServerID, term uint64, change func(*Progress)) {
	t.mu.Lock()
	defer t.mu.Unlock()
	p := t.progress[id]
	if p.Term < term {
		p = Progress{Term: term}
	}
	if p.Term == term {
		change(&p)
		t.progress[id] = p
	}
}

func (t *Transport) noteAnswer(id raft.ServerID, term, lastIndex uint64, success bool) {
	t.note(id, term, func(p *Progress) {
		p.Contact = time.Now()
		p.heartbeats = failure{}
		// A follower that needs a snapshot rejects appends. A rejection shows only that appends arrive.
		if lastIndex != 0 && (success || p.replication.call == appendCall) {
			p.replication = failure{}
		}
		if success {
			p.MatchIndex = max(p.MatchIndex, lastIndex)
		}
	})
}

func (t *Transport) noteFailure(id raft.ServerID, to raft.ServerAddress, term uint64, f failure) {
	isLasting := false
	t.note(id, term, func(p *Progress) {
		recorded := &p.replication
		if f.call == heartbeatCall {
			if p.Installing != 0 {
				return // A node of the first release answers no heartbeat while it installs a snapshot.
			}
			recorded = &p.heartbeats
		}
		if recorded.err != nil {
			f.since = recorded.since
		}
		*recorded = f
		isLasting = f.call == snapshotCall || time.Since(f.since) >= failureGrace
	})
	if isLasting && !t.IsShutdown() && t.options.Leads(term, to) {
		t.logger.Log(slog.LevelWarn, "cannot send "+string(f.call), MemberAt(to).Name, "error", f.err)
	}
}
