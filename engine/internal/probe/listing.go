package probe

import (
	"errors"

	"rankd/engine/internal/board"
	"rankd/engine/part"
)

// DensePlaces is the number of places within which distinct scores are counted. Those counts do not add up
// over parts, so a query has to read every row ahead.
const DensePlaces = 1000

// The errors of a listing, for the client.
var (
	ErrDenseTooDeep = errors.New("SPREAD STYLE DENSE works only within the best 1000 places of a spread board, because counts of distinct scores do not add up over parts")
	errRestless     = errors.New("TRYAGAIN the board changes too fast for a page at this offset; use LB.PAGE")
)

const (
	// nearRows is the offset up to which reading every row on the way costs less than another round.
	nearRows = 1024
	// spareableRows is the number of unwanted rows that a window may have, to save a round of samples.
	spareableRows = 8 << 10
	// longRows is the length from which a range is measured before it is read, and gets a round of its own.
	longRows = 16 << 10

	maxSampleRounds, maxListingRounds = 6, 16
)

// Listing is a Task that reads consecutive rows.
//
// If they start near an anchor, one window has them. Otherwise a round of samples first finds a row shortly before
// them. The rows and their places all come from the last window, for which each part is read once.
type Listing struct {
	Direction Direction
	// No row of the range lies after High.
	Low, High Anchor
	// Member is looked up if Low is AtMember.
	Member []byte

	// These fields are guesses, which only save rounds. The range starts Offset rows after Low, or if that is
	// negative before High, or else at a Fraction of the board. Around a member it starts Len/2 rows before Low.
	Offset   int
	Fraction float64
	Len      int // is negative if it is not known

	WithData     bool
	CountsTies   bool // for Rows.Ahead
	CountsScores bool // for Rows.Scores

	// Range chooses the places [from, to). It may be called in every round.
	Range func(c *Counts) (from, to int, err error)
	// Write must read the rows to their end, unless its output overflows. It is called again if they had a gap, and
	// it must then replace what it wrote. It gets nil if the member is missing.
	Write func(c *Counts, rows *Rows)

	next                 Probe
	extent               extent
	own                  *Result // what the member's own part has answered
	slack                int
	rounds, sampleRounds int
	parts                int
	// The origin's place was from least to most in the previous round.
	least, most int
	drift       *int // see Round.drift
}

// Start implements Task.
func (l *Listing) Start(parts int) {
	const firstSlack = 16
	l.own, l.slack, l.rounds, l.sampleRounds, l.parts = nil, firstSlack, 0, 0, parts
	l.next = Probe{kind: window, direction: l.Direction, withData: l.WithData, countsTies: l.CountsTies, low: l.Low, high: l.High, extent: &l.extent}
	n, offset := l.Len, min(max(l.Offset, -maxPlace), maxPlace)
	if n < 0 || n > longRows {
		n = nearRows
	}
	switch {
	case l.CountsScores && l.Low.Kind == AtStart:
		l.extent = extent{to: min(offset, DensePlaces) + n}
	case l.CountsScores:
		l.extent = extent{to: DensePlaces + n}
	case l.Low.Kind == AtMember: // At an end of the board all the rows are on one side.
		l.extent = extent{origin: Anchor{Kind: atLow}, from: -n, to: n}
	case l.Fraction > 0:
		l.next.kind, l.extent = samples, extent{fraction: l.Fraction}
	case offset > nearRows:
		l.next.kind, l.extent = samples, extent{origin: Anchor{Kind: atLow}, from: offset, to: offset}
	case offset < -nearRows:
		l.next.kind, l.extent = samples, extent{origin: Anchor{Kind: atHigh}, from: offset, to: offset}
	case offset < 0:
		l.extent = extent{origin: Anchor{Kind: atHigh}, from: offset}
	default:
		l.extent = extent{origin: Anchor{Kind: atLow}, to: offset + n}
	}
	if l.Low.Kind == AtMember {
		l.next.part, l.next.member = part.Of(l.Member, parts), l.Member
	}
}

// Ask implements Task. The part of a member is read first and only then, so the member is listed once even if it moves.
func (l *Listing) Ask(r *Round) {
	p := l.next
	l.drift = &r.drift
	if l.own != nil {
		p.scope, p.member, p.low = otherParts, nil, Anchor{Kind: AtEntry, Entry: l.own.Entry}
	} else if l.Low.Kind == AtMember {
		p.scope, p.findsMember = onePart, true
	}
	r.Ask(&p)
}

// Digest implements Task.
func (l *Listing) Digest(results []Result) (done bool, err error) {
	r := &results[0]
	switch {
	case r.IsMissing:
		l.Write(&r.Counts, nil)
		return true, nil
	case l.Low.Kind == AtMember && l.own == nil:
		l.own = new(*r)
		r.runs = nil
		return false, nil
	case l.own != nil:
		r.Total, r.Low, r.High, r.origin = r.Total+l.own.Total, r.Low+l.own.Low, r.High+l.own.High, r.origin+l.own.origin
		r.runs, l.own = append(r.runs, l.own.runs...), nil
	}
	from, to, err := l.Range(&r.Counts)
	if err != nil {
		return true, err
	}
	if l.CountsScores && from >= DensePlaces && from < to {
		return true, ErrDenseTooDeep
	}
	isDown := l.Direction.isDown(&r.State)
	if l.rounds > 0 && l.next.kind == window && l.next.origin.Kind == AtEntry {
		const memory = 256 // the number of pages after which most of a measured drift is forgotten
		*l.drift = min(max(l.least-r.origin, r.origin-l.most, *l.drift*(memory-1)/memory), spareableRows/4)
	}
	missed := max(r.origin+l.extent.from-from, to-r.origin-l.extent.to)
	wasAsked := l.next.kind == window && missed <= 0
	if from == to || l.next.kind == window && (wasAsked || to-from <= longRows) {
		rows := Rows{From: from, To: to, runs: r.runs, origin: r.origin, merger: merger{isDown: isDown}}
		l.Write(&r.Counts, &rows)
		if !rows.hasGap {
			return true, nil
		}
	}
	l.rounds++
	l.extent.total, l.extent.fraction = r.Total, 0
	switch {
	case l.rounds == maxListingRounds:
		return true, errRestless
	case l.next.kind == samples:
		l.sampleRounds++
		origin, least, most := bracket(r.samples, isDown, from)
		l.extent.origin = origin
		l.aim(from, to, least, most, len(r.samples))
	case wasAsked: // Some parts have more than their share of these rows.
		l.next.isGenerous = true
	case l.rounds == 1: // The range is longer than was guessed.
		l.slack += (to - from) / 64
		l.aim(from, to, r.origin, r.origin, len(r.runs))
	default: // Writes have moved the range. They come in bursts, so the next may move it further. The bound is for one large removal.
		l.slack = max(4*l.slack, min(nearRows+4*missed, 4*spareableRows))
		l.aim(from, to, r.origin, r.origin, len(r.runs))
	}
	return false, nil
}

// aim plans the next probe, given the least and the most that the place of the origin can be.
func (l *Listing) aim(from, to, least, most, calls int) {
	const spareableRowsPerCall, spareableRowsPerPart = 128, 32 // Samples cost more as these grow.
	l.least, l.most, l.slack = least, most, max(l.slack, 2**l.drift)
	unwanted := max(from-least, most-to)
	if unwanted > max(spareableRows, spareableRowsPerCall*calls+spareableRowsPerPart*l.parts, l.slack) && l.sampleRounds < maxSampleRounds {
		l.next.kind, l.extent.from, l.extent.to = samples, from-most, from-least
		return
	}
	l.next.kind, l.extent.from, l.extent.to = window, min(0, from-most-l.slack), max(1, to-least+l.slack)
}

// ScoreBound returns an anchor at a number, as the commands of sorted sets compare it.
func ScoreBound(number float64, isAfter bool) Anchor {
	return Anchor{Kind: AtEntry, Depth: board.ByNumber, IsAfter: isAfter, Entry: board.Entry{Score: number}}
}
