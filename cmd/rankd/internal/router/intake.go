package router

import (
	"context"
	"errors"
	"math/rand/v2"
	"net"
	"slices"
	"sync"
	"time"

	"rankd/cmd/rankd/internal/budget"
	"rankd/cmd/rankd/internal/groups"
	"rankd/engine"
	"rankd/raftfsm"
)

// intake is the leader's end of a link. One goroutine reads the shares and starts them, and another continues those
// that have waited for the log or a barrier. A share that could take long gets a goroutine of its own.
type intake struct {
	router  *Router
	leading context.Context // ends when this node stops leading
	from    groups.Caller
	account *budget.Account // may be nil
	sender  *sender
	spare   sync.Pool
	running sync.WaitGroup // counts the jobs

	wake  chan struct{} // has room for one signal
	mu    sync.Mutex
	ready []*job
}

// job is a share on the node that serves it.
type job struct {
	execution
	id      uint64
	header  callsHeader
	message []byte
	arrival assembly
	charge  quota // for the message

	reader  engine.RemoteReader
	caller  engine.Caller
	onReady func() // is made once, which saves each share an allocation
}

// serveLink returns once the stream has ended and all of its shares are done.
func (r *Router) serveLink(ctx context.Context, from groups.Caller, stream net.Conn) {
	in := &intake{router: r, leading: ctx, from: from, sender: newSender(), wake: make(chan struct{}, 1)}
	in.spare.New = func() any { return in.newJob() }
	if open := r.Hooks.OpenAccount; open != nil {
		in.account = open()
		defer in.account.Close()
	}
	defer context.AfterFunc(ctx, func() {
		in.sender.add(farewellID, nil, nil)
		in.sender.flush()
	})()
	go func() {
		_ = in.sender.run(stream) // The reader learns of a failure from the closed stream.
		_ = stream.Close()
	}()
	ended := make(chan struct{})
	defer close(ended)
	go in.resumeJobs(ended)
	in.receive(newReceiver(stream))
	in.sender.stop()
	r.node.Flush()
	in.running.Wait()
}

func (in *intake) newJob() *job {
	j := new(job)
	if newCaller := in.router.Hooks.NewCaller; newCaller != nil {
		j.caller = newCaller(in.from)
	}
	j.onReady = func() {
		in.mu.Lock()
		in.ready = append(in.ready, j)
		in.mu.Unlock()
		select {
		case in.wake <- struct{}{}:
		default:
		}
	}
	return j
}

func (in *intake) receive(receiver receiver) {
	unfinished := map[uint64]*job{} // the large messages that have yet to arrive in full
	for {
		if !receiver.hasFrame() { // The shares that have arrived together go into one log entry and one write.
			in.flush()
		}
		f, err := receiver.next()
		if err != nil {
			return
		}
		j := unfinished[f.id]
		if j == nil {
			j = in.spare.Get().(*job)
			j.id, j.charge.Charge, j.quota.Charge = f.id, in.account.NewCharge(), in.account.NewCharge()
		}
		if isWhole := j.arrival.add(f, &j.message, &j.charge); !isWhole {
			unfinished[f.id] = j
			continue
		}
		delete(unfinished, f.id)
		in.running.Add(1)
		in.start(j)
	}
}

func (in *intake) flush() {
	in.router.node.Flush()
	in.sender.flush()
}

func (in *intake) start(j *job) {
	if isLarge(j.message) {
		go func() {
			if in.admit(j) {
				in.prepare(j)
			}
			in.finish(j)
		}()
		return
	}
	switch {
	case !in.admit(j):
		in.answer(j)
	case j.header.hold.atMost > 0 || in.lacksUsers(j):
		go func() {
			in.prepare(j)
			in.finish(j)
		}()
	default:
		in.goOn(j, in.router.submit(&j.execution, j.onReady))
	}
}

// admit decodes a job's message, and returns false if no call is to run.
func (in *intake) admit(j *job) bool {
	switch {
	case j.arrival.isDropped:
		j.Declined = errNoMemoryForCalls
		return false
	case in.leading.Err() != nil:
		j.Declined = errNotLeader
		return false
	}
	j.request.Out, j.request.Caller = &j.out, j.caller
	if in.account != nil {
		j.out.Quota = &j.quota
	}
	header, encoded, err := cutCallsHeader(j.message)
	if err == nil {
		err = j.reader.Read(in.router.engine, encoded, &j.request.Request)
	}
	switch {
	case errors.Is(err, engine.ErrSourcesNeeded):
		j.NeedsSources = true
	case err != nil:
		j.Declined = "ERR the group that serves the key cannot read the command: " + err.Error()
	default:
		j.header, j.calls, j.request.MaxLag = header, j.request.Calls, header.maxLag
		if header.wantsReign {
			j.Reign = in.router.currentReign()
		}
	}
	return err == nil
}

func (in *intake) lacksUsers(j *job) bool {
	return j.request.User.Version > in.router.engine.Users().Version && in.router.Hooks.AwaitUsers != nil
}

// prepare waits for what a job needs before its first call.
func (in *intake) prepare(j *job) {
	if in.lacksUsers(j) {
		if err := in.router.Hooks.AwaitUsers(j.request.User.Version); err != nil {
			j.Declined = errNotDone + err.Error()
			return
		}
	}
	h := j.header.hold
	if h.atMost <= 0 {
		return
	}
	for giveUp := time.After(h.atMost); ; {
		table, changed := in.router.engine.WatchSlots()
		if table.Serves(h.slot) || table.Claims.Of(h.slot).Epoch > h.epoch {
			return
		}
		select {
		case <-changed:
		case <-giveUp:
			return
		}
	}
}

func (in *intake) goOn(j *job, state raftfsm.State) {
	switch state {
	case raftfsm.Done:
		in.answer(j)
	case raftfsm.WouldBlock:
		go in.finish(j)
	case raftfsm.Pending:
	}
}

func (in *intake) finish(j *job) {
	in.router.finish(&j.execution)
	in.answer(j)
	in.sender.flush()
}

func (in *intake) resumeJobs(ended <-chan struct{}) {
	var jobs []*job
	for {
		select {
		case <-in.wake:
		case <-ended:
			return
		}
		in.mu.Lock()
		jobs, in.ready = in.ready, jobs[:0]
		in.mu.Unlock()
		for _, j := range jobs {
			in.goOn(j, in.router.resume(&j.execution, j.onReady))
		}
		clear(jobs)
		in.flush()
	}
}

// answer sends a job's answer with the next flush.
func (in *intake) answer(j *job) {
	defer in.running.Done()
	in.addRemarks(j)
	answer := j.answer()
	if isLarge(answer) {
		charge := in.account.NewCharge()
		charge.TransferFrom(&j.quota.Charge)
		in.sender.add(j.id, answer, func() { charge.Set(0) })
	} else {
		in.sender.add(j.id, answer, nil)
	}
	j.charge.Set(0)
	j.reset()
	if cap(j.message) <= maxSpareBytes { // The reader of a larger job would keep that message alive.
		j.message, j.header, j.arrival = j.message[:0], callsHeader{}, assembly{}
		in.spare.Put(j)
	}
}

func (in *intake) addRemarks(j *job) {
	for _, mark := range j.Unserved {
		if claim := in.router.engine.Slots().Claims.Of(mark.Slot); !slices.Contains(j.Claims, claim) {
			j.Claims = append(j.Claims, claim)
		}
	}
	if user, version := j.request.User, in.router.engine.Users().Version; user.ID == 0 && version > user.Version {
		j.UsersVersion = version
	}
	for i := range j.answered {
		if t := j.calls[i].Transaction; t != nil && len(t.Gaps) > 0 {
			if j.Gaps == nil {
				j.Gaps = map[int][]int{}
			}
			j.Gaps[i] = t.Gaps
		}
	}
	if watches := &j.request.Watches; watches.Len() > 0 {
		j.Watches = watches.AppendTo(nil)
	}
}

// reign is a time during which this node leads without a break. Its keys keep their order in a scan meanwhile.
type reign struct {
	id    uint64
	ended <-chan struct{}
}

func (r *Router) currentReign() uint64 {
	for {
		_, changed := r.node.Leader()
		known := r.reign.Load()
		if known != nil && known.ended == changed {
			return known.id
		}
		r.reign.CompareAndSwap(known, &reign{id: rand.Uint64() | 1, ended: changed})
	}
}
