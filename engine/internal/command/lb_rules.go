package command

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"rankd/engine/internal/board"
	"rankd/engine/internal/leaderboard/rules"
	"rankd/engine/internal/leaderboard/score"
	"rankd/engine/internal/number"
	"rankd/engine/internal/schedule"
)

// The index of a name is the value that it stands for.
var (
	orderNames = []string{"desc", "asc"}
	tiesNames  = []string{"member", "first", "last"}
	keepNames  = []string{"best", "latest", "sum"}
)

var (
	level2RuleKeywords = []string{"fields", "window", "min", "max", "sealed", "unsealed"}
	ruleKeywords       = append([]string{"order", "ties", "keep", "cap", "reset", "tz", "archive"}, level2RuleKeywords...)
)

const (
	fieldsSyntax      = "takes a count from 1 to 4, and then a name and ASC or DESC for each field"
	maxFieldNameBytes = 64
)

// usesLevel2RuleValues reports whether a call of LB.CREATE has a new value for a rule that level 1 has.
func usesLevel2RuleValues(args [][]byte) bool {
	o := options{args: args[2:]}
	line, _ := o.find("reset")
	return o.says("cap", "none") || o.says("archive", "all") || is(line, "none") || schedule.NeedsLevel2(cronLine(line))
}

func cronLine(arg []byte) string { return strings.Join(strings.Fields(string(arg)), " ") }

// parseNewRules is parseRules for a new board or template. The archive of a window repeats most of
// the board, so by default such a board keeps none.
func parseNewRules(args [][]byte, base rules.Rules, calendar *schedule.Calendar, now int) (rules.Rules, error) {
	chosen, err := parseRules(args, base, calendar, now)
	if chosen.Window > 0 && base.Archives == rules.AllArchives && base.Window == 0 && !(&options{args: args}).has("archive") {
		chosen.Archives = 0
	}
	return chosen, err
}

// parseRules changes the rules that the arguments name. It checks a schedule by asking the calendar
// for the first boundary after now.
func parseRules(args [][]byte, base rules.Rules, calendar *schedule.Calendar, now int) (rules.Rules, error) {
	o, r := parseOptions(args, ruleKeywords...), base
	if o.has("order") {
		r.Ascending = o.choice("order", orderNames, 0) == 1
	}
	r.Ties, r.Keep = rules.Ties(o.choice("ties", tiesNames, int(r.Ties))), rules.Keep(o.choice("keep", keepNames, int(r.Keep)))
	r.Cap = o.numberOr("cap", "none", 1, 0, r.Cap)
	r.Archives = o.numberOr("archive", "all", 0, rules.AllArchives, r.Archives)
	r.Sealed = o.has("sealed") || r.Sealed && !o.has("unsealed")
	if o.has("sealed") && o.has("unsealed") {
		o.refuse("sealed", "contradicts UNSEALED")
	}
	o.readSchedule(&r, calendar, now)
	o.readScoring(&r, &base)
	o.readWindow(&r)
	return r, o.err
}

// numberOr reads a number, or else a word that stands for special.
func (o *options) numberOr(keyword, word string, least, special, absent int) int {
	if o.says(keyword, word) {
		return special
	}
	return o.number(keyword, least, absent)
}

func (o *options) readSchedule(r *rules.Rules, calendar *schedule.Calendar, now int) {
	line := r.Schedule()
	cron, hasCron := o.find("reset")
	zone, hasZone := o.find("tz")
	switch {
	case !hasCron && !hasZone:
		return
	case is(cron, "none") || !hasCron && line.Cron == "":
		if hasZone {
			o.refuse("tz", "needs RESET")
		}
		r.SetSchedule(schedule.Line{})
		return
	case hasCron:
		line = schedule.Line{Cron: cronLine(cron), Zone: cmp.Or(line.Zone, "UTC")}
	}
	if hasZone {
		line.Zone = string(zone)
	}
	_, err := calendar.Next(line, now)
	switch {
	case errors.Is(err, schedule.ErrUnknownZone):
		o.refuse("tz", "must be a name such as Europe/Berlin")
	case err != nil:
		o.refuse("reset", "must be a cron line such as \"0 0 * * MON\": "+err.Error())
	default:
		r.SetSchedule(line)
	}
}

func (o *options) readScoring(r, base *rules.Rules) {
	scoring, ascending := r.Scoring(), base.Ascending
	if values, found := o.values("fields"); found {
		r.Format, scoring.Names, ascending = o.readFields(values)
	}
	if r.Format.Len > 0 {
		if o.has("order") && r.Ascending != ascending {
			o.refuse("order", "contradicts the first of the FIELDS; give each field's direction there")
		}
		r.Ascending = ascending
	}
	scoring.Min = o.readLimit("min", scoring.Min, r.Format, base.Format)
	scoring.Max = o.readLimit("max", scoring.Max, r.Format, base.Format)
	if scoring.Min.IsSet && scoring.Max.IsSet && score.AnyBelow(scoring.Max.Score, scoring.Min.Score) {
		o.refuse("min", "must not be above MAX")
	}
	r.SetScoring(scoring)
}

func (o *options) readFields(values [][]byte) (format score.Format, names [board.MaxFields]string, ascending bool) {
	for field := range slices.Chunk(values[1:], 2) {
		name, isAscending := field[0], is(field[1], "asc")
		switch {
		case !isAscending && !is(field[1], "desc"):
			o.refuse("fields", fieldsSyntax)
		case len(name) == 0 || len(name) > maxFieldNameBytes || slices.Contains(names[:], string(name)):
			o.refuse("fields", fmt.Sprintf("must have different names of 1 to %d bytes", maxFieldNameBytes))
		default:
			names[format.Len] = string(name)
		}
		if format.Len == 0 {
			ascending = isAscending
		} else if isAscending != ascending {
			format.Reversed |= 1 << format.Len
		}
		format.Len++
	}
	return format, names, ascending
}

func (o *options) readLimit(keyword string, limit rules.Limit, format, formerFormat score.Format) rules.Limit {
	value, found := o.find(keyword)
	switch {
	case !found && limit.IsSet && format.Len != formerFormat.Len:
		o.refuse(keyword, "does not fit the new FIELDS; give it again, or as NONE")
	case is(value, "none"):
		return rules.Limit{}
	case found:
		limit = rules.Limit{}
		limit.IsSet = format.Parse(value, &limit.Score)
		if !limit.IsSet {
			o.refuse(keyword, "must be "+describeFormat(format))
		}
	}
	return limit
}

func describeFormat(format score.Format) string {
	switch format.Len {
	case 0:
		return "a number"
	case 1:
		return "a signed 64-bit integer"
	default:
		return fmt.Sprintf("%d signed 64-bit integers with commas between them", format.Len)
	}
}

func (o *options) readWindow(r *rules.Rules) {
	if value, found := o.find("window"); found {
		periods, _ := number.ParseInt(value)
		if !is(value, "none") && (periods < 1 || periods > rules.MaxWindow) {
			o.refuse("window", fmt.Sprintf("must be a whole number from 1 to %d", rules.MaxWindow))
		}
		r.Window = int16(periods)
	}
	switch {
	case r.Window == 0:
	case r.Keep != rules.KeepSum:
		o.refuse("window", "needs KEEP SUM")
	case r.Cap > 0:
		o.refuse("window", "cannot be combined with CAP, because a member below the cap still has points in the window")
	}
}

// ruleArguments returns the arguments for which parseNewRules gives these rules. It leaves out the defaults.
func ruleArguments(r *rules.Rules) (args []string) {
	add := func(isSet bool, words ...string) {
		if isSet {
			args = append(args, words...)
		}
	}
	line, scoring := r.Schedule(), r.Scoring()
	add(r.Format.Len > 0, "FIELDS", strconv.Itoa(int(r.Format.Len)))
	for i, name := range scoring.Names[:r.Format.Len] {
		add(true, name, directionName(r.Ascending != r.Format.IsReversed(i)))
	}
	add(r.Ascending && r.Format.Len == 0, "ORDER", "ASC")
	add(r.Ties != rules.ByMember, "TIES", strings.ToUpper(tiesNames[r.Ties]))
	add(r.Keep != rules.KeepBest, "KEEP", strings.ToUpper(keepNames[r.Keep]))
	add(r.Cap > 0, "CAP", strconv.Itoa(r.Cap))
	add(scoring.Min.IsSet, "MIN", string(r.Format.AppendText(nil, scoring.Min.Score)))
	add(scoring.Max.IsSet, "MAX", string(r.Format.AppendText(nil, scoring.Max.Score)))
	add(line.Cron != "", "RESET", line.Cron, "TZ", line.Zone)
	add(r.Window > 0, "WINDOW", strconv.Itoa(int(r.Window)))
	add(r.Archives != rules.AllArchives, "ARCHIVE", strconv.Itoa(r.Archives))
	add(r.Archives == rules.AllArchives && r.Window > 0, "ARCHIVE", "ALL")
	add(r.Sealed, "SEALED")
	return args
}

func directionName(ascending bool) string {
	if ascending {
		return "ASC"
	}
	return "DESC"
}
