package command

import (
	"strconv"
	"strings"

	"rankd/engine/glob"
	"rankd/engine/internal/board"
	"rankd/engine/internal/keyspace"
	"rankd/engine/internal/number"
	"rankd/engine/internal/value/hashes"
	"rankd/engine/internal/value/sets"
	"rankd/engine/resp"
)

// scanQuery is one call of the SCAN family.
type scanQuery struct {
	cursor   uint64
	check    cursorCheck
	pattern  glob.Matcher // without a Pattern, everything matches
	count    int
	typeName []byte
	noValues bool

	visited, items int
}

func scan(ctx *Context, args [][]byte) error {
	var q scanQuery
	if err := q.parseCursor(args[1]); err != nil {
		return err
	}
	if err := q.parseOptions(keyspace.None, args[2:]); err != nil {
		return err
	}
	ctx.needAllKeys()
	steps := 0
	return replyScan(ctx.Out, &q, func(cursor uint64) uint64 {
		// Keys that are on the move may be nearly all that there are, so passing them counts a little too.
		const stepsPerVisit = 16
		steps++
		if steps%stepsPerVisit == 0 && ctx.Space.UnseenKeys(ctx.DB) > 0 {
			q.visited++
		}
		return ctx.Space.Scan(ctx.DB, cursor, func(name []byte, kind keyspace.Kind) {
			if q.visit(name) && !ctx.Space.IsPart(name) && (q.typeName == nil || is(q.typeName, ctx.Space.Types().Name(kind))) {
				replyItem(ctx.Out, &q, name)
			}
		})
	})
}

func scanMembers(kind keyspace.Kind) Handler {
	return func(ctx *Context, args [][]byte) error {
		key, q, err := startScan(ctx, kind, args)
		if err != nil {
			return err
		}
		q.resumeIn(ctx, sets.Board(&key).ScanOrder())
		return replyMemberScan(ctx.Out, q, sets.Board(&key), kind == sets.SortedSet)
	}
}

func replyMemberScan(out *resp.Writer, q *scanQuery, b *board.Board, withScores bool) error {
	if !expectMembers(out, b, 0, b.Len(), q.certainItems(b.Len()), withScores) {
		return nil
	}
	return replyScan(out, q, func(cursor uint64) uint64 {
		return b.Scan(cursor, func(entry board.Entry) {
			if q.visit(entry.Member) {
				replyItem(out, q, entry.Member)
				if withScores {
					var digits [number.MaxScoreBytes]byte
					replyItem(out, q, number.AppendScore(digits[:0], entry.Score))
				}
			}
		})
	})
}

func hscan(ctx *Context, args [][]byte) error {
	key, q, err := startScan(ctx, hashes.Hash, args)
	if err != nil {
		return err
	}
	q.resumeIn(ctx, hashes.Dict(&key).ScanOrder())
	if !expectFields(ctx.Out, hashes.Dict(&key), q.certainItems(hashes.Dict(&key).Len()), true, !q.noValues) {
		return nil
	}
	return replyScan(ctx.Out, q, func(cursor uint64) uint64 {
		return hashes.Dict(&key).Scan(cursor, func(field, value []byte) {
			if q.visit(field) {
				replyItem(ctx.Out, q, field)
				if !q.noValues {
					replyItem(ctx.Out, q, value)
				}
			}
		})
	})
}

// startScan checks the arguments in the order that Redis does. For a missing key, it does not look at the options.
func startScan(ctx *Context, kind keyspace.Kind, args [][]byte) (key keyspace.Key, q *scanQuery, err error) {
	q = new(scanQuery)
	if err := q.parseCursor(args[2]); err != nil {
		return key, nil, err
	}
	key, err = ctx.findKind(args[1], kind)
	if err == nil && key.Exists() {
		err = q.parseOptions(kind, args[3:])
	}
	return key, q, err
}

func (q *scanQuery) parseCursor(arg []byte) (err error) {
	q.cursor, err = strconv.ParseUint(strings.TrimPrefix(strings.TrimLeft(string(arg), " "), "+"), 10, 64)
	if err != nil {
		return errInvalidCursor
	}
	return nil
}

// resumeIn turns the client's cursor into a position in a value that has this order.
func (q *scanQuery) resumeIn(ctx *Context, order uint64) {
	q.check = ctx.cursorCheckFor(order)
	q.cursor = q.check.position(q.cursor)
}

// parseOptions takes the kind of the key that is scanned, or None for the database.
func (q *scanQuery) parseOptions(kind keyspace.Kind, args [][]byte) (err error) {
	q.count = 10
	for len(args) > 0 {
		switch option := args[0]; {
		case is(option, "novalues") && kind == hashes.Hash:
			q.noValues, args = true, args[1:]
			continue
		case is(option, "novalues"):
			return Error("ERR NOVALUES option can only be used in HSCAN")
		case len(args) < 2:
			return errSyntax
		case is(option, "match"):
			q.pattern.Pattern = args[1]
		case is(option, "type") && kind == keyspace.None:
			q.typeName = args[1]
		case is(option, "count"):
			q.count, err = parseInt(args[1])
			if err != nil {
				return err
			}
			if q.count < 1 {
				return errSyntax
			}
		default:
			return errSyntax
		}
		args = args[2:]
	}
	return nil
}

// visit counts a name towards COUNT and reports whether it matches.
func (q *scanQuery) visit(name []byte) bool {
	q.visited++
	return q.pattern.Pattern == nil || q.pattern.Match(name)
}

// certainItems is the number of names that the call is sure to list, out of a collection of this length.
func (q *scanQuery) certainItems(length int) int {
	if q.cursor != 0 || q.pattern.Pattern != nil {
		return 0
	}
	return min(q.count, length)
}

func replyItem(out *resp.Writer, q *scanQuery, item []byte) {
	out.Bulk(item)
	q.items++
}

// replyScan calls step until COUNT is reached. The steps write straight into the reply, so that a huge COUNT needs no other memory.
func replyScan(out *resp.Writer, q *scanQuery, step func(cursor uint64) (next uint64)) error {
	start := len(out.Buffer)
	q.cursor = step(q.cursor)
	for q.cursor != 0 && q.visited < q.count && !out.Overflowed() && !q.pattern.GaveUp() {
		q.cursor = step(q.cursor)
	}
	if q.pattern.GaveUp() {
		return errSlowPattern
	}
	insertHeader(out, start, func(out *resp.Writer) {
		out.Array(2)
		out.Text(strconv.FormatUint(q.check.cursor(q.cursor), 10))
		out.Array(q.items)
	})
	return nil
}
