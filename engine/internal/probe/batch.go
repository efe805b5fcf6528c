package probe

import (
	"cmp"
	"errors"

	"rankd/engine/internal/chunked"
)

// Task is the work of one query.
type Task interface {
	// Start is called first, and again whenever the board has changed its state under the query.
	Start(parts int)
	// Ask adds at least one probe. It changes nothing, because it is called again if they are not all answered.
	Ask(r *Round)
	// Digest gets a result for each probe. An error ends the task.
	Digest(results []Result) (done bool, err error)
}

// maxStarts bounds the work for a board whose parts keep disagreeing. A change of rules or season costs one more start.
const maxStarts = 8

// Batch runs the queries of many clients on one board together.
type Batch struct {
	queries []query
	open    []int // the queries that are not done
	round   Round
	subset  subset
	asked   []int
	// kept holds the calls' probes and answers. The tasks refer to the answers until the batch is reset.
	kept []byte
}

type query struct {
	task           Task
	isDone         bool
	err            error
	state          State
	hasState       bool
	rounds, starts int
	fillsRound     bool
	first, last    int // its probes in the running round
}

// Reset empties the batch, and prepares it for a board of some parts.
func (b *Batch) Reset(parts int) {
	clear(b.queries)
	b.round.reset()
	b.queries, b.open, b.kept, b.round.parts = b.queries[:0], b.open[:0], b.kept[:0], parts
}

// Add returns the index of a new query. A query without a task is done at once, with the error.
func (b *Batch) Add(task Task, err error) (index int) {
	b.queries = append(b.queries, query{task: task, isDone: task == nil, err: err, starts: 1})
	if task != nil {
		task.Start(b.round.parts)
		b.open = append(b.open, len(b.queries)-1)
	}
	return len(b.queries) - 1
}

// Outcome reports whether a query is done, and with which error.
func (b *Batch) Outcome(index int) (done bool, err error) {
	return b.queries[index].isDone, b.queries[index].err
}

// Rounds is the number of rounds that a query has taken part in.
func (b *Batch) Rounds(index int) int { return b.queries[index].rounds }

// NextRound digests the answers, and returns the indexes of the parts that the next round needs. They are valid until
// the next call. There are none once all queries are done.
func (b *Batch) NextRound() []int {
	// The queries keep their order, so those that have begun go on at once, before writes make their samples stale.
	// But one that has filled a round goes to the back, so that it does not hold up the others until it is done.
	open, large := b.open[:0], []int(nil)
	for _, index := range b.open {
		q := &b.queries[index]
		wasAsked := q.first < q.last
		if wasAsked {
			q.digest(b.round.results[q.first:q.last], b.round.parts)
			q.first, q.last = 0, 0
		}
		switch {
		case q.isDone:
		case wasAsked && q.fillsRound:
			large = append(large, index)
		default:
			open = append(open, index)
		}
	}
	b.open = append(open, large...)
	b.round.reset()
	b.gather(false)
	if len(b.round.results) == 0 {
		b.gather(true)
	}
	return b.askedParts()
}

// gather fills the round. A long range would hold up the other queries, so it waits until they are done.
func (b *Batch) gather(takesLong bool) {
	// A query's later rounds cost more than its first. Admitting fewer leaves room for them, so that they need not wait.
	const newCost = roundCost / 4
	r, admitted := &b.round, 0
	for _, index := range b.open {
		q, first := &b.queries[index], len(r.results)
		if r.cost >= roundCost {
			return
		}
		if q.rounds == 0 && admitted >= newCost {
			continue
		}
		q.task.Ask(r)
		if !takesLong && r.queryCost > longRows && len(r.results) == first+1 {
			r.dropQuery(first)
			continue
		}
		if q.rounds == 0 {
			admitted += r.queryCost
		}
		q.fillsRound = r.isFull()
		r.endQuery()
		q.first, q.last = first, len(r.results)
		q.rounds++
	}
}

func (b *Batch) askedParts() []int {
	r := &b.round
	b.subset.set(nil, r.parts)
	needsAll := false
	for i := range r.results {
		if result := &r.results[i]; result.scope == onePart {
			b.subset.has[result.part] = true
		} else {
			needsAll = true
		}
	}
	b.asked = b.asked[:0]
	for index, isNamed := range b.subset.has {
		if isNamed || needsAll && index < r.parts {
			b.asked = append(b.asked, index)
		}
	}
	return b.asked
}

// MayTakeLong reports whether the running round could hold a group for more than about a millisecond.
func (b *Batch) MayTakeLong() bool { return b.round.cost > longRows }

// Probes encodes the round's probes for a call that names some parts. The result is valid until Reset.
func (b *Batch) Probes(indexes []int) []byte {
	b.subset.set(indexes, b.round.parts)
	room := b.reserve(len(b.round.encoded))
	return b.round.appendProbes(room, &b.subset)
}

// Take copies what the Answerer wrote for a call that named some parts.
func (b *Batch) Take(indexes []int, answers []byte) {
	b.subset.set(indexes, b.round.parts)
	b.round.take(&b.subset, chunked.Append(b.reserve(len(answers)), answers))
}

// reserve returns an empty slice with some capacity, which is valid until Reset.
func (b *Batch) reserve(sizeBytes int) []byte {
	const maxKeptBytes = 256 << 10
	if sizeBytes > maxKeptBytes/4 {
		return make([]byte, 0, sizeBytes)
	}
	if sizeBytes > cap(b.kept)-len(b.kept) {
		b.kept = make([]byte, 0, min(2*cap(b.kept)+sizeBytes, maxKeptBytes))
	}
	start := len(b.kept)
	b.kept = b.kept[:start+sizeBytes]
	return b.kept[start:start:len(b.kept)]
}

func (q *query) digest(results []Result, parts int) {
	isWhole := true
	for i := range results {
		r := &results[i]
		if r.hasState && q.hasState && r.State != q.state {
			q.err = ErrMixed
		} else if r.hasState {
			q.state, q.hasState = r.State, true
		}
		q.err, isWhole = cmp.Or(q.err, r.err), isWhole && r.unanswered == 0
	}
	if q.err == nil && !isWhole && q.first == 0 { // A group always answers the first query.
		q.err = errMalformed
	}
	if q.err == nil && isWhole {
		q.isDone, q.err = q.task.Digest(results)
	}
	if q.err != nil && errors.Is(q.err, ErrMixed) && q.starts < maxStarts {
		q.isDone, q.err, q.hasState, q.starts = false, nil, false, q.starts+1
		q.task.Start(parts)
	}
	q.isDone = q.isDone || q.err != nil
}
