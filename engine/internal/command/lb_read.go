package command

import (
	"cmp"
	"iter"
	"math"
	"slices"

	"rankd/engine/internal/board"
	"rankd/engine/internal/number"
	"rankd/engine/resp"
)

// readStandings finds a board and reads the option STYLE. It returns any error in the options, so it must come after the other options are read.
func readStandings(ctx *Context, name []byte, o *options) (standings, style, error) {
	chosen := style(o.choice("style", styleNames))
	key, err := findSortedSet(ctx, name)
	return standingsOf(&key), chosen, cmp.Or(o.err, err)
}

func lbRank(ctx *Context, args [][]byte) error {
	o := parseOptions(args[3:], "style")
	s, style, err := readStandings(ctx, args[1], &o)
	ref := s.Find(args[2])
	if err != nil || !ref.Found {
		ctx.Out.NullArray()
		return err
	}
	place := s.placeOf(&ref)
	ctx.Out.Map(4)
	replyNumber(ctx.Out, "rank", s.rankAt(place, ref.Score, style), true)
	ctx.Out.Text("score")
	ctx.Out.Score(ref.Score)
	replyNumber(ctx.Out, "total", s.Len(), true)
	ctx.Out.Text("top-percent")
	// A dense rank counts scores instead of players, so the percentage uses the competition rank.
	ctx.Out.Score(topPercent(s.rankAt(place, ref.Score, min(style, competition)), s.Len()))
	return nil
}

func topPercent(rank, total int) float64 { return float64(100*rank) / float64(total) }

func lbTop(ctx *Context, args [][]byte) error {
	o := parseOptions(args[3:], "offset", "style")
	n, offset := o.count("count", args[2], 0), o.number("offset", 0, 0)
	s, style, err := readStandings(ctx, args[1], &o)
	if err != nil {
		return err
	}
	return replyRows(ctx, s, min(offset, s.Len()), min(offset+n, s.Len()), style)
}

func lbAround(ctx *Context, args [][]byte) error {
	o := parseOptions(args[4:], "style")
	n := o.count("n", args[3], 0)
	s, style, err := readStandings(ctx, args[1], &o)
	ref := s.Find(args[2])
	if err != nil || !ref.Found {
		ctx.Out.NullArray()
		return err
	}
	from := max(0, min(s.placeOf(&ref)-n, s.Len()-(2*n+1)))
	return replyRows(ctx, s, from, min(from+2*n+1, s.Len()), style)
}

// replyRows sends the rows at the places [from, to). It looks up only the first rank, and counts on from there.
func replyRows(ctx *Context, s standings, from, to int, style style) error {
	if err := checkRange(ctx.Out, to-from); err != nil {
		return err
	}
	low := min(s.flip(from), s.flip(to-1))
	rows := listing{s.Board, low, low + to - from, !s.ascending, true}
	if rows.isLong(ctx) {
		streamRows(ctx, rows, from, s.rankAt(from, s.at(from).Score, style), style)
	} else if expectMembers(ctx.Out, s.Board, low, low+to-from, to-from, true) {
		writeRows(ctx.Out, s.places(from, to), from, to, style, func(score float64) int { return s.rankAt(from, score, style) })
	}
	return nil
}

func streamRows(ctx *Context, rows listing, from, firstRank int, style style) {
	rows.stream(ctx, func(entries iter.Seq[board.Entry]) {
		writeRows(ctx.Out, entries, from, from+rows.to-rows.from, style, func(float64) int { return firstRank })
	})
}

func writeRows(out *resp.Writer, entries iter.Seq[board.Entry], from, to int, style style, firstRank func(score float64) int) {
	out.Array(to - from)
	place, rank, lastScore := from, 0, 0.0
	for entry := range entries {
		switch {
		case place == from:
			rank = firstRank(entry.Score)
		case style == ordinal, style == competition && entry.Score != lastScore:
			rank = place + 1
		case entry.Score != lastScore:
			rank++
		}
		replyRow(out, rank, entry)
		if out.Overflowed() {
			break
		}
		place, lastScore = place+1, entry.Score
	}
}

func replyRow(out *resp.Writer, rank int, entry board.Entry) {
	out.Array(3)
	out.Int(rank)
	out.Bulk(entry.Member)
	out.Score(entry.Score)
}

func lbAmong(ctx *Context, args [][]byte) error {
	n, isCount := number.ParseInt(args[2])
	if !isCount || n < 0 || n > len(args)-3 {
		return Error("ERR nummembers must be the number of members that follow")
	}
	members, o := args[3:][:n], parseOptions(args[3+n:], "style")
	s, style, err := readStandings(ctx, args[1], &o)
	if err != nil {
		return err
	}
	type row struct {
		place int
		board.Entry
	}
	const rowBytes = 48
	if err := ctx.Runtime.ReserveScratch(len(members) * rowBytes); err != nil {
		return err
	}
	rows := make([]row, 0, len(members))
	for i, member := range members {
		ctx.Prefetcher.members(s.Board, members, i)
		if ref := s.Find(member); ref.Found {
			rows = append(rows, row{s.placeOf(&ref), ref.Entry})
		}
	}
	slices.SortFunc(rows, func(a, b row) int { return a.place - b.place })
	rows = slices.CompactFunc(rows, func(a, b row) bool { return a.place == b.place })
	ctx.Out.Array(len(rows))
	for _, r := range rows {
		replyRow(ctx.Out, s.rankAt(r.place, r.Score, style), r.Entry)
	}
	return nil
}

// lbCutoff gives, for each percentage, the score of the last member whose top-percent is within it.
// If no member is within it, the answer is the best score.
func lbCutoff(ctx *Context, args [][]byte) error {
	s, _, err := readStandings(ctx, args[1], new(options))
	ctx.Out.Array(len(args[2:]))
	for _, arg := range args[2:] {
		percent, ok := number.ParseScore(arg)
		if !ok || percent <= 0 || percent > 100 {
			return Error("ERR percent must be above 0 and at most 100")
		} else if s.Len() == 0 {
			ctx.Out.Null()
			continue
		}
		rank := int(math.Round(percent * float64(s.Len()) / 100))
		if topPercent(rank, s.Len()) > percent {
			rank--
		}
		ctx.Out.Score(s.at(max(rank, 1) - 1).Score)
	}
	return err
}
