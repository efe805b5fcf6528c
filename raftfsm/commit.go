package raftfsm

import (
	"iter"
	"slices"
	"sync"
	"time"

	"github.com/hashicorp/raft"

	"rankd/engine"
)

// proposal is a log entry together with the clients that wait for it.
type proposal struct {
	requests []*Request
	released int
	batch    *engine.Batch
	entry    []byte
	claimed  chan struct{} // closed when it starts to apply, or has failed
	finished chan struct{}
}

func fail(requests []*Request, message string) {
	for _, request := range requests {
		request.fail(message)
	}
}

// releaseFirst lets clients send their replies while the rest of the entry applies.
func (p *proposal) releaseFirst(n int) {
	release(p.requests[p.released:n])
	p.released = n
}

func (p *proposal) finish() {
	p.releaseFirst(len(p.requests))
	close(p.finished)
}

func release(requests []*Request) {
	for _, request := range requests {
		request.answered.Done()
	}
}

// proposals are those that nobody has claimed. Whoever claims one answers its
// clients: the state machine by applying it, or the committer after a failure.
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
	c := committer{Node: n, patience: time.NewTimer(0)}
	for requests := n.queue.take(); len(requests) > 0; requests = n.queue.take() {
		_ = n.withLeader(func(r *route) error { // Whatever is left was not done.
			if r.leader.ID == n.self.ID {
				requests = c.commit(requests)
			} else if requests = turnBackForwarded(requests); len(requests) > 0 {
				requests = n.forward(r, requests)
			}
			if len(requests) > 0 {
				return errNotLeader
			}
			return nil
		})
		fail(requests, errNotDone)
		release(requests)
	}
	c.awaitLast()
}

// turnBackForwarded keeps requests from going round between followers.
func turnBackForwarded(requests []*Request) (own []*Request) {
	forwarded, own := partition(requests, func(r *Request) bool { return r.forwarded })
	fail(forwarded, errNotDone)
	release(forwarded)
	return own
}

func partition(requests []*Request, picks func(*Request) bool) (picked, rest []*Request) {
	rest = slices.DeleteFunc(requests, func(request *Request) bool {
		if picks(request) {
			picked = append(picked, request)
			return true
		}
		return false
	})
	return picked, rest
}

// commit returns the requests that certainly did not reach the log.
func (c *committer) commit(requests []*Request) (notDone []*Request) {
	c.proposing.RLock()
	defer c.proposing.RUnlock()
	scripted, plain := partition(requests, func(r *Request) bool { return r.scripted })
	if len(scripted) > 0 {
		notDone = c.proposeEffects(scripted)
	}
	if len(plain) > 0 {
		notDone = append(notDone, c.propose(plain, c.admit(plain))...)
	}
	return notDone
}

type committer struct {
	*Node
	last     *proposal
	patience *time.Timer
}

func (c *committer) awaitLast() {
	if c.last != nil {
		<-c.last.finished
	}
}

// admit makes a batch, in which the calls that there is no room or feature level for are refused.
func (c *committer) admit(requests []*Request) *engine.Batch {
	batch := &engine.Batch{Time: c.now(), Requests: make([]*engine.Request, len(requests))}
	for i, request := range requests {
		if flags, refusal := c.room.refusal(request.entryBytes); flags != 0 {
			request.Refuse(flags, refusal)
		}
		if chore := request.chore; chore != nil {
			batch.Level, batch.CorrectsSeasons = max(batch.Level, chore.level), batch.CorrectsSeasons || chore.correctsSeasons
		}
		batch.Requests[i] = &request.Request
	}
	c.engine.Prepare(batch, c.awaitLast)
	return batch
}

// proposeEffects runs scripts on the state that their entry will meet.
func (c *committer) proposeEffects(requests []*Request) (notDone []*Request) {
	const turn = 10 * time.Millisecond
	c.awaitLast()
	started := time.Now()
	effects := c.engine.DryRunScripts(&engine.DryRun{
		Batch: *c.admit(requests), GrowthRefusal: c.GrowthRefusal(), MayBeStale: !c.soleVoter.Load(),
		TimeIsUp: func() bool { return time.Since(started) > turn },
	})
	if effects == nil {
		release(requests)
		return nil
	}
	// Only now is it known how much of the disk the scripts take.
	if sizeBytes := effects.EntryBytes(); sizeBytes > maxEntryBytes && !c.room.fits(sizeBytes) {
		fail(requests, errNoDisk)
		release(requests)
		return nil
	}
	return c.propose(requests, effects)
}

// propose returns once the entry starts to apply, or has failed.
func (c *committer) propose(requests []*Request, batch *engine.Batch) (notDone []*Request) {
	leading, last := batch.Parts()
	if leading != nil && c.proposeParts(leading) != nil { // Without the last part they have no effect.
		return rewound(requests)
	}
	p := &proposal{requests: requests, batch: batch, entry: last, claimed: make(chan struct{}), finished: make(chan struct{})}
	if !requests[0].scripted { // Effects do not match their requests one to one.
		batch.Answered = p.releaseFirst
	}
	c.room.spend(len(p.entry))
	if c.Observer != nil && (len(requests) > 1 || requests[0].chore == nil) {
		commands := 0
		for _, request := range batch.Requests {
			commands += len(request.Calls)
		}
		c.Observer.ObserveBatch(commands)
	}
	c.machine.proposals.add(p)
	c.last = p
	future := c.raft.ApplyLog(raft.Log{Data: p.entry, Extensions: digestMarker(requests)}, 0)
	// Watching for a failure takes a goroutine, whose wake-ups would delay every entry.
	c.patience.Reset(5 * time.Millisecond)
	select {
	case <-p.claimed:
		return nil
	case <-c.patience.C:
	}
	var err error
	select {
	case <-p.claimed:
	case err = <-outcomeOf(future):
	case <-c.lifetime.Done():
	}
	switch {
	case c.machine.proposals.claim(p.entry) == nil:
	case isNotDone(err):
		c.last = nil
		return rewound(requests)
	default:
		fail(requests, errUnknown)
		p.finish()
	}
	return nil
}

// proposeParts returns once the parts have been applied. Only a few are on their way at
// a time, so that the barriers of reads come between them.
func (c *committer) proposeParts(parts iter.Seq[[]byte]) error {
	const maxInFlight = 8
	var inFlight []raft.Future
	for part := range parts {
		if len(inFlight) == maxInFlight {
			if err := c.settle(inFlight[0]); err != nil {
				return err
			}
			inFlight = inFlight[1:]
		}
		c.room.spend(len(part))
		inFlight = append(inFlight, c.raft.Apply(part, 0))
	}
	return c.settle(inFlight[len(inFlight)-1])
}

func rewound(requests []*Request) []*Request {
	for _, request := range requests {
		request.rewind()
	}
	return requests
}

// digestMarker travels beside an entry, where a version that knows no digests ignores it.
func digestMarker(requests []*Request) []byte {
	for _, request := range requests {
		if request.chore != nil && request.chore.digestID != "" {
			return []byte(request.chore.digestID)
		}
	}
	return nil
}
