package raftfsm

import (
	"context"
	"iter"
	"slices"
	"time"

	"github.com/hashicorp/raft"

	"rankd/engine"
	"rankd/raftfsm/internal/await"
	"rankd/raftfsm/internal/clock"
	"rankd/raftfsm/internal/cluster"
)

// committer is the group commit. While one entry syncs, the next gathers every write that
// arrives. The next entry goes out as soon as the first starts to apply, so syncing and
// applying overlap, and no write waits for a timer. Only one goroutine uses a committer.
type committer struct {
	lifetime   context.Context
	engine     *engine.Engine
	clock      *clock.Clock
	queue      *writeQueue
	limits     *resourceLimits
	group      *cluster.Group
	router     *cluster.Router
	membership *cluster.Membership
	proposals  *proposals
	forwarder  *forwarder
	observer   Observer // may be nil
	frozen     bool

	last       *proposal // the latest proposal that may have reached the log, or nil
	claimTimer *time.Timer
}

// run returns once the queue is closed and all of its requests have been answered.
func (c *committer) run() {
	c.claimTimer = time.NewTimer(0)
	for requests := c.queue.take(); len(requests) > 0; requests = c.queue.take() {
		isBusy := len(requests) >= busyRequests && c.engine.Slots() != nil
		notDone := c.commitThroughLeader(requests)
		failAll(notDone, errNotDone)
		completeAll(notDone)
		if isBusy {
			c.queue.gather()
		}
	}
	c.awaitLast()
}

// commitThroughLeader keeps trying through an election. It returns the requests that no leader has taken.
func (c *committer) commitThroughLeader(requests []*Request) (notDone []*Request) {
	_ = c.router.WithLeader(func(route *cluster.Route) error { // The error says only that requests are left.
		if route.IsLocal {
			requests = c.commit(requests)
		} else {
			requests = c.forwarder.forward(route, declineLeaderOnly(requests))
		}
		if len(requests) > 0 {
			return cluster.ErrNotLeader
		}
		return nil
	})
	return requests
}

// commit returns the requests that certainly did not reach the log.
func (c *committer) commit(requests []*Request) (notDone []*Request) {
	c.group.BeginProposal()
	defer c.group.EndProposal()
	if c.engine.Slots() != nil {
		var steps []*Request
		steps, requests = partition(requests, (*Request).ChangesSlots)
		for i := range steps {
			step := steps[i : i+1]
			notDone = append(notDone, c.propose(step, c.prepareBatch(step))...)
			c.awaitLast()
		}
	}
	c.markNoOps(requests)
	scripted, plain := partition(requests, func(r *Request) bool { return r.scripted })
	if c.frozen {
		for _, request := range scripted {
			notDone = append(notDone, c.runFrozenScript(request)...)
		}
	} else if len(scripted) > 0 {
		notDone = c.proposeEffects(scripted, c.dryRun(scripted))
	}
	if len(plain) > 0 {
		notDone = append(notDone, c.propose(plain, c.prepareBatch(plain))...)
	}
	return notDone
}

// markNoOps sends requests down the path of scripts if all of them will probably change nothing. In a
// cluster that would save nothing, because only an entry proves that this node still leads.
func (c *committer) markNoOps(requests []*Request) {
	mayChange := func(r *Request) bool { return !c.engine.ExpectsNoChange(&r.Request) }
	if c.frozen || slices.ContainsFunc(requests, mayChange) || !c.membership.IsSoleVoter() {
		return
	}
	for _, request := range requests {
		request.scripted = true
	}
}

func (c *committer) awaitLast() {
	if c.last != nil {
		<-c.last.finished
	}
}

// prepareBatch refuses the calls that would pass a resource limit or the data's feature level, and a frozen node's writes.
func (c *committer) prepareBatch(requests []*Request) *engine.Batch {
	batch := &engine.Batch{Time: c.clock.Now(), Requests: make([]*engine.Request, len(requests))}
	for i, request := range requests {
		if c.frozen {
			refuseWrites(request)
		}
		if flags, refusal := c.limits.refusal(request.entryBytes); flags != 0 {
			request.Refuse(flags, refusal)
		}
		if control := request.control; control != nil {
			batch.Level = max(batch.Level, control.level)
			batch.CorrectsSeasons = batch.CorrectsSeasons || control.correctsSeasons
		}
		batch.Requests[i] = &request.Request
	}
	c.engine.Prepare(batch, c.awaitLast)
	return batch
}

// dryRun runs scripts on the state that their entry will meet. It returns nil if nothing has to be logged.
func (c *committer) dryRun(requests []*Request) (effects *engine.Batch) {
	const timeSlice = 10 * time.Millisecond
	c.awaitLast()
	started := time.Now()
	return c.engine.DryRunScripts(&engine.DryRun{
		Batch: *c.prepareBatch(requests), GrowthRefusal: c.limits.growthRefusal(), MayBeStale: !c.membership.IsSoleVoter(),
		TimeIsUp: func() bool { return time.Since(started) > timeSlice },
	})
}

// proposeEffects proposes the writes of a dry run, or answers its requests at once if effects is nil.
func (c *committer) proposeEffects(requests []*Request, effects *engine.Batch) (notDone []*Request) {
	if effects == nil {
		completeAll(requests)
		return nil
	}
	// Only now is it known how much of the disk the scripts take.
	if sizeBytes := effects.EntryBytes(); sizeBytes > maxEntryBytes && !c.limits.fitsOnDisk(sizeBytes) {
		failAll(requests, errNoDisk)
		completeAll(requests)
		return nil
	}
	return c.propose(requests, effects)
}

// propose returns once the entry starts to apply, or has failed.
func (c *committer) propose(requests []*Request, batch *engine.Batch) (notDone []*Request) {
	leadingParts, entry := batch.Parts()
	if leadingParts != nil {
		if err := c.proposeParts(leadingParts); err != nil { // The leading parts have no effect without the last part.
			rewindAll(requests)
			return requests
		}
	}
	c.limits.chargeDisk(len(entry))
	c.observe(requests, batch)
	p := c.proposals.add(requests, batch)
	if !requests[0].scripted { // The effects of scripts do not match their requests one to one.
		batch.Answered = p.completeFirst
	}
	c.last = p
	future := c.group.Raft().ApplyLog(raft.Log{Data: entry, Extensions: p.id}, 0)
	claimed, err := c.awaitClaim(p, future)
	if claimed || c.proposals.claim(p.id) == nil {
		return nil // The state machine answers the requests.
	}
	if isNotDone(err) {
		c.last = nil
		rewindAll(requests)
		return requests
	}
	failAll(requests, errUnknown)
	p.finish()
	return nil
}

// observe leaves out an entry that holds only a request of the leader's own.
func (c *committer) observe(requests []*Request, batch *engine.Batch) {
	if c.observer == nil || len(requests) == 1 && requests[0].control != nil {
		return
	}
	commands := 0
	for _, request := range batch.Requests {
		commands += len(request.Calls)
	}
	c.observer.ObserveBatch(commands)
}

// awaitClaim waits until the state machine claims a proposal, Raft gives its result, or the node stops.
func (c *committer) awaitClaim(p *proposal, future raft.Future) (claimed bool, err error) {
	// Watching a future takes a goroutine, whose wake-ups would delay every entry.
	// So the committer watches the future only if the entry is slow.
	const slowAfter = 5 * time.Millisecond
	c.claimTimer.Reset(slowAfter)
	select {
	case <-p.claimed:
		return true, nil
	case <-c.claimTimer.C:
	}
	select {
	case <-p.claimed:
		return true, nil
	case err := <-await.Result(future):
		return false, err
	case <-c.lifetime.Done():
		return false, await.ErrStopping
	}
}

// proposeParts returns once the parts have been applied. Only a few parts are in flight
// at a time, so that the barriers of reads can come between them.
func (c *committer) proposeParts(parts iter.Seq[[]byte]) error {
	const maxInFlight = 8
	var inFlight []raft.Future
	for part := range parts {
		if len(inFlight) == maxInFlight {
			if err := await.Future(c.lifetime, inFlight[0]); err != nil {
				return err
			}
			inFlight = inFlight[1:]
		}
		c.limits.chargeDisk(len(part))
		inFlight = append(inFlight, c.group.Raft().Apply(part, 0))
	}
	return await.Future(c.lifetime, inFlight[len(inFlight)-1])
}
