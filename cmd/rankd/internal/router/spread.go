package router

import (
	"slices"
	"strings"
	"time"

	"rankd/cmd/rankd/internal/groups"
	"rankd/engine"
)

// This file turns calls on spread boards into the pieces of a plan, and keeps them in order.

// role says what a piece has to do with spread boards.
type role uint8

const (
	ordinary  role = iota // it goes to the owner of its key, which may turn out to be a head
	manySlots             // it is a verbatim call with keys in several slots
	change                // it goes to Hooks.Change
	// A piece of a later role has a board.
	memberRead
	memberWrite
	rankedSubmit // it is a write to one part, after which a batch counts the rows of the others
	oldToken     // it asks the head for a token from before the board was spread
	query        // it reads all parts, in a batch
)

// roles is a set of them.
type roles uint8

func (r role) set() roles { return 1 << r }

// mayJoin has, for each role, the roles of the earlier pieces for the same board that may be in the same wave.
var mayJoin = [...]roles{
	memberRead:   memberRead.set() | memberWrite.set() | query.set(),
	memberWrite:  memberRead.set() | memberWrite.set(),
	rankedSubmit: memberRead.set() | memberWrite.set() | rankedSubmit.set(),
	oldToken:     memberRead.set() | query.set() | oldToken.set(),
	query:        memberRead.set() | query.set(),
}

// A wave gives a batch at most maxQueries of one client, since it may have to ask again for those after a large reply.
const maxQueries = 128

// boardUse is a spread board in one plan.
type boardUse struct {
	*board
	isDoubted bool         // a part was gone, so the head must be asked whether the layout still holds
	isStale   bool         // it does not
	upIn      *groups.View // has no group down that has a part

	// These fields describe the wave that is being assigned.
	roles   roles
	batched []int // the queries, or the submits that wait for their ranks
	submits int
	// isWriting says that the wave has writes for the board, after which alone the submits can be ranked.
	isWriting bool
}

// use returns a board's index in p.boards.
func (p *plan) use(b *board) int32 {
	for i := len(p.boards) - 1; i >= 0; i-- {
		if p.boards[i].board == b && !p.boards[i].isStale {
			return int32(i)
		}
	}
	p.boards = slices.Grow(p.boards, 1)[:len(p.boards)+1]
	use := &p.boards[len(p.boards)-1]
	*use = boardUse{board: b, batched: use.batched[:0]}
	return int32(len(p.boards) - 1)
}

// downError returns the error for a group that has a part and is down, if there is one.
func (use *boardUse) downError(view *groups.View) string {
	if use.upIn != view {
		for _, n := range use.Layout.Slots {
			if owner := view.Owner(int(n)); owner != nil && owner.Down {
				return errDown(owner)
			}
		}
		use.upIn = view
	}
	return ""
}

// addForParts adds the pieces of a call for a spread board. It adds none if the call must start a later plan, as when the splitter may not wait.
func (p *plan) addForParts(call *engine.Call, b *board, view *groups.View) (isAdded bool) {
	if p.nowMicros == 0 {
		p.nowMicros = int(time.Now().UnixMicro())
	}
	if call.SpreadKind() == engine.ForAllParts {
		p.pieces = append(p.pieces, piece{call: *call, slot: b.headSlot, span: 1, role: query, board: p.use(b)})
		return true
	}
	before := len(p.pieces)
	p.addForMembers(call, b, view)
	if len(p.pieces) == before {
		return false
	}
	// A submit is split before the head is asked, so that its stamp keeps its place among those of the other calls.
	if ask, mustAsk := b.OldTokenCall(call, p.nowMicros/1000); mustAsk {
		if last := &p.pieces[len(p.pieces)-1]; last.state == unanswered {
			*last = piece{call: ask, slot: b.headSlot, span: 1, role: oldToken, board: last.board, submit: new(*last)}
		}
	}
	return true
}

func (p *plan) addForMembers(call *engine.Call, b *board, view *groups.View) {
	const fewArgs, splitArgBytes = 16, 64
	if len(call.Args) > fewArgs {
		moreBytes := len(call.Args)*splitArgBytes + min(len(call.Args), len(b.Keys))*pieceBytes
		if p.charge.Require(len(p.pieces)*pieceBytes+p.splitBytes+moreBytes) != nil {
			p.addDeclined(call, errNoMemoryForCalls)
			return
		}
		p.splitBytes += len(call.Args) * splitArgBytes
	}
	calls, refusal := p.splitter.Split(p.router.engine, b.SpreadBoard, call, p.nowMicros)
	if refusal == engine.SplitWouldWait {
		return
	}
	if strings.HasPrefix(refusal, "BANNED ") {
		if !p.hasLearned(b.Name) { // The name may by now be that of a key which bans do not reach.
			p.pieces = append(p.pieces, piece{call: *call, slot: b.headSlot, span: 1})
			return
		}
		// A follower may have yet to learn that the ban was lifted. A plan that has learned a layout may block.
		if err := p.catchUp(); err != nil {
			p.addDeclined(call, errNotDone+err.Error())
			return
		}
		calls, refusal = p.splitter.Split(p.router.engine, b.SpreadBoard, call, p.nowMicros)
	}
	if refusal != "" {
		p.pieces = append(p.pieces, piece{call: *call, slot: engine.NoSlot, span: 1, state: failed, failure: refusal})
		return
	}
	for i := 0; len(calls) > 1 && i < len(calls); i++ {
		if refusal := p.certainRefusal(int(b.Layout.Slots[calls[i].Part]), view); refusal != "" { // This way a write is not done in part.
			p.declineForMembers(call, b, calls, refusal)
			return
		}
	}
	role, use, first := memberRead, p.use(b), len(p.pieces)
	if call.NeedsRanks() {
		role = rankedSubmit
		if refusal := p.boards[use].downError(view); refusal != "" { // Its ranks could not be counted.
			p.declineForMembers(call, b, calls, refusal)
			return
		}
	} else if call.MayWrite() {
		role = memberWrite
	}
	for i := range calls {
		index := calls[i].Part
		p.pieces = append(p.pieces, piece{call: calls[i].Call, slot: int(b.Layout.Slots[index]), role: role, board: use, partIndex: uint16(index)})
	}
	p.pieces[first].span = len(calls)
}

// catchUp waits, once for all calls of the plan, until this node has its group's latest writes.
func (p *plan) catchUp() error {
	if p.hasCaughtUp {
		return nil
	}
	err := p.router.node.CatchUp()
	p.hasCaughtUp = err == nil
	return err
}

// waveOrder decides where a wave must end, so that a read of a board sees the client's earlier writes and none of its
// later ones. Any other call in the slot of a head keeps its order with the calls for that head's parts.
type waveOrder struct {
	hasPieces, hasParts, hasChange bool
	slot                           int // of the first piece
}

// clearBoardUses forgets the previous wave.
func (p *plan) clearBoardUses() {
	for i := range p.boards {
		use := &p.boards[i]
		use.roles, use.batched, use.submits, use.isWriting = 0, use.batched[:0], 0, false
	}
}

// admits reports whether the next open piece may be in the wave. If not, no later one may be.
func (o *waveOrder) admits(p *plan, piece *piece) bool {
	hasBoard := piece.role > change
	switch {
	case !o.hasPieces:
		o.hasPieces, o.slot = true, piece.slot
	case o.hasChange || piece.role == change:
		return false
	case p.request.Ordered && (o.hasParts || hasBoard) && piece.span > 0:
		if piece.slot != o.slot || piece.role == query || piece.role == rankedSubmit {
			return false
		}
	case piece.slot != o.slot:
		o.slot = engine.ManySlots
	}
	o.hasChange, o.hasParts = piece.role == change, o.hasParts || hasBoard
	if hasBoard {
		return p.boards[piece.board].admits(piece)
	}
	for i := range p.boards {
		if use := &p.boards[i]; use.headSlot == piece.slot {
			if use.roles&^ordinary.set() != 0 {
				return false
			}
			use.roles = ordinary.set()
		}
	}
	return true
}

func (use *boardUse) admits(piece *piece) bool {
	if use.roles&^mayJoin[piece.role] != 0 || piece.role == query && len(use.batched) == maxQueries {
		return false
	}
	if piece.role == rankedSubmit {
		if use.submits == engine.MaxRankedSubmits {
			return false
		}
		use.submits++
	}
	use.roles |= piece.role.set()
	use.isWriting = use.isWriting || piece.state == unanswered && piece.role != query
	return true
}

// assignToBoard takes a piece that no single group answers. It returns false for any other.
func (p *plan) assignToBoard(index int) bool {
	piece := &p.pieces[index]
	switch {
	case piece.state == written:
	case piece.role != query && piece.role != change:
		return false
	case p.request.refusals[piece.slot] != "":
		p.decline(piece, p.request.refusals[piece.slot])
		return true
	case piece.role == change:
		p.changing = piece
		return true
	}
	use := &p.boards[piece.board]
	use.batched = append(use.batched, index)
	return true
}

// makeChange has the driver answer a piece, and may block for long.
func (p *plan) makeChange(piece *piece) {
	share, view := p.newShare(nil, true), p.router.groups.View()
	p.wave = p.wave[:0]
	share.request.Calls, share.request.Caller, share.request.Stream = []engine.Call{piece.call}, nil, nil
	if hook := p.router.Hooks.Change; hook != nil {
		hook(&share.request.Request)
	} else {
		share.out.Error("ERR this node cannot change a spread board")
	}
	p.stall = stall{} // The calls after a long change get all of their patience.
	if p.setbacks != nil {
		p.deadline = time.Now().Add(patience)
	}
	if invitesRetry(share.out.Buffer) {
		p.decline(piece, errorText(share.out.Buffer))
		p.releaseShare(share)
		return
	}
	p.keepReply(piece, share, share.out.Buffer)
	for _, group := range view.Groups { // Any of them may have a part.
		if !group.Down {
			p.request.noteWriteTo(group)
		}
	}
}

// mergeParts answers a call whose members are in several parts.
func (p *plan) mergeParts(call *engine.Call, pieces []piece) {
	if slices.ContainsFunc(pieces, func(piece piece) bool { return piece.state != answered }) {
		p.mergeErrors(call, pieces)
		return
	}
	calls, replies := make([]engine.PartCall, len(pieces)), make([][]byte, len(pieces))
	for i := range pieces {
		calls[i], replies[i] = pieces[i].partCall(), pieces[i].reply
	}
	p.boards[pieces[0].board].MergeReplies(&p.request.Request.Request, call, calls, replies)
}

func (piece *piece) partCall() engine.PartCall {
	return engine.PartCall{Part: int(piece.partIndex), Call: piece.call}
}

// reportParts tells the observer of each group whose parts have answered a call, and counts the call.
func (p *plan) reportParts(call *engine.Call, pieces []piece) {
	observer, rounds := p.request.Observer, uint8(0)
	var told []*groups.Group
	for i := range pieces {
		piece := &pieces[i]
		rounds = max(rounds, piece.rounds)
		switch share := piece.share; {
		case share == nil || observer == nil:
		case share.group == nil:
			for _, group := range share.asked {
				observer.Forwarded(group, call)
			}
		case len(pieces) == 1:
			observer.Forwarded(share.group.Name, call)
		case !slices.Contains(told, share.group):
			told = append(told, share.group)
			observer.Forwarded(share.group.Name, call)
		}
	}
	if first := &pieces[0]; first.state == answered {
		p.counts.add(first.countedAs(), int(rounds))
	}
}
