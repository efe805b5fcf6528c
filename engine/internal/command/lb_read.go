package command

import (
	"cmp"
	"math"
	"slices"

	"rankd/engine/internal/board"
	"rankd/engine/internal/number"
	"rankd/engine/resp"
)

// readStandings finds a board and reads the options STYLE and WITHDATA. It returns any error in the options,
// so it must come after the other options are read.
func readStandings(ctx *Context, name []byte, o *options) (standings, rowForm, error) {
	key, err := findSortedSet(ctx, name)
	s := standingsOf(&key)
	form := parseRowForm(o)
	form.format = s.format
	return s, form, cmp.Or(o.err, err)
}

// parseRowForm leaves the format to the caller.
func parseRowForm(o *options) rowForm {
	return rowForm{style: style(o.choice("style", styleNames, 0)), withData: o.has("withdata")}
}

// The parse functions of the LB reads keep any error in the options.

func parseLBRank(args [][]byte) options { return parseOptions(args[3:], "style", "withdata") }

func parseLBTop(args [][]byte) (n, offset int, o options) {
	o = parseOptions(args[3:], "offset", "style", "withdata")
	n, offset = o.count("count", args[2], 0), o.number("offset", 0, 0)
	return n, offset, o
}

func parseLBAround(args [][]byte) (n int, o options) {
	o = parseOptions(args[4:], "style", "withdata")
	n = o.count("n", args[3], 0)
	return n, o
}

func lbRank(ctx *Context, args [][]byte) error {
	o := parseLBRank(args)
	s, form, err := readStandings(ctx, args[1], &o)
	ref := s.Find(args[2])
	if err != nil || !ref.Found {
		ctx.Out.NullArray()
		return err
	}
	place := s.placeOf(&ref)
	// A dense rank counts scores instead of players, so the percentage uses the competition rank.
	form.writeStanding(ctx.Out, &ref.Entry, s.rankAt(place, ref.Entry, form.style), s.rankAt(place, ref.Entry, min(form.style, competition)), s.Len())
	return nil
}

func (f rowForm) writeStanding(out *resp.Writer, entry *board.Entry, rank, rankForPercent, total int) {
	out.Map(4 + f.extraItems())
	replyNumber(out, "rank", rank, true)
	out.Text("score")
	replyScoreOfEntry(out, f.format, entry)
	replyNumber(out, "total", total, true)
	out.Text("top-percent")
	out.Score(topPercent(rankForPercent, total))
	if f.withData {
		out.Text("data")
		replyData(out, entry)
	}
}

func topPercent(rank, total int) float64 { return float64(100*rank) / float64(total) }

func lbTop(ctx *Context, args [][]byte) error {
	n, offset, o := parseLBTop(args)
	s, form, err := readStandings(ctx, args[1], &o)
	if err != nil {
		return err
	}
	return replyRows(ctx, s, min(offset, s.Len()), min(offset+n, s.Len()), form)
}

func lbAround(ctx *Context, args [][]byte) error {
	n, o := parseLBAround(args)
	s, form, err := readStandings(ctx, args[1], &o)
	ref := s.Find(args[2])
	if err != nil || !ref.Found {
		ctx.Out.NullArray()
		return err
	}
	from, to := placesAround(s.placeOf(&ref), n, s.Len())
	return replyRows(ctx, s, from, to, form)
}

func placesAround(place, n, total int) (from, to int) {
	from = max(0, min(place-n, total-(2*n+1)))
	return from, min(from+2*n+1, total)
}

const errAmongCount Error = "ERR nummembers must be the number of members that follow"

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
		return errAmongCount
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
		percent, err := parsePercent(arg)
		if err != nil {
			return err
		} else if s.Len() == 0 {
			ctx.Out.Null()
			continue
		}
		last := s.at(cutoffPlace(percent, s.Len()))
		replyScoreOfEntry(ctx.Out, s.format, &last)
	}
	return err
}

func parsePercent(arg []byte) (float64, error) {
	percent, ok := number.ParseScore(arg)
	if !ok || percent <= 0 || percent > 100 {
		return 0, Error("ERR percent must be above 0 and at most 100")
	}
	return percent, nil
}

// cutoffPlace is for a board that is not empty.
func cutoffPlace(percent float64, total int) int {
	rank := int(math.Round(percent * float64(total) / 100))
	if topPercent(rank, total) > percent {
		rank--
	}
	return max(rank, 1) - 1
}
