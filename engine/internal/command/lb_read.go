package command

import (
	"cmp"
	"math"
	"slices"

	"rankd/engine/internal/board"
	"rankd/engine/internal/number"
)

// readStandings finds a board and reads the options STYLE and WITHDATA. It returns any error in the options,
// so it must come after the other options are read.
func readStandings(ctx *Context, name []byte, o *options) (standings, rowForm, error) {
	key, err := findSortedSet(ctx, name)
	s := standingsOf(&key)
	form := rowForm{format: s.format, style: style(o.choice("style", styleNames, 0)), withData: o.has("withdata")}
	return s, form, cmp.Or(o.err, err)
}

func lbRank(ctx *Context, args [][]byte) error {
	o := parseOptions(args[3:], "style", "withdata")
	s, form, err := readStandings(ctx, args[1], &o)
	ref := s.Find(args[2])
	if err != nil || !ref.Found {
		ctx.Out.NullArray()
		return err
	}
	place := s.placeOf(&ref)
	ctx.Out.Map(4 + form.extraItems())
	replyNumber(ctx.Out, "rank", s.rankAt(place, ref.Entry, form.style), true)
	ctx.Out.Text("score")
	replyScoreOfEntry(ctx.Out, s.format, &ref.Entry)
	replyNumber(ctx.Out, "total", s.Len(), true)
	ctx.Out.Text("top-percent")
	// A dense rank counts scores instead of players, so the percentage uses the competition rank.
	ctx.Out.Score(topPercent(s.rankAt(place, ref.Entry, min(form.style, competition)), s.Len()))
	if form.withData {
		ctx.Out.Text("data")
		replyData(ctx.Out, &ref.Entry)
	}
	return nil
}

func topPercent(rank, total int) float64 { return float64(100*rank) / float64(total) }

func lbTop(ctx *Context, args [][]byte) error {
	o := parseOptions(args[3:], "offset", "style", "withdata")
	n, offset := o.count("count", args[2], 0), o.number("offset", 0, 0)
	s, form, err := readStandings(ctx, args[1], &o)
	if err != nil {
		return err
	}
	return replyRows(ctx, s, min(offset, s.Len()), min(offset+n, s.Len()), form)
}

func lbAround(ctx *Context, args [][]byte) error {
	o := parseOptions(args[4:], "style", "withdata")
	n := o.count("n", args[3], 0)
	s, form, err := readStandings(ctx, args[1], &o)
	ref := s.Find(args[2])
	if err != nil || !ref.Found {
		ctx.Out.NullArray()
		return err
	}
	from := max(0, min(s.placeOf(&ref)-n, s.Len()-(2*n+1)))
	return replyRows(ctx, s, from, min(from+2*n+1, s.Len()), form)
}

func parseAmong(args [][]byte) (members [][]byte, o options, ok bool) {
	n, isCount := number.ParseInt(args[2])
	if !isCount || n < 0 || n > len(args)-3 {
		return nil, o, false
	}
	return args[3:][:n], parseOptions(args[3+n:], "style", "withdata"), true
}

func amongWantsData(args [][]byte) bool {
	_, o, _ := parseAmong(args)
	return o.has("withdata")
}

func lbAmong(ctx *Context, args [][]byte) error {
	members, o, ok := parseAmong(args)
	if !ok {
		return Error("ERR nummembers must be the number of members that follow")
	}
	s, form, err := readStandings(ctx, args[1], &o)
	if err != nil {
		return err
	}
	type row struct {
		place int
		board.Entry
	}
	const rowBytes = 72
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
		form.replyRow(ctx.Out, s.rankAt(r.place, r.Entry, form.style), &r.Entry)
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
		last := s.at(max(rank, 1) - 1)
		replyScoreOfEntry(ctx.Out, s.format, &last)
	}
	return err
}
