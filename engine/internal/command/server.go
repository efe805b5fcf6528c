package command

import (
	"cmp"
	"math"
	"strconv"

	"rankd/engine/internal/keyspace"
	"rankd/engine/internal/leaderboard"
)

func serverCommands() []Definition {
	return []Definition{
		declare("dbsize", 1, ReadOnly|Fast, noKeys, dbsize, "", "Counts the keys of the database.").scoped(CoversGroup),
		declare("time", 1, Fast, noKeys, wallTime, "", "Gives the server's time, in seconds and microseconds."),
		declare("clock|rewind", 2, Write|Admin|NoScript, noKeys, clockRewind, "",
			"Moves the log time back to the leader's clock, and gives the milliseconds that it was ahead.").
			planningSeasons(planRewind).since(2),
		declare("flushdb", -1, Write, noKeys, flushdb, "[ASYNC|SYNC]", "Empties the database.").scoped(EmptiesGroup),
		declare("flushall", -1, Write, noKeys, flushall, "[ASYNC|SYNC]", "Empties every database.").scoped(EmptiesGroup),
		declare("swapdb", 3, Write|Fast, noKeys, swapdb, "index index", "Exchanges the keys of two databases, in O(1).").
			estimatedBy(estimateSwap, 0).since(2),
	}
}

func dbsize(ctx *Context, _ [][]byte) error {
	ctx.needAllKeys()
	ctx.Out.Int(ctx.Space.VisibleLen(ctx.DB))
	return nil
}

func wallTime(ctx *Context, _ [][]byte) error {
	now := ctx.Runtime.WallClock()
	ctx.Out.Array(2)
	ctx.Out.Text(strconv.FormatInt(now.Unix(), 10))
	ctx.Out.Text(strconv.Itoa(now.Nanosecond() / 1000))
	return nil
}

// clockRewind repairs the log time after a leader's clock has run ahead. It answers
// with the milliseconds by which the time went back.
func clockRewind(ctx *Context, _ [][]byte) error {
	if ctx.Runtime.IsNested() {
		return Error("ERR CLOCK REWIND is not allowed inside a transaction")
	}
	if ctx.Slots != nil && (ctx.Slots.Move != nil || ctx.Slots.Paused) { // The keys that are not served would keep their seasons.
		return Error("TRYAGAIN CLOCK REWIND is not allowed while the group takes part in a move")
	}
	aheadBy := max(0, ctx.Space.Time()-ctx.LeaderTime)
	if aheadBy > 0 {
		ctx.Seasons().Rewind(ctx.LeaderTime)
		ctx.Now = ctx.LeaderTime
	}
	ctx.Out.Int(aheadBy)
	return nil
}

func planRewind(plan *SeasonPlan, _ [][]byte) {
	leaderboard.PlanRewind(plan.Space, plan.Calendar, plan.LeaderTime)
	plan.Now = plan.LeaderTime
}

func flushdb(ctx *Context, args [][]byte) error { return flushDatabases(ctx, args, ctx.DB, ctx.DB+1) }

func flushall(ctx *Context, args [][]byte) error {
	return flushDatabases(ctx, args, 0, keyspace.Databases)
}

// flushDatabases empties the databases [from, to). It treats SYNC like ASYNC: the keys are
// gone at once, and their memory is freed in the background.
func flushDatabases(ctx *Context, args [][]byte, from, to int) error {
	if len(args) > 2 || len(args) == 2 && !is(args[1], "sync") && !is(args[1], "async") {
		return errSyntax
	}
	ctx.Space.Flush(from, to)
	for db := from; db < to; db++ {
		leaderboard.ForgetBans(ctx.Space, db)
	}
	if to-from == keyspace.Databases {
		leaderboard.DeleteAllTokens(ctx.Space)
	}
	ctx.Out.OK()
	return nil
}

func swapdb(ctx *Context, args [][]byte) error {
	if ctx.Slots != nil {
		return notInClusterMode("SWAPDB")
	}
	a, b, err := parseSwap(args)
	if err != nil {
		return err
	}
	if a != b {
		leaderboard.SwapDatabases(ctx.Space, a, b)
	}
	ctx.Out.OK()
	return nil
}

func parseSwap(args [][]byte) (a, b int, err error) {
	for i, ordinal := range []string{"first", "second"} {
		if n, err := parseInt(args[1+i]); err != nil || n < math.MinInt32 || n > math.MaxInt32 {
			return 0, 0, Errorf("ERR invalid %s DB index", ordinal)
		}
	}
	a, errFirst := parseDatabase(args[1])
	b, errSecond := parseDatabase(args[2])
	return a, b, cmp.Or(errFirst, errSecond)
}

func estimateSwap(e *Estimate, args [][]byte) {
	if a, b, err := parseSwap(args); err == nil {
		e.swapped[a], e.swapped[b] = true, true
		clear(e.resized)
	}
}
