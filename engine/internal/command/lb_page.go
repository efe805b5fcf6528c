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
	o := parseOptions(args[4:], "style", "withdata")
	n := o.count("count", args[3], 1)
	s, form, err := readStandings(ctx, args[1], &o)
	from, errCursor := placeAfter(s, args[2])
	if err := cmp.Or(err, errCursor); err != nil {
		return err
	}
	to, next := min(from+n, s.Len()), []byte("0")
	if to < s.Len() {
		next = pageCursor(s, to-1)
	}
	ctx.Out.Array(2)
	ctx.Out.Bulk(next)
	return replyRows(ctx, s, from, to, form)
}

// A cursor holds all that the board sorts a row by. It is in URL-safe base64, so that a backend can hand it to its own clients.
func pageCursor(s standings, place int) []byte {
	last := s.at(place)
	cursor := s.format.AppendBinary(wire.AppendInt(nil, int(s.format.Len)), s.format.Of(&last))
	cursor = wire.AppendBytes(wire.AppendSignedInt(cursor, last.Tie), last.Member)
	return base64.RawURLEncoding.AppendEncode(nil, cursor)
}

func placeAfter(s standings, cursor []byte) (place int, err error) {
	if string(cursor) == "0" {
		return 0, nil
	}
	decoded, err := base64.RawURLEncoding.AppendDecode(nil, cursor)
	r := wire.Reader{Data: decoded}
	format := score.Format{Len: uint8(r.IntBelow(board.MaxFields + 1))}
	row, tie, member := score.Row{Score: format.Read(&r)}, r.SignedInt(), r.Bytes()
	if err != nil || r.Err != nil || len(r.Data) > 0 || format.Len != s.format.Len && s.Len() > 0 {
		return 0, errInvalidCursor
	}
	last := s.format.Entry(member, tie, &row, nil)
	if s.ascending {
		return s.CountBefore(last, true), nil
	}
	return s.Len() - s.CountBefore(last, false), nil
}
