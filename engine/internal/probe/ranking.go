package probe

import (
	"bytes"
	"slices"

	"rankd/engine/internal/board"
	"rankd/engine/part"
)

// Ranked is a member that was found.
type Ranked struct {
	board.Entry
	Place int
	// Ahead and Scores are as in Rows.
	Ahead, Scores int
	Total         int // the number of rows of the board
	part          int
}

// Ranking is a Task that finds the places of some members. A member's own part gives its row and counts the rows
// ahead of it, and then the other parts count theirs. So no row counts twice, even if it moves in between.
type Ranking struct {
	Direction Direction
	Members   [][]byte
	// These are as in Listing.
	WithData, CountsTies, CountsScores bool
	// Write gets the members that were found, in order and without repeats.
	Write func(s *State, found []Ranked)

	parts           int
	looked, counted int // the members that have been looked up, and those of found that have been counted
	found           []Ranked
	one             [1]Ranked // saves a single member an allocation
	state           State
	ahead           *Listing
}

// Start implements Task.
func (r *Ranking) Start(parts int) {
	r.parts, r.looked, r.counted, r.found, r.ahead = parts, 0, 0, r.one[:0], nil
	if len(r.Members) > 1 {
		r.Members = slices.CompactFunc(slices.SortedFunc(slices.Values(r.Members), bytes.Compare), bytes.Equal)
	}
}

// Ask implements Task.
func (r *Ranking) Ask(round *Round) {
	switch {
	case r.ahead != nil:
		r.ahead.Ask(round)
	case len(r.Members) == 0: // The board must still be there.
		round.Ask(&Probe{scope: onePart})
	case r.looked < len(r.Members):
		for _, member := range r.Members[r.looked:] {
			p := Probe{scope: onePart, part: part.Of(member, r.parts), findsMember: true, member: member, withData: r.WithData}
			p.direction, p.low.Kind = r.Direction, AtMember
			if r.CountsTies {
				p.high = Anchor{Kind: AtMember, Depth: board.ByScore}
			}
			if !round.Ask(&p) {
				return
			}
		}
	default:
		for i := r.counted; i < len(r.found); i++ {
			p := CountBelow(r.found[i].Entry, r.found[i].part)
			p.direction = r.Direction
			if r.CountsTies {
				p.high = scoreAnchor(&r.found[i].Entry)
			}
			if !round.Ask(&p) {
				return
			}
		}
	}
}

// Digest implements Task.
func (r *Ranking) Digest(results []Result) (done bool, err error) {
	if r.ahead != nil {
		return r.ahead.Digest(results)
	}
	r.state = results[0].State
	for i := 0; i < len(results) && len(r.Members) > 0; i++ {
		result := &results[i]
		if r.looked == len(r.Members) {
			row := &r.found[r.counted]
			row.Place, row.Ahead, row.Total = row.Place+result.Low, row.Ahead+result.High, row.Total+result.Total
			r.counted++
			continue
		}
		if !result.IsMissing {
			r.found = append(r.found, Ranked{Entry: result.Entry, Place: result.Low, Ahead: result.High, Total: result.Total, part: result.part})
		}
		r.looked++
	}
	if r.looked < len(r.Members) || r.counted < len(r.found) {
		return false, nil
	}
	r.sort()
	if r.CountsScores && len(r.found) > 0 {
		return false, r.listAhead()
	}
	r.Write(&r.state, r.found)
	return true, nil
}

func (r *Ranking) compare(a, b board.Entry) int {
	if r.Direction.isDown(&r.state) {
		return board.Compare(b, a)
	}
	return board.Compare(a, b)
}

// sort also makes the ranks agree with the order. They may not, if one member has passed another between the rounds.
func (r *Ranking) sort() {
	if len(r.found) < 2 {
		return
	}
	slices.SortFunc(r.found, func(a, b Ranked) int { return r.compare(a.Entry, b.Entry) })
	for i := 1; i < len(r.found); i++ {
		row, previous := &r.found[i], &r.found[i-1]
		row.Place = max(row.Place, previous.Place+1)
		if board.SameScore(&row.Entry, &previous.Entry) {
			row.Ahead = previous.Ahead
		} else {
			row.Ahead = max(row.Ahead, previous.Ahead+1)
		}
	}
}

func (r *Ranking) listAhead() error {
	n := r.found[len(r.found)-1].Place + 1
	if n > DensePlaces {
		return ErrDenseTooDeep
	}
	r.ahead = &Listing{Direction: r.Direction, High: Anchor{Kind: AtEnd}, Len: n, Write: r.countScores}
	r.ahead.Range = func(c *Counts) (from, to int, err error) { return 0, min(n, c.Total), nil }
	r.ahead.Start(r.parts)
	return nil
}

// countScores takes the members' own rows from the first round, since they may have moved.
func (r *Ranking) countScores(_ *Counts, rows *Rows) {
	var scores []board.Entry
	for entry := range rows.All() {
		if _, isOwn := slices.BinarySearchFunc(r.Members, entry.Member, bytes.Compare); !isOwn {
			scores = append(scores, entry)
		}
	}
	for i := range r.found {
		scores = append(scores, r.found[i].Entry)
	}
	slices.SortFunc(scores, r.compare)
	scores = slices.CompactFunc(scores, func(a, b board.Entry) bool { return board.SameScore(&a, &b) })
	distinct := 0
	for i := range r.found {
		for !board.SameScore(&scores[distinct], &r.found[i].Entry) {
			distinct++
		}
		r.found[i].Scores = distinct
	}
	r.Write(&r.state, r.found)
}
