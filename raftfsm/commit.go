package raftfsm

import (
	"slices"
	"sync"
	"time"

	"github.com/hashicorp/raft"

	"rankd/engine"
)

// proposal is a log entry together with the clients that wait for it.
type proposal struct {
	requests []*Request
	batch    engine.Batch
	entry    []byte
	future   raft.ApplyFuture
	claimed  chan struct{} // closed when it starts to apply, or has failed
}

func newProposal(requests []*Request) *proposal {
	p := &proposal{requests: requests, claimed: make(chan struct{})}
	p.batch = engine.Batch{Time: int(time.Now().UnixMilli()), Requests: make([]*engine.Request, len(requests))}
	for i, request := range requests {
		p.batch.Requests[i] = &request.Request
	}
	p.entry = p.batch.Entry()
	return p
}

func (p *proposal) finish() {
	for _, request := range p.requests {
		request.answered.Done()
	}
}

// proposals are those that nobody has claimed. Whoever claims one answers its
// clients: the state machine by applying it, or the watcher with an error.
type proposals struct {
	mu   sync.Mutex
	open []*proposal
}

func (s *proposals) add(p *proposal) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.open = append(s.open, p)
}

// claim finds a proposal by the address of its entry. Raft hands back the very
// slice that it was given, and an entry from disk or another node never matches.
func (s *proposals) claim(entry []byte) *proposal {
	s.mu.Lock()
	defer s.mu.Unlock()
	i := slices.IndexFunc(s.open, func(p *proposal) bool { return len(entry) > 0 && &p.entry[0] == &entry[0] })
	if i < 0 {
		return nil
	}
	p := s.open[i]
	s.open = slices.Delete(s.open, i, i+1)
	close(p.claimed)
	return p
}

// commitWrites is the group commit. While one entry syncs, the next gathers
// every write that arrives; it goes out as soon as the first starts to apply,
// so that syncing and applying overlap and no write waits for a timer.
func (n *Node) commitWrites() {
	watched := make(chan *proposal, 1)
	defer close(watched)
	n.workers.Go(func() { n.reportFailures(watched) })
	for requests := n.queue.take(); len(requests) > 0; requests = n.queue.take() {
		p := newProposal(requests)
		n.machine.proposals.add(p)
		p.future = n.raft.Apply(p.entry, 0)
		watched <- p
		<-p.claimed
	}
}

func (n *Node) reportFailures(watched <-chan *proposal) {
	for p := range watched {
		if err := p.future.Error(); n.machine.proposals.claim(p.entry) != nil {
			for _, request := range p.requests {
				request.Fail(replyTo(err))
			}
			p.finish()
		}
	}
}
