package router

import (
	"time"

	"rankd/cmd/rankd/internal/groups"
	"rankd/engine"
)

// share is the pieces that one group gets in one wave. If that is another group, the
// execution is a copy of the one on that group's leader.
type share struct {
	execution
	inquiry
	plan     *plan
	group    *groups.Group // is nil if a batch or the driver of a spread board answers the pieces
	isRemote bool
	pieces   []int // the index in the plan of each call
	writes   bool
	held     int // counts the pieces that still need the replies

	message []byte
	arrival assembly // of the answer
	fate    fate
	refusal string // the error for a share that was not delivered, unless another attempt may succeed
}

// fate says what has become of a share for another group.
type fate uint8

const (
	delivered    fate = iota // its answer has arrived
	notDelivered             // it was certainly not done
	lost                     // it may have been done
	overBudget               // its answer was dropped for lack of memory
)

func (p *plan) shareFor(group *groups.Group) *share {
	for _, share := range p.wave {
		if share.group == group {
			return share
		}
	}
	return p.newShare(group, !group.IsLocal || p.to.leaderOnly)
}

func (p *plan) newShare(group *groups.Group, isRemote bool) *share {
	share, from := p.router.shares.Get().(*share), p.request
	share.plan, share.group, share.isRemote = p, group, isRemote
	share.quota.Charge = from.Account.NewCharge()
	share.out.RESP3, share.out.LimitBytes, share.out.LimitMembers = from.Out.RESP3, from.Out.LimitBytes, from.Out.LimitMembers
	if from.Out.Quota != nil {
		share.out.Quota = &share.quota
	}
	request := &share.request
	request.Out, request.DB, request.User, request.MaxLag = &share.out, from.DB, from.User, from.MaxLag
	request.Caller, request.Watches, request.GroupOnly = from.Caller, from.Watches, from.GroupOnly
	request.Stream, request.KeepsOutput = from.Stream, true
	p.wave = append(p.wave, share)
	if !isRemote {
		p.local = share
	}
	return share
}

func (share *share) add(p *plan, index int) {
	p.pieces[index].addRounds(1)
	call := &p.pieces[index].call
	share.pieces, share.calls = append(share.pieces, index), append(share.calls, *call)
	share.writes = share.writes || call.MayWrite()
}

// send hands a share to the link of its group, which brings it back whatever happens.
func (p *plan) send(share *share) {
	header := callsHeader{maxLag: p.request.MaxLag, wantsReign: p.to.leaderOnly}
	if p.setbacks != nil {
		header.hold = p.holdFor(share)
	}
	share.request.Calls = share.calls
	if sizeBytes := share.request.EntryBytes(); sizeBytes > maxSpareBytes && !share.quota.Allows(sizeBytes) {
		share.fate, share.refusal = notDelivered, errNoMemoryForCalls
		return
	}
	share.message = p.router.engine.AppendRemote(header.appendTo(share.message), &share.request.Request, p.withSources)
	if !share.group.IsLocal {
		p.router.forwarded.Add(int64(len(share.calls)))
	}
	p.outstanding.Add(1)
	p.router.links.send(share)
}

// holdFor asks a group that has just refused one of the share's slots to wait for that slot to change.
// Only that group learns at once of the end of a freeze, so waiting there needs no polling.
func (p *plan) holdFor(share *share) hold {
	for _, index := range share.pieces {
		slot := p.pieces[index].slot
		if s := p.setbacks[slot]; slot >= 0 && s.group == share.group.Name && s.failure == "" {
			return hold{slot: slot, epoch: s.claim.Epoch, atMost: max(0, min(longestPause, time.Until(p.deadline)))}
		}
	}
	return hold{}
}

// comeBack must be the link's last use of a share.
func (share *share) comeBack(fate fate, refusal string) {
	share.fate, share.refusal = fate, refusal
	share.plan.shareIsBack()
}

// collect gives the pieces what the wave's shares have brought.
func (p *plan) collect() {
	if local := p.local; local != nil { // This comes first, because the other groups' watches are added to these.
		p.request.DB, p.request.Watches = local.request.DB, local.request.Watches
	}
	for _, share := range p.wave {
		if share.isRemote && share.group != nil && share.fate == delivered && (share.readAnswer() != nil || !p.takeWatches(share)) {
			share.fate = lost
		}
		switch {
		case share.group == nil:
			p.takeInquiry(share)
		case share.fate == delivered:
			p.takeReplies(share)
		default:
			p.takeFailure(share)
		}
		if share.writes && (share.group.IsLocal || share.fate != notDelivered) {
			p.request.noteWriteTo(share.group)
		}
		if share.held == 0 {
			p.releaseShare(share)
		}
	}
	clear(p.wave)
	p.wave, p.local = p.wave[:0], nil
	if !p.stall.isDue && p.stallRefusal() == "" {
		p.stall = stall{}
	}
}

func (p *plan) takeWatches(share *share) (ok bool) {
	return share.Watches == nil || p.request.Watches.AddEncoded(share.Watches) == nil
}

func (p *plan) takeReplies(share *share) {
	request := p.request
	replies, marks, at := share.out.Buffer, share.Unserved, 0
	var heldSlots map[int]bool
	for i, index := range share.pieces[:share.answered] {
		piece, start := &p.pieces[index], at
		if i == share.answered-1 { // This spares parsing a large reply, which is always the last.
			at = len(replies)
		} else {
			at += replyBytes(replies[at:])
		}
		reply := replies[start:at]
		if len(marks) > 0 && marks[0].Call == i && p.to.group == "" {
			slot, standIn := marks[0].Slot, engine.ReadStandIn(reply)
			marks = marks[1:]
			if standIn.Reason == engine.SlotUnserved && piece.role != manySlots {
				p.takeUnserved(piece, share, slot)
				continue
			}
			if !request.Verbatim {
				if heldSlots == nil {
					heldSlots = map[int]bool{}
				}
				p.forgetSetback(slot)
				p.takeStandIn(piece, standIn, !heldSlots[slot])
				heldSlots[slot] = true
				continue
			}
		}
		if p.setbacks != nil {
			p.forgetSetback(piece.slot)
		}
		if piece.role == oldToken && isNull(reply) {
			piece.submit.rounds = piece.rounds
			*piece = *piece.submit
			continue
		}
		p.keepReply(piece, share, reply)
		shiftGaps(&piece.call, -start)
		if piece.role == rankedSubmit && !isError(reply) {
			piece.state = written
		}
	}
	request.usersVersion = max(request.usersVersion, share.UsersVersion)
	request.NothingReady, request.reign = share.NothingReady, share.Reign
	p.withSources = p.withSources || share.NeedsSources
	if share.Declined == "" {
		return
	}
	for _, index := range share.pieces[share.answered:] {
		if piece := &p.pieces[index]; share.isRemote && share.Declined == errNotLeader {
			p.noteSetback(piece.slot, setback{group: share.group.Name, failure: errUnreachable(share.group.Name)})
		} else {
			p.decline(piece, share.Declined)
		}
	}
}

func (p *plan) takeUnserved(piece *piece, share *share, slot int) {
	s := setback{group: share.group.Name}
	if !share.isRemote {
		s.claim = p.router.engine.Slots().Claims.Of(slot)
	}
	for _, claim := range share.Claims {
		if claim.First <= slot && slot <= claim.Last {
			s.claim = claim
		}
	}
	piece.slot = slot // A script without keys shows its slot only by running.
	p.noteSetback(slot, s)
}

// takeFailure sends again what certainly was not done, and the reads that no write of the share follows.
func (p *plan) takeFailure(share *share) {
	group, doubtful := share.group.Name, 0
	if share.fate != notDelivered {
		for i := range share.calls {
			if share.calls[i].MayWrite() {
				doubtful = i + 1
			}
		}
	}
	for i, index := range share.pieces {
		switch piece := &p.pieces[index]; {
		case share.fate == overBudget && piece.call.MayWrite():
			piece.state, piece.failure = failed, errNoMemoryForWriteReply
		case share.fate == overBudget:
			piece.state, piece.failure = failed, errNoMemoryForReply
		case i < doubtful:
			piece.state, piece.failure = failed, errLost(group)
		case share.refusal != "":
			p.decline(piece, share.refusal)
		default:
			_, isRepeated := p.setbacks[piece.slot]
			p.noteSetback(piece.slot, setback{group: group, failure: errUnreachable(group), hasWaited: !isRepeated})
		}
	}
}

func (p *plan) keepReply(piece *piece, share *share, reply []byte) {
	piece.state, piece.reply, piece.share = answered, reply, share
	share.held++
	p.heldBytes += len(reply)
}

// dropReply is called once a piece's reply has been copied.
func (p *plan) dropReply(piece *piece) {
	if share := piece.share; share != nil {
		p.heldBytes -= len(piece.reply)
		piece.reply, piece.share = nil, nil
		share.held--
		if share.held == 0 {
			p.releaseShare(share)
		}
	}
}

func (p *plan) releaseShare(done *share) {
	done.reset()
	done.plan, done.group, done.pieces, done.writes = nil, nil, done.pieces[:0], false
	done.inquiry = inquiry{queries: done.queries[:0], outcomes: done.outcomes[:0]}
	done.arrival, done.fate, done.refusal = assembly{}, delivered, ""
	p.router.shares.Put(done)
}
