package command

import (
	"bytes"
	"strconv"

	"rankd/engine/internal/board"
	"rankd/engine/internal/keyspace"
	"rankd/engine/internal/leaderboard"
	"rankd/engine/internal/value/sets"
	"rankd/engine/resp"
)

// A dump scans the visible rows and then the hidden ones, whose cursors start with hiddenCursorPrefix.
const hiddenCursorPrefix = "h"

// lbDump goes in the order of ZSCAN, so it also lists a member whose score changes meanwhile. Each row
// carries its tie, which is all that the copy needs for its order.
func lbDump(ctx *Context, args [][]byte) error {
	q, err := parseDump(args)
	if err != nil {
		return err
	}
	key, err := findSortedSet(ctx, args[1])
	if err != nil || !key.Exists() {
		ctx.Out.NullArray()
		return err
	}
	check := ctx.cursorCheckFor(q.scanned(&key).ScanOrder())
	position := q.writePage(ctx.Out, &key, check.position(q.cursor))
	if position == 0 { // A page never mixes the two kinds of row, so a client can leave out the hidden ones.
		q.isInHidden = !q.isInHidden && sets.Hidden(&key).Len() > 0
	}
	q.writeCursor(ctx.Out, check.cursor(position))
	return nil
}

type dumpQuery struct {
	cursor     uint64
	isInHidden bool
	count      int
}

func parseDump(args [][]byte) (q dumpQuery, err error) {
	var o options
	digits, isInHidden := bytes.CutPrefix(args[2], []byte(hiddenCursorPrefix))
	q.count, q.isInHidden = o.count("count", args[3], 1), isInHidden
	q.cursor, err = strconv.ParseUint(string(digits), 10, 64)
	if err != nil {
		return q, errInvalidCursor
	}
	return q, o.err
}

func (q *dumpQuery) scanned(key *keyspace.Key) *board.Board {
	if q.isInHidden {
		return sets.Hidden(key)
	}
	return sets.Board(key)
}

// writePage writes all of a reply but its cursor, and returns the position to go on from.
func (q *dumpQuery) writePage(out *resp.Writer, key *keyspace.Key, position uint64) uint64 {
	// These bound a call's time and its reply, whatever the count.
	const maxSteps, pageBytes = 4096, 256 << 10
	header := leaderboard.HeaderOf(key)
	words := headerArguments(&header)
	out.Array(3)
	out.Array(len(words))
	for _, word := range words {
		out.Text(word)
	}
	scanned, start, rows := q.scanned(key), len(out.Buffer), 0
	visit := func(entry board.Entry) {
		dumpRow(out, &header, &entry)
		rows++
	}
	for step := 0; step < maxSteps && rows < q.count && len(out.Buffer)-start < pageBytes && !out.Overflowed(); step++ {
		position = scanned.Scan(position, visit)
		if position == 0 {
			break
		}
	}
	insertHeader(out, start, func(out *resp.Writer) { out.Array(rows * stagedRowArgs) })
	return position
}

func (q *dumpQuery) writeCursor(out *resp.Writer, cursor uint64) {
	text := strconv.FormatUint(cursor, 10)
	if q.isInHidden {
		text = hiddenCursorPrefix + text
	}
	out.Text(text)
}

// dumpRow sends strings in every protocol, so that a client can pass them on as they are.
func dumpRow(out *resp.Writer, header *leaderboard.Header, entry *board.Entry) {
	var text [board.MaxFields * len("-9223372036854775808,")]byte
	row := header.Format.RowOf(entry)
	if header.Window == 0 { // A row that has left a window, as for an archive, still holds a history that nothing reads.
		row.History = nil
	}
	out.Bulk(entry.Member)
	out.Bulk(header.Format.AppendText(text[:0], row.Score))
	out.Bulk(strconv.AppendInt(text[:0], entry.Tie, 10))
	out.Bulk(row.History)
	out.Bulk(row.Data)
}
