package probe

import (
	"math"

	"rankd/engine/internal/board"
	"rankd/engine/internal/wire"
)

// sampler picks rows of some parts, so that few rows lie between two neighbours within a focus. It halves
// every range that touches the focus. That also leaves a few samples outside, in case the focus was wrong.
type sampler struct {
	*survey
	answerer            *Answerer
	first, last, stride int // the focus, and the most rows between two samples in it
}

// writeSamples writes the samples in order, each with the number of the parts' rows before it.
func (a *Answerer) writeSamples(s *survey) {
	rows := s.ends.sum()
	share, origin := s.shareOf(len(s.parts), a.allParts, rows), s.origins.sum()
	m := sampler{survey: s, answerer: a, first: origin + share.least(s.from), last: origin + share.most(s.to)}
	if s.fraction > 0 {
		middle := int(s.fraction * float64(rows))
		margin := int(deviations*math.Sqrt(float64(middle)*(1-s.fraction)*float64(1-share))) + spareRows
		m.first, m.last = middle-margin, middle+margin
	}
	// A sample costs a search in each part, and saves the next round some rows. This count evens the two out.
	const rowsPerSearch, leastSamples, mostSamples, leastStride = 6, 8, 128, 32
	span := m.last - m.first
	count := int(math.Sqrt(float64(span) / float64(rowsPerSearch*max(1, len(s.parts)))))
	m.stride = max(leastStride, span/min(max(count, leastSamples), mostSamples))
	at := a.startField()
	m.divide(make(cut, len(s.parts)), s.ends)
	a.endField(at)
}

func (m *sampler) divide(from, to cut) {
	if start, end := from.sum(), to.sum(); end-start <= m.stride || end < m.first || start > m.last || m.answerer.out.Overflowed() {
		return
	}
	widest := 0
	for i := range from {
		if to[i]-from[i] > to[widest]-from[widest] {
			widest = i
		}
	}
	place := (from[widest] + to[widest]) / 2
	pivot, middle, bound := m.at(widest, place), make(cut, len(from)), &m.bounds[0]
	bound.Set(&pivot, board.ByEntry, m.isDown)
	for i := range from {
		if i != widest && from[i] < to[i] {
			m.answerer.counter.Add(m.parts[i].Board, bound, &middle[i])
		}
	}
	m.answerer.counter.Flush()
	m.orient(middle)
	for i := range from {
		if from[i] == to[i] {
			middle[i] = from[i]
		}
	}
	middle[widest] = place
	m.divide(from, middle)
	m.answerer.writeNumbers(middle.sum())
	m.answerer.writeRow(&pivot, false)
	middle[widest]++
	m.divide(middle, to)
}

// sampleList reads the samples of one call.
type sampleList struct {
	samples wire.Reader
	rows    int
	entry   board.Entry
	// A row that sorts between the previous sample and entry has from least to most of the call's rows before it.
	least, most int
}

func (l *sampleList) next() bool {
	if len(l.samples.Data) == 0 {
		l.most = l.rows
		return false
	}
	l.most = l.samples.IntBelow(maxPlace)
	ReadRow(&l.samples, &l.entry)
	return true
}

// bracket returns the last sample that is surely not after a place, and the least and the most that its own place can be.
func bracket(lists []sampleList, isDown bool, place int) (anchor Anchor, least, most int) {
	m, sumOfLeast, sumOfMost := merger{isDown: isDown}, 0, 0
	for i := range lists {
		if lists[i].next() {
			m.add(&lists[i].entry, i)
		}
		sumOfMost += lists[i].most
	}
	m.start()
	for len(m.heads) > 0 && sumOfMost <= place {
		l := &lists[m.heads[0].source]
		sumOfLeast += l.most - l.least
		anchor, least, most = Anchor{Kind: AtEntry, Entry: l.entry}, sumOfLeast, sumOfMost
		sumOfLeast, sumOfMost, l.least = sumOfLeast+1, sumOfMost-l.most, l.most+1
		m.advance(l.next())
		sumOfMost += l.most
	}
	return anchor, least, most
}
