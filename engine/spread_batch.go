package engine

import (
	"bytes"
	"errors"
	"hash/maphash"
	"slices"

	"rankd/engine/internal/board"
	"rankd/engine/internal/command"
	"rankd/engine/internal/probe"
	"rankd/engine/resp"
	"rankd/engine/slot"
)

var (
	briefProbeCommand = register(command.BriefProbe)
	longProbeCommand  = register(command.LongProbe)
)

// SpreadQueryKind groups the reads of a spread board by the rounds that they need.
type SpreadQueryKind uint8

// The kinds of query.
const (
	SpreadOther = SpreadQueryKind(command.OtherQuery)
	SpreadRank  = SpreadQueryKind(command.RankQuery) // the rank of one member
	SpreadTop   = SpreadQueryKind(command.TopQuery)  // a range without an offset
	SpreadPage  = SpreadQueryKind(command.PageQuery) // a range at an offset, or after a cursor
)

// SpreadBatch answers reads that need all parts of one board, for any number of clients. It does no I/O, and is
// not safe for concurrent use.
//
// The caller adds the queries, and then calls Round until that returns nothing. In each round it divides the
// parts among some calls, usually one for each group, and gives each call's reply to Take.
type SpreadBatch struct {
	board   *SpreadBoard
	batch   probe.Batch
	queries []*spreadQuery // has spare ones beyond its length
	// shared finds a query by a hash of its call.
	shared      map[uint64]int
	seed        maphash.Seed
	mayTakeLong bool
}

type spreadQuery struct {
	command.SpreadQuery
	call     Call
	hasReply bool // Out holds the final reply
	counts   probe.Counts
}

// NewSpreadBatch makes an empty batch.
func NewSpreadBatch(board *SpreadBoard) *SpreadBatch {
	b := &SpreadBatch{board: board, shared: map[uint64]int{}, seed: maphash.MakeSeed()}
	b.Reset()
	return b
}

// Reset empties the batch, and keeps some of its memory for the next queries.
func (b *SpreadBatch) Reset() {
	const maxKeptQueries, maxKeptReplyBytes = 1024, 4 << 10
	for _, q := range b.queries {
		buffer := q.Out.Buffer[:0]
		*q = spreadQuery{}
		if cap(buffer) <= maxKeptReplyBytes {
			q.Out.Buffer = buffer
		}
	}
	if len(b.queries) > maxKeptQueries {
		b.queries, b.batch, b.shared = nil, probe.Batch{}, map[uint64]int{}
	}
	b.queries, b.mayTakeLong = b.queries[:0], false
	b.batch.Reset(len(b.board.Keys))
	clear(b.shared)
}

func (b *SpreadBatch) newQuery() *spreadQuery {
	last := len(b.queries)
	b.queries = slices.Grow(b.queries, 1)[:last+1]
	if b.queries[last] == nil {
		b.queries[last] = new(spreadQuery)
	}
	return b.queries[last]
}

// Add takes a call of the kind ForAllParts, before the first round. It reads only the protocol and the limits of out.
// The call's arguments must stay valid until it has its reply. Equal calls may get the same query.
func (b *SpreadBatch) Add(call *Call, out *resp.Writer) (query int) {
	hash := uint64(call.Command.Index)
	for _, arg := range call.Args[2:] {
		hash = 31*hash + maphash.Bytes(b.seed, arg)
	}
	if out.RESP3 {
		hash++
	}
	if query, found := b.shared[hash]; found && b.queries[query].equals(call, out) {
		return query
	}
	q := b.newQuery()
	q.call, q.Layout = *call, b.board.Layout
	q.Out.RESP3, q.Out.LimitBytes, q.Out.LimitMembers = out.RESP3, out.LimitBytes, out.LimitMembers
	task, err := q.Plan(call.Command.Name, call.Args)
	if err != nil {
		return b.batch.Add(nil, err)
	}
	query, b.mayTakeLong = b.batch.Add(task, nil), b.mayTakeLong || q.MayTakeLong
	if !q.IsRandom {
		b.shared[hash] = query
	}
	return query
}

func (q *spreadQuery) equals(call *Call, out *resp.Writer) bool {
	return q.call.Command == call.Command && slices.EqualFunc(q.call.Args[2:], call.Args[2:], bytes.Equal) &&
		q.Out.RESP3 == out.RESP3 && q.Out.LimitBytes == out.LimitBytes && q.Out.LimitMembers == out.LimitMembers
}

// Round digests the replies of the previous round, and returns the indexes of the parts that the next one needs, in
// order. The index after the last part stands for the head. There are none once every query has its reply.
func (b *SpreadBatch) Round() (parts []int) { return b.batch.NextRound() }

// Slot takes an index from Round.
func (b *SpreadBatch) Slot(index int) int {
	if index == len(b.board.Keys) {
		return slot.Of(b.board.Name)
	}
	return int(b.board.Layout.Slots[index])
}

// Call returns the read that asks some of the round's parts, whose indexes must be in order. It is valid until Reset.
// The request that carries it should have the limits of the node, because its reply serves many clients.
func (b *SpreadBatch) Call(parts []int) Call {
	c := briefProbeCommand
	if b.mayTakeLong || b.batch.MayTakeLong() {
		c = longProbeCommand
	}
	args := append(make([][]byte, 0, 2+len(parts)), []byte(c.Name), b.batch.Probes(parts))
	for _, index := range parts {
		if index == len(b.board.Keys) {
			args = append(args, b.board.Name)
		} else {
			args = append(args, b.board.Keys[index])
		}
	}
	return Call{Command: c, Args: args}
}

// Take copies the reply to the Call for some parts. Each part of a round must be taken once. If the reply
// is an error, Take returns it and takes nothing.
func (b *SpreadBatch) Take(parts []int, reply []byte) error {
	answers, ok := command.CutProbeReply(reply)
	if !ok {
		if text, isError := bytes.CutPrefix(reply, []byte("-")); isError {
			return command.Error(bytes.TrimSpace(text))
		}
		return command.Error("ERR another group's reply is malformed")
	}
	b.batch.Take(parts, answers)
	return nil
}

// Reply returns the encoded reply to a query, if it is done. The reply is valid until Reset.
func (b *SpreadBatch) Reply(query int) (reply []byte, done bool) {
	q := b.queries[query]
	if q.hasReply {
		return q.Out.Buffer, true
	}
	done, err := b.batch.Outcome(query)
	switch {
	case !done:
		return nil, false
	case err == nil && !q.Out.Overflowed():
	case err == nil, errors.Is(err, probe.ErrTooLarge):
		err = errReplyTooLarge
	case errors.Is(err, probe.ErrOutOfMemory):
		err = errNoMemoryForReply
	}
	if err != nil {
		q.Out.Rewind(0)
		q.Out.Error(err.Error())
	}
	q.hasReply = true
	return q.Out.Buffer, true
}

// Cost returns the kind of a query, and the number of rounds that it has taken part in.
func (b *SpreadBatch) Cost(query int) (kind SpreadQueryKind, rounds int) {
	return SpreadQueryKind(b.queries[query].Kind), b.batch.Rounds(query)
}

// addCount adds a query that counts the rows below an entry, in all parts but one. The entry must stay valid until it is done.
func (b *SpreadBatch) addCount(entry board.Entry, skip int) (query int) {
	q := b.newQuery()
	use := func(results []probe.Result) (probe.Task, error) {
		q.counts = results[0].Counts
		return nil, nil
	}
	return b.batch.Add(&probe.Survey{Probes: []probe.Probe{probe.CountBelow(entry, skip)}, Use: use}, nil)
}

// spreadCount is the result of addCount, with the state that the parts were in.
type spreadCount struct {
	probe.State
	Below, Total int
}

// count returns false unless a query from addCount has succeeded.
func (b *SpreadBatch) count(query int) (c spreadCount, ok bool) {
	done, err := b.batch.Outcome(query)
	counts := &b.queries[query].counts
	return spreadCount{counts.State, counts.Low, counts.Total}, done && err == nil
}
