package command

import (
	"bytes"
	"math/rand/v2"
	"slices"

	"rankd/engine/internal/board"
	"rankd/engine/internal/probe"
	"rankd/engine/internal/wire"
	"rankd/engine/resp"
)

// maxSpreadPicks bounds the time for which a pick holds the groups.
const maxSpreadPicks = 10_000

// planPick learns the sizes of the parts, draws rows of the whole board, and then asks each part for its own.
func (q *SpreadQuery) planPick(args [][]byte) (probe.Task, error) {
	p, err := parsePick(args[2:], "withscores")
	if !p.counted {
		p.count = 1
	}
	q.IsRandom, q.MayTakeLong = true, p.counted
	return q.measure(func(_ *probe.State, sizes []boardSize, sum boardSize) (probe.Task, error) {
		n, indexes := p.indexes(sum.members, rand.IntN)
		switch {
		case n == 0:
			q.writePicked(p, nil)
			return nil, nil
		case p.counted && p.count >= sum.members:
			l := q.entryListing(p.withValues)
			l.Range = func(c *probe.Counts) (from, to int, err error) { return q.fitting(0, min(p.count, c.Total)) }
			return l, nil
		case n > maxSpreadPicks:
			return nil, Errorf("SPREAD a spread board gives at most %d random members in one call", maxSpreadPicks)
		}
		return &probe.Survey{Probes: probesForRows(sizes, slices.Sorted(indexes)), Use: func(results []probe.Result) (probe.Task, error) {
			return nil, q.takePicked(p, results)
		}}, nil
	}), err
}

// probesForRows takes sorted indexes among the rows of all parts, one part after the other.
func probesForRows(sizes []boardSize, indexes []int) (probes []probe.Probe) {
	first := 0
	for i, size := range sizes {
		var ranks []byte
		for ; len(indexes) > 0 && indexes[0] < first+size.members; indexes = indexes[1:] {
			ranks = wire.AppendInt(ranks, indexes[0]-first)
		}
		if len(ranks) > 0 {
			probes = append(probes, probe.Custom(i, appendQuestion(askRanks, false, ranks)))
		}
		first += size.members
	}
	return probes
}

// answerRanks wraps around, since the part may have shrunk.
func answerRanks(out *resp.Writer, b *board.Board, ranks []byte) {
	for r := (wire.Reader{Data: ranks}); len(r.Data) > 0 && b.Len() > 0; {
		entry := b.At(r.Int() % b.Len())
		if !out.Fits(len(entry.Member)) {
			return
		}
		out.Buffer = probe.AppendRow(out.Buffer, &entry, false)
	}
}

func (q *SpreadQuery) takePicked(p pick, results []probe.Result) error {
	var picked []board.Entry
	for i := range results {
		if len(results[i].Custom) == 0 { // The part has been emptied, so the draw must be repeated.
			return probe.ErrMixed
		}
		for r := (wire.Reader{Data: results[i].Custom}); len(r.Data) > 0; {
			picked = append(picked, board.Entry{})
			probe.ReadRow(&r, &picked[len(picked)-1])
		}
	}
	if p.count > 0 {
		slices.SortFunc(picked, board.Compare)
		picked = slices.CompactFunc(picked, func(a, b board.Entry) bool { return bytes.Equal(a.Member, b.Member) })
	}
	rand.Shuffle(len(picked), func(i, j int) { picked[i], picked[j] = picked[j], picked[i] })
	q.writePicked(p, picked)
	return nil
}

func (q *SpreadQuery) writePicked(p pick, picked []board.Entry) {
	switch out := q.restart(); {
	case p.counted:
		replyEntries(out, len(picked), slices.Values(picked), p.withValues)
	case len(picked) == 0:
		out.Null()
	default:
		out.Bulk(picked[0].Member)
	}
}
