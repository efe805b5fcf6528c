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
	replaces := len(args) == 4 && is(args[3], "replace")
	key, errKey := findWritable(ctx, args[1])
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
	config := leaderboard.ConfigFor(&key)
	if config.Format.Len != sets.Config(&source).Format.Len {
		return Error("ERR the source and the destination must have the same number of FIELDS")
	}
	ctx.Out.Int(sets.Board(&source).Len())
	feed.MarkStale(&key) // Only a node without a precomputed result would record each row.
	leaderboard.Open(&key, config)
	hidden := convertSource(&key, &source)
	if replaces {
		leaderboard.ClearHidden(&key)
	}
	if (replaces || sets.Board(&key).Len() == 0) && (sets.Ties(&key) != rules.ByMember || sets.Ties(&source) == rules.ByMember) {
		sets.TakeMembers(&key, &source)
	} else {
		if replaces {
			sets.RemoveRange(&key, 0, sets.Board(&key).Len())
		}
		mergeMembers(ctx, args, &key, &source)
		source.Delete()
	}
	key.Notify(sortedSetEvents, "lb.load")
	source.Notify(genericEvents, "del")
	if sets.HasRules(&key) || leaderboard.IsArchive(&key) {
		for _, entry := range hidden {
			sets.PutHidden(&key, entry)
		}
		leaderboard.ApplyBans(&key)
	}
	leaderboard.Trim(&key)
	return nil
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
	format := sets.Config(key).Format
	for entry := range sets.Board(source).Range(0, sets.Board(source).Len(), fromTop) {
		ref := sets.Board(key).Find(entry.Member)
		if oldData := score.DataOf(&ref.Entry); len(oldData) > 0 && len(score.DataOf(&entry)) == 0 {
			row := format.RowOf(&entry)
			row.Data = oldData
			entry = format.Entry(entry.Member, 0, &row, nil)
		}
		if !ref.Found || ref.Score != entry.Score || !bytes.Equal(ref.Detail, entry.Detail) {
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
