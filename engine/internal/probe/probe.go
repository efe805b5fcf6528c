// Package probe reads a board that is spread over parts as if it were one board.
//
// A query is a Task that asks probes in rounds. A Batch gathers the probes of many queries, so that each group gets
// one call in a round, and an Answerer answers that call from the group's parts. The package does no I/O, and knows
// nothing of commands.
//
// A probe names places by keys and never by a part's indexes. So the parts may change between two rounds, and may be
// divided among the calls in any way.
package probe

import (
	"math"

	"rankd/engine/internal/board"
	"rankd/engine/internal/wire"
)

// Direction is the order in which a probe counts and lists rows. A place counts from 0 in that order.
type Direction uint8

// The directions.
const (
	Up Direction = iota
	Down
	BestFirst
)

func (d Direction) isDown(s *State) bool { return d == Down || d == BestFirst && !s.Ascending }

// AnchorKind says how an Anchor is found.
type AnchorKind uint8

// The kinds of anchor.
const (
	AtStart AnchorKind = iota
	AtEnd
	AtEntry
	AtMember // the entry of the probe's member
	// AtCursor is like AtEntry, but the entry was made without knowing which fields the board reverses.
	AtCursor
	atLow // only the origin can be at these two
	atHigh
)

// Anchor is a gap between two rows.
type Anchor struct {
	Kind  AnchorKind
	Depth board.Depth
	// IsAfter puts the gap after the rows that equal the entry up to the depth, instead of before them.
	IsAfter bool
	Entry   board.Entry
}

func (a *Anchor) hasEntry() bool { return a.Kind == AtEntry || a.Kind == AtCursor }

type kind uint8

const (
	counts  kind = iota // gives the number of rows, and the places of the low and the high anchor
	window              // also gives the rows near the origin
	samples             // also gives a few rows with their places, most of them near the origin
	custom              // gives what Answerer.Custom writes
)

type scope uint8

const (
	allParts scope = iota
	onePart
	otherParts
)

// Probe is one question to some parts.
type Probe struct {
	kind      kind
	scope     scope
	direction Direction
	// endsQuery marks the last of the probes that must be answered together.
	endsQuery bool
	// findsMember needs the scope of one part. If the member is missing, the answer says nothing else.
	findsMember bool
	withData    bool
	countsTies  bool // a window says how many of the rows before it are tied with its first row
	// isGenerous takes every offset in full, where otherwise some parts would take only their likely share.
	isGenerous bool

	part      int
	member    []byte // or the question of a custom probe
	low, high Anchor
	*extent   // for a window or samples
}

// extent is the places [from, to) of the whole board, as offsets from an origin.
type extent struct {
	origin   Anchor
	from, to int
	// fraction, unless 0, replaces the origin with that fraction of the rows.
	fraction float64
	// total is the number of rows as of an earlier round, or 0.
	total int
}

// Count asks all parts for the number of their rows, and for the places of two anchors.
func Count(direction Direction, low, high Anchor) Probe {
	return Probe{direction: direction, low: low, high: high}
}

// CountBelow asks all parts but one for the number of their rows, and how many of those sort below an entry.
func CountBelow(entry board.Entry, except int) Probe {
	return Probe{scope: otherParts, part: except, low: Anchor{Kind: AtEntry, Entry: entry}}
}

// Custom asks one part a question for Answerer.Custom. The head has the index after the last part.
func Custom(part int, question []byte) Probe {
	return Probe{kind: custom, scope: onePart, part: part, member: question}
}

func (p *Probe) flags() [5]*bool {
	return [...]*bool{&p.endsQuery, &p.findsMember, &p.withData, &p.countsTies, &p.isGenerous}
}

func (p *Probe) appendTo(data []byte) []byte {
	flags := byte(0)
	for i, flag := range p.flags() {
		if *flag {
			flags |= 1 << i
		}
	}
	data = append(data, byte(p.kind), byte(p.scope), byte(p.direction), flags)
	data = wire.AppendValue(wire.AppendInt(data, p.part), p.member)
	data = p.high.appendTo(p.low.appendTo(data))
	if p.kind == window || p.kind == samples {
		data = wire.AppendSignedInt(wire.AppendSignedInt(p.origin.appendTo(data), int64(p.from)), int64(p.to))
		data = wire.AppendInt(wire.AppendScore(data, p.fraction), p.total)
	}
	return data
}

// maxPlace is above the size of any board, and far enough below the largest int for sums of places.
const maxPlace = 1 << 48

func (p *Probe) read(r *wire.Reader) {
	p.kind, p.scope = kind(r.IntBelow(int(custom)+1)), scope(r.IntBelow(int(otherParts)+1))
	p.direction = Direction(r.IntBelow(int(BestFirst) + 1))
	flags := r.Int()
	for i, flag := range p.flags() {
		*flag = flags>>i&1 != 0
	}
	p.part, p.member, p.extent = r.Int(), r.Bytes(), nil
	p.low.read(r, AtCursor)
	p.high.read(r, AtCursor)
	if p.kind == window || p.kind == samples {
		p.extent = new(extent)
		p.origin.read(r, atHigh)
		p.from, p.to, p.fraction, p.total = int(r.SignedInt()), int(r.SignedInt()), r.Score(), r.Int()
		if p.from < -maxPlace || p.from > p.to || p.to > maxPlace || !(p.fraction >= 0 && p.fraction <= 1) {
			r.Fail()
		}
	}
	if (p.findsMember || p.kind == custom) && p.scope != onePart {
		r.Fail()
	}
}

func (a *Anchor) appendTo(data []byte) []byte {
	data = wire.AppendFlag(append(data, byte(a.Kind), byte(a.Depth)), a.IsAfter)
	if a.hasEntry() {
		data = AppendRow(data, &a.Entry, false)
	}
	return data
}

func (a *Anchor) read(r *wire.Reader, lastKind AnchorKind) {
	a.Kind, a.Depth, a.IsAfter = AnchorKind(r.IntBelow(int(lastKind)+1)), board.Depth(r.IntBelow(int(board.ByNumber)+1)), r.Flag()
	if a.hasEntry() {
		ReadRow(r, &a.Entry)
	}
}

// AppendRow encodes an entry for ReadRow. Without data it keeps only what the entry is sorted by.
func AppendRow(data []byte, entry *board.Entry, withData bool) []byte {
	detail := entry.Detail
	if !withData {
		detail = detail.WithoutPayload()
	}
	data = wire.AppendSignedInt(wire.AppendScore(data, entry.Score), entry.Tie)
	return wire.AppendBytes(wire.AppendValue(data, entry.Member), []byte(detail))
}

// ReadRow sets an entry, which then points into the reader's data.
func ReadRow(r *wire.Reader, entry *board.Entry) {
	entry.Score, entry.Tie, entry.Member, entry.Detail = r.Score(), r.SignedInt(), r.Bytes(), r.Bytes()
	if math.IsNaN(entry.Score) || len(entry.Detail) > 0 && int(entry.Detail[0]) >= len(entry.Detail) {
		*entry = board.Entry{}
		r.Fail()
	}
}
