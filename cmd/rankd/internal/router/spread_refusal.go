package router

import "rankd/engine"

// The calls on a spread board go to many slots. A client must still be able to repeat them in their order, so once
// one of them was not done, the pipeline's later calls that depend on it get the same error.

// boardRefusal holds those errors for one board.
type boardRefusal struct {
	ofHead   string // of a call for the head, which every later call must follow
	ofMember string // of a write for members, which the reads of all parts and the changes must follow
}

func (r *Request) changeBoardRefusal(name []byte, change func(*boardRefusal)) {
	if !r.IsPipeline {
		return
	}
	if r.boardRefusals == nil {
		r.boardRefusals = map[string]boardRefusal{}
	}
	refusal := r.boardRefusals[string(name)]
	change(&refusal)
	r.boardRefusals[string(name)] = refusal
}

func (r *Request) noteMemberRefusal(b *board, message string) {
	r.changeBoardRefusal(b.Name, func(refusal *boardRefusal) { refusal.ofMember = message })
}

// noteHeadRefusal skips a board whose layout is not known, because all of its calls then go to the head's slot.
func (r *Router) noteHeadRefusal(request *Request, call *engine.Call, message string) {
	known := r.layoutsFor(request)
	if known == nil || !call.MayWrite() && !request.isOnClusterPort() {
		return
	}
	keys, _ := call.Command.KeysOf(call.Args)
	for _, name := range keys {
		if known.find(name) != nil {
			request.changeBoardRefusal(name, func(refusal *boardRefusal) { refusal.ofHead = message })
		}
	}
}

// boardRefusalFor returns the error that an unanswered piece inherits, if any.
func (p *plan) boardRefusalFor(piece *piece) string {
	if piece.role > change {
		refusal := p.request.boardRefusals[string(p.boards[piece.board].Name)]
		if refusal.ofHead == "" && piece.role == query {
			return refusal.ofMember
		}
		return refusal.ofHead
	}
	if piece.call.MayWrite() {
		keys, _ := piece.call.Command.KeysOf(piece.call.Args)
		for _, name := range keys {
			if message := p.request.boardRefusals[string(name)].ofMember; message != "" {
				return message
			}
		}
	}
	return ""
}

// inheritRefusal notes nothing for the slot of a part, because the parts of other boards there have no reason to wait.
func (p *plan) inheritRefusal(piece *piece, message string) {
	if piece.role > change {
		piece.state, piece.failure = declined, message
	} else {
		p.decline(piece, message)
	}
}

// declineForMembers declines a call before any of its pieces has left. It adds nothing if the plan can end before the
// call instead, because the notes would otherwise stop the earlier calls too.
func (p *plan) declineForMembers(call *engine.Call, b *board, pieces []engine.PartCall, message string) {
	if len(p.pieces) > 0 && !p.hasLearned(b.Name) {
		return
	}
	p.addDeclined(call, message)
	if call.MayWrite() {
		p.request.noteMemberRefusal(b, message)
		for i := range pieces {
			p.request.noteRefusal(int(b.Layout.Slots[pieces[i].Part]), message)
		}
	}
}
