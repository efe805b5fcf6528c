package command

import (
	"strings"

	"rankd/engine/internal/keyspace"
	"rankd/engine/internal/leaderboard"
	"rankd/engine/internal/leaderboard/rules"
	"rankd/engine/internal/value/sets"
	"rankd/engine/resp"
)

// boardSize is what LB.INFO says about a board's rows. For a spread board it is summed over the parts.
type boardSize struct{ members, memoryBytes, shards, banned int }

func sizeOfBoard(key *keyspace.Key) boardSize {
	return boardSize{sets.Board(key).Len(), key.SizeBytes(), len(sets.Board(key).Shards()), sets.Hidden(key).Len()}
}

func checkInfoOptions(args [][]byte) error {
	if len(args) > 3 || len(args) == 3 && !is(args[2], "shards") && !is(args[2], "parts") {
		return Errorf("ERR unknown option '%.64s'", args[len(args)-1])
	}
	return nil
}

func lbInfo(ctx *Context, args [][]byte) error {
	if err := checkInfoOptions(args); err != nil {
		return err
	}
	key, err := findSortedSet(ctx, args[1])
	switch {
	case err != nil || !key.Exists():
		ctx.Out.NullArray()
	case len(args) == 2:
		replyInfo(ctx, &key, sizeOfBoard(&key))
	case is(args[2], "parts"):
		ctx.Out.Array(0)
	default:
		shards := sets.Board(&key).Shards()
		ctx.Out.Array(len(shards))
		for _, shard := range shards {
			ctx.Out.Array(3)
			ctx.Out.Int(shard.Len)
			ctx.Out.Score(shard.LowScore)
			ctx.Out.Score(shard.HighScore)
		}
	}
	return err
}

func replyInfo(ctx *Context, key *keyspace.Key, size boardSize) {
	config, start := sets.Config(key), len(ctx.Out.Buffer)
	replyText(ctx.Out, "order", directionName(sets.IsAscending(key)))
	replyText(ctx.Out, "ties", strings.ToUpper(tiesNames[sets.Ties(key)]))
	replyText(ctx.Out, "keep", strings.ToUpper(keepNames[config.Keep]))
	replyNumber(ctx.Out, "cap", config.Cap, config.Cap > 0)
	replyText(ctx.Out, "reset", config.Schedule().Cron)
	replyText(ctx.Out, "tz", config.Schedule().Zone)
	replyNumber(ctx.Out, "archive", config.Archives, config.Archives != rules.AllArchives)
	replyNumber(ctx.Out, "size", size.members, true)
	replyNumber(ctx.Out, "memory", size.memoryBytes, true)
	replyNumber(ctx.Out, "shards", size.shards, true)
	replyNumber(ctx.Out, "season", config.Season, sets.HasRules(key))
	replyNumber(ctx.Out, "next-reset", config.NextReset, config.NextReset != 0)
	ctx.Out.Text("archives")
	archives := leaderboard.Archives(key)
	if ctx.Space.HasBacklog() { // An erasure that has yet to reach an archive may empty it.
		for _, name := range archives {
			ctx.Lookup(ctx.DB, name)
		}
	}
	replyStrings(ctx.Out, archives)
	fields := 13 + replyOptionalInfo(ctx.Out, key, size.banned)
	insertHeader(ctx.Out, start, func(out *resp.Writer) { out.Map(fields) })
}

// replyOptionalInfo sends the fields that only some boards have, and returns their number.
func replyOptionalInfo(out *resp.Writer, key *keyspace.Key, banned int) (fields int) {
	add := func(name string, isSet bool, replyValue func()) {
		if isSet {
			out.Text(name)
			replyValue()
			fields++
		}
	}
	config := sets.Config(key)
	scoring := config.Scoring()
	add("fields", config.Format.Len > 0, func() {
		out.Array(int(config.Format.Len))
		for i, name := range scoring.Names[:config.Format.Len] {
			out.Array(2)
			out.Text(name)
			out.Text(directionName(config.Ascending != config.Format.IsReversed(i)))
		}
	})
	add("min", scoring.Min.IsSet, func() { replyScore(out, config.Format, &scoring.Min.Score) })
	add("max", scoring.Max.IsSet, func() { replyScore(out, config.Format, &scoring.Max.Score) })
	add("window", config.Window > 0, func() { out.Int(int(config.Window)) })
	add("sealed", config.Sealed, func() { out.Flag(true) })
	add("banned", banned > 0, func() { out.Int(banned) })
	add("expires-at", leaderboard.Deadline(key) != 0, func() { out.Int(leaderboard.Deadline(key)) })
	add("parts", config.Spread.IsSpread(), func() { out.Int(len(config.Spread.Layout.Slots)) })
	return fields
}
