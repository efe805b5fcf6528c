package router

import (
	"math"
	"sync/atomic"
	"time"

	"rankd/cmd/rankd/internal/budget"
	"rankd/cmd/rankd/internal/groups"
	"rankd/engine"
	"rankd/engine/handover"
	"rankd/engine/slot"
	"rankd/raftfsm"
)

const (
	// A plan takes no further call once it has maxPieces, and a wave no further piece.
	maxPieces = 4096
	// pieceBytes is the memory of a piece, with its places in a share and in a message.
	pieceBytes = 256
	// An event loop leaves it to another goroutine to copy more than largeReplyBytes.
	largeReplyBytes = 2 * enoughReplyBytes
)

// plan answers the first calls of a request in waves. A wave gives each group one share, with the
// unanswered pieces for its slots, and ends when all shares are back. So the pieces for one slot are
// never in two shares at once, which keeps their order. Most plans need one wave.
//
// One goroutine at a time has a plan, as it has the request.
type plan struct {
	router  *Router
	request *Request
	to      address // is zero unless the caller has named the group
	charge  budget.Charge

	pieces    []piece
	calls     int // the calls whose replies are not in the output yet
	next      int // the first piece of the first such call
	heldBytes int // the size of the replies that wait in shares
	args      [][]byte

	wave       []*share
	local      *share        // the wave's share that this node runs, or nil
	localState raftfsm.State // of that share
	// outstanding counts the shares that have yet to come back. The plan's goroutine holds one more while it starts shares.
	outstanding atomic.Int32
	ready       func()        // is nil if the plan's goroutine waits on woken
	woken       chan struct{} // has room for one signal
	onShareBack func()        // is made once, which saves each request an allocation

	setbacks    map[int]setback // by slot
	deadline    time.Time       // is set by the first of the setbacks
	pause       time.Duration
	table       *handover.Table // as it was before the latest wait
	withSources bool

	// These fields are for spread boards.
	boards      []boardUse
	splitter    engine.Splitter
	splitBytes  int    // the memory of the calls for many members
	nowMicros   int    // stamps the members; it is 0 until a call needs it
	changing    *piece // is the wave's only piece if that is a change
	stall       stall
	lessons     []lesson
	mustReplan  bool
	hasCaughtUp bool
	counts      counts
}

// piece is a call, or one key of a call that has been split.
type piece struct {
	call engine.Call
	slot int // is negative for a piece that this node's group is to answer
	span int // in a call's first piece, the number of its pieces

	state     pieceState
	role      role
	mustSplit bool // the call has a head among its keys, so replan is to split it by key
	// wasRefused says that a query has been refused without a round, and so by a layout that may be stale.
	wasRefused bool
	rounds     uint8     // counts its trips to groups
	kind       queryKind // of an answered query
	partIndex  uint16    // in its board's layout
	board      int32     // the index in the plan's boards
	submit     *piece    // takes the place of an oldToken piece if the head has no such token

	reply   []byte
	share   *share // holds the reply
	failure string // the error of a declined or failed piece
}

type pieceState uint8

const (
	unanswered pieceState = iota
	answered
	declined // it was certainly not done
	failed   // it may have been done
	written  // it is a submit that has been done, and waits for its ranks
)

func (piece *piece) isOpen() bool { return piece.state == unanswered || piece.state == written }

func (piece *piece) addRounds(n int) { piece.rounds = uint8(min(int(piece.rounds)+n, math.MaxUint8)) }

func newPlan(r *Router) *plan {
	p := &plan{router: r, woken: make(chan struct{}, 1)}
	p.onShareBack = p.shareIsBack
	return p
}

func (r *Router) newPlanFor(request *Request) *plan {
	p := r.plans.Get().(*plan)
	p.request, p.charge, request.plan = request, request.Account.NewCharge(), p
	request.NothingReady = false
	return p
}

// startPlan takes the request's first run of calls. It returns nil if it would have to block for the first call, and may not.
func (r *Router) startPlan(request *Request, view *groups.View, mayBlock bool) *plan {
	p := r.newPlanFor(request)
	p.splitter.NeverWaits = !mayBlock
	var run run
	known := r.layoutsFor(request)
taking:
	for ; p.calls < len(request.Calls) && len(p.pieces) < maxPieces; p.calls++ {
		if p.calls > 0 && request.DB != 0 { // The client is from before sharding, and its next calls depend on a SELECT 0.
			break
		}
		call, n := &request.Calls[p.calls], engine.NoSlot
		b := known.boardOf(call)
		if !r.isInert(call) {
			if b != nil {
				n = b.headSlot
			} else {
				n = call.Slot()
			}
			if r.gathererOf(request, call) != nil || !run.takes(n, request.Ordered && !request.isOnClusterPort()) {
				break
			}
		}
		switch {
		case request.Declined != "" && !r.outlivesDecline(request, call, n):
			p.addDeclined(call, request.Declined)
		case b != nil:
			if !p.addForParts(call, b, view) {
				break taking
			}
			if last := &p.pieces[len(p.pieces)-1]; last.role == ordinary && last.state == unanswered {
				p.calls++
				break taking // The call goes to the head first, and later calls must not get earlier stamps.
			}
		case n == engine.ManySlots && call.Splits() && !request.isOnClusterPort() && !request.Verbatim:
			p.addSplit(call, view)
		default:
			p.pieces = append(p.pieces, p.wholePiece(call, n))
		}
	}
	if p.calls == 0 {
		p.release()
		return nil
	}
	p.charge.Set(len(p.pieces)*pieceBytes + p.splitBytes)
	return p
}

// wholePiece takes the result of Call.Slot.
func (p *plan) wholePiece(call *engine.Call, n int) piece {
	if n == engine.ManySlots && p.request.Verbatim && call.Transaction == nil {
		keys, _ := call.Command.KeysOf(call.Args)
		return piece{call: *call, slot: slot.Of(keys[0]), span: 1, role: manySlots}
	}
	return piece{call: *call, slot: n, span: 1}
}

// outlivesDecline reports whether a call may run although its client is going to send it again.
func (r *Router) outlivesDecline(request *Request, call *engine.Call, n int) bool {
	if request.isOnClusterPort() || call.MayWrite() || call.Command.Flags&engine.Blocks != 0 {
		return false
	}
	return n != engine.NoSlot || r.isInert(call)
}

func (r *Router) startAddressedPlan(request *Request, to address) *plan {
	p := r.newPlanFor(request)
	p.to, p.calls = to, min(len(request.Calls), maxPieces)
	for _, call := range request.Calls[:p.calls] {
		p.pieces = append(p.pieces, piece{call: call, slot: engine.NoSlot, span: 1})
	}
	return p
}

func (p *plan) addDeclined(call *engine.Call, message string) {
	p.pieces = append(p.pieces, piece{call: *call, slot: engine.NoSlot, span: 1, state: declined, failure: message})
}

// advance goes on until some calls are answered or the plan has to wait. It blocks if ready is nil.
func (p *plan) advance(ready func()) (answered int, state raftfsm.State) {
	p.ready = ready
	for {
		if len(p.wave) > 0 {
			if state := p.continueWave(); state != raftfsm.Done {
				return 0, state
			}
			if ready != nil && p.waveBytes() > largeReplyBytes {
				return 0, raftfsm.WouldBlock
			}
			p.collect()
		}
		if ready != nil && p.heldBytes > largeReplyBytes {
			return 0, raftfsm.WouldBlock
		}
		if answered := p.emit(); answered > 0 {
			if p.calls == 0 {
				p.release()
			}
			return answered, raftfsm.Done
		}
		if state := p.startWave(); state != raftfsm.Done {
			return 0, state
		}
	}
}

// startWave returns Done if the plan can go on at once, which it also can if no share was sent.
func (p *plan) startWave() raftfsm.State {
	r := p.router
	if p.stall.isDue {
		if p.ready != nil {
			return raftfsm.WouldBlock
		}
		p.awaitBoards()
	}
	if p.mustReplan {
		if p.ready != nil {
			return raftfsm.WouldBlock
		}
		p.replan()
		return raftfsm.Done
	}
	viewChanged := r.groups.Changed()
	_, tableChanged := r.engine.WatchSlots()
	if mustWait := p.assignPieces(); mustWait {
		if p.ready != nil {
			return raftfsm.WouldBlock
		}
		p.awaitChange(viewChanged, tableChanged)
		return raftfsm.Done
	}
	if piece := p.changing; piece != nil {
		p.changing = nil
		if p.ready != nil {
			return raftfsm.WouldBlock
		}
		p.makeChange(piece)
		return raftfsm.Done
	}
	p.outstanding.Store(1)
	for _, share := range p.wave {
		if share.group == nil {
			p.sendInquiry(share)
		} else if share != p.local {
			p.send(share)
		}
	}
	if p.ready == nil {
		r.links.flush()
		r.startBatches()
		if p.local != nil {
			r.finish(&p.local.execution)
		}
		if p.outstanding.Add(-1) > 0 {
			<-p.woken
		}
		return raftfsm.Done
	}
	if p.local != nil {
		p.stepLocally(r.submit)
	}
	if p.outstanding.Add(-1) > 0 {
		return raftfsm.Pending
	}
	return raftfsm.Done
}

// continueWave is called once the other groups have answered. It returns Done if this node has too.
func (p *plan) continueWave() raftfsm.State {
	for p.localState == raftfsm.Pending {
		p.outstanding.Store(1)
		p.stepLocally(p.router.resume)
		if p.outstanding.Add(-1) > 0 {
			return raftfsm.Pending
		}
	}
	if p.localState == raftfsm.WouldBlock && p.ready == nil {
		p.router.finish(&p.local.execution)
		p.localState = raftfsm.Done
	}
	return p.localState
}

func (p *plan) stepLocally(step func(*execution, func()) raftfsm.State) {
	p.outstanding.Add(1)
	p.localState = step(&p.local.execution, p.onShareBack)
	if p.localState != raftfsm.Pending {
		p.outstanding.Add(-1)
	}
}

// shareIsBack may be called on any goroutine, and with any lock held.
func (p *plan) shareIsBack() {
	switch {
	case p.outstanding.Add(-1) > 0:
	case p.ready != nil:
		p.ready()
	default:
		p.woken <- struct{}{}
	}
}

func (p *plan) waveBytes() (sizeBytes int) {
	for _, share := range p.wave {
		sizeBytes += len(share.out.Buffer)
	}
	return sizeBytes
}

func (p *plan) release() {
	p.request.plan = nil
	p.charge.Set(0)
	if p.counts.isUsed {
		p.router.totals.addAll(&p.counts)
	}
	if len(p.pieces) > maxPieces || p.splitBytes > maxPieces*pieceBytes {
		return
	}
	clear(p.pieces)
	clear(p.args)
	for i := range p.boards {
		p.boards[i].board, p.boards[i].upIn = nil, nil
	}
	p.splitter.Reset()
	*p = plan{
		router: p.router, pieces: p.pieces[:0], args: p.args[:0], wave: p.wave, woken: p.woken, onShareBack: p.onShareBack,
		boards: p.boards[:0], splitter: p.splitter,
	}
	p.router.plans.Put(p)
}
