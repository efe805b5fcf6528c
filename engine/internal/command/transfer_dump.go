package command

import (
	"bytes"
	"cmp"
	"strconv"

	"rankd/engine/internal/board"
	"rankd/engine/internal/leaderboard"
	"rankd/engine/internal/value/sets"
	"rankd/engine/resp"
)

// A dump scans the visible rows and then the hidden ones, whose cursors start with hiddenCursorPrefix.
const hiddenCursorPrefix = "h"

// lbDump goes in the order of ZSCAN, so it also lists a member whose score changes meanwhile. Each row
// carries its tie, which is all that the copy needs for its order.
func lbDump(ctx *Context, args [][]byte) error {
	// These bound a call's time and its reply, whatever the count.
	const maxSteps, pageBytes = 4096, 256 << 10
	var o options
	count := o.count("count", args[3], 1)
	digits, isInHidden := bytes.CutPrefix(args[2], []byte(hiddenCursorPrefix))
	cursor, err := strconv.ParseUint(string(digits), 10, 64)
	if err != nil {
		return errInvalidCursor
	}
	key, err := findSortedSet(ctx, args[1])
	if err := cmp.Or(o.err, err); err != nil || !key.Exists() {
		ctx.Out.NullArray()
		return err
	}
	header := leaderboard.HeaderOf(&key)
	words := headerArguments(&header)
	ctx.Out.Array(3)
	ctx.Out.Array(len(words))
	for _, word := range words {
		ctx.Out.Text(word)
	}
	scanned := sets.Board(&key)
	if isInHidden {
		scanned = sets.Hidden(&key)
	}
	check := ctx.cursorCheckFor(scanned.ScanOrder())
	cursor = check.position(cursor)
	start, rows, isDone := len(ctx.Out.Buffer), 0, false
	visit := func(entry board.Entry) {
		dumpRow(ctx.Out, &header, &entry)
		rows++
	}
	for step := 0; step < maxSteps && rows < count && len(ctx.Out.Buffer)-start < pageBytes && !ctx.Out.Overflowed(); step++ {
		cursor = scanned.Scan(cursor, visit)
		if cursor == 0 { // A page never mixes the two kinds of row, so a client can leave out the hidden ones.
			isInHidden, isDone = true, isInHidden || sets.Hidden(&key).Len() == 0
			break
		}
	}
	insertHeader(ctx.Out, start, func(out *resp.Writer) { out.Array(rows * stagedRowArgs) })
	next := strconv.FormatUint(check.cursor(cursor), 10)
	if isInHidden && !isDone {
		next = hiddenCursorPrefix + next
	}
	ctx.Out.Text(next)
	return nil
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
