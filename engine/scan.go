package engine

import (
	"strconv"
	"strings"

	"rankd/engine/glob"
	"rankd/engine/internal/board"
	"rankd/engine/internal/keyspace"
	"rankd/engine/internal/number"
	"rankd/engine/resp"
)

// scanQuery is one call of the SCAN family.
type scanQuery struct {
	cursor   uint64
	pattern  glob.Matcher // without a Pattern, everything matches
	count    int
	typeName []byte
	noValues bool

	visited, items int
}

func scan(x *execution, args [][]byte) error {
	var q scanQuery
	if err := q.parseCursor(args[1]); err != nil {
		return err
	}
	if err := q.parseOptions(keyspace.None, args[2:]); err != nil {
		return err
	}
	x.needAllKeys()
	return x.replyScan(&q, func(cursor uint64) uint64 {
		return x.space.Scan(x.db, cursor, func(name []byte, value *keyspace.Value) {
			if q.visit(name) && (q.typeName == nil || is(q.typeName, value.Kind().String())) {
				x.replyItem(&q, name)
			}
		})
	})
}

func scanMembers(kind keyspace.Kind) handler {
	return func(x *execution, args [][]byte) error {
		key, q, err := x.startScan(kind, args)
		if err != nil {
			return err
		}
		if b := key.Board(); !x.expectMembers(b, 0, b.Len(), q.certainItems(b.Len()), kind == keyspace.SortedSet) {
			return nil
		}
		return x.replyScan(q, func(cursor uint64) uint64 {
			return key.Board().Scan(cursor, func(entry board.Entry) {
				if q.visit(entry.Member) {
					x.replyItem(q, entry.Member)
					if kind == keyspace.SortedSet {
						var digits [number.MaxScoreBytes]byte
						x.replyItem(q, number.AppendScore(digits[:0], entry.Score))
					}
				}
			})
		})
	}
}

func hscan(x *execution, args [][]byte) error {
	key, q, err := x.startScan(keyspace.Hash, args)
	if err != nil {
		return err
	}
	if !x.expectFields(key.Dict(), q.certainItems(key.Dict().Len()), true, !q.noValues) {
		return nil
	}
	return x.replyScan(q, func(cursor uint64) uint64 {
		return key.Dict().Scan(cursor, func(field, value []byte) {
			if q.visit(field) {
				x.replyItem(q, field)
				if !q.noValues {
					x.replyItem(q, value)
				}
			}
		})
	})
}

// startScan checks in Redis's order, in which a missing key comes before the options.
func (x *execution) startScan(kind keyspace.Kind, args [][]byte) (key keyspace.Key, q *scanQuery, err error) {
	q = new(scanQuery)
	if err := q.parseCursor(args[2]); err != nil {
		return key, nil, err
	}
	if key, err = x.findKind(args[1], kind); err == nil && key.Exists() {
		err = q.parseOptions(kind, args[3:])
	}
	return key, q, err
}

func (q *scanQuery) parseCursor(arg []byte) (err error) {
	if q.cursor, err = strconv.ParseUint(strings.TrimPrefix(strings.TrimLeft(string(arg), " "), "+"), 10, 64); err != nil {
		return replyError("ERR invalid cursor")
	}
	return nil
}

// parseOptions takes the kind of the key that is scanned, or None for the database.
func (q *scanQuery) parseOptions(kind keyspace.Kind, args [][]byte) (err error) {
	for q.count = 10; len(args) > 0; {
		switch option := args[0]; {
		case is(option, "novalues") && kind == keyspace.Hash:
			q.noValues, args = true, args[1:]
			continue
		case is(option, "novalues"):
			return replyError("ERR NOVALUES option can only be used in HSCAN")
		case len(args) < 2:
			return errSyntax
		case is(option, "match"):
			q.pattern.Pattern = args[1]
		case is(option, "type") && kind == keyspace.None:
			q.typeName = args[1]
		case is(option, "count"):
			if q.count, err = parseInt(args[1]); err != nil {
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

// certainItems is how many of length names the call is known to list.
func (q *scanQuery) certainItems(length int) int {
	if q.cursor != 0 || q.pattern.Pattern != nil {
		return 0
	}
	return min(q.count, length)
}

func (x *execution) replyItem(q *scanQuery, item []byte) {
	x.out.Bulk(item)
	q.items++
}

// replyScan has step write straight into the reply, so that a huge COUNT needs no other memory.
func (x *execution) replyScan(q *scanQuery, step func(cursor uint64) (next uint64)) error {
	start := len(x.out.Buffer)
	for q.cursor = step(q.cursor); q.cursor != 0 && q.visited < q.count && !x.out.Overflowed() && !q.pattern.GaveUp(); {
		q.cursor = step(q.cursor)
	}
	if q.pattern.GaveUp() {
		return errSlowPattern
	}
	x.insertHeader(start, func(out *resp.Writer) {
		out.Array(2)
		out.Text(strconv.FormatUint(q.cursor, 10))
		out.Array(q.items)
	})
	return nil
}

func (x *execution) replyStrings(items [][]byte) {
	x.out.Array(len(items))
	for _, item := range items {
		x.out.Bulk(item)
	}
}
