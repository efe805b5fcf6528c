package command

import (
	"cmp"
	"strconv"

	"rankd/engine/internal/leaderboard"
)

func lbBan(ctx *Context, args [][]byte) error {
	isNew := leaderboard.Ban(ctx.Space, ctx.DB, args[1])
	ctx.Out.Flag(isNew)
	return nil
}

func lbUnban(ctx *Context, args [][]byte) error {
	wasBanned := leaderboard.Unban(ctx.Space, ctx.DB, args[1])
	ctx.Out.Flag(wasBanned)
	return nil
}

// lbBans uses the serial of a ban as the cursor, which is the same on every node.
func lbBans(ctx *Context, args [][]byte) error {
	const defaultCount = 100
	o := parseOptions(args[2:], "count")
	count := o.number("count", 1, defaultCount)
	cursor, err := parseAtLeast(args[1], 0, errInvalidCursor)
	bans := leaderboard.Bans(ctx.Space, ctx.DB)
	from := bans.CountBelow(float64(cursor), true)
	to := min(from+count, bans.Len())
	if err := cmp.Or(err, o.err, checkRange(ctx.Out, to-from)); err != nil {
		return err
	}
	cursor = 0
	if to < bans.Len() {
		cursor = int(bans.At(to - 1).Score)
	}
	ctx.Out.Array(2)
	ctx.Out.Text(strconv.Itoa(cursor))
	replyEntries(ctx.Out, to-from, bans.TransientRange(from, to, false), false)
	return nil
}

func lbErase(ctx *Context, args [][]byte) error {
	o := parseOptions(args[2:], "match")
	pattern, hasPattern := o.find("match")
	if hasPattern {
		o.err = cmp.Or(o.err, checkPattern(pattern))
	}
	if o.err != nil {
		return o.err
	}
	ctx.Out.OK()
	return leaderboard.Erase(ctx.Space, ctx.DB, args[1], pattern)
}
