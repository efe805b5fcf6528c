package command

import (
	"bytes"
	"slices"

	"rankd/engine/internal/board"
	"rankd/engine/internal/keyspace"
	"rankd/engine/internal/leaderboard/rules"
	"rankd/engine/internal/leaderboard/score"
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
	// submits says that the score is in the board's format, and is an increment on a board with KEEP SUM.
	submits bool
	// hasRows says that the command has the rows of an LB.MSUBMIT instead.
	hasRows bool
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
	db      int
	key     keyspace.Key
	board   *board.Board
	details []byte
}

// Add notes a call. The data must not change between Add and Run.
func (p *Prefetcher) Add(space *keyspace.Keyspace, db int, command *Definition, args [][]byte) {
	rule := &command.prefetch
	if rule.intent == 0 {
		return
	}
	if rule.hasRows {
		rows, _ := parseSubmitRows(args) // The handler reports any error.
		for row := range min(rows.len(), PrefetchLen) {
			p.selectBoard(space, db, rows.name(row).Key)
			p.addSubmission(rows.name(row).Member, rows.score(row), sets.NextTie(&p.key))
		}
		return
	}
	p.selectBoard(space, db, args[1])
	tie := sets.NextTie(&p.key)
	if command.IsStamped {
		last := len(args) - 1
		tie, args = sets.StampedTie(&p.key, stampAt(args[last], 0)), args[:last]
	}
	if rule.submits {
		p.addSubmission(args[rule.memberAt], args[rule.scoreAt], tie)
		return
	}
	hint := board.Hint{Intent: rule.intent}
	hint.Member, hint.Tie = argAt(args, rule.memberAt), tie
	if rule.scoreAt != 0 {
		hint.Score, _ = number.ParseScore(argAt(args, rule.scoreAt)) // The handler reports a bad score.
	}
	if rule.intent == board.ReadRank && len(args) > 3 { // WITHSCORE needs the score too.
		hint.Intent = board.Lookup
	}
	p.boards.Add(p.board, hint)
}

func (p *Prefetcher) selectBoard(space *keyspace.Keyspace, db int, name []byte) {
	if p.board == nil || p.db != db || !bytes.Equal(p.key.Name(), name) {
		p.db, p.key = db, space.FindToPrefetch(db, name)
		p.board = sets.Board(&p.key)
	}
}

func (p *Prefetcher) addSubmission(member, scoreArg []byte, tie int64) {
	config, hint := sets.Config(&p.key), board.Hint{Intent: board.Assign}
	if config.Keep == rules.KeepSum {
		hint.Intent = board.Increment
	}
	var submitted score.Score
	_ = config.Format.Parse(scoreArg, &submitted) // The handler reports a bad score.
	hint.Member, hint.Score = member, submitted.Number
	if config.Format.Len > 0 {
		hint.Entry = config.Format.Hint(member, submitted, hint.Intent == board.Increment, p.takeDetailBuffer())
	}
	hint.Tie = tie
	p.boards.Add(p.board, hint)
}

// takeDetailBuffer returns room for the fields of one hint, which lasts until Run.
func (p *Prefetcher) takeDetailBuffer() []byte {
	start := len(p.details)
	p.details = slices.Grow(p.details, board.MaxFieldsBytes)[:start+board.MaxFieldsBytes]
	return p.details[start:start:len(p.details)]
}

// Run loads what the noted calls will touch, and forgets them.
func (p *Prefetcher) Run() {
	p.boards.Prefetch()
	if p.board != nil {
		p.key, p.board, p.details = keyspace.Key{}, nil, p.details[:0]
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
