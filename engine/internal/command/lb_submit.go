package command

import (
	"cmp"
	"fmt"
	"math"

	"rankd/engine/internal/board"
	"rankd/engine/internal/keyspace"
	"rankd/engine/internal/leaderboard"
	"rankd/engine/internal/leaderboard/rules"
	"rankd/engine/internal/number"
	"rankd/engine/internal/value/sets"
	"rankd/engine/internal/wire"
	"rankd/engine/resp"
)

// submitted is the reply to LB.SUBMIT. A rank of 0 means that the member is not on the board.
type submitted struct {
	score              float64
	rank, previousRank int
	changed            bool
}

// encode returns the form in which the reply is stored with a token.
func (s submitted) encode() []byte {
	return wire.AppendFlag(wire.AppendInt(wire.AppendInt(wire.AppendScore(nil, s.score), s.rank), s.previousRank), s.changed)
}

func decodeSubmitted(stored []byte) submitted {
	r := wire.Reader{Data: stored}
	return submitted{r.Score(), r.Int(), r.Int(), r.Flag()}
}

func lbSubmit(ctx *Context, args [][]byte) error {
	member, o := args[2], parseOptions(args[4:], "id")
	score, isScore := number.ParseScore(args[3])
	token, hasToken := o.find("id")
	if hasToken && len(token) == 0 {
		o.refuse("id", "must not be empty")
	}
	if !isScore {
		return errNotFloat
	}
	key, err := findSortedSet(ctx, args[1])
	err = cmp.Or(o.err, err)
	if err != nil {
		return err
	}
	if hasToken {
		if stored, found := leaderboard.FindToken(&key, member, token); found {
			replySubmitted(ctx.Out, decodeSubmitted(stored))
			return nil
		}
		if limit := leaderboard.CurrentTokenLimits(ctx.Space).Cap; leaderboard.CountTokens(ctx.Space) >= limit {
			return Errorf("ERR the score was not submitted: %d tokens are within their window, which is the cap; see LB.TOKENS", limit)
		}
	}
	result, err := submit(&key, member, score)
	if err != nil {
		return err
	}
	if hasToken {
		leaderboard.StoreToken(&key, member, token, result.encode())
	}
	replySubmitted(ctx.Out, result)
	return nil
}

func submit(key *keyspace.Key, member []byte, score float64) (result submitted, err error) {
	s, config := standingsOf(key), sets.Config(key)
	ref := s.Find(member)
	if ref.Found {
		result.previousRank = s.placeOf(&ref) + 1
		if config.Keep == rules.KeepSum {
			score += ref.Score
		} else if config.Keep == rules.KeepBest && !s.beats(score, ref.Score) {
			score = ref.Score
		}
	}
	result.rank = result.previousRank
	if score != 0 { // A board stores -0 as 0, and the reply must agree.
		result.score = score
	}
	switch {
	case math.IsNaN(score):
		return result, errScoreNaN
	case ref.Found && score == ref.Score:
		return result, nil
	case !ref.Found && s.Len() == board.MaxLen:
		return result, errTooMany
	case !ref.Found && config.Cap > 0 && s.Len() >= config.Cap && s.isBeyondLast(board.Entry{Member: member, Score: score, Tie: sets.NextTie(key)}):
		return result, nil
	}
	sets.SetScore(key, &ref, score)
	leaderboard.Trim(key)
	s = standingsOf(key)
	ref = s.Find(member)
	if ref.Found {
		result.rank, result.changed = s.placeOf(&ref)+1, true
	}
	return result, nil
}

func replySubmitted(out *resp.Writer, result submitted) {
	out.Map(4)
	out.Text("score")
	out.Score(result.score)
	replyNumber(out, "rank", result.rank, result.rank > 0)
	replyNumber(out, "previous-rank", result.previousRank, result.previousRank > 0)
	out.Text("changed")
	out.Flag(result.changed)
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
