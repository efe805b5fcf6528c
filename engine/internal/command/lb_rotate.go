package command

import (
	"cmp"

	"rankd/engine/internal/board"
	"rankd/engine/internal/keyspace"
	"rankd/engine/internal/leaderboard"
	"rankd/engine/internal/value/sets"
)

func lbRotate(ctx *Context, args [][]byte) error {
	key, err := resolveRotate(ctx, args)
	if err != nil {
		return err
	}
	archive := ctx.Seasons().Rotate(&key, ctx.takeTurned(args))
	replyFound(ctx.Out, archive, archive != nil)
	return nil
}

func resolveRotate(ctx *Context, args [][]byte) (keyspace.Key, error) {
	o := parseOptions(args[2:], "ifseason")
	season := o.number("ifseason", 1, 0)
	key, err := findBoard(ctx, args[1], "seasons")
	return key, cmp.Or(o.err, err, checkSeason(&key, season))
}

// checkSeason takes the value of IFSEASON, or 0.
func checkSeason(key *keyspace.Key, wanted int) error {
	if wanted == 0 {
		return nil
	}
	switch season := leaderboard.Season(key); season {
	case wanted:
		return nil
	case 0:
		return Error("WRONGSEASON the key is not a board with seasons")
	default:
		return Errorf("WRONGSEASON the board is in season %d, not %d", season, wanted)
	}
}

func planRotate(ctx *Context, args [][]byte) plan {
	key, err := resolveRotate(ctx, args)
	if err != nil || sets.Config(&key).Window == 0 {
		return nil
	}
	return newConvertPlan(sets.Board(&key), leaderboard.Turn(sets.Config(&key), 1))
}

// takeTurned returns the precomputed result of a rotation, or nil.
func (ctx *Context) takeTurned(args [][]byte) *board.Board {
	if members, taken := ctx.takePrecomputed(args); taken != nil {
		return new(members)
	}
	return nil
}

func estimateRotate(e *Estimate, args [][]byte) {
	key := e.space.Find(e.db, args[1])
	if _, isChanged := e.written[string(args[1])]; sets.Config(&key).Window > 0 || isChanged && leaderboard.MayHaveWindows(e.space) {
		e.convert(args[1])
	}
}

// Seasons returns what ends seasons during the running entry. A window that turns on schedule
// takes the precomputation of a plain LB.ROTATE, which is made ahead of the boundary.
func (ctx *Context) Seasons() *leaderboard.Seasons {
	if ctx.seasons.Turned == nil {
		ctx.seasons.Turned = func(key *keyspace.Key) *board.Board {
			defer ctx.actAs(RotateName, key.DB())()
			return ctx.takeTurned([][]byte{[]byte(RotateName), key.Name()})
		}
	}
	return &ctx.seasons
}

// actAs makes another command the running one, as far as its precomputation and its errors are concerned.
func (ctx *Context) actAs(name string, db int) (restore func()) {
	outer, outerDB := ctx.Command, ctx.DB
	ctx.Command, ctx.DB = ctx.Runtime.Definition(name), db
	return func() { ctx.Command, ctx.DB = outer, outerDB }
}

// RotateName is the name of the command that ends a season.
const RotateName = "lb.rotate"
