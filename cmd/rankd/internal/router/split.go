package router

import (
	"slices"
	"strconv"

	"rankd/cmd/rankd/internal/groups"
	"rankd/engine"
	"rankd/engine/slot"
)

// addSplit makes a piece for each key of a call such as MGET. A piece with several slots would be refused as a whole
// if one of them moved, and the client's later calls for the others would overtake it.
func (p *plan) addSplit(call *engine.Call, view *groups.View) {
	step, name := call.Command.Keys.Step, p.router.rules[call.Command.Index].pieceName
	args, first := call.Args[1:], len(p.pieces)
	keys := len(args) / step
	switch {
	case len(args)%step != 0:
		p.addDeclined(call, engine.ArityError(call.Command.Name).Error())
		return
	case p.charge.Require((first+keys)*pieceBytes) != nil:
		p.addDeclined(call, errNoMemoryForCalls)
		return
	}
	p.pieces, p.args = slices.Grow(p.pieces, keys), slices.Grow(p.args, keys+len(args))
	for item := range slices.Chunk(args, step) {
		n, start := slot.Of(item[0]), len(p.args)
		if refusal := p.certainRefusal(n, view); refusal != "" { // This way a write is not done in part.
			clear(p.pieces[first:])
			p.pieces = p.pieces[:first]
			p.addDeclined(call, refusal)
			return
		}
		p.args = append(append(p.args, name), item...)
		p.pieces = append(p.pieces, piece{call: engine.Call{Command: call.Command, Args: slices.Clip(p.args[start:])}, slot: n})
	}
	p.pieces[first].span, p.pieces[first].call.Args[0] = keys, call.Args[0]
}

func (p *plan) certainRefusal(slot int, view *groups.View) string {
	if owner := view.Owner(slot); owner != nil && owner.Down && !owner.IsLocal {
		return errDown(owner)
	}
	return p.request.refusals[slot]
}

// isComplete reports whether a split call needs no further wave. It gives up a reply that has outgrown the client's limit.
func (p *plan) isComplete(pieces []piece) bool {
	sizeBytes := 0
	for i := range pieces {
		switch piece := &pieces[i]; {
		case piece.state != unanswered:
			sizeBytes += len(piece.reply)
		case sizeBytes > p.request.Out.LimitBytes && !piece.call.MayWrite():
			piece.state, piece.failure = failed, errReplyTooLarge
		default:
			return false
		}
	}
	return true
}

// merge answers a split call. The replies of its pieces are all arrays of one item, all numbers or all the same status.
func (p *plan) merge(call *engine.Call, pieces []piece) {
	request := p.request
	if p.mergeErrors(call, pieces) {
		return
	}
	switch first := pieces[0].reply; first[0] {
	case '*':
		items := make([][]byte, 1, 1+len(pieces))
		items[0] = arrayHeader(len(pieces))
		for i := range pieces {
			_, item := cutHeader(pieces[i].reply)
			items = append(items, item)
		}
		request.AddReply(call, items...)
	case ':':
		sum := 0
		for i := range pieces {
			n, _ := cutHeader(pieces[i].reply)
			sum += n
		}
		request.Out.Int(sum)
	default:
		request.Out.Raw(first)
	}
}

// mergeErrors answers with the first error of the pieces, if there is one.
func (p *plan) mergeErrors(call *engine.Call, pieces []piece) (hasFailed bool) {
	failure, wasDeclined, mayHaveEffect := "", false, false
	for i := range pieces {
		piece := &pieces[i]
		text := piece.failure
		if piece.state == answered {
			text = errorText(piece.reply)
		}
		mayHaveEffect = mayHaveEffect || text == "" || piece.state == failed || isUnknown(text)
		if failure == "" {
			failure, wasDeclined = text, piece.state == declined
		}
	}
	switch {
	case failure == "":
		return false
	case mayHaveEffect && call.MayWrite():
		p.request.Out.Error(errPartlyDone + failure)
	case wasDeclined:
		p.request.decline(call, failure)
	default:
		p.request.Out.Error(failure)
	}
	return true
}

func arrayHeader(n int) []byte {
	return append(strconv.AppendInt([]byte("*"), int64(n), 10), "\r\n"...)
}
