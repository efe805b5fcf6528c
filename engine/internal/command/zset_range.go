package command

import (
	"iter"

	"rankd/engine/internal/algebra"
	"rankd/engine/internal/board"
	"rankd/engine/internal/keyspace"
	"rankd/engine/internal/leaderboard"
	"rankd/engine/internal/leaderboard/rules"
	"rankd/engine/internal/value/sets"
	"rankd/engine/resp"
)

// rangeQuery is a call of the ZRANGE family. The table row presets what the command's name implies.
type rangeQuery struct {
	takesMode bool // accepts BYSCORE, BYLEX and REV
	stores    bool

	by            rangeKind
	reverse       bool
	withScores    bool
	offset, limit int // a negative limit means no limit
}

func zrange(preset rangeQuery) Handler {
	return func(ctx *Context, args [][]byte) error {
		query := preset
		key, from, to, err := resolveRange(ctx, &query, args[1:])
		if err != nil {
			return err
		}
		if err := checkRange(ctx.Out, to-from); err != nil {
			return err
		}
		members := listing{sets.Board(&key), from, to, query.reverse, query.withScores}
		if members.isLong(ctx) {
			streamEntries(ctx, members)
		} else if expectMembers(ctx.Out, members.board, from, to, to-from, query.withScores) {
			replyPage(ctx.Out, members.board, from, to, &query)
		}
		return nil
	}
}

func streamEntries(ctx *Context, l listing) {
	l.stream(ctx, func(entries iter.Seq[board.Entry]) { writeEntries(ctx.Out, l.to-l.from, entries, l.withScores) })
}

// replyPage sends a range. The board caches the encoded replies for its top pages, since most clients ask for those.
func replyPage(out *resp.Writer, b *board.Board, from, to int, q *rangeQuery) {
	page := board.Page{Skip: from, Len: to - from, FromTop: q.reverse}
	if q.reverse {
		page.Skip = b.Len() - to
	}
	if q.withScores {
		page.Encoding = 2
		if out.RESP3 {
			page.Encoding = 3
		}
	}
	start := len(out.Buffer)
	if cached := b.CachedPage(page); cached != nil && out.Fits(len(cached)) {
		out.Raw(cached)
		return
	}
	replyEntries(out, to-from, b.TransientRange(from, to, q.reverse), q.withScores)
	if !out.Overflowed() {
		b.CachePage(page, out.Buffer[start:])
	}
}

func zrangestore(ctx *Context, args [][]byte) error {
	key, from, to, err := resolveRange(ctx, &rangeQuery{takesMode: true, stores: true}, args[2:])
	if err != nil {
		return err
	}
	notifyIfMissing(&key)
	result, taken := ctx.takePrecomputed(args)
	if taken == nil {
		result = buildRange(ctx.Space.Layout(), to-from, sets.Board(&key).RangeBatches(from, to), hasMoreThanScores(&key))
	}
	return storeBoard(ctx, sets.SortedSet, args[1], result)
}

// hasMoreThanScores reports whether a plain sorted set of the key's members would lack something.
func hasMoreThanScores(key *keyspace.Key) bool {
	return sets.IsTied(key) || sets.Board(key).HasDetails()
}

// buildRange makes a board of n entries. If dropsTies is set, it keeps only names and scores, and sorts by those.
func buildRange(layout *board.Layout, n int, batches iter.Seq[[]board.Entry], dropsTies bool) board.Board {
	if !dropsTies {
		return board.Build(layout, n, batches)
	}
	untied := algebra.Collect(batches)
	defer untied.Release()
	untied.Sort()
	return untied.Build(layout)
}

// resolveRange reads a key, two bounds and options, and returns the ranks they select.
func resolveRange(ctx *Context, q *rangeQuery, args [][]byte) (key keyspace.Key, from, to int, err error) {
	bounds, err := q.parse(args)
	if err != nil {
		return key, 0, 0, err
	}
	key, err = findRanged(ctx, args[0], q.by)
	if err != nil {
		return key, 0, 0, err
	}
	from, to = q.ranks(&bounds, sets.Board(&key))
	return key, from, to, nil
}

// parse takes the arguments from the key on.
func (q *rangeQuery) parse(args [][]byte) (bounds, error) {
	if err := q.parseOptions(args[3:]); err != nil {
		return bounds{}, err
	}
	minArg, maxArg := args[1], args[2]
	if q.reverse && q.by != byRank {
		minArg, maxArg = maxArg, minArg
	}
	return parseRange(q.by, minArg, maxArg)
}

func (q *rangeQuery) ranks(bounds *bounds, b *board.Board) (from, to int) {
	from, to = bounds.ranks(b)
	if q.by != byRank {
		return q.page(from, to)
	}
	if q.reverse {
		return b.Len() - to, b.Len() - from
	}
	return from, to
}

// page applies LIMIT by arithmetic, so that a deep page costs no more than the first.
func (q *rangeQuery) page(from, to int) (int, int) {
	if q.offset < 0 || q.offset >= to-from {
		return 0, 0
	}
	n := to - from - q.offset
	if q.limit >= 0 {
		n = min(n, q.limit)
	}
	if q.reverse {
		return to - q.offset - n, to - q.offset
	}
	return from + q.offset, from + q.offset + n
}

func (q *rangeQuery) parseOptions(args [][]byte) (err error) {
	q.limit = -1
	for ; len(args) > 0; args = args[1:] {
		switch arg := args[0]; {
		case is(arg, "withscores") && !q.stores:
			q.withScores = true
		case is(arg, "limit") && len(args) > 2:
			q.offset, q.limit, err = parseIntPair(args[1], args[2])
			if err != nil {
				return err
			}
			args = args[2:]
		case is(arg, "rev") && q.takesMode && !q.reverse:
			q.reverse = true
		case is(arg, "byscore") && q.takesMode && q.by == byRank:
			q.by = byScore
		case is(arg, "bylex") && q.takesMode && q.by == byRank:
			q.by = byLex
		default:
			return errSyntax
		}
	}
	if q.limit != -1 && q.by == byRank {
		return errSyntax + ", LIMIT is only supported in combination with either BYSCORE or BYLEX"
	}
	if q.withScores && q.by == byLex {
		return errSyntax + ", WITHSCORES not supported in combination with BYLEX"
	}
	return nil
}

// storeBoard replaces a key's value with a board, and replies with the number of its members.
func storeBoard(ctx *Context, kind keyspace.Kind, name []byte, result board.Board) error {
	key := ctx.find(name)
	err := leaderboard.CheckReplacement(&key, kind, &rules.BoardConfig{})
	if kind == sets.SortedSet && sets.Config(&key).Format.Len > 0 && !leaderboard.IsSealed(&key) {
		err = leaderboard.ErrHasFields
	}
	if err != nil {
		sets.Discard(ctx.Space, result)
		return err
	}
	ctx.Out.Int(result.Len())
	if result.Len() > 0 {
		sets.Store(&key, kind, result)
		key.Notify(membersClass(kind), ctx.Command.Name)
		leaderboard.ApplyTemplate(&key)
	} else {
		result.Release()
		deleteKey(&key)
	}
	return nil
}
