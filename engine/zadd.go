package engine

import (
	"math"

	"rankd/engine/internal/board"
	"rankd/engine/internal/keyspace"
	"rankd/engine/internal/number"
)

type addOptions struct {
	onlyNew, onlyExisting bool // NX, XX
	onlyHigher, onlyLower bool // GT, LT
	countChanged          bool // CH
	increment             bool // INCR
}

func zadd(x *execution, args [][]byte) error { return x.addScores(args, addOptions{}) }

func zincrby(x *execution, args [][]byte) error {
	return x.addScores(args, addOptions{increment: true})
}

func (x *execution) addScores(args [][]byte, options addOptions) error {
	pairs, err := options.parse(args[2:])
	if err != nil {
		return err
	}
	scores, err := x.parseScores(pairs)
	if err != nil {
		return err
	}
	key, err := x.findSortedSet(args[1])
	if err != nil {
		return err
	}
	if key.Board().Len()+len(scores) > board.MaxLen {
		return errTooMany
	}
	if options.increment {
		return x.incrementScore(&key, pairs[1], scores[0], options)
	}

	count, isNew := 0, key.Board().Len() == 0
	for i, score := range scores {
		if i%warmLen == 0 && len(scores) > 1 {
			x.warmPairs(&key, pairs[2*i:], scores[i:min(len(scores), i+warmLen)])
		}
		ref := key.Board().Find(pairs[2*i+1])
		if options.allow(&ref, score) && (!ref.Found || score != ref.Score) {
			if !ref.Found || options.countChanged {
				count++
			}
			key.SetScore(&ref, score)
			if i == 0 && isNew {
				makeRoom(&key, pairs[2:], scores[1:])
			}
		}
	}
	key.Trim()
	x.out.Int(count)
	return nil
}

func (x *execution) incrementScore(key *keyspace.Key, member []byte, score float64, options addOptions) error {
	ref := key.Board().Find(member)
	if ref.Found && !options.onlyNew {
		if score += ref.Score; math.IsNaN(score) {
			return errScoreNaN
		}
	}
	if !options.allow(&ref, score) {
		x.out.Null()
		return nil
	}
	if !ref.Found || score != ref.Score {
		key.SetScore(&ref, score)
		key.Trim()
	}
	x.out.Score(score)
	return nil
}

func (o addOptions) allow(ref *board.Ref, score float64) bool {
	if !ref.Found {
		return !o.onlyExisting
	}
	return !o.onlyNew && (!o.onlyHigher || score > ref.Score) && (!o.onlyLower || score < ref.Score)
}

// parse takes the options off the front of args.
func (o *addOptions) parse(args [][]byte) (pairs [][]byte, err error) {
	for len(args) > 0 && o.take(args[0]) {
		args = args[1:]
	}
	switch {
	case len(args) == 0 || len(args)%2 != 0:
		return nil, errSyntax
	case o.onlyNew && o.onlyExisting:
		return nil, replyError("ERR XX and NX options at the same time are not compatible")
	case o.onlyNew && (o.onlyHigher || o.onlyLower) || o.onlyHigher && o.onlyLower:
		return nil, replyError("ERR GT, LT, and/or NX options at the same time are not compatible")
	case o.increment && len(args) > 2:
		return nil, replyError("ERR INCR option supports a single increment-element pair")
	}
	return args, nil
}

func (o *addOptions) take(arg []byte) bool {
	switch {
	case is(arg, "nx"):
		o.onlyNew = true
	case is(arg, "xx"):
		o.onlyExisting = true
	case is(arg, "gt"):
		o.onlyHigher = true
	case is(arg, "lt"):
		o.onlyLower = true
	case is(arg, "ch"):
		o.countChanged = true
	case is(arg, "incr"):
		o.increment = true
	default:
		return false
	}
	return true
}

// parseScores reads them all first, so that a bad one changes nothing.
func (x *execution) parseScores(pairs [][]byte) ([]float64, error) {
	scores := x.scores[:0]
	for i := 0; i < len(pairs); i += 2 {
		score, ok := number.ParseScore(pairs[i])
		if !ok {
			return nil, errNotFloat
		}
		scores = append(scores, score)
	}
	return scores, nil
}

func (x *execution) warmPairs(key *keyspace.Key, pairs [][]byte, scores []float64) {
	for i, score := range scores {
		x.warmer.Add(key.Board(), board.Hint{Intent: board.Assign, Entry: board.Entry{Member: pairs[2*i+1], Score: score, Tie: key.NextTie()}})
	}
	x.warmer.Warm()
}

// makeRoom sizes a new board for the rest of its pairs. The first one has made it exist.
func makeRoom(key *keyspace.Key, pairs [][]byte, scores []float64) {
	key.Board().MakeRoom(len(scores), func(i int) board.Entry {
		return board.Entry{Member: pairs[2*i+1], Score: scores[i], Tie: key.NextTie()}
	})
}
