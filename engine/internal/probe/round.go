package probe

import (
	"errors"
	"slices"

	"rankd/engine/internal/board"
	"rankd/engine/internal/wire"
)

// roundCost bounds the work of one round in all groups together, and so the time for which it holds their locks.
// Its unit is a search or a row. A round may exceed it by one query's share, which has the same bound.
const roundCost = 32 << 10

// Counts is what every answer has, summed over the parts that were asked.
type Counts struct {
	State     State
	Total     int
	Low, High int // the places of the anchors
}

// Result is the answer to one probe. It is valid until Task.Digest returns, but the bytes that it refers to stay.
type Result struct {
	Counts
	// Entry is the row of the probe's member, unless that is missing.
	Entry     board.Entry
	IsMissing bool
	Custom    []byte

	origin  int
	runs    []run
	samples []sampleList

	// These are copied from the probe.
	kind        kind
	scope       scope
	findsMember bool
	part        int

	end        int // where the probe ends in the round's encoding
	unanswered int // the number of parts whose answer is yet to come
	hasState   bool
	err        error
}

// Round gathers probes.
type Round struct {
	parts   int
	encoded []byte
	results []Result
	// lastAt is where the latest probe starts in encoded.
	lastAt          int
	cost, queryCost int
	// drift is how far writes have lately moved a row between two rounds. It outlasts the queries that have measured it.
	drift int
}

func (r *Round) reset() {
	clear(r.results)
	*r = Round{parts: r.parts, drift: r.drift, encoded: r.encoded[:0], results: r.results[:0]}
}

func (r *Round) isFull() bool { return r.queryCost >= roundCost }

// Ask adds a probe, and reports whether the query should ask more in this round.
func (r *Round) Ask(p *Probe) bool {
	parts := r.parts
	switch p.scope {
	case onePart:
		parts = 1
	case otherParts:
		parts--
	}
	r.queryCost += p.cost(parts)
	r.lastAt, r.encoded = len(r.encoded), p.appendTo(r.encoded)
	r.results = slices.Grow(r.results, 1)[:len(r.results)+1]
	result := &r.results[len(r.results)-1]
	result.kind, result.scope, result.findsMember, result.part = p.kind, p.scope, p.findsMember, p.part
	result.end, result.unanswered = len(r.encoded), parts
	return !r.isFull()
}

func (p *Probe) cost(parts int) int {
	const fixedCost, usualSamples, customCost, bytesPerUnit = 4, 32, 64, 64
	cost := fixedCost + parts + (len(p.member)+len(p.low.Entry.Member))/bytesPerUnit
	switch p.kind {
	case window:
		return cost + parts + p.to - p.from
	case samples:
		return cost + usualSamples*parts
	case custom:
		return cost + customCost
	}
	return cost
}

// endQuery marks the latest probe.
func (r *Round) endQuery() {
	const flagsAt = 3
	r.encoded[r.lastAt+flagsAt] |= 1
	r.cost, r.queryCost = r.cost+r.queryCost, 0
}

// dropQuery takes back the probes from an index on.
func (r *Round) dropQuery(first int) {
	clear(r.results[first:])
	r.results, r.encoded, r.queryCost = r.results[:first], r.encoded[:r.startOf(first)], 0
}

func (r *Round) startOf(probe int) int {
	if probe == 0 {
		return 0
	}
	return r.results[probe-1].end
}

// subset is the parts that one call names.
type subset struct {
	has   []bool // by index, with the head last
	parts int    // without the head
}

func (s *subset) set(indexes []int, parts int) {
	s.has, s.parts = slices.Grow(s.has[:0], parts+1)[:parts+1], len(indexes)
	clear(s.has)
	for _, index := range indexes {
		s.has[index] = true
	}
	if s.has[parts] {
		s.parts--
	}
}

// answering is the number of the parts that a probe is for.
func (s *subset) answering(r *Result) int {
	switch {
	case r.scope == onePart && s.has[r.part]:
		return 1
	case r.scope == onePart:
		return 0
	case r.scope == otherParts && s.has[r.part]:
		return s.parts - 1
	}
	return s.parts
}

// appendProbes appends the probes that are for some of a subset. If it leaves out the one that ends a query,
// the call only loses a chance to stop.
func (r *Round) appendProbes(data []byte, s *subset) []byte {
	for i := range r.results {
		if result := &r.results[i]; s.answering(result) > 0 {
			data = append(data, r.encoded[r.startOf(i):result.end]...)
		}
	}
	return data
}

// These errors end a query. Batch.Outcome returns the first two for the caller to put into words.
var (
	ErrTooLarge    = errors.New("the reply is too large")
	ErrOutOfMemory = errors.New("a group has no memory for the reply")
	errMalformed   = errors.New("ERR another group's answer is malformed; it may be of another version")
	// ErrMixed says that the answers are of different states. The query starts again a few times before it ends with this error.
	ErrMixed = errors.New("TRYAGAIN the board's parts disagree about its season or rules; if that lasts, repair it with LB.ALTER key PARTS n")
)

// take adds the answers of one call to the results. The call may have left the last probes unanswered.
func (r *Round) take(s *subset, answers []byte) {
	reader := wire.Reader{Data: answers}
	var state State
	isMixed := reader.Flag()
	state.read(&reader)
	for i := range r.results {
		result := &r.results[i]
		parts := s.answering(result)
		switch {
		case parts == 0:
		case isMixed:
			result.err = ErrMixed
		case len(reader.Data) > 0:
			result.unanswered -= parts
			result.read(&reader)
			if result.part < r.parts {
				result.adopt(&state)
			}
		}
		if parts > 0 && reader.Err != nil {
			result.err = errMalformed
		}
	}
}

func (r *Result) adopt(state *State) {
	if r.hasState && r.State != *state {
		r.err = ErrMixed
	}
	r.State, r.hasState = *state, true
}

func (r *Result) read(reader *wire.Reader) {
	switch reader.IntBelow(outOfMemory + 1) {
	case answered:
		r.readAnswer(reader)
	case memberIsMissing:
		r.IsMissing = true
		if !r.findsMember {
			reader.Fail()
		}
	case refused:
		r.err = errors.New(string(reader.Bytes()))
	case tooLarge:
		r.err = ErrTooLarge
	case outOfMemory:
		r.err = ErrOutOfMemory
	}
}

func (r *Result) readAnswer(reader *wire.Reader) {
	if r.kind == custom {
		r.Custom = readField(reader)
		return
	}
	if r.findsMember {
		ReadRow(reader, &r.Entry)
	}
	rows := reader.IntBelow(maxPlace)
	r.Total, r.Low, r.High = r.Total+rows, r.Low+reader.IntBelow(rows+1), r.High+reader.IntBelow(rows+1)
	if r.kind == counts {
		return
	}
	r.origin += reader.IntBelow(rows + 1)
	if r.kind == samples {
		r.samples = append(r.samples, sampleList{samples: wire.Reader{Data: readField(reader)}, rows: rows})
		return
	}
	for range reader.IntBelow(len(reader.Data)) {
		r.runs = append(r.runs, readRun(reader))
	}
}
