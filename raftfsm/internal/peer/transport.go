package peer

import (
	"io"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/raft"
)

const (
	pooledStreams = 2
	// A snapshot gets stallTimeout for each of these.
	snapshotBytesPerTimeout = 10 << 20
	// An append is cut to this size, or to its first entry, so that heartbeats get their turn.
	maxAppendBytes = 8 << 20
)

// Progress is what a leader knows of a follower.
type Progress struct {
	Term       uint64
	MatchIndex uint64
	// Installing is the index of the snapshot that is on its way, or 0.
	Installing uint64
	Contact    time.Time
	// LastError says why replication to the follower fails. It is empty while replication works.
	LastError string
	// Looping says that the snapshot on its way was sent before. A follower whose
	// divergent log ends just at its index can only be helped by a newer one.
	Looping   bool
	installed uint64
}

// Transport is Raft's transport. It notes each follower's progress, which Raft keeps to itself.
type Transport struct {
	*raft.NetworkTransport
	// leads reports whether this node still replicates to an address in a term.
	leads func(term uint64, to raft.ServerAddress) bool

	mu       sync.Mutex
	progress map[raft.ServerID]Progress
}

var _ raft.WithPreVote = (*Transport)(nil)

// NewTransport starts to accept Raft's streams. Raft's shutdown closes it.
func (l *Link) NewTransport(logger hclog.Logger, leads func(term uint64, to raft.ServerAddress) bool) *Transport {
	// With one entry in flight a pipeline gains nothing, and it would bypass AppendEntries.
	network := raft.NewNetworkTransportWithConfig(&raft.NetworkTransportConfig{
		Stream: l.streams, Logger: logger, MaxPool: pooledStreams, MaxRPCsInFlight: 1, Timeout: stallTimeout, MsgpackUseNewTimeFormat: true,
	})
	network.TimeoutScale = snapshotBytesPerTimeout
	return &Transport{NetworkTransport: network, leads: leads, progress: map[raft.ServerID]Progress{}}
}

// SetHeartbeatHandler leaves heartbeats to Raft's main loop, which their fast path can race.
func (t *Transport) SetHeartbeatHandler(func(raft.RPC)) {}

// Progress is zero for a follower that has not answered in this term.
func (t *Transport) Progress(id raft.ServerID, term uint64) Progress {
	t.mu.Lock()
	defer t.mu.Unlock()
	if p := t.progress[id]; p.Term == term {
		return p
	}
	return Progress{}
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

// AppendEntries implements raft.Transport.
func (t *Transport) AppendEntries(id raft.ServerID, to raft.ServerAddress, ask *raft.AppendEntriesRequest, answer *raft.AppendEntriesResponse) error {
	sizeBytes := 0
	for i, entry := range ask.Entries {
		if sizeBytes += len(entry.Data); i > 0 && sizeBytes > maxAppendBytes {
			ask.Entries = ask.Entries[:i] // Raft goes by what is left here.
			break
		}
	}
	reach := ask.PrevLogEntry + uint64(len(ask.Entries))
	err := t.NetworkTransport.AppendEntries(id, to, ask, answer)
	if isHeartbeat := reach == 0; err != nil && !isHeartbeat {
		t.awaitContact(id, to, ask.Term)
	} else if err == nil {
		t.noteAnswer(id, ask.Term, reach, answer.Success)
	}
	return err
}

// InstallSnapshot implements raft.Transport.
func (t *Transport) InstallSnapshot(id raft.ServerID, to raft.ServerAddress, ask *raft.InstallSnapshotRequest, answer *raft.InstallSnapshotResponse, data io.Reader) error {
	t.note(id, ask.Term, func(p *Progress) { p.Installing, p.Looping = ask.LastLogIndex, p.installed == ask.LastLogIndex })
	err := t.NetworkTransport.InstallSnapshot(id, to, ask, answer, data)
	if err == nil {
		t.noteAnswer(id, ask.Term, ask.LastLogIndex, answer.Success)
		t.note(id, ask.Term, func(p *Progress) { p.installed = ask.LastLogIndex })
	}
	if t.note(id, ask.Term, func(p *Progress) { p.Installing, p.Looping = 0, false }); err != nil {
		t.awaitContact(id, to, ask.Term)
	}
	return err
}

func (t *Transport) noteAnswer(id raft.ServerID, term, reach uint64, success bool) {
	t.note(id, term, func(p *Progress) {
		if p.Contact = time.Now(); success {
			p.MatchIndex = max(p.MatchIndex, reach)
		}
	})
}

// awaitContact holds a failure back until a heartbeat gets through. Raft would
// back off for up to 10 s, and leave a restarted follower behind for that long.
func (t *Transport) awaitContact(id raft.ServerID, to raft.ServerAddress, term uint64) {
	for failedAt := time.Now(); t.Progress(id, term).Contact.Before(failedAt) && !t.IsShutdown() && t.leads(term, to); {
		time.Sleep(10 * time.Millisecond)
	}
}

// RequestVote implements raft.Transport.
func (t *Transport) RequestVote(id raft.ServerID, to raft.ServerAddress, ask *raft.RequestVoteRequest, answer *raft.RequestVoteResponse) error {
	return pastStaleStreams(func() error { return t.NetworkTransport.RequestVote(id, to, ask, answer) })
}

// RequestPreVote implements raft.WithPreVote.
func (t *Transport) RequestPreVote(id raft.ServerID, to raft.ServerAddress, ask *raft.RequestPreVoteRequest, answer *raft.RequestPreVoteResponse) error {
	return pastStaleStreams(func() error { return t.NetworkTransport.RequestPreVote(id, to, ask, answer) })
}

// TimeoutNow implements raft.Transport.
func (t *Transport) TimeoutNow(id raft.ServerID, to raft.ServerAddress, ask *raft.TimeoutNowRequest, answer *raft.TimeoutNowResponse) error {
	return pastStaleStreams(func() error { return t.NetworkTransport.TimeoutNow(id, to, ask, answer) })
}

// pastStaleStreams repeats a call that fails at once. Pooled streams die unnoticed
// between elections, and each would otherwise cost a round of voting.
func pastStaleStreams(call func() error) (err error) {
	started := time.Now()
	for range pooledStreams + 1 {
		if err = call(); err == nil || time.Since(started) > time.Second {
			break
		}
	}
	return err
}
