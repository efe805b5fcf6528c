package engine

import (
	"bytes"
	"cmp"
	"errors"
	"strings"

	"rankd/engine/internal/board"
	"rankd/engine/internal/keyspace"
	"rankd/engine/internal/schedule"
)

// These are in the order of their values.
var (
	orderNames = []string{"desc", "asc"}
	tiesNames  = []string{"member", "first", "last"}
	keepNames  = []string{"best", "latest", "sum"}
)

func lbCreate(x *execution, args [][]byte) error {
	rules, errRules := parseRules(args[2:], x.space.Calendar(), x.now)
	key, errKey := x.findSortedSet(args[1])
	switch err := cmp.Or(errRules, errKey); {
	case err != nil:
		return err
	case !key.HasRules() && key.IsTied() && rules.Ties == keyspace.ByMember:
		return replyError("ERR TIES must be FIRST or LAST: the sorted set orders equal scores by arrival")
	case !key.HasRules():
		key.SetRules(rules)
	case key.League().Rules != rules:
		return replyError("ERR the board has other rules; see LB.INFO")
	}
	x.out.OK()
	return nil
}

// parseRules asks the calendar for the first boundary after now, which checks the schedule.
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
	if rules.Cron, rules.Zone = strings.Join(strings.Fields(string(line)), " "), "UTC"; hasZone {
		rules.Zone = string(zoneName)
	}
	if _, err := calendar.Next(schedule.Line{Cron: rules.Cron, Zone: rules.Zone}, now); errors.Is(err, schedule.ErrUnknownZone) {
		o.refuse("tz", "must be a name such as Europe/Berlin")
	} else if err != nil {
		o.refuse("reset", "must be a cron line such as \"0 0 * * MON\": "+err.Error())
	}
	return rules, o.err
}

func lbRotate(x *execution, args [][]byte) error {
	key, err := x.findSortedSet(args[1])
	switch {
	case err != nil:
		return err
	case !key.Exists():
		return errNoSuchKey
	case !key.HasRules():
		return replyError("ERR the sorted set has no seasons; adopt it with LB.CREATE")
	}
	archive := key.EndSeason(key.League().NextReset)
	x.replyFound(archive, archive != nil)
	return nil
}

// lbLoad lets a board be filled in many commands and still change at once.
func lbLoad(x *execution, args [][]byte) error {
	replaces := len(args) == 4 && is(args[3], "replace")
	key, errKey := x.findSortedSet(args[1])
	source, errSource := x.findSortedSet(args[2])
	switch err := cmp.Or(errKey, errSource); {
	case len(args) > 3 && !replaces:
		return errorf("ERR unknown option '%.64s'", args[len(args)-1])
	case err != nil:
		return err
	case bytes.Equal(args[1], args[2]):
		return errSameObject
	case source.Board().Len() == 0:
		return replyError("ERR the source has no members")
	case key.Board().Len()+source.Board().Len() > board.MaxLen && !replaces:
		return errTooMany
	}
	n := source.Board().Len()
	if (replaces || key.Board().Len() == 0) && (key.IsTied() || !source.IsTied()) {
		key.TakeMembers(&source)
	} else {
		if replaces {
			key.RemoveRange(0, key.Board().Len())
		}
		// Of two equal scores, the one that ranks better in the source does so here too.
		fromTop := key.IsAscending() == (key.Ties() == keyspace.LastToScore)
		for entry := range source.Board().Range(0, n, fromTop) {
			if ref := key.Board().Find(entry.Member); !ref.Found || ref.Score != entry.Score {
				key.SetScore(&ref, entry.Score)
			}
		}
		source.Delete()
	}
	key.Trim()
	x.out.Int(n)
	return nil
}

func lbInfo(x *execution, args [][]byte) error {
	if len(args) > 3 || len(args) == 3 && !is(args[2], "shards") {
		return errorf("ERR unknown option '%.64s'", args[len(args)-1])
	}
	key, err := x.findSortedSet(args[1])
	if err != nil || !key.Exists() {
		x.out.NullArray()
		return err
	}
	shards := key.Board().Shards()
	if len(args) == 3 {
		x.out.Array(len(shards))
		for _, shard := range shards {
			x.out.Array(3)
			x.out.Int(shard.Len)
			x.out.Score(shard.LowScore)
			x.out.Score(shard.HighScore)
		}
		return nil
	}
	league, order := key.League(), orderNames[0]
	if key.IsAscending() {
		order = orderNames[1]
	}
	x.out.Map(13)
	x.replyText("order", strings.ToUpper(order))
	x.replyText("ties", strings.ToUpper(tiesNames[key.Ties()]))
	x.replyText("keep", strings.ToUpper(keepNames[league.Keep]))
	x.replyNumber("cap", league.Cap, league.Cap > 0)
	x.replyText("reset", league.Cron)
	x.replyText("tz", league.Zone)
	x.replyNumber("archive", league.Archives, league.Archives != keyspace.AllArchives)
	x.replyNumber("size", key.Board().Len(), true)
	x.replyNumber("memory", key.SizeBytes(), true)
	x.replyNumber("shards", len(shards), true)
	x.replyNumber("season", league.Season, key.HasRules())
	x.replyNumber("next-reset", league.NextReset, league.NextReset != 0)
	x.out.Text("archives")
	x.replyStrings(key.Archives())
	return nil
}

// replyText sends a field of a map, which is null if it is empty.
func (x *execution) replyText(field, text string) {
	x.out.Text(field)
	x.replyFound([]byte(text), text != "")
}

func (x *execution) replyNumber(field string, n int, present bool) {
	if x.out.Text(field); present {
		x.out.Int(n)
	} else {
		x.out.Null()
	}
}
