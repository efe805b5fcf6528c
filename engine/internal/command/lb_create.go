package command

import (
	"cmp"
	"errors"
	"strings"

	"rankd/engine/internal/keyspace"
	"rankd/engine/internal/schedule"
)

// The index of a name is the value that it stands for.
var (
	orderNames = []string{"desc", "asc"}
	tiesNames  = []string{"member", "first", "last"}
	keepNames  = []string{"best", "latest", "sum"}
)

func lbCreate(ctx *Context, args [][]byte) error {
	rules, errRules := parseRules(args[2:], ctx.Space.Calendar(), ctx.Now)
	key, errKey := findSortedSet(ctx, args[1])
	switch err := cmp.Or(errRules, errKey); {
	case err != nil:
		return err
	case !key.HasRules() && key.IsTied() && rules.Ties == keyspace.ByMember:
		return Error("ERR TIES must be FIRST or LAST: the sorted set orders equal scores by arrival")
	case !key.HasRules():
		key.SetRules(rules)
	case key.League().Rules != rules:
		return Error("ERR the board has other rules; see LB.INFO")
	}
	ctx.Out.OK()
	return nil
}

func planCreate(plan *SeasonPlan, args [][]byte) {
	_, _ = parseRules(args[2:], plan.Calendar, plan.Now) // The handler reports any error.
}

// parseRules reads the options of LB.CREATE. It checks a schedule by asking the calendar for the first boundary after now.
func parseRules(args [][]byte, calendar *schedule.Calendar, now int) (keyspace.Rules, error) {
	o := parseOptions(args, "order", "ties", "keep", "cap", "reset", "tz", "archive")
	rules := keyspace.Rules{
		Ascending: o.choice("order", orderNames) == 1,
		Ties:      keyspace.Ties(o.choice("ties", tiesNames)), Keep: keyspace.Keep(o.choice("keep", keepNames)),
		Cap: o.number("cap", 1, 0), Archives: o.number("archive", 0, keyspace.AllArchives),
	}
	line, resets := o.find("reset")
	zoneName, hasZone := o.find("tz")
	if !resets {
		if hasZone {
			o.refuse("tz", "needs RESET")
		}
		return rules, o.err
	}
	rules.Cron, rules.Zone = strings.Join(strings.Fields(string(line)), " "), "UTC"
	if hasZone {
		rules.Zone = string(zoneName)
	}
	if _, err := calendar.Next(schedule.Line{Cron: rules.Cron, Zone: rules.Zone}, now); errors.Is(err, schedule.ErrUnknownZone) {
		o.refuse("tz", "must be a name such as Europe/Berlin")
	} else if err != nil {
		o.refuse("reset", "must be a cron line such as \"0 0 * * MON\": "+err.Error())
	}
	return rules, o.err
}

func lbRotate(ctx *Context, args [][]byte) error {
	key, err := findSortedSet(ctx, args[1])
	switch {
	case err != nil:
		return err
	case !key.Exists():
		return errNoSuchKey
	case !key.HasRules():
		return Error("ERR the sorted set has no seasons; adopt it with LB.CREATE")
	}
	archive := key.EndSeason(key.League().NextReset)
	replyFound(ctx.Out, archive, archive != nil)
	return nil
}
