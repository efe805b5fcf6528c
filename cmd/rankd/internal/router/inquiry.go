package router

import (
	"errors"

	"rankd/engine"
	"rankd/engine/resp"
)

// inquiry is what a part has beside its calls if it goes to a board's batch instead of a group. It holds one
// client's queries, or its submits that have been written and wait for their ranks.
type inquiry struct {
	submits  *engine.SubmitRun // is nil for queries
	queries  []int             // the number of each call in the batch
	outcomes []outcome         // of the answered calls
	asked    []string          // the groups that have answered
	failure  error             // is why the batch left the other calls unanswered
}

type outcome struct {
	end    int // of the reply in the output
	kind   queryKind
	rounds int
}

// addInquiries gives the wave a part for each board that has pieces for a batch, and returns their number.
func (p *plan) addInquiries() (n int) {
	for i := range p.boards {
		use := &p.boards[i]
		isRanking := use.roles&rankedSubmit.set() != 0
		if len(use.batched) == 0 || isRanking && use.isWriting {
			continue
		}
		part := p.newPart(nil, true)
		if isRanking {
			part.submits = use.NewSubmitRun(part.out.RESP3)
		}
		for _, index := range use.batched {
			piece := &p.pieces[index]
			part.pieces, part.calls = append(part.pieces, index), append(part.calls, piece.call)
			if isRanking {
				part.submits.Add(piece.partCall(), piece.reply)
			}
		}
		n++
	}
	return n
}

func (p *plan) sendInquiry(part *part) {
	p.outstanding.Add(1)
	p.router.inquire(p.boards[p.pieces[part.pieces[0]].board].board, part)
}

func (part *part) join(batch *engine.SpreadBatch) {
	if part.submits != nil {
		part.queries = append(part.queries, part.submits.AddTo(batch)...)
		return
	}
	for i := range part.calls {
		part.queries = append(part.queries, batch.Add(&part.calls[i], &part.out))
	}
}

func (b *batch) deliverRanks(p *part) (isBack bool) {
	if !b.hasAnswered(p.queries) {
		return false
	}
	p.submits.Finish(b.SpreadBatch)
	rounds, stores := b.rounds+b.detours, p.submits.TokenCalls()
	if len(stores) == 0 {
		p.writeSubmitReplies(rounds)
		p.comeBack(delivered, "")
		return true
	}
	go func(r *Router) { // These are writes, for which the other clients' reads must not wait.
		r.storeRanks(p, stores)
		p.writeSubmitReplies(rounds + 1)
		p.comeBack(delivered, "")
	}(b.router)
	return true
}

// storeRanks puts ranks into the tokens of submits, so that a resend repeats the first reply.
func (r *Router) storeRanks(p *part, stores []engine.PartCall) {
	request := &Request{Verbatim: true, Account: p.plan.request.Account}
	request.Out = &resp.Writer{RESP3: p.out.RESP3, LimitBytes: unlimitedBytes}
	calls := make([]engine.Call, len(stores))
	for i := range stores {
		calls[i] = stores[i].Call
	}
	r.RunAll(request, calls)
	replies := request.Out.Buffer
	for i := range stores {
		sizeBytes := replyBytes(replies)
		p.submits.TakeTokenReply(i, replies[:sizeBytes])
		replies = replies[sizeBytes:]
	}
}

func (part *part) writeSubmitReplies(rounds int) {
	for i := range part.calls {
		part.out.Raw(part.submits.Reply(i))
		part.outcomes = append(part.outcomes, outcome{end: len(part.out.Buffer), rounds: rounds})
	}
}

// takeInquiry gives the pieces what a batch has brought.
func (p *plan) takeInquiry(part *part) {
	isGone := errors.Is(part.failure, errPartsGone)
	mayPass := isGone || errors.Is(part.failure, errPartsWait)
	if part.submits != nil && part.failure != nil {
		first := &p.pieces[part.pieces[0]]
		if mayPass && !p.boards[first.board].isStale && p.stallRefusal() == "" {
			p.stallOn(first, isGone)
			return
		}
		part.writeSubmitReplies(1) // The writes are done, so they get their replies, without ranks.
	}
	start := 0
	for i, index := range part.pieces {
		switch piece := &p.pieces[index]; {
		case i < len(part.outcomes):
			o := part.outcomes[i]
			p.dropReply(piece)
			p.keepReply(piece, part, part.out.Buffer[start:o.end])
			piece.kind, start = o.kind, o.end
			piece.addRounds(o.rounds)
		case part.failure == nil:
		case mayPass:
			piece.addRounds(1)
			p.stallOn(piece, isGone)
		case invitesRetry([]byte("-" + part.failure.Error())):
			p.decline(piece, part.failure.Error())
		default:
			piece.state, piece.failure = failed, part.failure.Error()
		}
	}
}
