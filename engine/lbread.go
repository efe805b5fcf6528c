package engine

import (
	"cmp"
	"math"
	"slices"

	"rankd/engine/internal/board"
	"rankd/engine/internal/number"
)

// readStandings ends the reading of a command's options.
func (x *execution) readStandings(name []byte, o *options) (standings, style, error) {
	chosen := style(o.choice("style", styleNames))
	key, err := x.findSortedSet(name)
	return standingsOf(&key), chosen, cmp.Or(o.err, err)
}

func lbRank(x *execution, args [][]byte) error {
	o := parseOptions(args[3:], "style")
	s, style, err := x.readStandings(args[1], &o)
	ref := s.Find(args[2])
	if err != nil || !ref.Found {
		x.out.NullArray()
		return err
	}
	place := s.placeOf(&ref)
	x.out.Map(4)
	x.replyNumber("rank", s.rankAt(place, ref.Score, style), true)
	x.out.Text("score")
	x.out.Score(ref.Score)
	x.replyNumber("total", s.Len(), true)
	x.out.Text("top-percent")
	// A dense rank counts scores, so it says nothing of a share of the players.
	x.out.Score(topPercent(s.rankAt(place, ref.Score, min(style, competition)), s.Len()))
	return nil
}

func topPercent(rank, total int) float64 { return float64(100*rank) / float64(total) }

func lbTop(x *execution, args [][]byte) error {
	o := parseOptions(args[3:], "offset", "style")
	n, offset := o.count("count", args[2], 0), o.number("offset", 0, 0)
	s, style, err := x.readStandings(args[1], &o)
	if err != nil {
		return err
	}
	return x.replyRows(s, min(offset, s.Len()), min(offset+n, s.Len()), style)
}

func lbAround(x *execution, args [][]byte) error {
	o := parseOptions(args[4:], "style")
	n := o.count("n", args[3], 0)
	s, style, err := x.readStandings(args[1], &o)
	ref := s.Find(args[2])
	if err != nil || !ref.Found {
		x.out.NullArray()
		return err
	}
	from := max(0, min(s.placeOf(&ref)-n, s.Len()-(2*n+1)))
	return x.replyRows(s, from, min(from+2*n+1, s.Len()), style)
}

// replyRows looks up the rank of the first, and counts on from there.
func (x *execution) replyRows(s standings, from, to int, style style) error {
	if err := x.checkRange(to - from); err != nil {
		return err
	}
	if low := min(s.flip(from), s.flip(to-1)); !x.expectMembers(s.Board, low, low+to-from, to-from, true) {
		return nil
	}
	x.out.Array(to - from)
	place, rank, lastScore := from, 0, 0.0
	for entry := range s.places(from, to) {
		switch {
		case place == from:
			rank = s.rankAt(place, entry.Score, style)
		case style == ordinal, style == competition && entry.Score != lastScore:
			rank = place + 1
		case entry.Score != lastScore:
			rank++
		}
		if x.replyRow(rank, entry); x.out.Overflowed() {
			break
		}
		place, lastScore = place+1, entry.Score
	}
	return nil
}

func (x *execution) replyRow(rank int, entry board.Entry) {
	x.out.Array(3)
	x.out.Int(rank)
	x.out.Bulk(entry.Member)
	x.out.Score(entry.Score)
}

func lbAmong(x *execution, args [][]byte) error {
	n, isCount := number.ParseInt(args[2])
	if !isCount || n < 0 || n > len(args)-3 {
		return replyError("ERR nummembers must be the number of members that follow")
	}
	members, o := args[3:][:n], parseOptions(args[3+n:], "style")
	s, style, err := x.readStandings(args[1], &o)
	if err != nil {
		return err
	}
	type row struct {
		place int
		board.Entry
	}
	const rowBytes = 48
	if err := x.reserveScratch(len(members) * rowBytes); err != nil {
		return err
	}
	rows := make([]row, 0, len(members))
	for i, member := range members {
		x.warmMembers(s.Board, members, i)
		if ref := s.Find(member); ref.Found {
			rows = append(rows, row{s.placeOf(&ref), ref.Entry})
		}
	}
	slices.SortFunc(rows, func(a, b row) int { return a.place - b.place })
	rows = slices.CompactFunc(rows, func(a, b row) bool { return a.place == b.place })
	x.out.Array(len(rows))
	for _, r := range rows {
		x.replyRow(s.rankAt(r.place, r.Score, style), r.Entry)
	}
	return nil
}

// lbCutoff gives the score of the last member whose top-percent is within each, or else the best.
func lbCutoff(x *execution, args [][]byte) error {
	s, _, err := x.readStandings(args[1], new(options))
	x.out.Array(len(args[2:]))
	for _, arg := range args[2:] {
		percent, ok := number.ParseScore(arg)
		if !ok || percent <= 0 || percent > 100 {
			return replyError("ERR percent must be above 0 and at most 100")
		} else if s.Len() == 0 {
			x.out.Null()
			continue
		}
		rank := int(math.Round(percent * float64(s.Len()) / 100))
		if topPercent(rank, s.Len()) > percent {
			rank--
		}
		x.out.Score(s.at(max(rank, 1) - 1).Score)
	}
	return err
}
