package engine

import (
	"iter"

	"rankd/engine/internal/algebra"
	"rankd/engine/internal/board"
	"rankd/engine/internal/keyspace"
)

// rangeQuery is any of the ZRANGE family. The table presets what a name implies.
type rangeQuery struct {
	takesMode bool // accepts BYSCORE, BYLEX and REV
	stores    bool

	by            rangeKind
	reverse       bool
	withScores    bool
	offset, limit int // a negative limit is none
}

func zrange(preset rangeQuery) handler {
	return func(x *execution, args [][]byte) error {
		query := preset
		key, from, to, err := x.resolveRange(&query, args[1:])
		if err != nil {
			return err
		}
		if err := x.checkRange(to - from); err != nil {
			return err
		}
		if x.expectMembers(key.Board(), from, to, to-from, query.withScores) {
			x.replyPage(key.Board(), from, to, &query)
		}
		return nil
	}
}

// checkRange refuses a listing that would hold off writers for long.
func (x *execution) checkRange(members int) error {
	if limit := x.out.LimitMembers; limit > 0 && members > limit {
		return errorf("ERR the range has %d members, more than max-range-members (%d); ask for it in pages", members, limit)
	}
	return nil
}

// replyPage spares the top of a board from being encoded again and again.
func (x *execution) replyPage(b *board.Board, from, to int, q *rangeQuery) {
	page := board.Page{Skip: from, Len: to - from, FromTop: q.reverse}
	if q.reverse {
		page.Skip = b.Len() - to
	}
	if q.withScores {
		if page.Encoding = 2; x.out.RESP3 {
			page.Encoding = 3
		}
	}
	start := len(x.out.Buffer)
	if kept := b.Kept(page); kept != nil && x.out.Fits(len(kept)) {
		x.out.Raw(kept)
	} else if x.replyEntries(to-from, b.Range(from, to, q.reverse), q.withScores); !x.out.Overflowed() {
		b.Keep(page, x.out.Buffer[start:])
	}
}

func zrangestore(x *execution, args [][]byte) error {
	key, from, to, err := x.resolveRange(&rangeQuery{takesMode: true, stores: true}, args[2:])
	if err != nil {
		return err
	}
	entries := key.Board().Range(from, to, false)
	if key.IsTied() { // The result is an ordinary sorted set.
		untied := algebra.Collect(entries)
		defer untied.Release()
		untied.Sort()
		entries = untied.All()
	}
	x.storeEntries(keyspace.SortedSet, args[1], entries)
	return nil
}

// resolveRange reads a key, two bounds and options, and returns the ranks they select.
func (x *execution) resolveRange(q *rangeQuery, args [][]byte) (key keyspace.Key, from, to int, err error) {
	bounds, err := q.parse(args)
	if err != nil {
		return key, 0, 0, err
	}
	if key, err = x.findRanged(args[0], q.by); err != nil {
		return key, 0, 0, err
	}
	from, to = q.ranks(&bounds, key.Board())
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
			if q.offset, q.limit, err = parseIntPair(args[1], args[2]); err != nil {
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

// replyEntries sends n members.
func (x *execution) replyEntries(n int, entries iter.Seq[board.Entry], withScores bool) {
	paired := x.startPairs(n, withScores)
	if x.out.Overflowed() {
		return
	}
	for entry := range entries {
		if paired {
			x.out.Array(2)
		}
		x.out.Bulk(entry.Member)
		if withScores {
			x.out.Score(entry.Score)
		}
		if x.out.Overflowed() {
			return
		}
	}
}

// startPairs starts an array of n items. With a value each, RESP3 pairs them up
// and RESP2 does not.
func (x *execution) startPairs(n int, withValues bool) (paired bool) {
	if paired = withValues && x.out.RESP3; x.fitsItems(n) && withValues && !paired {
		n *= 2
	}
	x.out.Array(n)
	return paired
}

// fitsItems refuses at once a reply that would be too large even if all its strings were empty.
func (x *execution) fitsItems(n int) bool {
	const emptyStringBytes = len("$0\r\n\r\n")
	return x.out.Fits(min(n, x.out.LimitBytes) * emptyStringBytes)
}

// storeEntries replaces a key with entries that are in order, and replies with
// their number. They may belong to that key.
func (x *execution) storeEntries(kind keyspace.Kind, name []byte, entries iter.Seq[board.Entry]) {
	result := board.Build(x.space.Layout(), entries)
	x.out.Int(result.Len())
	if key := x.find(name); result.Len() > 0 {
		key.Put(keyspace.NewBoard(kind, result))
	} else {
		key.Delete()
	}
}
