package command

import (
	"bytes"

	"rankd/engine/internal/board"
	"rankd/engine/internal/keyspace"
	"rankd/engine/internal/leaderboard/rules"
	"rankd/engine/internal/number"
	"rankd/engine/internal/value/sets"
)

// PrefetchLen is the number of operations whose cache misses are overlapped. The memory
// that 32 score changes touch still fits the first-level cache of most processors.
const PrefetchLen = 32

// prefetchRule says what a command does with one member of the board in its first argument.
type prefetchRule struct {
	intent board.Intent // 0 for a command that prefetches nothing
	// memberAt and scoreAt are positions of arguments. A negative position counts from the end.
	memberAt, scoreAt int
	// followsKeepRule says that the score is an increment on a board with KEEP SUM.
	followsKeepRule bool
}

var (
	looksUpMember  = prefetchRule{intent: board.Lookup, memberAt: 2}
	ranksMember    = prefetchRule{intent: board.ReadRank, memberAt: 2}
	assignsLast    = prefetchRule{intent: board.Assign, memberAt: -1, scoreAt: -2}
	incrementsLast = prefetchRule{intent: board.Increment, memberAt: -1, scoreAt: -2}
)

func (d Definition) prefetching(rule prefetchRule) Definition {
	d.prefetch = rule
	return d
}

// Prefetcher loads into the processor's cache what the next calls will touch. Its
// guesses may be wrong, since an earlier call can change what a later call finds.
type Prefetcher struct {
	boards board.Prefetcher
	// These fields remember the last key until Run, since most calls of a pipeline name the same key.
	db    int
	key   keyspace.Key
	board *board.Board
}

// Add notes a call. The data must not change between Add and Run.
func (p *Prefetcher) Add(space *keyspace.Keyspace, db int, command *Definition, args [][]byte) {
	rule := &command.prefetch
	if rule.intent == 0 {
		return
	}
	if p.board == nil || p.db != db || !bytes.Equal(p.key.Name(), args[1]) {
		p.db, p.key = db, space.FindToPrefetch(db, args[1])
		p.board = sets.Board(&p.key)
	}
	hint := board.Hint{Intent: rule.intent}
	hint.Member, hint.Tie = argAt(args, rule.memberAt), sets.NextTie(&p.key)
	if rule.scoreAt != 0 {
		hint.Score, _ = number.ParseScore(argAt(args, rule.scoreAt)) // The handler reports a bad score.
	}
	switch {
	case rule.intent == board.ReadRank && len(args) > 3: // WITHSCORE needs the score too.
		hint.Intent = board.Lookup
	case rule.followsKeepRule && sets.Config(&p.key).Keep == rules.KeepSum:
		hint.Intent = board.Increment
	}
	p.boards.Add(p.board, hint)
}

// Run loads what the noted calls will touch, and forgets them.
func (p *Prefetcher) Run() {
	p.boards.Prefetch()
	if p.board != nil {
		p.key, p.board = keyspace.Key{}, nil
	}
}

// members is for a command with many members, which calls it before it looks up members[next].
func (p *Prefetcher) members(b *board.Board, members [][]byte, next int) {
	if next%PrefetchLen != 0 || len(members) == 1 {
		return
	}
	for _, member := range members[next:min(len(members), next+PrefetchLen)] {
		p.boards.Add(b, board.Hint{Intent: board.Lookup, Entry: board.Entry{Member: member}})
	}
	p.boards.Prefetch()
}

// pairs prefetches for the first len(scores) pairs of a ZADD.
func (p *Prefetcher) pairs(key *keyspace.Key, pairs [][]byte, scores []float64) {
	for i, score := range scores {
		p.boards.Add(sets.Board(key), board.Hint{Intent: board.Assign, Entry: board.Entry{Member: pairs[2*i+1], Score: score, Tie: sets.NextTie(key)}})
	}
	p.boards.Prefetch()
}

func argAt(args [][]byte, position int) []byte {
	if position < 0 {
		position += len(args)
	}
	return args[position]
}
