package router

import (
	"bytes"
	"slices"
	"time"

	"rankd/engine"
	"rankd/engine/slot"
)

// This file deals with the pieces that a spread board has left unanswered.

// Nothing tells a plan that a board's change has ended, so it asks again after these pauses.
const firstStallPause, longestStallPause = time.Millisecond, 20 * time.Millisecond

// stall is a plan's wait for spread boards that are in the middle of a change, or whose parts are gone.
type stall struct {
	isDue     bool // the latest wave has met such a board
	deadline  time.Time
	pause     time.Duration
	headError string // why the head of a doubted board could not be asked
}

// takeStandIn is called for a piece that did nothing although its group serves the slot. The
// group has also held back the later calls of that slot, and only the first one tells why.
func (p *plan) takeStandIn(piece *piece, standIn engine.StandIn, isFirstInSlot bool) {
	call := &piece.call
	switch {
	case standIn.Reason == engine.PartIsGone && piece.role > change:
		p.stallOn(piece, true)
	case standIn.Reason == engine.AsksForParts:
		piece.role = change
	case standIn.Reason != engine.BoardIsSpread || call.SpreadKind() == engine.AtHead:
		if isFirstInSlot {
			p.stallOn(piece, false)
		} else if refusal := p.stallRefusal(); refusal != "" {
			p.decline(piece, refusal)
		}
	case goesToParts(call):
		name := boardNameIn(call)
		if !p.hasLearned(name) {
			p.learn(name, p.router.layouts.set(name, standIn.Board(name)))
		}
	case call.Splits() && len(call.Args) > 2:
		piece.mustSplit, p.mustReplan = true, true
	default:
		piece.role = change
	}
}

// stallOn leaves a piece for a later wave, unless the plan has waited for long enough.
func (p *plan) stallOn(piece *piece, isGone bool) {
	s := &p.stall
	if s.deadline.IsZero() {
		s.deadline = time.Now().Add(patience)
	}
	switch refusal := p.stallRefusal(); {
	case refusal == "":
		s.isDue = true
		if isGone {
			p.boards[piece.board].isDoubted = true
		}
	case piece.state == written:
	case !isGone:
		p.decline(piece, refusal)
	case s.headError != "":
		p.decline(piece, s.headError)
	default:
		piece.state, piece.failure = failed, errPartLost(len(p.boards[piece.board].Keys))
	}
}

func (p *plan) stallRefusal() string {
	if deadline := p.stall.deadline; !deadline.IsZero() && time.Now().After(deadline) {
		return errBoardBusy
	}
	return ""
}

// awaitBoards returns once it is worth asking the boards of a stall again.
func (p *plan) awaitBoards() {
	s := &p.stall
	s.isDue = false
	for i := range p.boards {
		use := &p.boards[i]
		if !use.isDoubted {
			continue
		}
		use.isDoubted, s.headError = false, ""
		known, err := p.router.askHead(use.Name)
		if err != nil {
			s.headError = err.Error()
		} else if b := known.find(use.Name); b == nil || b.Layout.ID != use.Layout.ID {
			p.learn(use.Name, known)
		}
	}
	if !p.mustReplan {
		s.pause = min(max(firstStallPause, 2*s.pause), longestStallPause)
		time.Sleep(s.pause)
	}
}

// lesson is what a head has said about its board. The board is nil if it is not spread.
type lesson struct {
	name  []byte
	board *board
}

func (p *plan) learn(name []byte, known *layouts) {
	b := known.find(name)
	p.lessons, p.mustReplan = append(p.lessons, lesson{name, b}), true
	for i := range p.boards {
		if use := &p.boards[i]; use.board != b && bytes.Equal(use.Name, name) {
			use.isStale = true
		}
	}
}

func (p *plan) lessonFor(name []byte) int {
	return slices.IndexFunc(p.lessons, func(l lesson) bool { return bytes.Equal(l.name, name) })
}

func (p *plan) hasLearned(name []byte) bool { return p.lessonFor(name) >= 0 }

// replan makes new pieces for the open calls whose way has changed. If some pieces of such a call were done,
// that was on a board that has since been deleted, so the whole call is done again. It may block.
func (p *plan) replan() {
	old, view := slices.Clone(p.pieces[p.next:]), p.router.groups.View()
	clear(p.pieces)
	p.pieces, p.next, p.nowMicros, p.splitter.NeverWaits = p.pieces[:0], 0, 0, false
	for i := range p.calls {
		call, pieces := &p.request.Calls[i], old[:old[0].span]
		first, start := &pieces[0], len(p.pieces)
		old = old[len(pieces):]
		lesson := -1
		if goesToParts(call) && slices.ContainsFunc(pieces, func(piece piece) bool { return piece.state == unanswered }) {
			lesson = p.lessonFor(boardNameIn(call))
		}
		switch {
		case lesson >= 0 && (first.role == ordinary || p.boards[first.board].isStale):
			for j := range pieces {
				p.dropReply(&pieces[j])
			}
			if b := p.lessons[lesson].board; b != nil {
				p.addForParts(call, b, view)
			} else {
				p.pieces = append(p.pieces, piece{call: *call, slot: slot.Of(boardNameIn(call)), span: 1})
			}
		case first.mustSplit:
			p.addSplit(call, view)
		default:
			p.pieces = append(p.pieces, pieces...)
		}
		for j := start; j < len(p.pieces); j++ {
			p.pieces[j].rounds = max(p.pieces[j].rounds, first.rounds)
		}
	}
	clear(p.lessons)
	p.lessons, p.mustReplan = p.lessons[:0], false
	p.charge.Set(len(p.pieces)*pieceBytes + p.splitBytes)
}
