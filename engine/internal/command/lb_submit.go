package command

import (
	"cmp"
	"fmt"

	"rankd/engine/internal/board"
	"rankd/engine/internal/leaderboard"
	"rankd/engine/internal/leaderboard/score"
	"rankd/engine/internal/value/sets"
	"rankd/engine/resp"
)

// readSubmitOptions reads DATA into the submission, and returns the ID, which is nil if there is none.
func readSubmitOptions(o *options, submission *leaderboard.Submission) []byte {
	token, hasToken := o.find("id")
	if hasToken && len(token) == 0 {
		o.refuse("id", "must not be empty")
	}
	submission.Data, submission.HasData = o.find("data")
	checkData(o, submission.Data)
	return token
}

func checkData(o *options, data []byte) {
	if len(data) > score.MaxDataBytes {
		o.refuse("data", fmt.Sprintf("must be at most %d bytes", score.MaxDataBytes))
	}
}

func parseSubmittedScore(format score.Format, arg []byte, submitted *score.Score) error {
	switch {
	case format.Parse(arg, submitted):
		return nil
	case format.Len == 0:
		return errNotFloat
	default:
		return Errorf("ERR the score must be %s", describeFormat(format))
	}
}

func lbSubmit(ctx *Context, args [][]byte) error {
	o := parseOptions(args[4:], "id", "data", "ifseason")
	submission := leaderboard.Submission{Member: args[2]}
	id, season := readSubmitOptions(&o, &submission), o.number("ifseason", 1, 0)
	key, errKey := findSortedSet(ctx, args[1])
	config := leaderboard.ConfigFor(&key)
	errScore := parseSubmittedScore(config.Format, args[3], &submission.Score)
	if err := cmp.Or(errScore, o.err, errKey); err != nil {
		return err
	}
	var outcomes [1]leaderboard.Outcome
	if id != nil {
		// A resend gets its first reply whatever has happened since, such as the end of the season.
		if token := leaderboard.SubmitToken(&key, args[2], id); key.Exists() && len(leaderboard.FindToken(ctx.Space, &token, outcomes[:0])) > 0 {
			replyOutcome(ctx.Out, &outcomes[0])
			return nil
		}
		if err := leaderboard.CheckTokenCap(ctx.Space); err != nil {
			return err
		}
	}
	err := checkSeason(&key, season)
	if err == nil {
		err = submission.Submit(&key, config, &ctx.rowBuffers, &outcomes[0])
	}
	if err != nil {
		return err
	}
	if id != nil {
		leaderboard.StoreToken(ctx.Space, ctx.Level, new(leaderboard.SubmitToken(&key, args[2], id)), outcomes[:])
	}
	replyOutcome(ctx.Out, &outcomes[0])
	return nil
}

func replyOutcome(out *resp.Writer, outcome *leaderboard.Outcome) {
	out.Map(4)
	out.Text("score")
	replyScore(out, outcome.Format, &outcome.Score)
	replyNumber(out, "rank", outcome.Rank, outcome.Rank > 0)
	replyNumber(out, "previous-rank", outcome.PreviousRank, outcome.PreviousRank > 0)
	out.Text("changed")
	out.Flag(outcome.Changed)
}

func lbSetData(ctx *Context, args [][]byte) error {
	var o options
	checkData(&o, args[3])
	key, errKey := findSortedSet(ctx, args[1])
	if err := cmp.Or(o.err, errKey, leaderboard.CheckWrite(&key, sets.Config(&key), args[2])); err != nil {
		return err
	}
	ref := sets.Board(&key).Find(args[2])
	if ref.Found {
		leaderboard.SetData(&key, &ref, args[3])
	}
	ctx.Out.Flag(ref.Found)
	return nil
}

func lbTokens(ctx *Context, args [][]byte) error {
	o, old := parseOptions(args[1:], "window", "cap"), leaderboard.CurrentTokenLimits(ctx.Space)
	limits := leaderboard.TokenLimits{WindowSeconds: o.number("window", 1, old.WindowSeconds), Cap: o.number("cap", 1, old.Cap)}
	if limits.Cap > board.MaxLen/2 { // Expired tokens take room until they are freed.
		o.refuse("cap", fmt.Sprintf("must be at most %d", board.MaxLen/2))
	}
	if o.err != nil {
		return o.err
	}
	if limits != old {
		leaderboard.SetTokenLimits(ctx.Space, limits)
	}
	ctx.Out.Map(3)
	replyNumber(ctx.Out, "window", limits.WindowSeconds, true)
	replyNumber(ctx.Out, "cap", limits.Cap, true)
	replyNumber(ctx.Out, "held", leaderboard.CountTokens(ctx.Space), true)
	return nil
}
