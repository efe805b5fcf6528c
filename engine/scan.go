package engine

import (
	"strconv"
	"strings"

	"rankd/engine/glob"
	"rankd/engine/internal/board"
	"rankd/engine/internal/keyspace"
	"rankd/engine/internal/number"
)

// scanQuery is one call of the SCAN family.
type scanQuery struct {
	cursor   uint64
	pattern  []byte // nil matches everything
	count    int
	typeName []byte
	noValues bool

	visited int
	items   [][]byte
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
	x.replyScan(&q, func(cursor uint64) uint64 {
		return x.space.Scan(x.db, cursor, func(name []byte, value *keyspace.Value) {
			if q.visit(name) && (q.typeName == nil || is(q.typeName, value.Kind().String())) {
				q.items = append(q.items, name)
			}
		})
	})
	return nil
}

func scanMembers(kind keyspace.Kind) handler {
	return func(x *execution, args [][]byte) error {
		key, q, err := x.startScan(kind, args)
		if err != nil {
			return err
		}
		x.replyScan(q, func(cursor uint64) uint64 {
			return key.Board().Scan(cursor, func(entry board.Entry) {
				if q.visit(entry.Member) {
					if q.items = append(q.items, entry.Member); kind == keyspace.SortedSet {
						q.items = append(q.items, number.AppendScore(nil, entry.Score))
					}
				}
			})
		})
		return nil
	}
}

func hscan(x *execution, args [][]byte) error {
	key, q, err := x.startScan(keyspace.Hash, args)
	if err != nil {
		return err
	}
	x.replyScan(q, func(cursor uint64) uint64 {
		return key.Dict().Scan(cursor, func(field, value []byte) {
			if q.visit(field) {
				if q.items = append(q.items, field); !q.noValues {
					q.items = append(q.items, value)
				}
			}
		})
	})
	return nil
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
			q.pattern = args[1]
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
	return q.pattern == nil || glob.Match(q.pattern, name)
}

func (x *execution) replyScan(q *scanQuery, step func(cursor uint64) (next uint64)) {
	for q.cursor = step(q.cursor); q.cursor != 0 && q.visited < q.count && x.fitsItems(len(q.items)); {
		q.cursor = step(q.cursor)
	}
	x.out.Array(2)
	x.out.Text(strconv.FormatUint(q.cursor, 10))
	x.replyStrings(q.items)
}

func (x *execution) replyStrings(items [][]byte) {
	x.out.Array(len(items))
	for _, item := range items {
		x.out.Bulk(item)
	}
}
