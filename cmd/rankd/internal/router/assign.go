package router

import (
	"context"
	"time"

	"rankd/cmd/rankd/internal/groups"
	"rankd/engine"
	"rankd/engine/handover"
	"rankd/engine/resp"
)

const (
	// A wave takes no further piece once its arguments have this size, because a share that ends early is sent again.
	enoughArgBytes = 1 << 20
	// Changes wake a plan that waits. These pauses are for the causes that raise none, such as a leader that refuses.
	firstPause, longestPause = 5 * time.Millisecond, 200 * time.Millisecond
)

// setback is the latest reason why a piece for a slot came back unanswered.
type setback struct {
	group string
	claim handover.Claim // the slot's owner as far as that group knew
	// failure is empty if the group does not serve the slot. Otherwise the group did not take the piece.
	failure string
	// hasWaited says that the plan has waited since, so the same group is worth another try.
	hasWaited bool
}

func (p *plan) noteSetback(slot int, s setback) {
	if p.setbacks == nil {
		p.setbacks, p.deadline = map[int]setback{}, time.Now().Add(patience)
	}
	if old := p.setbacks[slot].claim; old.Epoch > s.claim.Epoch {
		s.claim = old
	}
	p.setbacks[slot] = s
}

func (p *plan) forgetSetback(slot int) {
	delete(p.setbacks, slot)
	if len(p.setbacks) == 0 {
		p.setbacks, p.pause = nil, 0
	}
}

// assignPieces makes the shares of the next wave, and declines the pieces that no group will take.
// It returns true if it could do neither for any piece.
func (p *plan) assignPieces() (mustWait bool) {
	view := p.router.groups.View()
	var latest *share
	var waiting map[int]bool // the slots whose pieces stay out of this wave
	assigned, argBytes, hasDeclined, hasSlots := 0, 0, false, false
	isLate := p.setbacks != nil && time.Now().After(p.deadline)
	p.clearBoardUses()
	var order waveOrder
	for i := p.next; i < len(p.pieces) && assigned < maxPieces && argBytes < enoughArgBytes; i++ {
		piece := &p.pieces[i]
		if !piece.isOpen() {
			continue
		}
		if !order.admits(p, piece) {
			break
		}
		if p.request.boardRefusals != nil && piece.state == unanswered {
			if refusal := p.boardRefusalFor(piece); refusal != "" {
				p.inheritRefusal(piece, refusal)
				hasDeclined = true
				continue
			}
		}
		if piece.role >= change && p.assignToBoard(i) {
			hasDeclined, hasSlots = hasDeclined || piece.state == declined, true
			continue
		}
		if waiting != nil && waiting[piece.slot] {
			continue
		}
		if piece.slot == engine.NoSlot && (hasSlots || waiting != nil) && p.to.group == "" && !p.router.isInert(&piece.call) {
			break // An earlier script without keys has turned out to have a slot, and this call may have the same.
		}
		hasSlots = hasSlots || piece.slot >= 0
		group, refusal := p.destinationOf(piece, view, isLate)
		switch {
		case refusal != "":
			p.decline(piece, refusal)
			hasDeclined = true
			continue
		case group == nil:
			if waiting == nil {
				waiting = map[int]bool{}
			}
			waiting[piece.slot] = true
			continue
		case latest != nil && latest.group == group:
		case p.heldBytes > enoughReplyBytes && (latest != nil || waiting != nil):
			continue // Replies are waiting for this wave's first piece, and more would only join them.
		default:
			latest = p.shareFor(group)
		}
		latest.add(p, i)
		assigned++
		argBytes += resp.ArgsBytes(piece.call.Args)
	}
	return assigned+p.addInquiries() == 0 && !hasDeclined && p.changing == nil
}

// destinationOf returns the group that is to run a piece, or an error reply, or neither if the piece has to wait.
func (p *plan) destinationOf(piece *piece, view *groups.View, isLate bool) (group *groups.Group, refusal string) {
	request := p.request
	switch {
	case p.to.group != "":
		group = view.Group(p.to.group)
		if group == nil {
			return nil, errNotDone + "there is no group named " + p.to.group
		}
	case piece.slot < 0:
		group = view.Self
	case request.refusals != nil && request.refusals[piece.slot] != "":
		return nil, request.refusals[piece.slot]
	case request.isOnClusterPort() && piece.role <= change:
		group = view.Self
	default:
		group = view.Owner(piece.slot)
		if group == nil && p.setbacks[piece.slot] == (setback{}) {
			p.noteSetback(piece.slot, setback{hasWaited: true})
		}
	}
	if p.setbacks != nil {
		if s, isSetBack := p.setbacks[piece.slot]; isSetBack {
			group, refusal = p.destinationAfter(s, piece, group, view, isLate)
		}
	}
	if group != nil && group.Down && (!group.IsLocal || p.router.needsLeader(&piece.call, request.MaxLag)) {
		return nil, errDown(group)
	}
	return group, refusal
}

// destinationAfter is destinationOf for a slot with a setback. The hint is the group that the view suggests.
func (p *plan) destinationAfter(s setback, piece *piece, hint *groups.Group, view *groups.View, isLate bool) (group *groups.Group, refusal string) {
	slot, group := piece.slot, hint
	if slot >= 0 {
		group = view.Owner(slot)
		if s.claim.Epoch > view.Epoch(slot) {
			group = view.Group(s.claim.Owner)
		}
		if p.request.isOnClusterPort() && piece.role <= change && group != nil && !group.IsLocal {
			if !isAboutToServe(p.router.engine.Slots(), slot) {
				return nil, p.request.Redirect(slot, group.Name)
			}
			group = view.Self // The source may have given the slot up already, and would send the client back here.
		}
	}
	switch {
	case isLate && s.failure != "":
		return nil, s.failure
	case isLate:
		return nil, errUnserved(slot)
	case group == nil || group.Name != s.group || s.hasWaited:
		return group, ""
	case s.failure == "" && !group.IsLocal:
		return group, "" // That group will hold the piece until the slot changes; see plan.holdFor.
	}
	return nil, ""
}

func isAboutToServe(table *handover.Table, slot int) bool {
	return table.Serves(slot) || table.State(slot) == handover.Staged && table.Move.Phase == handover.Ready
}

func (p *plan) decline(piece *piece, message string) {
	piece.state, piece.failure = declined, message
	p.request.noteRefusal(piece.slot, message)
	if piece.role == memberWrite || piece.role == rankedSubmit {
		p.request.noteMemberRefusal(p.boards[piece.board].board, message)
	} else if piece.role <= change {
		p.router.noteHeadRefusal(p.request, &piece.call, message)
	}
}

// awaitChange returns once it is worth trying the same groups again.
func (p *plan) awaitChange(viewChanged, tableChanged <-chan struct{}) {
	p.router.refreshView()
	p.pause = min(max(firstPause, 2*p.pause), longestPause)
	timer := time.NewTimer(min(p.pause, time.Until(p.deadline)))
	defer timer.Stop()
	if !p.isServedHereAgain() {
		select {
		case <-viewChanged:
		case <-tableChanged:
		case <-timer.C:
		}
	}
	for slot, s := range p.setbacks {
		s.hasWaited = true
		p.setbacks[slot] = s
	}
}

// isServedHereAgain reports whether the table has changed, since the plan last looked, to serve a slot that it refused.
func (p *plan) isServedHereAgain() bool {
	table := p.router.engine.Slots()
	if table == p.table {
		return false
	}
	p.table = table
	for slot, s := range p.setbacks {
		if slot >= 0 && s.group == table.Group && table.Serves(slot) {
			return true
		}
	}
	return false
}

// refreshView has the other groups asked for their slots, in case the news of a change was lost.
func (r *Router) refreshView() {
	if r.isRefreshing.Swap(true) {
		return
	}
	go func() {
		defer r.isRefreshing.Store(false)
		ctx, cancel := context.WithTimeout(context.Background(), longestPause)
		defer cancel()
		r.groups.Refresh(ctx)
		<-ctx.Done() // Many clients wait for one slot, and together they need no more questions than this.
	}()
}
