package command

import (
	"strings"

	"rankd/engine/internal/keyspace"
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
	shards := key.Board().Shards()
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
	league, order := key.League(), orderNames[0]
	if key.IsAscending() {
		order = orderNames[1]
	}
	ctx.Out.Map(13)
	replyText(ctx.Out, "order", strings.ToUpper(order))
	replyText(ctx.Out, "ties", strings.ToUpper(tiesNames[key.Ties()]))
	replyText(ctx.Out, "keep", strings.ToUpper(keepNames[league.Keep]))
	replyNumber(ctx.Out, "cap", league.Cap, league.Cap > 0)
	replyText(ctx.Out, "reset", league.Cron)
	replyText(ctx.Out, "tz", league.Zone)
	replyNumber(ctx.Out, "archive", league.Archives, league.Archives != keyspace.AllArchives)
	replyNumber(ctx.Out, "size", key.Board().Len(), true)
	replyNumber(ctx.Out, "memory", key.SizeBytes(), true)
	replyNumber(ctx.Out, "shards", len(shards), true)
	replyNumber(ctx.Out, "season", league.Season, key.HasRules())
	replyNumber(ctx.Out, "next-reset", league.NextReset, league.NextReset != 0)
	ctx.Out.Text("archives")
	replyStrings(ctx.Out, key.Archives())
	return nil
}
