package router

import (
	"time"

	"rankd/cmd/rankd/internal/groups"
	"rankd/engine"
)

// part is the pieces that one group gets in one wave. If that is another group, the
// execution is a copy of the one on that group's leader.
type part struct {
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
	refusal string // the error for a part that was not delivered, unless another attempt may succeed
}

// fate says what has become of a part for another group.
type fate uint8

const (
	delivered    fate = iota // its answer has arrived
	notDelivered             // it was certainly not done
	lost                     // it may have been done
	overBudget               // its answer was dropped for lack of memory
)

func (p *plan) partFor(group *groups.Group) *part {
	for _, part := range p.wave {
		if part.group == group {
			return part
		}
	}
	return p.newPart(group, !group.IsLocal || p.to.leaderOnly)
}

func (p *plan) newPart(group *groups.Group, isRemote bool) *part {
	part, from := p.router.parts.Get().(*part), p.request
	part.plan, part.group, part.isRemote = p, group, isRemote
	part.quota.Charge = from.Account.NewCharge()
	part.out.RESP3, part.out.LimitBytes, part.out.LimitMembers = from.Out.RESP3, from.Out.LimitBytes, from.Out.LimitMembers
	if from.Out.Quota != nil {
		part.out.Quota = &part.quota
	}
	request := &part.request
	request.Out, request.DB, request.User, request.MaxLag = &part.out, from.DB, from.User, from.MaxLag
	request.Caller, request.Watches, request.GroupOnly = from.Caller, from.Watches, from.GroupOnly
	request.Stream, request.KeepsOutput = from.Stream, true
	p.wave = append(p.wave, part)
	if !isRemote {
		p.local = part
	}
	return part
}

func (part *part) add(p *plan, index int) {
	p.pieces[index].addRounds(1)
	call := &p.pieces[index].call
	part.pieces, part.calls = append(part.pieces, index), append(part.calls, *call)
	part.writes = part.writes || call.MayWrite()
}

// send hands a part to the link of its group, which brings it back whatever happens.
func (p *plan) send(part *part) {
	header := callsHeader{maxLag: p.request.MaxLag, wantsReign: p.to.leaderOnly}
	if p.setbacks != nil {
		header.hold = p.holdFor(part)
	}
	part.request.Calls = part.calls
	if sizeBytes := part.request.EntryBytes(); sizeBytes > maxSpareBytes && !part.quota.Allows(sizeBytes) {
		part.fate, part.refusal = notDelivered, errNoMemoryForCalls
		return
	}
	part.message = p.router.engine.AppendRemote(header.appendTo(part.message), &part.request.Request, p.withSources)
	if !part.group.IsLocal {
		p.router.forwarded.Add(int64(len(part.calls)))
	}
	p.outstanding.Add(1)
	p.router.links.send(part)
}

// holdFor asks a group that has just refused one of the part's slots to wait for that slot to change.
// Only that group learns at once of the end of a freeze, so waiting there needs no polling.
func (p *plan) holdFor(part *part) hold {
	for _, index := range part.pieces {
		slot := p.pieces[index].slot
		if s := p.setbacks[slot]; slot >= 0 && s.group == part.group.Name && s.failure == "" {
			return hold{slot: slot, epoch: s.claim.Epoch, atMost: max(0, min(longestPause, time.Until(p.deadline)))}
		}
	}
	return hold{}
}

// comeBack must be the link's last use of a part.
func (part *part) comeBack(fate fate, refusal string) {
	part.fate, part.refusal = fate, refusal
	part.plan.partIsBack()
}

// collect gives the pieces what the wave's parts have brought.
func (p *plan) collect() {
	if local := p.local; local != nil { // This comes first, because the other groups' watches are added to these.
		p.request.DB, p.request.Watches = local.request.DB, local.request.Watches
	}
	for _, part := range p.wave {
		if part.isRemote && part.group != nil && part.fate == delivered && (part.readAnswer() != nil || !p.takeWatches(part)) {
			part.fate = lost
		}
		switch {
		case part.group == nil:
			p.takeInquiry(part)
		case part.fate == delivered:
			p.takeReplies(part)
		default:
			p.takeFailure(part)
		}
		if part.writes && (part.group.IsLocal || part.fate != notDelivered) {
			p.request.noteWriteTo(part.group)
		}
		if part.held == 0 {
			p.releasePart(part)
		}
	}
	clear(p.wave)
	p.wave, p.local = p.wave[:0], nil
	if !p.stall.isDue && p.stallRefusal() == "" {
		p.stall = stall{}
	}
}

func (p *plan) takeWatches(part *part) (ok bool) {
	return part.Watches == nil || p.request.Watches.AddEncoded(part.Watches) == nil
}

func (p *plan) takeReplies(part *part) {
	request := p.request
	replies, marks, at := part.out.Buffer, part.Unserved, 0
	var heldSlots map[int]bool
	for i, index := range part.pieces[:part.answered] {
		piece, start := &p.pieces[index], at
		if i == part.answered-1 { // This spares parsing a large reply, which is always the last.
			at = len(replies)
		} else {
			at += replyBytes(replies[at:])
		}
		reply := replies[start:at]
		if len(marks) > 0 && marks[0].Call == i && p.to.group == "" {
			slot, standIn := marks[0].Slot, engine.ReadStandIn(reply)
			marks = marks[1:]
			if standIn.Reason == engine.SlotUnserved && piece.role != manySlots {
				p.takeUnserved(piece, part, slot)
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
		p.keepReply(piece, part, reply)
		shiftGaps(&piece.call, -start)
		if piece.role == rankedSubmit && !isError(reply) {
			piece.state = written
		}
	}
	request.usersVersion = max(request.usersVersion, part.UsersVersion)
	request.NothingReady, request.reign = part.NothingReady, part.Reign
	p.withSources = p.withSources || part.NeedsSources
	if part.Declined == "" {
		return
	}
	for _, index := range part.pieces[part.answered:] {
		if piece := &p.pieces[index]; part.isRemote && part.Declined == errNotLeader {
			p.noteSetback(piece.slot, setback{group: part.group.Name, failure: errUnreachable(part.group.Name)})
		} else {
			p.decline(piece, part.Declined)
		}
	}
}

func (p *plan) takeUnserved(piece *piece, part *part, slot int) {
	s := setback{group: part.group.Name}
	if !part.isRemote {
		s.claim = p.router.engine.Slots().Claims.Of(slot)
	}
	for _, claim := range part.Claims {
		if claim.First <= slot && slot <= claim.Last {
			s.claim = claim
		}
	}
	piece.slot = slot // A script without keys shows its slot only by running.
	p.noteSetback(slot, s)
}

// takeFailure sends again what certainly was not done, and the reads that no write of the part follows.
func (p *plan) takeFailure(part *part) {
	group, doubtful := part.group.Name, 0
	if part.fate != notDelivered {
		for i := range part.calls {
			if part.calls[i].MayWrite() {
				doubtful = i + 1
			}
		}
	}
	for i, index := range part.pieces {
		switch piece := &p.pieces[index]; {
		case part.fate == overBudget && piece.call.MayWrite():
			piece.state, piece.failure = failed, errNoMemoryForWriteReply
		case part.fate == overBudget:
			piece.state, piece.failure = failed, errNoMemoryForReply
		case i < doubtful:
			piece.state, piece.failure = failed, errLost(group)
		case part.refusal != "":
			p.decline(piece, part.refusal)
		default:
			_, isRepeated := p.setbacks[piece.slot]
			p.noteSetback(piece.slot, setback{group: group, failure: errUnreachable(group), hasWaited: !isRepeated})
		}
	}
}

func (p *plan) keepReply(piece *piece, part *part, reply []byte) {
	piece.state, piece.reply, piece.part = answered, reply, part
	part.held++
	p.heldBytes += len(reply)
}

// dropReply is called once a piece's reply has been copied.
func (p *plan) dropReply(piece *piece) {
	if part := piece.part; part != nil {
		p.heldBytes -= len(piece.reply)
		piece.reply, piece.part = nil, nil
		part.held--
		if part.held == 0 {
			p.releasePart(part)
		}
	}
}

func (p *plan) releasePart(done *part) {
	done.reset()
	done.plan, done.group, done.pieces, done.writes = nil, nil, done.pieces[:0], false
	done.inquiry = inquiry{queries: done.queries[:0], outcomes: done.outcomes[:0]}
	done.arrival, done.fate, done.refusal = assembly{}, delivered, ""
	p.router.parts.Put(done)
}
