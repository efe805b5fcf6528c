package command

import (
	"cmp"
	"strconv"

	"rankd/engine/internal/leaderboard"
	"rankd/engine/internal/leaderboard/rules"
	"rankd/engine/internal/number"
	"rankd/engine/internal/schedule"
)

// A header is written as a kind, a season, a period, a next reset and then the rules of LB.CREATE.
const headerFixedArgs = 4

func headerArguments(h *leaderboard.Header) []string {
	kind := "PLAIN"
	if h.HasRules() {
		kind = "BOARD"
	} else if h.IsArchive {
		kind = "ARCHIVE"
	}
	return append([]string{kind, strconv.Itoa(h.Season), strconv.Itoa(h.Period), strconv.Itoa(h.NextReset)}, ruleArguments(&h.Rules)...)
}

// cutHeader splits arguments that hold a count, that many items of itemArgs arguments each, and a header.
func cutHeader(args [][]byte, itemArgs int, calendar *schedule.Calendar, now int) (items [][]byte, h leaderboard.Header, err error) {
	n, ok := number.ParseInt(args[0])
	if !ok || n < 0 || n > (len(args)-1-headerFixedArgs)/itemArgs {
		return nil, h, Error("ERR the count must be the number of items that come before the header")
	}
	h, err = parseHeader(args[1+n*itemArgs:], calendar, now)
	return args[1 : 1+n*itemArgs], h, err
}

func parseHeader(args [][]byte, calendar *schedule.Calendar, now int) (h leaderboard.Header, err error) {
	var o options
	h.Season, h.Period = o.count("season", args[1], 0), o.count("period", args[2], 0)
	h.NextReset, err = parseAtLeast(args[3], 0, "ERR NEXT-RESET must be a time in milliseconds, or 0")
	chosen, errRules := parseNewRules(args[headerFixedArgs:], rules.Default(), calendar, now)
	if err := cmp.Or(o.err, err, errRules); err != nil {
		return h, err
	}
	h.Rules, h.IsArchive = chosen, is(args[0], "archive")
	hasNoSeason := h.Season == 0 && h.Period == 0 && h.NextReset == 0
	switch {
	case is(args[0], "board") && h.HasRules():
	case h.IsArchive && hasNoSeason && chosen == h.ForArchive().Rules:
	case is(args[0], "plain") && hasNoSeason && chosen == rules.Default():
	default:
		return h, Error("ERR the header is not that of a BOARD, an ARCHIVE or a PLAIN sorted set")
	}
	return h, nil
}
