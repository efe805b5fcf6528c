package rows

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// These are the known column names. If a header has several names of one list, the list's first name wins.
var (
	memberNames = []string{"member", "player", "name", "user", "username", "playername", "nickname", "nick", "id", "userid", "playerid", "uid"}
	scoreNames  = []string{"score", "points", "rating", "elo", "highscore", "total", "value"}
	rankNames   = []string{"rank", "position", "place", "pos", "#", "no", "no.", "nr", "nr.", "№"}
)

func normalizeName(name string) string {
	return strings.ToLower(strings.Map(func(r rune) rune {
		if unicode.IsSpace(r) || r == '_' || r == '-' {
			return -1
		}
		return r
	}, name))
}

// column holds what pickColumns needs to know about one column.
type column struct {
	name            string // empty without a header
	filled, numeric bool
	countsRows      bool // the column's cells are 1, 2, 3 and so on
}

// pickColumns chooses the member and score columns. It uses the flags first, then the column names, and
// then which columns hold numbers.
func pickColumns(columns []column, o Options) (member, score int, err error) {
	member, errMember := findColumn(columns, "--member-column", o.MemberColumn, memberNames)
	score, errScore := findColumn(columns, "--score-column", o.ScoreColumn, scoreNames)
	if err := cmp.Or(errMember, errScore); err != nil {
		return 0, 0, err
	}
	only := func(fits func(column) bool) int {
		found := matching(columns, func(i int, c column) bool {
			return i != member && i != score && c.filled && fits(c) && !slices.Contains(rankNames, normalizeName(c.name))
		})
		if len(found) != 1 {
			return -1
		}
		return found[0]
	}
	if score < 0 {
		score = only(func(c column) bool {
			return c.numeric && !c.countsRows && !slices.Contains(memberNames, normalizeName(c.name))
		})
		if score < 0 {
			return 0, 0, fmt.Errorf("cannot tell which of %s holds the scores; give --score-column", describe(columns))
		}
	}
	if member < 0 {
		member = only(func(column) bool { return true })
		if member < 0 {
			return 0, 0, fmt.Errorf("cannot tell which of %s holds the members; give --member-column", describe(columns))
		}
	}
	if member == score {
		return 0, 0, errors.New("one column cannot hold both; give --member-column and --score-column")
	}
	return member, score, nil
}

// findColumn returns the column that the flag chooses or that has a usual name, and -1 if there is none.
func findColumn(columns []column, flag, choice string, usual []string) (int, error) {
	named := func(names ...string) []int {
		return matching(columns, func(_ int, c column) bool { return slices.Contains(names, normalizeName(c.name)) })
	}
	found := named(usual[0])
	if choice != "" {
		found = named(normalizeName(choice))
	} else if found == nil {
		found = named(usual...)
	}
	switch n, _ := strconv.Atoi(choice); {
	case len(found) == 1:
		return found[0], nil
	case len(found) > 1:
		return 0, fmt.Errorf("both %q and %q could be meant; give %s", columns[found[0]].name, columns[found[1]].name, flag)
	case n >= 1 && n <= len(columns):
		return n - 1, nil
	case choice != "":
		return 0, fmt.Errorf("%s %q is none of %s", flag, choice, describe(columns))
	}
	return -1, nil
}

func matching(columns []column, fits func(int, column) bool) (found []int) {
	for i, c := range columns {
		if fits(i, c) {
			found = append(found, i)
		}
	}
	return found
}

func describe(columns []column) string {
	var names []string
	for i, c := range columns[:min(len(columns), 12)] {
		names = append(names, strconv.Itoa(i+1))
		if c.name != "" {
			names[i] = fmt.Sprintf("%.40q", c.name)
		}
	}
	return "the columns " + strings.Join(names, ", ")
}
