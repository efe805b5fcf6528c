package command

import (
	"cmp"

	"rankd/engine/internal/leaderboard"
	"rankd/engine/internal/value/sets"
	"rankd/engine/resp"
)

// A part knows only its own share of a rank. So it answers an LB.SUBMIT that wants ranks with a
// leaderboard.PartOutcome in a bulk string, and the node that has the client counts the other parts.

var (
	// StoreRanks completes the token of a submission to a part. It gives the reply that the token then holds, which is
	// that of whoever came first, or null if the token has expired. It touches no row, so it also runs while the part is fenced.
	StoreRanks = declare("p.lb.ranked", 6, Write|Fast, oneKey, storeRanks, "key member id rank previous-rank", "").checkedAs(SpreadStep).since(2)
	// FindOldToken takes the arguments of an LB.SUBMIT, and gives the reply that the board gave before it was spread, or null.
	FindOldToken = declare("lb.oldtoken", -4, ReadOnly|Fast, oneKey, findOldToken, "key member score [option ...]", "").checkedAs(SpreadStep).since(2)
)

func (d Definition) checkedAs(use SpreadUse) Definition {
	d.Spread = use
	return d
}

// SubmitOptions returns the ID of an LB.SUBMIT, or nil, and whether it wants ranks. The call may be invalid.
func SubmitOptions(args [][]byte) (id []byte, wantsRanks bool) {
	o := options{args: args[4:]}
	id, _ = o.find("id")
	return id, !o.has("norank")
}

func submitToPart(ctx *Context, args [][]byte) error {
	var call submitCall
	if err := call.parse(ctx, args); err != nil {
		return err
	}
	var token leaderboard.Token
	if call.id != nil {
		token = leaderboard.SubmitToken(&call.key, call.Member, call.id)
		if outcome, found := leaderboard.FindPartToken(ctx.Space, &token); found {
			replyPartOutcome(ctx.Out, &outcome, call.SkipsRanks)
			return nil
		}
		if err := leaderboard.CheckTokenCap(ctx.Space); err != nil {
			return err
		}
	}
	var outcome leaderboard.PartOutcome
	err := checkSeason(&call.key, call.season)
	if err == nil {
		err = call.SubmitToPart(&call.key, &ctx.rowBuffers, &outcome)
	}
	if err != nil {
		return err
	}
	if call.id != nil {
		leaderboard.StorePartToken(ctx.Space, &token, &outcome)
	}
	replyPartOutcome(ctx.Out, &outcome, call.SkipsRanks)
	return nil
}

func replyPartOutcome(out *resp.Writer, outcome *leaderboard.PartOutcome, skipsRanks bool) {
	switch {
	case outcome.IsFinal:
		ReplyOutcome(out, &outcome.Outcome)
	case skipsRanks:
		ReplyOutcome(out, new(outcome.WithoutRanks()))
	default:
		var buffer [128]byte
		out.Bulk(outcome.AppendTo(buffer[:0]))
	}
}

func storeRanks(ctx *Context, args [][]byte) error {
	rank, errRank := parseInt(args[4])
	previousRank, errPrevious := parseInt(args[5])
	if err := cmp.Or(errRank, errPrevious); err != nil {
		return err
	}
	token := leaderboard.SubmitToken(ctx.peek(args[1]), args[2], args[3])
	outcome, found := leaderboard.FindPartToken(ctx.Space, &token)
	if !found {
		ctx.Out.Null()
		return nil
	}
	if !outcome.IsFinal {
		outcome.Rank, outcome.PreviousRank, outcome.IsFinal = max(rank, 0), max(previousRank, 0), true
		leaderboard.StorePartToken(ctx.Space, &token, &outcome)
	}
	ReplyOutcome(ctx.Out, &outcome.Outcome)
	return nil
}

// findOldToken leaves it to the member's part to report a bad call.
func findOldToken(ctx *Context, args [][]byte) error {
	var call submitCall
	if err := call.parse(ctx, args); err == nil && call.id != nil && sets.Config(&call.key).Spread.IsSpreadHead() {
		token := leaderboard.SubmitToken(&call.key, call.Member, call.id)
		if outcomes := leaderboard.FindToken(ctx.Space, &token, nil); len(outcomes) > 0 {
			ReplyOutcome(ctx.Out, &outcomes[0])
			return nil
		}
	}
	ctx.Out.Null()
	return nil
}
