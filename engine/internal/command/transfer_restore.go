package command

import (
	"bytes"
	"cmp"
	"slices"

	"rankd/engine/internal/board"
	"rankd/engine/internal/leaderboard"
	"rankd/engine/internal/leaderboard/rules"
	"rankd/engine/internal/leaderboard/score"
	"rankd/engine/internal/value/sets"
	"rankd/engine/slot"
)

// A staged row is a member, a score, a tie, a history and data.
const stagedRowArgs = 5

const errNotStaged Error = "ERR the key was not staged with this header"

func lbStage(ctx *Context, args [][]byte) error {
	rows, header, err := cutHeader(args[3:], stagedRowArgs, ctx.Calendar, ctx.Now)
	key, errKey := findSortedSet(ctx, args[1])
	isNew := is(args[2], "new")
	switch err := cmp.Or(err, errKey); {
	case err != nil:
		return err
	case !isNew && !is(args[2], "more"):
		return errSyntax
	case isNew && key.Exists():
		return Error("ERR the staging key exists already")
	case isNew && len(rows) == 0 && !header.HasRules():
		return Error("ERR only a BOARD can start without rows")
	case !isNew && !key.Exists():
		return errNoSuchKey
	case !isNew && !header.IsStagedIn(&key):
		return errNotStaged
	case sets.CountRows(&key)+len(rows)/stagedRowArgs > board.MaxLen:
		return errTooMany
	}
	members := make([][]byte, 0, len(rows)/stagedRowArgs)
	for cells := range slices.Chunk(rows, stagedRowArgs) {
		row, tie, err := parseStagedRow(header.Format, cells)
		if err := cmp.Or(err, header.CheckRow(ctx.Space, &row, tie)); err != nil {
			return err
		}
		members = append(members, cells[0])
	}
	if isNew {
		header.StartStaging(&key)
	}
	bans := leaderboard.BansOn(&key, sets.Config(&key))
	var detail [256]byte
	for i, member := range members {
		ctx.Prefetcher.members(sets.Board(&key), members, i)
		row, tie, _ := parseStagedRow(header.Format, rows[i*stagedRowArgs:]) // The first pass has checked it.
		leaderboard.Stage(&key, bans, header.Format.Entry(member, tie, &row, detail[:]))
	}
	key.Notify(sortedSetEvents, "lb.stage")
	leaderboard.Trim(&key)
	ctx.Out.OK()
	return nil
}

func parseStagedRow(format score.Format, cells [][]byte) (score.Row, int64, error) {
	row := score.Row{History: cells[3], Data: cells[4]}
	errScore := parseSubmittedScore(format, cells[1], &row.Score)
	tie, errTie := parseInt(cells[2])
	return row, int64(tie), cmp.Or(errScore, errTie)
}

func planStage(plan *SeasonPlan, args [][]byte) {
	_, _, _ = cutHeader(args[3:], stagedRowArgs, plan.Calendar, plan.Now) // The handler reports any error.
}

// lbRestore may replace a sealed archive, because that is no more than deleting it first.
func lbRestore(ctx *Context, args [][]byte) error {
	archives, header, err := cutHeader(args[4:], 1, ctx.Calendar, ctx.Now)
	staging, target := ctx.find(args[1]), ctx.find(args[2])
	replaces := is(args[3], "replace")
	switch {
	case err != nil:
		return err
	case !replaces && !is(args[3], "nx"):
		return errSyntax
	case len(archives) > 0 && !header.HasRules():
		return Error("ERR only a BOARD has archives")
	case ctx.Slots != nil && slices.ContainsFunc(archives, func(name []byte) bool { return slot.Of(name) != slot.Of(args[2]) }):
		return ErrCrossSlot
	case bytes.Equal(args[1], args[2]):
		return errSameObject
	case !staging.Exists():
		return errNoSuchKey
	case !header.IsStagedIn(&staging) && !standsForArchive(sets.Config(&staging), &header):
		return errNotStaged
	}
	moves := replaces || !target.Exists()
	if moves {
		transfer(&staging, &target, "rename_from", "rename_to", func() { header.Restore(&staging, &target, archives, ctx.Calendar, ctx.Now) })
	}
	ctx.Out.Flag(moves)
	return nil
}

// standsForArchive lets a spread board stage an archive with the same order and fields, because no archive can be spread.
func standsForArchive(staging *rules.BoardConfig, header *leaderboard.Header) bool {
	return header.IsArchive && staging.Spread.IsSpreadHead() && staging.HasRules() && staging.Window == 0 && staging.ForArchive().Rules == header.Rules
}

func planRestore(plan *SeasonPlan, args [][]byte) {
	if _, header, err := cutHeader(args[4:], 1, plan.Calendar, plan.Now); err == nil {
		header.PlanRestore(plan.Calendar, plan.Now)
	}
}
