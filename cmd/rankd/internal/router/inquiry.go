package router

import (
	"bytes"
	"errors"

	"rankd/engine"
	"rankd/engine/resp"
)

// inquiry is what a share has beside its calls if it goes to a board's batch instead of a group. It holds one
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

// addInquiries gives the wave a share for each board that has pieces for a batch, and returns their number.
func (p *plan) addInquiries() (n int) {
	for i := range p.boards {
		use := &p.boards[i]
		isRanking := use.roles&rankedSubmit.set() != 0
		if len(use.batched) == 0 || isRanking && use.isWriting {
			continue
		}
		share := p.newShare(nil, true)
		if isRanking {
			share.submits = use.NewSubmitRun(share.out.RESP3)
			p.addLaterSubmits(use, int32(i))
		}
		for _, index := range use.batched {
			piece := &p.pieces[index]
			share.pieces, share.calls = append(share.pieces, index), append(share.calls, piece.call)
			if isRanking {
				share.submits.Add(piece.partCall(), piece.reply)
			}
		}
		n++
	}
	return n
}

// addLaterSubmits adds those that are written but lie beyond the wave's end, because the ranks must be corrected for
// them. That happens if a call between them has come to go to the head's slot, such as one on a deleted archive.
func (p *plan) addLaterSubmits(use *boardUse, board int32) {
	for i := use.batched[len(use.batched)-1] + 1; i < len(p.pieces); i++ {
		if later := &p.pieces[i]; later.state == written && later.board == board {
			use.batched = append(use.batched, i)
		}
	}
}

func (p *plan) sendInquiry(share *share) {
	p.outstanding.Add(1)
	p.router.inquire(p.boards[p.pieces[share.pieces[0]].board].board, share)
}

func (share *share) join(batch *engine.SpreadBatch) {
	if share.submits != nil {
		share.queries = append(share.queries, share.submits.AddTo(batch)...)
		return
	}
	for i := range share.calls {
		share.queries = append(share.queries, batch.Add(&share.calls[i], &share.out))
	}
}

func (b *batch) deliverRanks(s *share) (isBack bool) {
	if !b.hasAnswered(s.queries) {
		return false
	}
	s.submits.Finish(b.SpreadBatch)
	rounds, stores := b.rounds+b.detours, s.submits.TokenCalls()
	if len(stores) == 0 {
		s.writeSubmitReplies(rounds)
		s.comeBack(delivered, "")
		return true
	}
	go func(r *Router) { // These are writes, for which the other clients' reads must not wait.
		r.storeRanks(s, stores)
		s.writeSubmitReplies(rounds + 1)
		s.comeBack(delivered, "")
	}(b.router)
	return true
}

// storeRanks puts ranks into the tokens of submits, so that a resend repeats the first reply.
func (r *Router) storeRanks(s *share, stores []engine.PartCall) {
	request := &Request{Verbatim: true, Account: s.plan.request.Account}
	request.Out = &resp.Writer{RESP3: s.out.RESP3, LimitBytes: unlimitedBytes}
	calls := make([]engine.Call, len(stores))
	for i := range stores {
		calls[i] = stores[i].Call
	}
	r.RunAll(request, calls)
	replies := request.Out.Buffer
	for i := range stores {
		sizeBytes := replyBytes(replies)
		s.submits.TakeTokenReply(i, replies[:sizeBytes])
		replies = replies[sizeBytes:]
	}
}

func (share *share) writeSubmitReplies(rounds int) {
	for i := range share.calls {
		share.out.Raw(share.submits.Reply(i))
		share.outcomes = append(share.outcomes, outcome{end: len(share.out.Buffer), rounds: rounds})
	}
}

// takeInquiry gives the pieces what a batch has brought.
func (p *plan) takeInquiry(share *share) {
	isGone := errors.Is(share.failure, errPartsGone)
	mayPass := isGone || errors.Is(share.failure, errPartsWait)
	if share.submits != nil && share.failure != nil {
		first := &p.pieces[share.pieces[0]]
		if mayPass && !p.boards[first.board].isStale && p.stallRefusal() == "" {
			p.stallOn(first, isGone)
			return
		}
		share.writeSubmitReplies(1) // The writes are done, so they get their replies, without ranks.
	}
	start := 0
	for i, index := range share.pieces {
		switch piece := &p.pieces[index]; {
		case i < len(share.outcomes):
			o := share.outcomes[i]
			p.takeOutcome(piece, share, o, share.out.Buffer[start:o.end])
			start = o.end
		case share.failure == nil:
		case mayPass:
			piece.addRounds(1)
			p.stallOn(piece, isGone)
		case invitesRetry([]byte("-" + share.failure.Error())):
			p.decline(piece, share.failure.Error())
		default:
			piece.state, piece.failure = failed, share.failure.Error()
		}
	}
}

// takeOutcome asks the head before it believes a refusal that no part has had a say in.
func (p *plan) takeOutcome(piece *piece, share *share, o outcome, reply []byte) {
	if o.rounds == 0 && !piece.wasRefused && bytes.HasPrefix(reply, []byte("-SPREAD ")) && p.stallRefusal() == "" {
		piece.wasRefused = true
		p.stallOn(piece, true)
		return
	}
	p.dropReply(piece)
	p.keepReply(piece, share, reply)
	piece.kind = o.kind
	piece.addRounds(o.rounds)
}
