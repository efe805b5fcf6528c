package command

import (
	"bytes"
	"cmp"

	"rankd/engine/internal/board"
	"rankd/engine/internal/keyspace"
	"rankd/engine/internal/leaderboard"
	"rankd/engine/internal/leaderboard/rules"
	"rankd/engine/internal/value/sets"
)

// lbLoad moves a sorted set into a board. A client can so prepare the members with many
// commands, and still change the board in one step.
func lbLoad(ctx *Context, args [][]byte) error {
	replaces := len(args) == 4 && is(args[3], "replace")
	key, errKey := findSortedSet(ctx, args[1])
	source, errSource := findSortedSet(ctx, args[2])
	switch err := cmp.Or(errKey, errSource); {
	case len(args) > 3 && !replaces:
		return Errorf("ERR unknown option '%.64s'", args[len(args)-1])
	case err != nil:
		return err
	case bytes.Equal(args[1], args[2]):
		return errSameObject
	case sets.Board(&source).Len() == 0:
		return Error("ERR the source has no members")
	case sets.Board(&key).Len()+sets.Board(&source).Len() > board.MaxLen && !replaces:
		return errTooMany
	}
	n := sets.Board(&source).Len()
	if (replaces || sets.Board(&key).Len() == 0) && (sets.IsTied(&key) || !sets.IsTied(&source)) {
		sets.TakeMembers(&key, &source)
	} else {
		if replaces {
			sets.RemoveRange(&key, 0, sets.Board(&key).Len())
		}
		mergeMembers(ctx, args, &key, &source)
		source.Delete()
	}
	leaderboard.Trim(&key)
	ctx.Out.Int(n)
	return nil
}

// mergeMembers gives a board the scores of the source's members.
func mergeMembers(ctx *Context, args [][]byte, key, source *keyspace.Key) {
	merged, taken := ctx.takePrecomputed(args)
	if load, ok := taken.(*loadPlan); ok {
		if load.changes {
			sets.ReplaceMembers(key, merged)
		} else {
			sets.Discard(ctx.Space, merged)
		}
		return
	}
	// Members with equal scores keep the order that they had in the source.
	fromTop := sets.IsAscending(key) == (sets.Ties(key) == rules.LastToScore)
	for entry := range sets.Board(source).Range(0, sets.Board(source).Len(), fromTop) {
		if ref := sets.Board(key).Find(entry.Member); !ref.Found || ref.Score != entry.Score {
			sets.SetScore(key, &ref, entry.Score)
		}
	}
}

func estimateLoad(e *Estimate, args [][]byte) {
	target, source := e.sizeBoundOf(args[1]), e.sizeBoundOf(args[2])
	targetKey, sourceKey := e.space.Find(e.db, args[1]), e.space.Find(e.db, args[2])
	takesOver := (target.members == 0 || len(args) == 4) && (sets.IsTied(&targetKey) || source.board != nil && !sets.IsTied(&sourceKey))
	if !takesOver { // The source is deleted only after it has been copied. The copy has a tie for each member, and its blocks are less full.
		e.Need.Keep(source.sizeBytes + source.sizeBytes/2)
	}
	e.write(args[1], target.plus(source))
}
