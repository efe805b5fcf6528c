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

// pickColumns chooses the member and score columns. It uses the flags first, then the column names, and
// then which columns hold numbers.
func pickColumns(columns []column, o Options) (member, score int, err error) {
	member, errMember := findColumn(columns, "--member-column", o.MemberColumn, memberNames)
	score, errScore := findColumn(columns, "--score-column", o.ScoreColumn, scoreNames)
	if err := cmp.Or(errMember, errScore); err != nil {
		return 0, 0, err
	}
	others := func(fits func(column) bool) []int {
		return matching(columns, func(i int, c column) bool {
			return i != member && i != score && c.filled && !c.isRare && !c.isNamed(rankNames...) && fits(c)
		})
	}
	anyColumn := func(column) bool { return true }
	if score < 0 {
		mayBeScore := func(c column) bool { return !c.countsRows && !c.isNamed(memberNames...) }
		found := others(func(c column) bool { return mayBeScore(c) && c.mayHoldScores() })
		left := others(anyColumn)
		if member < 0 && len(left) > 0 && columns[left[0]].numbers == 0 {
			left = left[1:] // Of two columns, the one without numbers holds the members.
		}
		switch {
		case len(found) == 1 && columns[found[0]].isNumeric():
			score = found[0]
		case len(left) == 1 && mayBeScore(columns[left[0]]) && columns[left[0]].numbers+columns[left[0]].amounts > 0:
			score = left[0] // No other column is possible, so its first bad cell is the fault to report.
		default:
			return 0, 0, fmt.Errorf("cannot tell which of %s holds the scores; give --score-column", describe(columns))
		}
	}
	if member < 0 {
		found := others(anyColumn)
		if len(found) != 1 {
			return 0, 0, fmt.Errorf("cannot tell which of %s holds the members; give --member-column", describe(columns))
		}
		member = found[0]
	}
	if member == score {
		return 0, 0, errors.New("one column cannot hold both; give --member-column and --score-column")
	}
	return member, score, nil
}

// findColumn returns the column that the flag chooses or that has a usual name, and -1 if there is none.
func findColumn(columns []column, flag, choice string, usual []string) (int, error) {
	named := func(names ...string) []int {
		return matching(columns, func(_ int, c column) bool { return c.isNamed(names...) && (!c.isRare || choice != "") })
	}
	found := named(usual[0])
	if choice != "" {
		found = named(normalizeName(choice))
	} else if found == nil {
		found = named(usual...)
	}
	rare := slices.IndexFunc(columns, func(c column) bool { return c.isRare && c.isNamed(usual...) })
	switch n, _ := strconv.Atoi(choice); {
	case len(found) == 1:
		return found[0], nil
	case len(found) > 1:
		return 0, fmt.Errorf("both %q and %q could be meant; give %s", columns[found[0]].name, columns[found[1]].name, flag)
	case n >= 1 && n <= len(columns):
		return n - 1, nil
	case choice != "":
		return 0, fmt.Errorf("%s %q is none of %s", flag, choice, describe(columns))
	case rare >= 0:
		return 0, fmt.Errorf("the field %q is missing here, and only some rows have it; give %s", columns[rare].name, flag)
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
