package command

import (
	"rankd/engine/internal/leaderboard"
)

// The engine logs these commands for itself. No client can name them, and they have no reply.
var (
	// CatchUp only names keys, because the engine brings every key up to date before a call that names it.
	// It stands in the log for a read, which is not logged but may have made its keys catch up.
	CatchUp = declare("lb.catchup", -2, Upkeep|Fast, allKeys, func(*Context, [][]byte) error { return nil }, "key [key ...]", "")
	// FinishSweep drops the part of the backlog that has reached every key.
	FinishSweep = declare("lb.swept", 2, Upkeep|Fast, noKeys, finishSweep, "serial", "")
)

func finishSweep(ctx *Context, args [][]byte) error {
	serial, err := parseInt(args[1])
	if err == nil {
		leaderboard.FinishSweep(ctx.Space, serial)
	}
	return err
}
