package router

import (
	"errors"
	"math"
	"slices"
	"sync"
	"sync/atomic"

	"rankd/cmd/rankd/internal/groups"
	"rankd/engine"
	"rankd/engine/resp"
)

const (
	// A batch takes no further client once it has maxBatchQueries.
	maxBatchQueries = 2048
	// A batch that has held more than maxSpareBatchBytes is not kept for reuse.
	maxSpareBatchBytes = 1 << 20
	// The answers of one round may exceed twice the limit on a reply by spareAnswerBytes.
	spareAnswerBytes = 64 << 20
	unlimitedBytes   = math.MaxInt / 2
)

// batcher collects the inquiries of all clients for one board. One batch at a time is in its first round, and the
// inquiries that arrive meanwhile wait for the next. So each read is answered from data that is newer than the read.
type batcher struct {
	spare sync.Pool

	mu         sync.Mutex
	waiting    []*share
	hasStarter bool // a batch is in its first round or is due at the next flush, so the waiting inquiries will be taken
}

// dueBoards lists the boards whose next batch starts with the next flush.
type dueBoards struct {
	exist atomic.Bool // lets flush skip the lock
	mu    sync.Mutex
	list  []*board
}

// inquire does not wait. The share comes back whatever happens.
func (r *Router) inquire(b *board, s *share) {
	q := &b.batches
	q.mu.Lock()
	q.waiting = append(q.waiting, s)
	hadStarter := q.hasStarter
	q.hasStarter = true
	q.mu.Unlock()
	if !hadStarter {
		r.due.mu.Lock()
		r.due.list = append(r.due.list, b)
		r.due.exist.Store(true)
		r.due.mu.Unlock()
	}
}

func (r *Router) startBatches() {
	if !r.due.exist.Load() {
		return
	}
	r.due.mu.Lock()
	defer r.due.mu.Unlock()
	for _, b := range r.due.list {
		go r.runBatch(b)
	}
	clear(r.due.list)
	r.due.list = r.due.list[:0]
	r.due.exist.Store(false)
}

// take moves inquiries that accept the same lag to a batch.
func (q *batcher) take(taken []*share) []*share {
	q.mu.Lock()
	defer q.mu.Unlock()
	maxLag, queries := q.waiting[0].request.MaxLag, 0
	q.waiting = slices.DeleteFunc(q.waiting, func(s *share) bool {
		if s.request.MaxLag != maxLag || queries >= maxBatchQueries {
			return false
		}
		taken, queries = append(taken, s), queries+len(s.calls)
		return true
	})
	return taken
}

// endFirstRound reports whether the caller must start another batch.
func (q *batcher) endFirstRound() bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.hasStarter = len(q.waiting) > 0
	return q.hasStarter
}

// batch answers the inquiries of many clients on one board, in rounds that ask each group once. It has a goroutine that may block.
type batch struct {
	*engine.SpreadBatch
	router *Router
	board  *board
	open   []*share

	request Request
	out     resp.Writer
	quota   quota // for out
	held    quota // for the answers that the queries keep
	// takenBytes is the size of all answers so far.
	takenBytes int
	calls      []engine.Call
	subsets    [][]int // the parts that each of the calls names
	owners     []*groups.Group

	asked      []string // the groups that have answered; inquiries keep it, so it is only appended to
	forwarded  int      // counts the calls of the latest round that other groups have answered
	rounds     int
	detours    int   // counts the rounds that moved slots have added
	usersError error // is why this node could not catch up with the users of another group
}

func (r *Router) runBatch(board *board) {
	b, _ := board.batches.spare.Get().(*batch)
	if b == nil {
		b = &batch{SpreadBatch: engine.NewSpreadBatch(board.SpreadBoard), router: r, board: board}
	}
	b.begin()
	for isFirst := true; len(b.open) > 0; isFirst = false {
		indexes := b.Round()
		b.open = slices.DeleteFunc(b.open, b.deliver)
		var err error
		isWanted := slices.ContainsFunc(b.open, func(s *share) bool { return !s.isOver() })
		if isWanted {
			err = b.ask(indexes)
		}
		if isFirst && board.batches.endFirstRound() {
			go r.runBatch(board)
		}
		if err != nil || !isWanted {
			b.end(err)
		}
	}
	b.quota.Set(0)
	b.held.Set(0)
	if b.takenBytes <= maxSpareBatchBytes {
		b.Reset()
		board.batches.spare.Put(b)
	}
}

func (b *batch) begin() {
	b.open = b.board.batches.take(b.open)
	account := b.router.batchAccount()
	b.quota.Charge, b.held.Charge = account.NewCharge(), account.NewCharge()
	// The answers serve many clients, and have more than the replies show, such as the order of ties.
	limitBytes := 2*min(b.open[0].out.LimitBytes, unlimitedBytes/2) + spareAnswerBytes
	b.out = resp.Writer{Buffer: b.out.Buffer[:0], LimitBytes: limitBytes, Quota: &b.quota}
	b.request = Request{Verbatim: true, Account: account, Observer: b}
	b.request.Out, b.request.MaxLag = &b.out, b.open[0].request.MaxLag
	b.request.User.Version = b.router.engine.Users().Version // A group that has newer users says so.
	b.takenBytes, b.asked, b.rounds, b.detours, b.usersError = 0, nil, 0, 0, nil
	for _, s := range b.open {
		s.join(b.SpreadBatch)
	}
}

// The errors of a round that are not replies.
var (
	errPartsWait = errors.New(errBoardBusy)
	errPartsGone = errors.New("a part is gone")
)

// ask makes one round.
func (b *batch) ask(indexes []int) error {
	b.rounds++
	b.groupByOwner(indexes)
	moved, err := b.askSubsets(b.subsets[:len(b.owners)])
	if err != nil || moved == nil {
		return err
	}
	// The plan follows a slot to its new owner only for a call that names no other slot.
	b.detours++
	moved, err = b.askSubsets(slices.Collect(slices.Chunk(moved, 1)))
	if err == nil && moved != nil {
		return errors.New(errSlotsMove)
	}
	return err
}

func (b *batch) groupByOwner(indexes []int) {
	view := b.router.groups.View()
	b.owners = b.owners[:0]
	for _, index := range indexes {
		owner := view.Owner(b.Slot(index))
		i := slices.Index(b.owners, owner)
		if i < 0 {
			i, b.owners = len(b.owners), append(b.owners, owner)
			if i == len(b.subsets) {
				b.subsets = append(b.subsets, nil)
			}
			b.subsets[i] = b.subsets[i][:0]
		}
		b.subsets[i] = append(b.subsets[i], index)
	}
}

// askSubsets returns the parts of the calls that have met a slot that their group does not serve.
func (b *batch) askSubsets(subsets [][]int) (moved []int, err error) {
	b.calls, b.forwarded = b.calls[:0], 0
	for _, subset := range subsets {
		b.calls = append(b.calls, b.Call(subset))
	}
	b.out.Rewind(0)
	b.request.Declined = ""
	b.router.RunAll(&b.request, b.calls)
	if b.forwarded < len(subsets) {
		b.noteGroup(b.router.groups.View().Self.Name)
	}
	b.takenBytes += len(b.out.Buffer)
	if b.takenBytes > maxSpareBatchBytes && !b.held.Allows(b.takenBytes) {
		return nil, errors.New(errNoMemoryForReply)
	}
	replies := b.out.Buffer
	for _, subset := range subsets {
		reply := replies[:replyBytes(replies)]
		replies = replies[len(reply):]
		if !isError(reply) {
			if err := b.Take(subset, reply); err != nil {
				return nil, err
			}
			continue
		}
		switch engine.ReadStandIn(reply).Reason {
		case engine.SlotUnserved:
			moved = append(moved, subset...)
		case engine.BoardWaits:
			return nil, errPartsWait
		case engine.PartIsGone:
			return nil, errPartsGone
		default:
			return nil, errors.New(errorText(reply))
		}
	}
	return moved, nil
}

// Forwarded implements Observer.
func (b *batch) Forwarded(group string, _ *engine.Call) {
	b.forwarded++
	b.noteGroup(group)
}

// Answered implements Observer.
func (*batch) Answered(*engine.Call, string) {}

func (b *batch) noteGroup(name string) {
	if !slices.Contains(b.asked, name) {
		b.asked = append(b.asked, name)
	}
}

// end sends back the open inquiries. The error is nil if they have all the replies that they can hold.
func (b *batch) end(err error) {
	for _, s := range b.open {
		s.failure, s.asked = err, b.asked
		s.comeBack(delivered, "")
	}
	clear(b.open)
	b.open = b.open[:0]
}

// deliver gives an inquiry the replies that are ready, and sends it back once it needs no more.
func (b *batch) deliver(s *share) (isBack bool) {
	if s.submits != nil {
		return b.deliverRanks(s)
	}
	for ; !s.isOver(); s.answered++ {
		call, q := &s.calls[s.answered], s.queries[s.answered]
		reply, done := b.Reply(q)
		if !done {
			return false
		}
		if err := b.recheckRights(s, call); err != nil {
			s.out.Error(err.Error())
		} else {
			s.request.AddReply(call, reply)
		}
		kind, rounds := b.Cost(q)
		s.outcomes = append(s.outcomes, outcome{end: len(s.out.Buffer), kind: kindOfRead(kind), rounds: rounds + b.detours})
	}
	if !b.hasAnswered(s.queries[s.answered:]) { // The batch still reads their arguments, perhaps for other clients.
		return false
	}
	s.asked = b.asked
	s.comeBack(delivered, "")
	return true
}

func (b *batch) hasAnswered(queries []int) bool {
	return !slices.ContainsFunc(queries, func(q int) bool {
		_, done := b.Reply(q)
		return !done
	})
}

// recheckRights does for a query what a group does for a call that was checked against other users than
// the group has. The groups cannot do it here, because a round's call stands for many clients.
func (b *batch) recheckRights(s *share, call *engine.Call) error {
	r, user := b.router, s.request.User
	own := r.engine.Users().Version
	newest := max(own, b.request.usersVersion)
	if user.ID == 0 || user.Version == newest || r.Hooks.CheckCall == nil {
		return nil
	}
	if newest > own && r.Hooks.AwaitUsers != nil {
		if b.usersError == nil {
			b.usersError = r.Hooks.AwaitUsers(newest)
		}
		if b.usersError != nil {
			return errors.New(errNotDone + b.usersError.Error())
		}
	}
	return r.Hooks.CheckCall(user, s.request.Caller, call, engine.AtTopLevel)
}
