package command

import (
	"cmp"
	"encoding/base64"

	"rankd/engine/internal/board"
	"rankd/engine/internal/leaderboard/score"
	"rankd/engine/internal/wire"
)

// lbPage continues after the last row of the previous page, wherever that row's place is now. So other
// members may come, go and move, and each one that stays where it is in the order is listed once.
func lbPage(ctx *Context, args [][]byte) error {
	n, o := parseLBPage(args)
	s, form, err := readStandings(ctx, args[1], &o)
	from, errCursor := placeAfter(s, args[2])
	if err := cmp.Or(err, errCursor); err != nil {
		return err
	}
	to, next := min(from+n, s.Len()), []byte("0")
	if to < s.Len() {
		next = pageCursor(s.format, new(s.at(to-1)))
	}
	ctx.Out.Array(2)
	ctx.Out.Bulk(next)
	return replyRows(ctx, s, from, to, form)
}

func parseLBPage(args [][]byte) (n int, o options) {
	o = parseOptions(args[4:], "style", "withdata")
	n = o.count("count", args[3], 1)
	return n, o
}

// A cursor holds all that the board sorts a row by. It is in URL-safe base64, so that a backend can hand it to its own clients.
func pageCursor(format score.Format, last *board.Entry) []byte {
	cursor := format.AppendBinary(wire.AppendInt(nil, int(format.Len)), format.Of(last))
	cursor = wire.AppendBytes(wire.AppendSignedInt(cursor, last.Tie), last.Member)
	return base64.RawURLEncoding.AppendEncode(nil, cursor)
}

// pageEnd is a decoded cursor.
type pageEnd struct {
	fields uint8
	row    score.Row
	tie    int64
	member []byte
}

func parsePageCursor(cursor []byte) (end pageEnd, err error) {
	decoded, err := base64.RawURLEncoding.AppendDecode(nil, cursor)
	r := wire.Reader{Data: decoded}
	end.fields = uint8(r.IntBelow(board.MaxFields + 1))
	end.row.Score, end.tie, end.member = score.Format{Len: end.fields}.Read(&r), r.SignedInt(), r.Bytes()
	if err != nil || r.Err != nil || len(r.Data) > 0 {
		return end, errInvalidCursor
	}
	return end, nil
}

func (e *pageEnd) suits(format score.Format, rows int) bool {
	return e.fields == format.Len || rows == 0
}

func (e *pageEnd) entry(format score.Format) board.Entry {
	return format.Entry(e.member, e.tie, &e.row, nil)
}

func placeAfter(s standings, cursor []byte) (place int, err error) {
	if string(cursor) == "0" {
		return 0, nil
	}
	end, err := parsePageCursor(cursor)
	if err != nil || !end.suits(s.format, s.Len()) {
		return 0, errInvalidCursor
	}
	if s.ascending {
		return s.CountBefore(end.entry(s.format), true), nil
	}
	return s.Len() - s.CountBefore(end.entry(s.format), false), nil
}
