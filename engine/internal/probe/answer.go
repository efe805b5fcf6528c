package probe

import (
	"encoding/binary"
	"slices"
	"sort"
	"sync"

	"rankd/engine/internal/board"
	"rankd/engine/internal/leaderboard/score"
	"rankd/engine/internal/wire"
	"rankd/engine/resp"
)

// An answer starts with its status.
const (
	answered = iota
	memberIsMissing
	refused // the text of an error follows
	tooLarge
	outOfMemory
)

// enoughBytes is the output after which a call leaves the remaining queries for a later round.
const enoughBytes = 1 << 20

// Part is one of the parts that a call names.
type Part struct {
	Index int
	*board.Board
	State State
}

// FindPart returns the position of a part among some parts in order, or where it would be.
func FindPart(parts []Part, index int) (at int, found bool) {
	at = sort.Search(len(parts), func(i int) bool { return parts[i].Index >= index })
	return at, at < len(parts) && parts[at].Index == index
}

// Host does for an Answerer what needs more than the parts' rows.
type Host interface {
	// Custom appends to the output the answer to a custom probe.
	Custom(part int, question []byte) error
	// MayWait reports whether the call may take long. Otherwise it is run again if its output overflows.
	MayWait() bool
	// IsLong reports whether work of this cost, in the unit of Board.LookupCost, should be done through Unlocked.
	IsLong(cost int) bool
	StepLock() sync.Locker
	Unlocked(work func())
}

// Answerer answers probes. It keeps its memory between calls, and the zero value is ready to use.
type Answerer struct {
	host     Host
	out      *resp.Writer
	parts    []Part
	allParts int
	state    State

	questions  []question
	scoped     []Part
	prefetcher board.Prefetcher
	counter    board.Counter
	cursors    []board.Cursor
	merger     merger
	hasWaited  bool // The lock has been released, so the parts must not be touched again.
}

// question is a probe with what the first pass has found out.
type question struct {
	Probe
	found     board.Entry
	isMissing bool
	rows      int
	below     [2]int // the rows that sort below the low and the high anchor
	bounds    [2]board.Bound
}

// Answer appends the answers to what Batch.Probes has encoded. The parts are in the order of their indexes, and
// allParts is the number of the board's parts. The caller must hold the lock.
func (a *Answerer) Answer(host Host, parts []Part, allParts int, probes []byte, out *resp.Writer) error {
	a.host, a.out, a.parts, a.allParts, a.state, a.hasWaited = host, out, parts, allParts, State{}, false
	defer a.forget()
	if len(parts) > 0 {
		a.state = parts[0].State
	}
	isMixed := slices.ContainsFunc(parts, func(p Part) bool { return p.State != a.state })
	out.Buffer = a.state.appendTo(wire.AppendFlag(out.Buffer, isMixed))
	if isMixed {
		return nil
	}
	if err := a.readQuestions(probes); err != nil {
		return err
	}
	a.findMembers()
	a.countAll()
	start := len(out.Buffer)
	for i := range a.questions {
		q := &a.questions[i]
		if !a.answer(q) || q.endsQuery && (a.hasWaited || len(out.Buffer)-start > enoughBytes) {
			break
		}
	}
	return nil
}

func (a *Answerer) forget() {
	clear(a.questions)
	clear(a.scoped[:cap(a.scoped)])
	a.host, a.out, a.parts, a.questions = nil, nil, nil, a.questions[:0]
}

func (a *Answerer) readQuestions(probes []byte) error {
	r := wire.Reader{Data: probes}
	for len(r.Data) > 0 {
		a.questions = slices.Grow(a.questions, 1)[:len(a.questions)+1]
		q := &a.questions[len(a.questions)-1]
		q.read(&r)
		if q.scope == onePart && q.kind != custom && len(a.partsOf(&q.Probe)) == 0 {
			r.Fail()
		}
	}
	return r.Err
}

// partsOf returns the parts that a probe is for. The result is valid until the next call.
func (a *Answerer) partsOf(p *Probe) []Part {
	if p.scope == allParts {
		return a.parts
	}
	i, found := FindPart(a.parts, p.part)
	switch {
	case p.scope == onePart && found:
		return a.parts[i : i+1]
	case p.scope == onePart:
		return nil
	case found:
		a.scoped = append(append(a.scoped[:0], a.parts[:i]...), a.parts[i+1:]...)
		return a.scoped
	}
	return a.parts
}

// findMembers also counts the rows below a member, which takes no search.
func (a *Answerer) findMembers() {
	const prefetchLen = 32
	for questions := range slices.Chunk(a.questions, prefetchLen) {
		for i := range questions {
			if q := &questions[i]; q.findsMember {
				a.prefetcher.Add(a.partsOf(&q.Probe)[0].Board, board.Hint{Intent: board.Lookup, Entry: board.Entry{Member: q.member}})
			}
		}
		a.prefetcher.Prefetch()
		for i := range questions {
			if q := &questions[i]; q.findsMember {
				b := a.partsOf(&q.Probe)[0].Board
				ref := b.Find(q.member)
				q.found, q.isMissing = ref.Entry, !ref.Found
				if ref.Found && q.isRank() {
					q.below[0] = b.Rank(&ref)
				}
			}
		}
	}
}

// isRank reports whether the low anchor is right before the member's own row.
func (q *question) isRank() bool {
	return q.kind == counts && q.low.Kind == AtMember && q.low.Depth == board.ByEntry && !q.low.IsAfter
}

// countAll makes the searches of all counting probes together.
func (a *Answerer) countAll() {
	for i := range a.questions {
		q := &a.questions[i]
		if q.kind != counts || q.isMissing {
			continue
		}
		parts := a.partsOf(&q.Probe)
		q.rows = rowsOf(parts)
		for end, anchor := range [...]*Anchor{&q.low, &q.high} {
			if end == 0 && q.isRank() {
				if q.direction.isDown(&a.state) {
					q.below[0]++
				}
			} else if a.setBound(q, anchor, &q.bounds[end]) {
				for j := range parts {
					a.counter.Add(parts[j].Board, &q.bounds[end], &q.below[end])
				}
			} else if (anchor.Kind == AtEnd) != q.direction.isDown(&a.state) {
				q.below[end] = q.rows
			}
		}
	}
	a.counter.Flush()
}

func rowsOf(parts []Part) (rows int) {
	for i := range parts {
		rows += parts[i].Len()
	}
	return rows
}

// setBound returns false for an anchor that is at the start or at the end.
func (a *Answerer) setBound(q *question, anchor *Anchor, bound *board.Bound) bool {
	entry := &anchor.Entry
	switch anchor.Kind {
	case AtEntry:
	case AtMember:
		entry = &q.found
	case AtCursor:
		format := a.state.Format
		if _, fields := entry.Detail.Fields(); fields != int(format.Len) { // The query refuses such a cursor.
			return false
		}
		entry = new(format.Entry(entry.Member, entry.Tie, &score.Row{Score: score.Format{Len: format.Len}.Of(entry)}, nil))
	default:
		return false
	}
	bound.Set(entry, anchor.Depth, anchor.IsAfter != q.direction.isDown(&a.state))
	return true
}

// answer returns false if it leaves the output overflowed.
func (a *Answerer) answer(q *question) bool {
	out, start := a.out, len(a.out.Buffer)
	if q.isMissing {
		out.Buffer = append(out.Buffer, memberIsMissing)
		return true
	}
	out.Buffer = append(out.Buffer, answered)
	if q.findsMember {
		a.writeRow(&q.found, q.withData)
	}
	var err error
	switch q.kind {
	case counts:
		low, high := q.below[0], q.below[1]
		if q.direction.isDown(&a.state) {
			low, high = q.rows-low, q.rows-high
		}
		a.writeNumbers(q.rows, low, high)
	case window:
		a.writeWindow(a.survey(q))
	case samples:
		a.writeSamples(a.survey(q))
	case custom:
		at := a.startField()
		err = a.host.Custom(q.part, q.member)
		a.endField(at)
	}
	status := byte(tooLarge)
	switch {
	case err != nil:
		out.Rewind(start)
		out.Buffer = wire.AppendBytes(append(out.Buffer, refused), err.Error())
		return true
	case !out.Overflowed():
		return true
	case !a.host.MayWait():
		return false
	case out.OverQuota():
		status = outOfMemory
	}
	out.Rewind(start)
	out.Buffer = append(out.Buffer, status)
	return true
}

func (a *Answerer) writeNumbers(numbers ...int) {
	for _, n := range numbers {
		a.out.Buffer = wire.AppendInt(a.out.Buffer, n)
	}
}

func (a *Answerer) writeRow(entry *board.Entry, withData bool) {
	const framingBytes = 32
	if a.out.Fits(len(entry.Member) + len(entry.Detail) + framingBytes) {
		a.out.Buffer = AppendRow(a.out.Buffer, entry, withData)
	}
}

// startField leaves room for the length of what is written until endField.
func (a *Answerer) startField() (at int) {
	a.out.Buffer = wire.AppendUint64(a.out.Buffer, 0)
	return len(a.out.Buffer)
}

func (a *Answerer) endField(at int) {
	binary.LittleEndian.PutUint64(a.out.Buffer[at-8:], uint64(len(a.out.Buffer)-at))
}

func readField(r *wire.Reader) []byte { return r.Take(int(min(r.Uint64(), maxPlace))) }
