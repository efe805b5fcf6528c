package probe

import "rankd/engine/internal/board"

// cut is one gap in the order of several parts. It holds the number of each part's rows before the gap.
type cut []int

func (c cut) sum() (n int) {
	for _, rows := range c {
		n += rows
	}
	return n
}

// survey is a probe's anchors as they cut its parts.
type survey struct {
	*question
	parts                      []Part
	isDown                     bool
	ends, lows, highs, origins cut
}

// survey also starts the answer.
func (a *Answerer) survey(q *question) *survey {
	s := &survey{question: q, parts: a.partsOf(&q.Probe), isDown: q.direction.isDown(&a.state)}
	s.ends = make(cut, len(s.parts))
	for i := range s.parts {
		s.ends[i] = s.parts[i].Len()
	}
	s.lows, s.highs = a.cutAt(s, &q.low), a.cutAt(s, &q.high)
	switch q.origin.Kind {
	case atLow:
		s.origins = s.lows
	case atHigh:
		s.origins = s.highs
	default:
		s.origins = a.cutAt(s, &q.origin)
	}
	a.writeNumbers(s.ends.sum(), s.lows.sum(), s.highs.sum(), s.origins.sum())
	return s
}

func (a *Answerer) cutAt(s *survey, anchor *Anchor) cut {
	if anchor.Kind == AtEnd {
		return s.ends
	}
	c, bound := make(cut, len(s.parts)), &s.bounds[0]
	if !a.setBound(s.question, anchor, bound) {
		return c
	}
	for i := range s.parts {
		a.counter.Add(s.parts[i].Board, bound, &c[i])
	}
	a.counter.Flush()
	s.orient(c)
	return c
}

// orient turns the numbers of the rows below a bound into a cut.
func (s *survey) orient(below cut) {
	for i := 0; s.isDown && i < len(below); i++ {
		below[i] = s.ends[i] - below[i]
	}
}

// ranks converts the places [from, to) of one part.
func (s *survey) ranks(part, from, to int) (low, high int) {
	if s.isDown {
		return s.ends[part] - to, s.ends[part] - from
	}
	return from, to
}

func (s *survey) at(part, place int) board.Entry {
	rank, _ := s.ranks(part, place, place+1)
	return s.parts[part].At(rank)
}
