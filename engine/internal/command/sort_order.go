package command

import (
	"bytes"
	"cmp"
	"iter"
	"slices"

	"rankd/engine/internal/keyspace"
	"rankd/engine/internal/number"
	"rankd/engine/internal/value/sets"
)

// sortRow is an element with what it is sorted by. Its slices refer to the data instead of copying it.
type sortRow struct {
	element []byte
	// score is the weight. Under ALPHA it is 0 for a missing weight, which comes first, and otherwise 1.
	score float64
	// text decides between equal scores. Under ALPHA it is the weight, and otherwise the element.
	text []byte
	// arrival decides what is left, so that every node stores the same order.
	arrival int
}

const sortRowBytes = 64

// heldRows is the most rows that the call keeps at once. Under a LIMIT, it drops the worse half whenever it has that many.
func (q *sortQuery) heldRows(length int) int {
	const leastRows = 64
	_, to := q.page(length)
	return min(length, max(2*to, leastRows))
}

// scratchBytes is about the memory that ordering a key takes.
func (q *sortQuery) scratchBytes(key *keyspace.Key) int {
	length := sortSourceLen(key)
	if q.keepsOrder || length == 0 {
		return 0
	}
	rowBytes := sortRowBytes + sets.Board(key).MembersBytes()/length // A board may have to spell out its names.
	if q.alpha && q.by != nil {
		rowBytes += keyspace.MaxCompactBytes // A weight keeps the copy of a compact value in use.
	}
	return q.heldRows(length) * rowBytes
}

// order takes the elements of the query's input from a key of some length, and returns those of the result.
func (q *sortQuery) order(elements iter.Seq[[]byte], length int, join *sortJoin) (iter.Seq[[]byte], error) {
	if q.keepsOrder {
		return elements, nil
	}
	from, to := q.page(length)
	rows, arrivals := make([]sortRow, 0, q.heldRows(length)), 0
	for element := range elements {
		row, ok := q.weigh(element, join)
		if !ok {
			return nil, Error("ERR One or more scores can't be converted into double")
		}
		if len(rows) == cap(rows) {
			slices.SortFunc(rows, q.compare)
			rows = rows[:to]
		}
		row.arrival = arrivals
		arrivals++
		rows = append(rows, row)
	}
	slices.SortFunc(rows, q.compare)
	return func(yield func([]byte) bool) {
		for _, row := range rows[from:to] {
			if !yield(row.element) {
				return
			}
		}
	}, nil
}

// weigh reports false for a weight that should be a number and is not.
func (q *sortQuery) weigh(element []byte, join *sortJoin) (row sortRow, ok bool) {
	weight, found := element, true
	if q.by != nil {
		weight, found = join.get(q.by, element)
	}
	switch {
	case q.alpha && found:
		return sortRow{element: element, score: 1, text: weight}, true
	case q.alpha:
		return sortRow{element: element}, true
	case !found:
		return sortRow{element: element, text: element}, true
	}
	score, ok := number.ParseScore(weight)
	return sortRow{element: element, score: score, text: element}, ok
}

func (q *sortQuery) compare(a, b sortRow) int {
	order := cmp.Compare(a.score, b.score)
	if order == 0 {
		order = bytes.Compare(a.text, b.text)
	}
	if q.descending {
		order = -order
	}
	return cmp.Or(order, a.arrival-b.arrival)
}
