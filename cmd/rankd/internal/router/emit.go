package router

import (
	"slices"

	"rankd/engine"
)

// emit moves the replies whose turn has come to the request's output, and returns how many calls they answer.
func (p *plan) emit() (calls int) {
	request := p.request
	for enough := len(request.Out.Buffer) + enoughReplyBytes; calls < p.calls && len(request.Out.Buffer) < enough; calls++ {
		call, start := &request.Calls[calls], len(request.Out.Buffer)
		pieces := p.pieces[p.next : p.next+p.pieces[p.next].span]
		first := &pieces[0]
		if first.isOpen() || len(pieces) > 1 && !p.isComplete(pieces) {
			break
		}
		ranHere, isOwnError := first.state == answered && !first.share.isRemote && first.role <= change, first.state != answered
		switch {
		case len(pieces) == 1:
			p.emitWhole(call, first)
		case first.role > change:
			p.mergeParts(call, pieces)
		default:
			p.merge(call, pieces)
		}
		p.next += len(pieces)
		if !request.hasReplied && request.IsPipeline && (isOwnError || call.Command.Group != "scripting") {
			request.guardFirstReply(start, func() bool { return p.writesFollow(request.Calls[p.calls:]) })
		}
		request.hasReplied = true
		if !ranHere {
			request.report(call, start)
		}
		if first.role > change {
			p.reportParts(call, pieces)
		}
		p.dropReplies(pieces)
	}
	p.calls -= calls
	return calls
}

func (p *plan) emitWhole(call *engine.Call, piece *piece) {
	request := p.request
	switch piece.state {
	case answered:
		shiftGaps(call, len(request.Out.Buffer))
		request.AddReply(call, piece.reply)
	case declined:
		request.decline(call, piece.failure)
	default:
		one := engine.Request{Out: request.Out, Calls: []engine.Call{*call}}
		one.Fail(piece.failure)
	}
}

func (p *plan) dropReplies(pieces []piece) {
	observer := p.request.Observer
	for i := range pieces {
		piece := &pieces[i]
		if share := piece.share; share != nil && share.isRemote && piece.role < change && observer != nil {
			observer.Forwarded(share.group.Name, &piece.call)
		}
		p.dropReply(piece)
	}
}

// writesFollow reports whether a write after the emitted calls has been done or may yet be. The rest are the calls beyond the plan.
func (p *plan) writesFollow(rest []engine.Call) bool {
	return anyWrites(rest) || slices.ContainsFunc(p.pieces[p.next:], func(later piece) bool { return later.state != declined && later.call.MayWrite() })
}
