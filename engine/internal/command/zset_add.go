package command

import (
	"math"

	"rankd/engine/internal/board"
	"rankd/engine/internal/keyspace"
	"rankd/engine/internal/leaderboard"
	"rankd/engine/internal/number"
	"rankd/engine/internal/value/sets"
)

type addOptions struct {
	onlyNew, onlyExisting bool // NX, XX
	onlyHigher, onlyLower bool // GT, LT
	countChanged          bool // CH
	increment             bool // INCR
}

func zadd(ctx *Context, args [][]byte) error { return addScores(ctx, args, addOptions{}) }

func zincrby(ctx *Context, args [][]byte) error {
	return addScores(ctx, args, addOptions{increment: true})
}

func addScores(ctx *Context, args [][]byte, options addOptions) error {
	pairs, err := options.parse(args[2:])
	if err != nil {
		return err
	}
	scores, err := parseScores(ctx, pairs)
	if err != nil {
		return err
	}
	key := ctx.peek(args[1]) // No other lookup follows, so the key need not be copied.
	if err := checkKind(key, sets.SortedSet); err != nil {
		return err
	}
	if sets.Board(key).Len()+len(scores) > board.MaxLen {
		return errTooMany
	}
	if err := openForScores(key, pairs, options); err != nil {
		return err
	}
	if options.increment {
		return incrementScore(ctx, key, pairs[1], scores[0], options)
	}

	count, hasChanged, isNew := 0, false, sets.Board(key).Len() == 0
	for i, score := range scores {
		if i%PrefetchLen == 0 && len(scores) > 1 {
			ctx.Prefetcher.pairs(key, pairs[2*i:], scores[i:min(len(scores), i+PrefetchLen)])
		}
		if ctx.stamps != nil {
			ctx.Space.SetStamp(stampAt(ctx.stamps, i))
		}
		ref := sets.Board(key).Find(pairs[2*i+1])
		if options.allow(&ref, score) && (!ref.Found || score != ref.Score) {
			if !ref.Found || options.countChanged {
				count++
			}
			leaderboard.SetScore(key, &ref, score)
			hasChanged = true
			if i == 0 && isNew {
				presize(key, pairs[2:], scores[1:])
			}
		}
	}
	if hasChanged {
		key.Notify(sortedSetEvents, "zadd")
	}
	leaderboard.Trim(key)
	ctx.Out.Int(count)
	return nil
}

// openForScores checks that the key takes the members of some pairs, and creates a missing key from its template.
func openForScores(key *keyspace.Key, pairs [][]byte, options addOptions) error {
	config := leaderboard.ConfigFor(key)
	if config.IsReadOnly() {
		return leaderboard.ErrSealed
	}
	if config.Format.Len > 0 {
		return leaderboard.ErrHasFields
	}
	if bans := leaderboard.BansOn(key, config); bans != nil {
		for i := 1; i < len(pairs); i += 2 {
			if bans.Find(pairs[i]).Found {
				return leaderboard.ErrBanned
			}
		}
	}
	if !key.Exists() && !options.onlyExisting {
		leaderboard.Open(key, config)
	}
	return nil
}

func incrementInWindow(ctx *Context, key *keyspace.Key, ref *board.Ref, amount float64, options addOptions) error {
	entry, err := leaderboard.Increment(key, ref, amount)
	switch {
	case ref.Found && options.onlyNew, err == nil && !options.allow(ref, entry.Score):
		ctx.Out.Null()
	case err != nil:
		return err
	default:
		sets.SetRow(key, ref, entry)
		key.Notify(sortedSetEvents, "zincr")
		ctx.Out.Score(entry.Score)
	}
	return nil
}

func incrementScore(ctx *Context, key *keyspace.Key, member []byte, score float64, options addOptions) error {
	ref := sets.Board(key).Find(member)
	if sets.Config(key).Window > 0 {
		return incrementInWindow(ctx, key, &ref, score, options)
	}
	if ref.Found && !options.onlyNew {
		score += ref.Score
		if math.IsNaN(score) {
			return leaderboard.ErrScoreNaN
		}
	}
	if !options.allow(&ref, score) {
		ctx.Out.Null()
		return nil
	}
	if !ref.Found || score != ref.Score {
		sets.SetScore(key, &ref, score)
		key.Notify(sortedSetEvents, "zincr")
		leaderboard.Trim(key)
	}
	ctx.Out.Score(score)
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
		return nil, Error("ERR XX and NX options at the same time are not compatible")
	case o.onlyNew && (o.onlyHigher || o.onlyLower) || o.onlyHigher && o.onlyLower:
		return nil, Error("ERR GT, LT, and/or NX options at the same time are not compatible")
	case o.increment && len(args) > 2:
		return nil, Error("ERR INCR option supports a single increment-element pair")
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

// parseScores reads all scores before any is stored, so that a call with a bad score changes nothing.
func parseScores(ctx *Context, pairs [][]byte) ([]float64, error) {
	scores := ctx.scores[:0]
	for i := 0; i < len(pairs); i += 2 {
		score, ok := number.ParseScore(pairs[i])
		if !ok {
			return nil, errNotFloat
		}
		scores = append(scores, score)
	}
	return scores, nil
}

func checkScores(pairs [][]byte) error {
	for i := 0; i < len(pairs); i += 2 {
		if _, ok := number.ParseScore(pairs[i]); !ok {
			return errNotFloat
		}
	}
	return nil
}

// presize makes room in a new board for the remaining pairs. The board exists only once the first pair has been added.
func presize(key *keyspace.Key, pairs [][]byte, scores []float64) {
	sets.Board(key).ReservePacked(len(scores), func(i int) board.Entry {
		return board.Entry{Member: pairs[2*i+1], Score: scores[i], Tie: sets.NextTie(key)}
	})
}
