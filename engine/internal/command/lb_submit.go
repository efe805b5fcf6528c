package command

import (
	"cmp"
	"fmt"

	"rankd/engine/internal/board"
	"rankd/engine/internal/keyspace"
	"rankd/engine/internal/leaderboard"
	"rankd/engine/internal/leaderboard/rules"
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

// submitCall is a call of LB.SUBMIT.
type submitCall struct {
	leaderboard.Submission
	key    keyspace.Key
	config *rules.BoardConfig
	id     []byte // nil if there is none
	season int    // 0 if any will do
}

func (c *submitCall) parse(ctx *Context, args [][]byte) error {
	o := parseOptions(args[4:], "id", "data", "ifseason", "norank")
	c.Member, c.SkipsRanks = args[2], o.has("norank")
	c.id, c.season = readSubmitOptions(&o, &c.Submission), o.number("ifseason", 1, 0)
	var errKey error
	c.key, errKey = findSortedSet(ctx, args[1])
	c.config = leaderboard.ConfigFor(&c.key)
	return cmp.Or(parseSubmittedScore(c.config.Format, args[3], &c.Score), o.err, errKey)
}

func lbSubmit(ctx *Context, args [][]byte) error {
	var call submitCall
	if err := call.parse(ctx, args); err != nil {
		return err
	}
	var outcomes [1]leaderboard.Outcome
	key := &call.key
	if call.id != nil {
		// A resend gets its first reply whatever has happened since, such as the end of the season.
		if token := leaderboard.SubmitToken(key, call.Member, call.id); key.Exists() && len(leaderboard.FindToken(ctx.Space, &token, outcomes[:0])) > 0 {
			ReplyOutcome(ctx.Out, &outcomes[0])
			return nil
		}
		if err := leaderboard.CheckTokenCap(ctx.Space); err != nil {
			return err
		}
	}
	err := checkSeason(key, call.season)
	if err == nil {
		err = call.Submit(key, call.config, &ctx.rowBuffers, &outcomes[0])
	}
	if err != nil {
		return err
	}
	if call.id != nil {
		leaderboard.StoreToken(ctx.Space, ctx.Level, new(leaderboard.SubmitToken(key, call.Member, call.id)), outcomes[:])
	}
	ReplyOutcome(ctx.Out, &outcomes[0])
	return nil
}

// ReplyOutcome writes the reply to a submission.
func ReplyOutcome(out *resp.Writer, outcome *leaderboard.Outcome) {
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
