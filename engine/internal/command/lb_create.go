package command

import (
	"cmp"
	"errors"
	"strings"

	"rankd/engine/internal/leaderboard"
	"rankd/engine/internal/leaderboard/rules"
	"rankd/engine/internal/schedule"
	"rankd/engine/internal/value/sets"
)

// The index of a name is the value that it stands for.
var (
	orderNames = []string{"desc", "asc"}
	tiesNames  = []string{"member", "first", "last"}
	keepNames  = []string{"best", "latest", "sum"}
)

func lbCreate(ctx *Context, args [][]byte) error {
	chosen, errRules := parseRules(args[2:], ctx.Calendar, ctx.Now)
	key, errKey := findSortedSet(ctx, args[1])
	switch err := cmp.Or(errRules, errKey); {
	case err != nil:
		return err
	case !sets.HasRules(&key) && sets.IsTied(&key) && chosen.Ties == rules.ByMember:
		return Error("ERR TIES must be FIRST or LAST: the sorted set orders equal scores by arrival")
	case !sets.HasRules(&key):
		leaderboard.SetRules(&key, chosen, ctx.Calendar)
	case sets.Config(&key).Rules != chosen:
		return Error("ERR the board has other rules; see LB.INFO")
	}
	ctx.Out.OK()
	return nil
}

func planCreate(plan *SeasonPlan, args [][]byte) {
	_, _ = parseRules(args[2:], plan.Calendar, plan.Now) // The handler reports any error.
}

// parseRules reads the options of LB.CREATE. It checks a schedule by asking the calendar for the first boundary after now.
func parseRules(args [][]byte, calendar *schedule.Calendar, now int) (rules.Rules, error) {
	o := parseOptions(args, "order", "ties", "keep", "cap", "reset", "tz", "archive")
	chosen := rules.Rules{
		Ascending: o.choice("order", orderNames) == 1,
		Ties:      rules.Ties(o.choice("ties", tiesNames)), Keep: rules.Keep(o.choice("keep", keepNames)),
		Cap: o.number("cap", 1, 0), Archives: o.number("archive", 0, rules.AllArchives),
	}
	line, resets := o.find("reset")
	zoneName, hasZone := o.find("tz")
	if !resets {
		if hasZone {
			o.refuse("tz", "needs RESET")
		}
		return chosen, o.err
	}
	chosen.Cron, chosen.Zone = strings.Join(strings.Fields(string(line)), " "), "UTC"
	if hasZone {
		chosen.Zone = string(zoneName)
	}
	_, err := calendar.Next(chosen.Schedule(), now)
	if errors.Is(err, schedule.ErrUnknownZone) {
		o.refuse("tz", "must be a name such as Europe/Berlin")
	} else if err != nil {
		o.refuse("reset", "must be a cron line such as \"0 0 * * MON\": "+err.Error())
	}
	return chosen, o.err
}

func lbRotate(ctx *Context, args [][]byte) error {
	key, err := findSortedSet(ctx, args[1])
	switch {
	case err != nil:
		return err
	case !key.Exists():
		return errNoSuchKey
	case !sets.HasRules(&key):
		return Error("ERR the sorted set has no seasons; adopt it with LB.CREATE")
	}
	archive := leaderboard.EndSeason(&key, sets.Config(&key).NextReset)
	replyFound(ctx.Out, archive, archive != nil)
	return nil
}
