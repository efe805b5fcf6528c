package probe

import (
	"slices"

	"rankd/engine/internal/board"
	"rankd/engine/internal/wire"
)

// The answer to a window is some runs. A run is consecutive rows of some parts, and it ends at the high anchor at the latest.
type run struct {
	start      int  // the number of the parts' rows before it
	tiedBefore int  // how many of those have the score of its first row, if the probe counts ties
	isCut      bool // it ends before the high anchor
	rows       wire.Reader
	entry      board.Entry
	hasBegun   bool
}

func (a *Answerer) startRun(start, tiedBefore int, isCut bool) (at int) {
	a.writeNumbers(start, tiedBefore)
	a.out.Buffer = wire.AppendFlag(a.out.Buffer, isCut)
	return a.startField()
}

func readRun(r *wire.Reader) run {
	return run{start: r.IntBelow(maxPlace), tiedBefore: r.IntBelow(maxPlace), isCut: r.Flag(), rows: wire.Reader{Data: readField(r)}}
}

// extent returns how many rows some parts give on each side of the origin. The arguments are sums over those parts.
func (a *Answerer) extent(s *survey, parts, origin, high, rows int) (before, after int) {
	share := s.shareOf(parts, a.allParts, rows)
	before = s.reach(share, max(0, -s.from))
	if s.countsTies { // Only the row before the origin tells whether a tie goes on there.
		before = max(before, 1)
	}
	return min(before, origin), max(0, min(s.reach(share, max(0, s.to)), high-origin))
}

// writeWindow merges the rows of the parts into one run, unless they are many.
func (a *Answerer) writeWindow(s *survey) {
	origin, high := s.origins.sum(), s.highs.sum()
	before, after := a.extent(s, len(s.parts), origin, high, s.ends.sum())
	if s.endsQuery && a.host.IsLong(s.cost(before+after)) {
		a.writeLongWindow(s)
		return
	}
	starts := s.origins
	if before > 0 {
		starts = slices.Clone(starts)
		a.walk(s, make(cut, len(starts)), s.origins, true, before, func(part int, _ *board.Entry) { starts[part]-- })
	}
	ends := s.highs
	if origin > high {
		ends = s.origins
	}
	tiedBefore := 0
	if s.countsTies && origin > before {
		var first Anchor
		a.walk(s, starts, ends, false, 1, func(_ int, entry *board.Entry) { first = scoreAnchor(entry) })
		tiedBefore = origin - before - a.cutAt(s, &first).sum()
	}
	a.writeNumbers(1)
	at := a.startRun(origin-before, tiedBefore, origin+after < high)
	a.walk(s, starts, ends, false, before+after, func(_ int, entry *board.Entry) { a.writeRow(entry, s.withData) })
	a.endField(at)
}

// scoreAnchor returns the gap before all rows with the score of an entry.
func scoreAnchor(entry *board.Entry) Anchor {
	return Anchor{Kind: AtEntry, Depth: board.ByScore, Entry: board.Entry{Score: entry.Score, Detail: entry.Detail.WithoutPayload()}}
}

// cost is about the work of listing some rows, in the unit of Board.LookupCost.
func (s *survey) cost(rows int) int {
	const bytesPerLookup = 256
	cost, all := 0, 0
	for _, p := range s.parts {
		if p.IsPacked() {
			continue
		}
		cost, all = cost+p.LookupCost(), all+p.Len()
		if s.withData {
			cost += p.SizeBytes() / bytesPerLookup
		}
	}
	return rows * max(1, cost/max(all, 1))
}

// walk visits the first n rows between two cuts, or backwards the last n.
func (a *Answerer) walk(s *survey, from, to cut, backwards bool, n int, visit func(part int, entry *board.Entry)) {
	if n == 0 {
		return
	}
	a.cursors = slices.Grow(a.cursors[:0], len(s.parts))[:len(s.parts)]
	m, expected := &a.merger, n/len(s.parts)*5/4+2
	m.reset(s.isDown != backwards)
	for i := range a.cursors {
		low, high := s.ranks(i, from[i], to[i])
		a.cursors[i].Start(s.parts[i].Board, low, high, m.isDown, expected)
	}
	for i := range a.cursors {
		if c := &a.cursors[i]; c.Next() {
			m.add(&c.Entry, i)
		}
	}
	m.start()
	for ; n > 0 && len(m.heads) > 0 && !a.out.Overflowed(); n-- {
		first := &m.heads[0]
		visit(first.source, first.entry)
		m.advance(a.cursors[first.source].Next())
	}
	for i := range a.cursors {
		a.cursors[i].Stop()
	}
}

// writeLongWindow gives each part a run of its own, which it reads through a view.
func (a *Answerer) writeLongWindow(s *survey) {
	runs, views := make([]run, len(s.parts)), make([]*board.View, len(s.parts))
	for i, p := range s.parts {
		origin := s.origins[i]
		before, after := a.extent(s, 1, origin, s.highs[i], s.ends[i])
		runs[i] = run{start: origin - before, isCut: origin+after < s.highs[i]}
		low, high := s.ranks(i, origin-before, origin+after)
		if s.countsTies && origin > before {
			tieEdge := p.CountBelowScore(s.at(i, origin-before), s.isDown)
			runs[i].tiedBefore = low - tieEdge
			if s.isDown {
				runs[i].tiedBefore = tieEdge - high
			}
		}
		views[i] = p.RangeView(a.host.StepLock(), low, high, s.isDown)
	}
	a.hasWaited = true
	a.writeNumbers(len(runs))
	a.host.Unlocked(func() {
		for i, view := range views {
			at := a.startRun(runs[i].start, runs[i].tiedBefore, runs[i].isCut)
			for entry := range board.Flatten(view.Batches()) {
				if a.out.Overflowed() {
					break
				}
				a.writeRow(&entry, s.withData)
			}
			a.endField(at)
			view.Close()
		}
	})
}
