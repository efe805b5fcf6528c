package command

import (
	"strings"

	"rankd/engine/internal/keyspace"
	"rankd/engine/internal/leaderboard"
	"rankd/engine/internal/leaderboard/rules"
	"rankd/engine/internal/value/sets"
	"rankd/engine/resp"
)

func lbInfo(ctx *Context, args [][]byte) error {
	if len(args) > 3 || len(args) == 3 && !is(args[2], "shards") {
		return Errorf("ERR unknown option '%.64s'", args[len(args)-1])
	}
	key, err := findSortedSet(ctx, args[1])
	if err != nil || !key.Exists() {
		ctx.Out.NullArray()
		return err
	}
	shards := sets.Board(&key).Shards()
	if len(args) == 3 {
		ctx.Out.Array(len(shards))
		for _, shard := range shards {
			ctx.Out.Array(3)
			ctx.Out.Int(shard.Len)
			ctx.Out.Score(shard.LowScore)
			ctx.Out.Score(shard.HighScore)
		}
		return nil
	}
	config, start := sets.Config(&key), len(ctx.Out.Buffer)
	replyText(ctx.Out, "order", directionName(sets.IsAscending(&key)))
	replyText(ctx.Out, "ties", strings.ToUpper(tiesNames[sets.Ties(&key)]))
	replyText(ctx.Out, "keep", strings.ToUpper(keepNames[config.Keep]))
	replyNumber(ctx.Out, "cap", config.Cap, config.Cap > 0)
	replyText(ctx.Out, "reset", config.Schedule().Cron)
	replyText(ctx.Out, "tz", config.Schedule().Zone)
	replyNumber(ctx.Out, "archive", config.Archives, config.Archives != rules.AllArchives)
	replyNumber(ctx.Out, "size", sets.Board(&key).Len(), true)
	replyNumber(ctx.Out, "memory", key.SizeBytes(), true)
	replyNumber(ctx.Out, "shards", len(shards), true)
	replyNumber(ctx.Out, "season", config.Season, sets.HasRules(&key))
	replyNumber(ctx.Out, "next-reset", config.NextReset, config.NextReset != 0)
	ctx.Out.Text("archives")
	archives := leaderboard.Archives(&key)
	if ctx.Space.HasBacklog() { // An erasure that has yet to reach an archive may empty it.
		for _, name := range archives {
			ctx.Lookup(ctx.DB, name)
		}
	}
	replyStrings(ctx.Out, archives)
	fields := 13 + replyOptionalInfo(ctx.Out, &key)
	insertHeader(ctx.Out, start, func(out *resp.Writer) { out.Map(fields) })
	return nil
}

// replyOptionalInfo sends the fields that only some boards have, and returns their number.
func replyOptionalInfo(out *resp.Writer, key *keyspace.Key) (fields int) {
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
	add("banned", sets.Hidden(key).Len() > 0, func() { out.Int(sets.Hidden(key).Len()) })
	add("expires-at", key.Deadline() != 0, func() { out.Int(key.Deadline()) })
	return fields
}
