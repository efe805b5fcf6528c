package engine

import (
	"cmp"
	"fmt"
	"math"

	"rankd/engine/internal/board"
	"rankd/engine/internal/keyspace"
	"rankd/engine/internal/number"
	"rankd/engine/internal/wire"
)

// submitted is the reply to LB.SUBMIT. A rank of 0 is off the board.
type submitted struct {
	score              float64
	rank, previousRank int
	changed            bool
}

// encode gives what is stored for a token.
func (s submitted) encode() []byte {
	return wire.AppendFlag(wire.AppendInt(wire.AppendInt(wire.AppendScore(nil, s.score), s.rank), s.previousRank), s.changed)
}

func decodeSubmitted(stored []byte) submitted {
	r := wire.Reader{Data: stored}
	return submitted{r.Score(), r.Int(), r.Int(), r.Flag()}
}

func lbSubmit(x *execution, args [][]byte) error {
	member, o := args[2], parseOptions(args[4:], "id")
	score, isScore := number.ParseScore(args[3])
	token, hasToken := o.find("id")
	if hasToken && len(token) == 0 {
		o.refuse("id", "must not be empty")
	}
	if !isScore {
		return errNotFloat
	}
	key, err := x.findSortedSet(args[1])
	if err = cmp.Or(o.err, err); err != nil {
		return err
	}
	if hasToken {
		if stored, found := key.Recall(member, token); found {
			x.replySubmitted(decodeSubmitted(stored))
			return nil
		}
		if limit := x.space.TokenLimits().Cap; x.space.Tokens() >= limit {
			return errorf("ERR the score was not submitted: %d tokens are within their window, which is the cap; see LB.TOKENS", limit)
		}
	}
	result, err := submit(&key, member, score)
	if err != nil {
		return err
	}
	if hasToken {
		key.Remember(member, token, result.encode())
	}
	x.replySubmitted(result)
	return nil
}

func submit(key *keyspace.Key, member []byte, score float64) (result submitted, err error) {
	s, rules := standingsOf(key), &key.League().Rules
	ref := s.Find(member)
	if ref.Found {
		result.previousRank = s.placeOf(&ref) + 1
		if rules.Keep == keyspace.KeepSum {
			score += ref.Score
		} else if rules.Keep == keyspace.KeepBest && !s.beats(score, ref.Score) {
			score = ref.Score
		}
	}
	if result.rank = result.previousRank; score != 0 { // A zero has no sign on a board.
		result.score = score
	}
	switch {
	case math.IsNaN(score):
		return result, errScoreNaN
	case ref.Found && score == ref.Score:
		return result, nil
	case !ref.Found && s.Len() == board.MaxLen:
		return result, errTooMany
	case !ref.Found && rules.Cap > 0 && s.Len() >= rules.Cap && s.isBeyondLast(board.Entry{Member: member, Score: score, Tie: key.NextTie()}):
		return result, nil
	}
	key.SetScore(&ref, score)
	key.Trim()
	s = standingsOf(key)
	if ref = s.Find(member); ref.Found {
		result.rank, result.changed = s.placeOf(&ref)+1, true
	}
	return result, nil
}

func (x *execution) replySubmitted(result submitted) {
	x.out.Map(4)
	x.out.Text("score")
	x.out.Score(result.score)
	x.replyNumber("rank", result.rank, result.rank > 0)
	x.replyNumber("previous-rank", result.previousRank, result.previousRank > 0)
	x.out.Text("changed")
	x.out.Flag(result.changed)
}

func lbTokens(x *execution, args [][]byte) error {
	o, old := parseOptions(args[1:], "window", "cap"), x.space.TokenLimits()
	limits := keyspace.TokenLimits{WindowSeconds: o.number("window", 1, old.WindowSeconds), Cap: o.number("cap", 1, old.Cap)}
	if limits.Cap > board.MaxLen/2 { // Those that have expired take room for a while.
		o.refuse("cap", fmt.Sprintf("must be at most %d", board.MaxLen/2))
	}
	if o.err != nil {
		return o.err
	}
	if limits != old {
		x.space.SetTokenLimits(limits)
	}
	x.out.Map(3)
	x.replyNumber("window", limits.WindowSeconds, true)
	x.replyNumber("cap", limits.Cap, true)
	x.replyNumber("held", x.space.Tokens(), true)
	return nil
}
