package probe

import "rankd/engine/internal/board"

// merger is a heap of the present entries of some sorted sources.
type merger struct {
	heads  []head
	isDown bool
}

type head struct {
	score  float64 // is negated when merging downwards; most comparisons need nothing else
	entry  *board.Entry
	source int
}

func (m *merger) reset(isDown bool) {
	clear(m.heads)
	m.heads, m.isDown = m.heads[:0], isDown
}

func (m *merger) scoreOf(entry *board.Entry) float64 {
	if m.isDown {
		return -entry.Score
	}
	return entry.Score
}

// add takes the place where a source keeps its present entry. A call of start must follow the last one.
func (m *merger) add(entry *board.Entry, source int) {
	m.heads = append(m.heads, head{m.scoreOf(entry), entry, source})
}

func (m *merger) start() {
	for i := len(m.heads)/2 - 1; i >= 0; i-- {
		m.sink(i)
	}
}

// advance must be called after the source of the first head has moved on, or has ended.
func (m *merger) advance(hasMore bool) {
	if hasMore {
		m.heads[0].score = m.scoreOf(m.heads[0].entry)
	} else {
		last := len(m.heads) - 1
		m.heads[0], m.heads[last] = m.heads[last], head{}
		m.heads = m.heads[:last]
	}
	m.sink(0)
}

func (m *merger) precedes(a, b *head) bool {
	if a.score != b.score {
		return a.score < b.score
	}
	return m.precedesInTie(a.entry, b.entry)
}

func (m *merger) precedesInTie(a, b *board.Entry) bool { return board.Compare(*a, *b) < 0 != m.isDown }

func (m *merger) sink(i int) {
	heads := m.heads
	for child := 2*i + 1; child < len(heads); i, child = child, 2*child+1 {
		if child+1 < len(heads) && m.precedes(&heads[child+1], &heads[child]) {
			child++
		}
		if !m.precedes(&heads[child], &heads[i]) {
			return
		}
		heads[i], heads[child] = heads[child], heads[i]
	}
}
