package rows

import (
	"regexp"
	"slices"
	"strings"
)

// amount matches what a person would take for a score although it is no number, such as $1,200, 45%, 12 pts or 1m23s.
var amount = regexp.MustCompile(`(?i)^[+-]?(\p{Sc} ?\d[\d., ]*|(\d[\d.,]*[ \x{a0}]?(\p{Sc}|[%'"hmsk]|ms|secs?|seconds|mins?|km|kg|xp|pts?|points) ?)+[\d.]*|\d+(:\d\d)*[:.]\d\d[:.]\d{3})$`)

func isPlaceholder(cell string) bool {
	return slices.Contains([]string{"", "null", "nan", "n/a", "na", "none", "dnf", "dns", "dq", "dsq", "tbd"}, normalizeName(cell))
}

// column describes what one column holds in the first rows of a file.
type column struct {
	name       string // empty without a header
	filled     bool
	rows       int  // the number of rows that were looked at
	values     int  // how many cells are neither empty nor a placeholder such as DNF
	numbers    int  // how many cells are numbers or times
	amounts    int  // how many cells are numbers with a unit
	countsRows bool // the column's cells are 1, 2, 3 and so on
	isRare     bool // the column is a JSON field that the first row and most others lack
}

func (c *column) add(cell string) {
	c.rows++
	c.filled = c.filled || cell != ""
	switch {
	case isPlaceholder(cell):
		return
	case looksNumeric(cell):
		c.numbers++
	case amount.MatchString(strings.TrimSpace(cell)):
		c.amounts++
	}
	c.values++
}

func (c column) isNumeric() bool { return c.numbers > 0 && 2*c.numbers >= c.rows }

// mayHoldScores is also true of a column with many gaps, and of one whose numbers have units.
func (c column) mayHoldScores() bool { return c.values > 0 && 2*(c.numbers+c.amounts) >= c.values }

func (c column) isNamed(names ...string) bool { return slices.Contains(names, normalizeName(c.name)) }
