package command

import (
	"cmp"

	"rankd/engine/internal/board"
	"rankd/engine/internal/keyspace"
	"rankd/engine/internal/leaderboard"
	"rankd/engine/internal/value/sets"
)

func findSortedSet(ctx *Context, name []byte) (keyspace.Key, error) {
	return ctx.findKind(name, sets.SortedSet)
}

// findWritable is findSortedSet for a command that changes the members.
func findWritable(ctx *Context, name []byte) (keyspace.Key, error) {
	key, err := findSortedSet(ctx, name)
	return key, cmp.Or(err, checkUnsealed(&key))
}

func checkUnsealed(key *keyspace.Key) error {
	if leaderboard.IsSealed(key) {
		return leaderboard.ErrSealed
	}
	return nil
}

// findRanged finds a sorted set, and checks that it can be read by this kind of range.
func findRanged(ctx *Context, name []byte, by rangeKind) (keyspace.Key, error) {
	key, err := findSortedSet(ctx, name)
	if by == byLex && sets.Config(&key).Format.Len > 0 {
		return key, Error("ERR lexical ranges do not work on a board with FIELDS")
	}
	if by == byLex && sets.IsTied(&key) {
		return key, Error("ERR lexical ranges need TIES MEMBER: this board orders equal scores by arrival")
	}
	return key, err
}

// readBoard returns a sorted set for reading. A missing key gives an empty board.
func readBoard(ctx *Context, name []byte) (*board.Board, error) {
	key := ctx.peek(name)
	return sets.Board(key), checkKind(key, sets.SortedSet)
}
