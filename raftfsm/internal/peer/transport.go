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
	AppliedIndex() uint64
	Stats() map[string]string
}

// TransportOptions configures NewTransport. Every field must be set.
type TransportOptions struct {
	Logger hclog.Logger
	// Log gives whole entries, and IsStub picks those that Raft has without their data.
	Log    raft.LogStore
	IsStub func(*raft.Log) bool
	// BatchEntries is Raft's MaxAppendEntries.
	BatchEntries int
	// Leads reports whether this node still replicates to an address in a term.
	Leads func(term uint64, to raft.ServerAddress) bool
}

// Transport is Raft's transport. It notes each follower's progress, which Raft keeps to itself.
type Transport struct {
	*raft.NetworkTransport
	options TransportOptions
	logger  *ratelog.Logger
	inbox   *inbox
	started chan struct{} // guards raft
	raft    Raft

	mu       sync.Mutex
	progress map[raft.ServerID]Progress
}

var _ raft.WithPreVote = (*Transport)(nil)

// NewTransport starts to accept Raft's streams. Raft's shutdown closes it.
func (l *Link) NewTransport(options TransportOptions) *Transport {
	// With one entry in flight a pipeline gains nothing, and it would bypass AppendEntries.
	// Raft gets no timeout, which would cover a whole call: the streams set their own.
	network := raft.NewNetworkTransportWithConfig(&raft.NetworkTransportConfig{
		Stream: l.streams, Logger: options.Logger, MaxPool: pooledStreams, MaxRPCsInFlight: 1, MsgpackUseNewTimeFormat: true,
	})
	return &Transport{
		NetworkTransport: network, options: options, logger: l.logger, started: make(chan struct{}),
		inbox:    newInbox(options.BatchEntries, l.streams.lifetime.Done()),
		progress: map[raft.ServerID]Progress{},
	}
}

// Start lets calls through to the Raft that was made with this transport, and its appends out.
func (t *Transport) Start(r Raft) {
	t.raft, t.inbox.raft = r, r
	close(t.started)
	t.NetworkTransport.SetHeartbeatHandler(t.inbox.passHeartbeat)
	go t.inbox.run(t.NetworkTransport.Consumer())
}

// Consumer implements raft.Transport.
func (t *Transport) Consumer() <-chan raft.RPC { return t.inbox.calls }

// SetHeartbeatHandler leaves heartbeats to Raft's main loop, which their fast path can race.
func (t *Transport) SetHeartbeatHandler(func(raft.RPC)) {}

// AppendEntries implements raft.Transport.
func (t *Transport) AppendEntries(id raft.ServerID, to raft.ServerAddress, ask *raft.AppendEntriesRequest, answer *raft.AppendEntriesResponse) error {
	<-t.started
	if err := t.fill(ask); err != nil {
		return err
	}
	started, reach := time.Now(), reachOf(ask)
	err := t.NetworkTransport.AppendEntries(id, to, ask, answer)
	switch isHeartbeat := reach == 0; {
	case err == nil:
		t.noteAnswer(id, ask.Term, reach, answer.Success)
	case isHeartbeat:
		t.noteFailure(id, to, ask.Term, failure{heartbeatCall, started, err})
	default:
		t.noteFailure(id, to, ask.Term, failure{appendCall, started, err})
		t.awaitContact(id, to, ask.Term)
	}
	return err
}

// InstallSnapshot implements raft.Transport.
func (t *Transport) InstallSnapshot(id raft.ServerID, to raft.ServerAddress, ask *raft.InstallSnapshotRequest, answer *raft.InstallSnapshotResponse, data io.Reader) error {
	t.note(id, ask.Term, func(p *Progress) { p.Installing, p.Looping = ask.LastLogIndex, p.installed == ask.LastLogIndex })
	started := time.Now()
	err := t.NetworkTransport.InstallSnapshot(id, to, ask, answer, data)
	if err == nil {
		t.noteAnswer(id, ask.Term, ask.LastLogIndex, answer.Success)
		t.note(id, ask.Term, func(p *Progress) { p.installed = ask.LastLogIndex })
	}
	t.note(id, ask.Term, func(p *Progress) { p.Installing, p.Looping = 0, false })
	if err != nil {
		t.noteFailure(id, to, ask.Term, failure{snapshotCall, started, err})
		t.awaitContact(id, to, ask.Term)
	}
	return err
}

// awaitContact holds a failure back until a heartbeat gets through. Raft would
// back off for up to 10 s, and leave a restarted follower behind for that long.
func (t *Transport) awaitContact(id raft.ServerID, to raft.ServerAddress, term uint64) {
	for failedAt := time.Now(); t.Progress(id, term).Contact.Before(failedAt) && !t.IsShutdown() && t.options.Leads(term, to); {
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
