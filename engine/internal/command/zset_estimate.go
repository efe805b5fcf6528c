package command

import (
	"math/rand/v2"

	"rankd/engine/internal/board"
	"rankd/engine/internal/value/sets"
)

func estimateRangeStore(e *Estimate, args [][]byte) {
	query, result := rangeQuery{takesMode: true, stores: true}, e.sizeBoundOf(args[2])
	bounds, err := query.parse(args[2:])
	switch {
	case err != nil:
		return
	case result.board != nil:
		from, to := query.ranks(&bounds, result.board)
		result = sizeBoundOfRange(result.board, from, to)
	case result.addedTo != nil:
		b := result.addedTo
		from, to := query.ranks(&bounds, b)
		result = sizeBoundOfRange(b, from, to).plus(sizeBound{members: result.members - b.Len(), sizeBytes: result.sizeBytes - b.SizeBytes()})
	case query.by == byRank && bounds.min.rank >= 0 && bounds.max.rank >= 0:
		result = sizeBoundOfPart(e, args[2], max(0, bounds.max.rank-bounds.min.rank))
	case query.limit >= 0:
		result = sizeBoundOfPart(e, args[2], query.limit)
	}
	scratchBytes := 0
	if key := e.space.Find(e.db, args[2]); hasMoreThanScores(&key) || e.sizeBoundOf(args[2]).board == nil {
		scratchBytes = result.resultBytes()
	}
	e.store(args[1], result, scratchBytes)
}

// sizeBoundOfPart bounds the size of some members of a key that earlier calls will change.
func sizeBoundOfPart(e *Estimate, name []byte, members int) sizeBound {
	const maxMemberBytes = board.LongMemberBytes + 64
	whole, key := e.sizeBoundOf(name), e.space.Find(e.db, name)
	members = min(members, whole.members) + 1
	longBytes := sets.Board(&key).LongMembersBytes() + max(0, whole.sizeBytes-key.SizeBytes())
	return sizeBound{members: members, sizeBytes: min(whole.sizeBytes, members*maxMemberBytes+longBytes)}
}

// sizeBoundOfRange bounds the size of a range. It takes the range's share of the board, and
// samples the names in the range, because they may be longer than the others.
func sizeBoundOfRange(b *board.Board, from, to int) sizeBound {
	const leastBytes = 3 << 10
	share := float64(to-from) / float64(b.Len())
	memberBytes := b.SampleMemberBytes(from, to)
	if to-from > board.SampleLen { // The sample may have missed a few huge names.
		memberBytes = min(memberBytes+b.LongMembersBytes(), b.MembersBytes())
	}
	sizeBytes := int(share*float64(b.SizeBytes()-b.MembersBytes())) + memberBytes
	return sizeBound{members: to - from, sizeBytes: max(sizeBytes, int(share*float64(b.SizeBytes()-b.LongMembersBytes())), min(leastBytes, b.SizeBytes()))}
}

// estimateCombination is for the commands that store a union, an intersection or a difference.
func estimateCombination(op operation, counted bool) estimator {
	return func(e *Estimate, args [][]byte) {
		names := args[2:]
		if counted {
			n, err := parseInt(args[2])
			if err != nil || n < 1 || n > len(args)-3 {
				return
			}
			names = args[3:][:n]
		}
		inputs := make([]sizeBound, len(names))
		for i, name := range names {
			inputs[i] = e.sizeBoundOf(name)
		}
		result, scratchBytes := combinedSizeBound(op, inputs)
		e.store(args[1], result, scratchBytes)
	}
}

func combinedSizeBound(op operation, inputs []sizeBound) (result sizeBound, scratchBytes int) {
	result = inputs[0]
	switch op {
	case union:
		result = unionSizeBound(inputs)
	case intersection:
		for _, input := range inputs {
			if input.sizeBytes < result.sizeBytes {
				result = input
			}
		}
	case difference:
		for _, input := range inputs[1:] { // An input that is smaller than the first is copied into a table.
			if input.board == nil || result.board == nil || input.board.LookupCost() < result.board.LookupCost() {
				scratchBytes = saturatingSum(scratchBytes, input.sizeBytes)
			}
		}
	}
	return result, scratchBytes + result.resultBytes()
}

// unionSizeBound samples how far the inputs overlap, since the boards of one game mostly
// hold the same players. The samples are random, so that no client can arrange them.
func unionSizeBound(inputs []sizeBound) (total sizeBound) {
	const (
		samples, maxProbed = 256, 8
		// A sampled share is wrong by more than this margin about once in a thousand times. The memory limit has a margin of its own for that case.
		margin = 0.1
	)
	var probed []*board.Board
	counted := map[*board.Board]bool{}
	for _, input := range inputs {
		b := input.board
		if b == nil || input.members <= 16*samples {
			total = total.plus(input)
			continue
		}
		if counted[b] {
			continue
		}
		shared := 0
		for i := 0; i < samples && len(probed) > 0; i++ {
			member := b.At(rand.IntN(b.Len())).Member
			for _, other := range probed {
				if len(member) < board.LongMemberBytes && other.Find(member).Found {
					shared++
					break
				}
			}
		}
		fresh := min(1, 1-float64(shared)/samples+margin)
		if shared == samples {
			fresh = margin / 4
		}
		longBytes := b.LongMembersBytes()
		total = total.plus(sizeBound{members: int(fresh * float64(input.members)), sizeBytes: int(fresh*float64(input.sizeBytes-longBytes)) + longBytes})
		counted[b] = true
		if len(probed) < maxProbed {
			probed = append(probed, b)
		}
	}
	return total
}

func estimatePop(e *Estimate, args [][]byte) {
	if count, err := parseInt(args[2]); err == nil {
		expectPopReply(e, args[1], count)
	}
}

func estimateMultiPop(numkeysAt int) estimator {
	return func(e *Estimate, args [][]byte) {
		query, _ := parseMultiPop(args[numkeysAt:])
		for _, name := range query.keys {
			expectPopReply(e, name, query.count)
			if e.sizeBoundOf(name).board != nil {
				return
			}
		}
	}
}

// expectPopReply counts the reply of a pop. A pop whose reply does not fit would lose
// its members, so the leader checks the reply before the pop is logged.
func expectPopReply(e *Estimate, name []byte, count int) {
	const framingBytes = 28 // for a member and a usual score
	source, key := e.sizeBoundOf(name), e.space.Find(e.db, name)
	count = min(count, source.members)
	if count > 0 {
		memberBytes := sets.Board(&key).MembersBytes() + max(0, source.sizeBytes-key.SizeBytes())
		e.Need.ReplyBytes = saturatingSum(e.Need.ReplyBytes, count*(framingBytes+memberBytes/source.members))
	}
}
