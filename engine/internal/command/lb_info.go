package command

import (
	"strings"

	"rankd/engine/internal/leaderboard"
	"rankd/engine/internal/leaderboard/rules"
	"rankd/engine/internal/value/sets"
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
	config, order := sets.Config(&key), orderNames[0]
	if sets.IsAscending(&key) {
		order = orderNames[1]
	}
	ctx.Out.Map(13)
	replyText(ctx.Out, "order", strings.ToUpper(order))
	replyText(ctx.Out, "ties", strings.ToUpper(tiesNames[sets.Ties(&key)]))
	replyText(ctx.Out, "keep", strings.ToUpper(keepNames[config.Keep]))
	replyNumber(ctx.Out, "cap", config.Cap, config.Cap > 0)
	replyText(ctx.Out, "reset", config.Cron)
	replyText(ctx.Out, "tz", config.Zone)
	replyNumber(ctx.Out, "archive", config.Archives, config.Archives != rules.AllArchives)
	replyNumber(ctx.Out, "size", sets.Board(&key).Len(), true)
	replyNumber(ctx.Out, "memory", key.SizeBytes(), true)
	replyNumber(ctx.Out, "shards", len(shards), true)
	replyNumber(ctx.Out, "season", config.Season, sets.HasRules(&key))
	replyNumber(ctx.Out, "next-reset", config.NextReset, config.NextReset != 0)
	ctx.Out.Text("archives")
	replyStrings(ctx.Out, leaderboard.Archives(&key))
	return nil
}
