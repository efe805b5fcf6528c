package peer

import (
	"io"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/raft"

	"rankd/raftfsm/internal/ratelog"
)

const pooledStreams = 2

// Raft is what the transport asks of the raft.Raft that uses it.
type Raft interface {
	CurrentTerm() uint64
	LastIndex() uint64
	CommitIndex() uint64
	AppliedIndex() uint64
	Stats() map[string]string
}

// TransportOptions configures NewTransport. Every field must be set.
type TransportOptions struct {
	Logger hclog.Logger
	// Log gives entries with their data.
	Log raft.LogStore
	// IsHeaderOnly reports whether Raft has an entry without its data.
	IsHeaderOnly func(*raft.Log) bool
	// BatchEntries is Raft's MaxAppendEntries.
	BatchEntries int
	// SnapshotEnd returns the index and the term of the last entry that this node's snapshot covers, or zeros.
	SnapshotEnd func() (index, term uint64)
	// Leads reports whether this node still replicates to an address in a term.
	Leads func(term uint64, to raft.ServerAddress) bool
}

// Transport is Raft's transport. It tracks each follower's progress, which Raft does not expose.
type Transport struct {
	*raft.NetworkTransport
	options TransportOptions
	logger  *ratelog.Logger
	inbox   *inbox
	started chan struct{} // closed once raft is set
	raft    Raft
	early   earlyAppends

	mu       sync.Mutex
	progress map[raft.ServerID]Progress
}

var _ raft.WithPreVote = (*Transport)(nil)

// NewTransport starts to accept Raft's streams. Raft's shutdown closes the transport.
func (l *Link) NewTransport(options TransportOptions) *Transport {
	// Pipelining is off: it gains nothing with one entry in flight, and it would bypass AppendEntries.
	// Raft gets no timeout, because its timeout would cover a whole call. The streams set their own deadlines.
	network := raft.NewNetworkTransportWithConfig(&raft.NetworkTransportConfig{
		Stream: l.streams, Logger: options.Logger, MaxPool: pooledStreams, MaxRPCsInFlight: 1, MsgpackUseNewTimeFormat: true,
	})
	return &Transport{
		NetworkTransport: network, options: options, logger: l.logger, started: make(chan struct{}),
		inbox:    newInbox(options.BatchEntries, options.SnapshotEnd, l.streams.lifetime.Done()),
		early:    earlyAppends{idle: map[raft.ServerID]idleFollower{}, sent: map[raft.ServerID]*earlyAppend{}},
		progress: map[raft.ServerID]Progress{},
	}
}

// Start takes the Raft that was made with this transport. Incoming calls and outgoing appends wait until then.
func (t *Transport) Start(r Raft) {
	t.raft, t.inbox.raft = r, r
	close(t.started)
	t.NetworkTransport.SetHeartbeatHandler(t.inbox.passHeartbeat)
	go t.inbox.run(t.NetworkTransport.Consumer())
}

// NoteCommit tells this follower's Raft that the leader of a term has committed up to an index.
// It never waits, and may drop the notice, because the leader's next append says the same.
func (t *Transport) NoteCommit(term, index uint64) {
	select {
	case t.inbox.commits <- commitNotice{term, index}:
	default:
	}
}

// Consumer implements raft.Transport.
func (t *Transport) Consumer() <-chan raft.RPC { return t.inbox.calls }

// SetHeartbeatHandler does nothing, which leaves heartbeats to Raft's main loop. Raft's fast path
// for heartbeats can race with that loop.
func (t *Transport) SetHeartbeatHandler(func(raft.RPC)) {}

// AppendEntries implements raft.Transport.
func (t *Transport) AppendEntries(id raft.ServerID, to raft.ServerAddress, request *raft.AppendEntriesRequest, answer *raft.AppendEntriesResponse) error {
	<-t.started
	started := time.Now()
	isHeartbeat := lastIndexOf(request) == 0
	var early *earlyAppend
	if !isHeartbeat {
		early = t.early.claim(id, to, request)
	}
	var err error
	if early != nil {
		request.Entries, *answer, err = early.request.Entries, early.answer, early.err
	} else {
		if err := t.resizeAppend(request); err != nil {
			return err
		}
		err = t.NetworkTransport.AppendEntries(id, to, request, answer)
	}
	switch {
	case err == nil:
		if answer.Success && !isHeartbeat {
			t.early.noteAccepted(id, to, request)
		}
		t.noteAnswer(id, request.Term, lastIndexOf(request), answer.Success)
	case isHeartbeat:
		t.noteFailure(id, to, request.Term, failure{heartbeatCall, started, err})
	default:
		t.noteFailure(id, to, request.Term, failure{appendCall, started, err})
		t.awaitContact(id, to, request.Term)
	}
	return err
}

// InstallSnapshot implements raft.Transport.
func (t *Transport) InstallSnapshot(id raft.ServerID, to raft.ServerAddress, request *raft.InstallSnapshotRequest, answer *raft.InstallSnapshotResponse, data io.Reader) error {
	t.note(id, request.Term, func(p *Progress) {
		p.Installing = request.LastLogIndex
		p.Looping = p.installed == request.LastLogIndex
	})
	started := time.Now()
	err := t.NetworkTransport.InstallSnapshot(id, to, request, answer, data)
	if err == nil {
		t.noteAnswer(id, request.Term, request.LastLogIndex, answer.Success)
		t.note(id, request.Term, func(p *Progress) { p.installed = request.LastLogIndex })
	}
	t.note(id, request.Term, func(p *Progress) { p.Installing, p.Looping = 0, false })
	if err != nil {
		t.noteFailure(id, to, request.Term, failure{snapshotCall, started, err})
		t.awaitContact(id, to, request.Term)
	}
	return err
}

// awaitContact holds a failure back until a heartbeat gets through. Raft would otherwise
// back off for up to 10 s, and leave a restarted follower behind for that long.
func (t *Transport) awaitContact(id raft.ServerID, to raft.ServerAddress, term uint64) {
	failedAt := time.Now()
	for t.Progress(id, term).Contact.Before(failedAt) && !t.IsShutdown() && t.options.Leads(term, to) {
		time.Sleep(10 * time.Millisecond)
	}
}

// RequestVote implements raft.Transport.
func (t *Transport) RequestVote(id raft.ServerID, to raft.ServerAddress, request *raft.RequestVoteRequest, answer *raft.RequestVoteResponse) error {
	return retryOnStaleStream(func() error { return t.NetworkTransport.RequestVote(id, to, request, answer) })
}

// RequestPreVote implements raft.WithPreVote.
func (t *Transport) RequestPreVote(id raft.ServerID, to raft.ServerAddress, request *raft.RequestPreVoteRequest, answer *raft.RequestPreVoteResponse) error {
	return retryOnStaleStream(func() error { return t.NetworkTransport.RequestPreVote(id, to, request, answer) })
}

// TimeoutNow implements raft.Transport.
func (t *Transport) TimeoutNow(id raft.ServerID, to raft.ServerAddress, request *raft.TimeoutNowRequest, answer *raft.TimeoutNowResponse) error {
	return retryOnStaleStream(func() error { return t.NetworkTransport.TimeoutNow(id, to, request, answer) })
}

// retryOnStaleStream repeats a call that fails at once. Pooled streams die unnoticed
// between elections, and each dead stream would otherwise cost a round of voting.
func retryOnStaleStream(call func() error) (err error) {
	started := time.Now()
	for range pooledStreams + 1 {
		err = call()
		if err == nil || time.Since(started) > time.Second {
			break
		}
	}
	return err
}
