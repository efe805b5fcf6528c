package peer

import (
	"slices"
	"sync"

	"github.com/hashicorp/raft"
)

// earlyAppends lets followers sync an entry while the leader does, as section 10.2.1 of the Raft
// thesis describes. Raft itself sends an entry only after it has stored the entry.
//
// Raft learns of an early append only when it asks to send the same entries, so it still commits
// nothing that the leader has not synced. A leader that loses the entries in a crash
// never leads in that term again, and so cannot put other entries in their place.
type earlyAppends struct {
	mu sync.Mutex
	// idle holds the followers that accepted their latest append, and have no other on its way.
	idle map[raft.ServerID]idleFollower
	// sent holds the early appends that Raft has yet to ask for.
	sent map[raft.ServerID]*earlyAppend
}

type idleFollower struct {
	address raft.ServerAddress
	next    raft.AppendEntriesRequest // an empty append that follows the latest one
}

type earlyAppend struct {
	address raft.ServerAddress
	request raft.AppendEntriesRequest

	done   chan struct{} // closed once the following fields are set
	answer raft.AppendEntriesResponse
	err    error
}

// WithEarlyAppends wraps the log that Raft gets, so that the transport sees entries before they are stored.
func (t *Transport) WithEarlyAppends(log raft.LogStore) raft.LogStore { return earlyLog{log, t} }

type earlyLog struct {
	raft.LogStore
	transport *Transport
}

func (l earlyLog) StoreLogs(entries []*raft.Log) error {
	l.transport.sendEarly(entries)
	return l.LogStore.StoreLogs(entries)
}

// sendEarly takes entries that this node is about to store. If this node leads, it starts to
// send them to each follower that has all earlier entries. It does not wait.
func (t *Transport) sendEarly(entries []*raft.Log) {
	t.early.mu.Lock()
	defer t.early.mu.Unlock()
	if len(t.early.idle) == 0 || !maySendEarly(entries) {
		return
	}
	entries = cloneEntries(entries)
	for id, follower := range t.early.idle {
		delete(t.early.idle, id)
		request, first := follower.next, entries[0]
		if request.Term != t.raft.CurrentTerm() || request.Term != first.Term || request.PrevLogEntry+1 != first.Index {
			continue
		}
		request.Entries = entries
		request.LeaderCommitIndex = min(t.raft.CommitIndex(), request.PrevLogEntry)
		call := &earlyAppend{address: follower.address, request: request, done: make(chan struct{})}
		t.early.sent[id] = call
		go func() {
			defer close(call.done)
			call.err = t.NetworkTransport.AppendEntries(id, call.address, &call.request, &call.answer)
		}()
	}
}

// maySendEarly leaves out configurations, so that no follower acts on one before its leader does.
// It also leaves out large entries, because copying them would hold up Raft's main loop.
func maySendEarly(entries []*raft.Log) bool {
	const maxBytes = 2 << 20
	sizeBytes := 0
	for _, entry := range entries {
		if entry.Type == raft.LogConfiguration {
			return false
		}
		sizeBytes += len(entry.Data) + entryOverheadBytes
	}
	return len(entries) > 0 && sizeBytes <= maxBytes
}

// cloneEntries is needed because an append to a slow follower may outlast the proposal that owns the bytes.
func cloneEntries(entries []*raft.Log) []*raft.Log {
	clones := make([]*raft.Log, len(entries))
	for i, entry := range entries {
		clone := *entry
		clone.Data, clone.Extensions = slices.Clone(entry.Data), slices.Clone(entry.Extensions)
		clones[i] = &clone
	}
	return clones
}

// claim waits for the early append to a follower, if there is one. It returns that append if it
// can stand for the start of Raft's request, and otherwise nil. The follower is no longer idle.
func (e *earlyAppends) claim(id raft.ServerID, to raft.ServerAddress, request *raft.AppendEntriesRequest) *earlyAppend {
	e.mu.Lock()
	call := e.sent[id]
	delete(e.sent, id)
	delete(e.idle, id)
	e.mu.Unlock()
	if call == nil || call.address != to || call.request.Term != request.Term {
		return nil
	}
	<-call.done
	// Raft stores a batch as a whole, so it has synced all of the entries if it asks to send the first.
	if len(request.Entries) == 0 || request.PrevLogEntry != call.request.PrevLogEntry {
		return nil
	}
	return call
}

func (e *earlyAppends) noteAccepted(id raft.ServerID, to raft.ServerAddress, request *raft.AppendEntriesRequest) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.idle[id] = idleFollower{address: to, next: emptyAppendAfter(request)}
}
