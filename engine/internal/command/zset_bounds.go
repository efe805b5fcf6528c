package command

import (
	"bytes"

	"rankd/engine/internal/board"
	"rankd/engine/internal/number"
)

// rangeKind says what the two ends of a range are.
type rangeKind uint8

const (
	byRank rangeKind = iota
	byScore
	byLex
)

// bounds is a range of a board, of any kind.
type bounds struct {
	by       rangeKind
	min, max bound
}

type bound struct {
	rank      int // negative counts from the end
	score     float64
	member    []byte
	exclusive bool
	edge      byte // '-' lies before every member, and '+' after every member
}

func parseRange(by rangeKind, minArg, maxArg []byte) (b bounds, err error) {
	b.by = by
	b.min, err = parseBound(by, minArg)
	if err == nil {
		b.max, err = parseBound(by, maxArg)
	}
	return b, err
}

func parseBound(by rangeKind, arg []byte) (bound, error) {
	rest, exclusive := bytes.CutPrefix(arg, []byte("("))
	switch {
	case by == byRank:
		rank, err := parseInt(arg)
		return bound{rank: rank}, err
	case by == byScore:
		if score, ok := number.ParseBound(rest); ok {
			return bound{score: score, exclusive: exclusive}, nil
		}
		return bound{}, Error("ERR min or max is not a float")
	case exclusive || bytes.HasPrefix(arg, []byte("[")):
		return bound{member: arg[1:], exclusive: exclusive}, nil
	case is(arg, "-") || is(arg, "+"):
		return bound{edge: arg[0]}, nil
	}
	return bound{}, Error("ERR min or max not valid string range item")
}

// ranks returns the range as ranks [from, to), with from <= to.
func (r *bounds) ranks(b *board.Board) (from, to int) {
	if r.by == byRank {
		return indexRange(r.min.rank, r.max.rank, b.Len())
	}
	from = r.countBelow(b, &r.min, r.min.exclusive)
	return from, max(from, r.countBelow(b, &r.max, !r.max.exclusive))
}

func (r *bounds) countBelow(b *board.Board, end *bound, orEqual bool) int {
	switch {
	case r.by == byScore:
		return b.CountBelow(end.score, orEqual)
	case end.edge == '-':
		return 0
	case end.edge == '+':
		return b.Len()
	}
	return b.CountBelowMember(end.member, orEqual)
}

// indexRange turns two inclusive indexes into [from, to). A negative index counts from the end.
func indexRange(start, stop, length int) (from, to int) {
	if start < 0 {
		start += length
	}
	if stop < 0 {
		stop += length
	}
	from = min(max(start, 0), length)
	return from, max(from, min(stop, length-1)+1)
}
