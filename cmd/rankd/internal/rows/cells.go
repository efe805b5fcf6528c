package rows

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"strings"
)

// cellReader splits text into rows of cells, and leaves out the empty rows.
type cellReader struct {
	delimiter rune
	quoted    *csv.Reader    // nil if quotes are ordinary characters
	lines     *bufio.Scanner // used if quoted is nil
	// limited bounds the bytes of one row.
	limited io.LimitedReader
	skipped int // the number of lines that were skipped before the text
	line    int // the line on which the last row starts
}

func newCellReader(text io.Reader, delimiter rune, quotes bool, skipped int) *cellReader {
	r := &cellReader{delimiter: delimiter, limited: io.LimitedReader{R: text}, skipped: skipped, line: skipped}
	if quotes {
		r.quoted = csv.NewReader(&r.limited)
		r.quoted.Comma, r.quoted.FieldsPerRecord, r.quoted.ReuseRecord = delimiter, -1, true
	} else {
		r.lines = bufio.NewScanner(&r.limited)
		r.lines.Buffer(nil, 2*maxRowBytes)
	}
	return r
}

// next returns the cells of the next row. They are valid until the following call.
func (r *cellReader) next() (cells []string, err error) {
	for err == nil && width(cells) == 0 {
		r.limited.N = maxRowBytes
		cells, err = r.split()
		if r.limited.N == 0 {
			return nil, atLine(r.line, fmt.Errorf("%w; is a quote left open?", errLongRow))
		}
	}
	return cells, err
}

func (r *cellReader) split() ([]string, error) {
	if r.quoted == nil {
		r.line++
		if !r.lines.Scan() {
			return nil, cmp.Or(r.lines.Err(), io.EOF)
		}
		return strings.Split(r.lines.Text(), string(r.delimiter)), nil
	}
	cells, err := r.quoted.Read()
	if malformed, ok := errors.AsType[*csv.ParseError](err); ok {
		r.line = r.skipped + malformed.StartLine
		err = atLine(r.line, fmt.Errorf("%w; if quotes are ordinary characters here, give --no-quotes", malformed.Err))
		if malformed.Line == malformed.StartLine { // A quote that runs on may have swallowed good rows.
			err = badRow(err)
		}
		return nil, err
	} else if err == nil {
		line, _ := r.quoted.FieldPos(0)
		r.line = r.skipped + line
	}
	return cells, err
}

// width returns the number of cells, without the blank ones at the end.
func width(cells []string) int {
	n := len(cells)
	for n > 0 && strings.TrimSpace(cells[n-1]) == "" {
		n--
	}
	return n
}

// sampleRow is one of the first rows of a file, from which the layout is detected.
type sampleRow struct {
	line  int
	cells []string // without surrounding spaces
}

func (r sampleRow) cell(column int) string {
	if column < len(r.cells) {
		return r.cells[column]
	}
	return ""
}

// count returns how many cells are not empty, and how many of those are numbers or times.
func (r sampleRow) count() (filled, numbers int) {
	for _, cell := range r.cells {
		if cell != "" {
			filled++
		}
		if looksNumeric(cell) {
			numbers++
		}
	}
	return filled, numbers
}

// dialect is one way to split the sample into cells, with the rows that result.
type dialect struct {
	delimiter rune
	quotes    bool
	rows      []sampleRow
	err       error // the first error among the rows, if any
}

func readSample(sample []byte, delimiter rune, quotes bool, o Options) dialect {
	d, r := dialect{delimiter: delimiter, quotes: quotes}, newCellReader(bytes.NewReader(sample), delimiter, quotes, o.SkipLines)
	for len(d.rows) < sampleRows {
		cells, err := r.next()
		if err != nil && !errors.Is(err, io.EOF) {
			d.err = cmp.Or(d.err, err)
		}
		if o.SkipBadRows && isBadRow(err) {
			continue
		} else if err != nil {
			break
		}
		row := sampleRow{line: r.line}
		for _, cell := range cells[:width(cells)] {
			row.cells = append(row.cells, strings.TrimSpace(cell))
		}
		d.rows = append(d.rows, row)
	}
	return d
}

// fit rates the dialect by the number of rows that could hold a member and a score. A first row of known
// column names outweighs all other rows.
func (d dialect) fit(o Options) (n int) {
	if len(d.rows) > 0 && isKnownHeader(d.rows[0], o) {
		n = sampleRows
	}
	for _, row := range d.rows {
		if filled, numbers := row.count(); filled > 1 && numbers > 0 {
			n++
		}
	}
	return n
}

// pickDialect returns the dialect that fits the sample best. It tries the comma last, since a comma can
// also be part of a number.
func pickDialect(sample []byte, o Options) (best dialect, err error) {
	delimiters := []rune{'\t', ';', '|', ','}
	if o.Delimiter != "" {
		delimiters = []rune(strings.NewReplacer(`\t`, "\t", "tab", "\t").Replace(o.Delimiter))
		if len(delimiters) != 1 || strings.ContainsRune("\"\r\n\x00\uFFFD", delimiters[0]) {
			return best, fmt.Errorf("--delimiter %q is not one character that can separate cells", o.Delimiter)
		}
	} else if o.Format == "tsv" {
		delimiters = delimiters[:1]
	}
	var malformed error
	for i, delimiter := range delimiters {
		d := readSample(sample, delimiter, !o.NoQuotes, o)
		if len(d.rows) < 3 { // Otherwise an earlier row without a score is the first fault.
			malformed = d.err
		}
		if d.err != nil && delimiter == '\t' { // Databases write tab-separated files without quoting.
			d = readSample(sample, delimiter, false, o)
		}
		if i == 0 || d.fit(o) > best.fit(o) {
			best = d
		}
	}
	switch {
	case best.fit(o) > 0:
		return best, nil
	case malformed != nil:
		return best, malformed
	case len(best.rows) == 0:
		return best, ErrNoRows
	}
	first := best.rows[0]
	mayBeHeader := o.Header != "no" && !strings.ContainsAny(strings.Join(first.cells, ""), "0123456789")
	if mayBeHeader || o.Header == "yes" {
		if len(best.rows) == 1 {
			return best, fmt.Errorf("%w below %.60q", ErrNoRows, strings.Join(first.cells, string(best.delimiter)))
		}
		first = best.rows[1]
	}
	return best, atLine(first.line, fmt.Errorf("%.60q lacks a member or a score that is a number or a time, and no later row has both; check --delimiter",
		strings.Join(first.cells, string(best.delimiter))))
}
