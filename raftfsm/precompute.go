package raftfsm

import (
	"context"
	"errors"
	"log/slog"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"rankd/engine"
	"rankd/engine/resp"
	"rankd/raftfsm/internal/await"
	"rankd/raftfsm/internal/cluster"
	"rankd/raftfsm/internal/peer"
	"rankd/raftfsm/internal/saver"
)

// precomputePath takes one call, encoded as a forwarded request. It answers once the call's result is ready.
const precomputePath = "/precompute"

const (
	// A node waits for the others to precompute for this long, plus waitFactor times as long as it took itself.
	leastPeerWait, waitFactor = 2 * time.Second, 3
	// A result waits for its entry for this long, plus twice what the asking node may wait.
	leastResultLifetime = 5 * time.Second
	// correctionInterval bounds the changes that are left for a result's entry to correct.
	correctionInterval = 2 * time.Millisecond
)

// precomputer has all nodes build the result of a long write before the write is logged, so that
// applying it holds up no other client on any of them. Nothing depends on its success: a node that
// has no result computes the write when it applies. It is safe for concurrent use.
type precomputer struct {
	lifetime context.Context
	engine   *engine.Engine
	group    *cluster.Group
	router   *cluster.Router
	link     *peer.Link // nil on a node without a network
	barrier  *readBarrier
	saver    *saver.Saver
	serving  *atomic.Bool
	logger   *slog.Logger
	// builders bounds the results that are built at once, and so their memory and their share of the processors.
	builders chan struct{}
}

func newBuilderSlots() chan struct{} { return make(chan struct{}, max(4, runtime.GOMAXPROCS(0))) }

// seeLatestWrites lets a follower judge a call by the data that the call will meet. Its client may just have written that data.
func (p *precomputer) seeLatestWrites() {
	if !p.router.IsLeader() && p.router.Current().Leader.ID != "" {
		_ = p.barrier.catchUp() // After a failure the call is judged by older data, which is safe.
	}
}

// precomputeEverywhere returns once a call's result is ready on this node, and on the others that
// are not much slower. The caller should call done if the call has been refused.
func (p *precomputer) precomputeEverywhere(db int, call engine.Call) (done func()) {
	asking, stopAsking := context.WithCancel(p.lifetime)
	defer stopAsking()
	var answers sync.WaitGroup
	started := time.Now()
	done = p.precompute(db, call, func() { p.askOthers(asking, &answers, db, call) })
	giveUp := time.AfterFunc(leastPeerWait+waitFactor*time.Since(started), stopAsking)
	defer giveUp.Stop()
	answers.Wait()
	return done
}

func (p *precomputer) askOthers(ctx context.Context, answers *sync.WaitGroup, db int, call engine.Call) {
	if p.link == nil {
		return
	}
	message := p.engine.AppendForwarded(nil, &engine.Request{DB: db, Calls: []engine.Call{call}, Out: new(resp.Writer)})
	status := p.group.Status()
	for _, member := range status.Members {
		if member.ID != status.Self.ID {
			answers.Go(func() { _, _ = p.link.Call(ctx, member.Member, precomputePath, message) }) // A node that fails only applies more slowly.
		}
	}
}

// receive answers the message of askOthers.
func (p *precomputer) receive(message []byte) (answer []byte, err error) {
	requests, err := engine.ReadForwarded(message)
	switch {
	case err != nil:
		return nil, err
	case len(requests) != 1 || len(requests[0].Calls) != 1:
		return nil, errors.New("a precomputation takes exactly one call")
	case !p.serving.Load():
		return nil, ErrLoading
	}
	p.seeLatestWrites()
	p.precompute(requests[0].DB, requests[0].Calls[0], func() {})
	return nil, nil
}

// precompute builds a result on this node, and keeps it up to date in the background until its
// entry takes it, it expires, or drop is called. It calls onStart if there is anything to build.
func (p *precomputer) precompute(db int, call engine.Call, onStart func()) (drop func()) {
	result, took := p.build(db, call, onStart)
	if result == nil {
		return func() {}
	}
	_, drop = p.keep(result, call, took, leastResultLifetime+2*(leastPeerWait+waitFactor*took))
	return drop
}

// build returns nil if there is nothing to build, or if building has failed.
func (p *precomputer) build(db int, call engine.Call, onStart func()) (result *engine.Precomputation, took time.Duration) {
	select {
	case p.builders <- struct{}{}:
		defer func() { <-p.builders }()
	case <-p.lifetime.Done():
		return nil, 0
	}
	result = p.engine.Precompute(db, call)
	if result == nil {
		return nil, 0
	}
	onStart()
	started := time.Now()
	ready := result.Build()
	if !ready {
		result.Close()
		return nil, 0
	}
	return result, time.Since(started)
}

// keep closes done once the result has been taken or dropped.
func (p *precomputer) keep(result *engine.Precomputation, call engine.Call, took, lifetime time.Duration) (done <-chan struct{}, drop func()) {
	wanted, drop := context.WithTimeout(p.lifetime, lifetime)
	name, closed := call.Command.Name, make(chan struct{})
	go func() {
		defer close(closed)
		defer drop()
		wasTaken := keepCurrent(wanted, result)
		if wasTaken { // A replay will have to do the work, so it counts towards the next snapshot.
			p.saver.NoteEntry(saver.Backlog{ApplyTime: took})
			p.logger.Debug("applied a precomputed write", "command", name, "took", took)
		}
	}()
	return closed, drop
}

// keepCurrent closes the result in the end, and reports whether an entry has taken it.
func keepCurrent(wanted context.Context, result *engine.Precomputation) (wasTaken bool) {
	for waiting := true; waiting; {
		waiting = await.Sleep(wanted, correctionInterval) && result.CatchUp()
	}
	return result.Close()
}

// isolateLongWrite ends a span before its first long write. If that is the span's first call, it
// has the call precomputed. It returns false if it would have to block a caller of Submit.
func (s *submitter) isolateLongWrite(request *Request, span *engine.Span) (ok bool) {
	mayBlock := request.done.callback == nil
	if request.Copies() || request.followsLongWrite {
		if !mayBlock {
			return false
		}
		s.precomputer.seeLatestWrites()
	}
	long, ok := s.engine.FirstLongWrite(&request.Request, *span, mayBlock)
	if !ok || long == 0 && !mayBlock {
		return false
	}
	span.To, request.followsLongWrite = max(long, 1), long == 0
	if long == 0 {
		request.dropPrecomputed = s.precomputer.precomputeEverywhere(request.DB, request.Calls[0])
	}
	return true
}

// endLongWrite drops a result that the leader's entry has not taken. A follower keeps its result,
// because it gets the answer before it applies the entry.
func (s *submitter) endLongWrite(request *Request) {
	if request.dropPrecomputed != nil && s.precomputer.router.IsLeader() {
		request.dropPrecomputed()
	}
	request.dropPrecomputed = nil
}
