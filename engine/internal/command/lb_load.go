package command

import (
	"bytes"
	"cmp"

	"rankd/engine/internal/board"
	"rankd/engine/internal/keyspace"
	"rankd/engine/internal/leaderboard"
	"rankd/engine/internal/leaderboard/rules"
	"rankd/engine/internal/leaderboard/score"
	"rankd/engine/internal/value/feed"
	"rankd/engine/internal/value/sets"
)

// lbLoad moves a sorted set into a board. A client can so prepare the members with many
// commands, and still change the board in one step.
func lbLoad(ctx *Context, args [][]byte) error {
	key, source, replaces, err := resolveLoad(ctx, args)
	switch {
	case err != nil:
		return err
	case sets.Board(&source).Len() == 0:
		return errEmptySource
	case sets.Board(&key).Len()+sets.Board(&source).Len() > board.MaxLen && !replaces:
		return errTooMany
	}
	config := leaderboard.ConfigFor(&key)
	if config.Format.Len != sets.Config(&source).Format.Len {
		return errLoadFields
	}
	ctx.Out.Int(sets.Board(&source).Len())
	feed.MarkStale(&key) // Only a node without a precomputed result would record each row.
	leaderboard.Open(&key, config)
	takesOver := canTakeOver(&key, &source, replaces || sets.Board(&key).Len() == 0)
	loadMembers(ctx, args, &key, &source, LoadMethod{Replaces: replaces, TakesOver: takesOver})
	return nil
}

const (
	errEmptySource Error = "ERR the source has no members"
	errLoadFields  Error = "ERR the source and the destination must have the same number of FIELDS"
)

func resolveLoad(ctx *Context, args [][]byte) (key, source keyspace.Key, replaces bool, err error) {
	replaces = len(args) == 4 && is(args[3], "replace")
	key, errKey := findWritable(ctx, args[1])
	source, errSource := findSortedSet(ctx, args[2])
	switch err = cmp.Or(errKey, errSource); {
	case len(args) > 3 && !replaces:
		err = Errorf("ERR unknown option '%.64s'", args[len(args)-1])
	case err == nil && bytes.Equal(args[1], args[2]):
		err = errSameObject
	}
	return key, source, replaces, err
}

// canTakeOver reports whether a board can take the source's members as they are stored.
func canTakeOver(key, source *keyspace.Key, keepsNoRows bool) bool {
	return keepsNoRows && (sets.Ties(key) != rules.ByMember || sets.Ties(source) == rules.ByMember)
}

// LoadMethod says how rows go from a source into a board. All parts of a spread board must go the same way.
type LoadMethod struct {
	Replaces, TakesOver bool
	// TieShift is added to the source's ties in a merge. If it is 0, the ties come from the group's counter.
	TieShift int64
}

func loadMembers(ctx *Context, args [][]byte, key, source *keyspace.Key, method LoadMethod) {
	hidden := convertSource(key, source)
	if method.Replaces {
		leaderboard.ClearHidden(key)
	}
	if method.TakesOver {
		sets.TakeMembers(key, source)
	} else {
		if method.Replaces {
			sets.RemoveRange(key, 0, sets.Board(key).Len())
		}
		mergeMembers(ctx, args, key, source, method.TieShift)
		source.Delete()
	}
	key.Notify(sortedSetEvents, "lb.load")
	source.Notify(genericEvents, "del")
	if sets.HasRules(key) || leaderboard.IsArchive(key) {
		for _, entry := range hidden {
			sets.PutHidden(key, entry)
		}
		leaderboard.ApplyBans(key)
	}
	leaderboard.Trim(key)
}

// convertSource makes the source's rows suit the board, and returns copies of the hidden ones. It leaves the
// ties of the visible rows to mergeMembers.
func convertSource(key, source *keyspace.Key) (hidden []board.Entry) {
	from, to := sets.CopyOfConfig(source), sets.CopyOfConfig(key)
	hidden = leaderboard.Arrival(&from, &to).HiddenRows(source)
	from.Ties = to.Ties
	leaderboard.Arrival(&from, &to).Rewrite(source, nil)
	return hidden
}

// mergeMembers gives a board the scores of the source's members, and their data if they have any.
func mergeMembers(ctx *Context, args [][]byte, key, source *keyspace.Key, tieShift int64) {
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
	format := sets.Config(key).Format
	for entry := range sets.Board(source).Range(0, sets.Board(source).Len(), fromTop) {
		ref := sets.Board(key).Find(entry.Member)
		if oldData := score.DataOf(&ref.Entry); len(oldData) > 0 && len(score.DataOf(&entry)) == 0 {
			row := format.RowOf(&entry)
			row.Data = oldData
			entry = format.Entry(entry.Member, entry.Tie, &row, nil)
		}
		if tieShift != 0 && (!ref.Found || !board.SameScore(&ref.Entry, &entry)) {
			entry.Tie += tieShift
			sets.Put(key, entry)
		} else if !ref.Found || ref.Score != entry.Score || !bytes.Equal(ref.Detail, entry.Detail) {
			sets.SetRow(key, &ref, entry)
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
	if config := leaderboard.ConfigFor(&targetKey); config.Window > 0 || config.Format != sets.Config(&sourceKey).Format {
		e.convert(args[2])
	}
	e.write(args[1], target.plus(source))
}
