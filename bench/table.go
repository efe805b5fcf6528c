package main

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"
)

// A table prints as Markdown, padded so that it reads well in a terminal too.
type table struct {
	// The first row is the header.
	rows   [][]string
	widths []int
}

func newTable(header ...string) *table {
	t := &table{widths: make([]int, len(header))}
	t.add(header...)
	return t
}

func (t *table) add(cells ...string) {
	for column, cell := range cells {
		t.widths[column] = max(t.widths[column], utf8.RuneCountInString(cell))
	}
	t.rows = append(t.rows, cells)
}

func (t *table) String() string {
	var rule []string
	for _, width := range t.widths {
		rule = append(rule, strings.Repeat("-", width))
	}
	var lines []string
	for _, row := range slices.Concat(t.rows[:1], [][]string{rule}, t.rows[1:]) {
		line := "|"
		for column, cell := range row {
			line += fmt.Sprintf(" %-*s |", t.widths[column], cell)
		}
		lines = append(lines, line)
	}
	return strings.Join(lines, "\n")
}
