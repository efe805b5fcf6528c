package rows

import (
	"bufio"
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// tableReader reads CSV and TSV.
type tableReader struct {
	cells                *cellReader
	header               *sampleRow // nil if there is none
	firstLine            int
	member, score, width int
	numbers              numberReader
	totals               totalDetector
	isExport             bool // rankd wrote the file, so members are unescaped and not trimmed
	exported             Columns
	fields               int
}

func newTableReader(text *bufio.Reader, sample []byte, o Options) (rowSource, error) {
	d, err := pickDialect(sample, o)
	if err != nil {
		return nil, err
	}
	r := &tableReader{cells: newCellReader(text, d.delimiter, d.quotes, o.SkipLines), fields: o.Fields}
	body, err := r.findBody(d.rows, o)
	if err != nil {
		return nil, err
	} else if len(body) == 0 {
		return nil, cmp.Or(d.err, ErrNoRows)
	}
	if r.header != nil {
		r.exported, r.isExport = exportColumns(r.header.cells)
	}
	if r.exported.HasFields && o.ScoreColumn == "" {
		if o.Fields == 0 {
			return nil, errNeedsFields
		}
		o.ScoreColumn = fieldsName
	}
	columns := r.describeColumns(body)
	r.member, r.score, err = pickColumns(columns, o)
	if err != nil {
		return nil, err
	}
	// A header without a known column name might really be a first row with a bad score.
	isChosen := o.ScoreColumn != "" && columns[r.score].isNamed(normalizeName(o.ScoreColumn))
	if r.header != nil && o.Header == "" && !isKnownHeader(*r.header, o) && !isChosen && !isWord(r.header.cell(r.score)) {
		return nil, atLine(r.header.line, fmt.Errorf("%.60q is no score; give --header yes if the line is a header, or else --header no", r.header.cell(r.score)))
	}
	r.width = len(columns)
	if r.header != nil {
		r.firstLine = r.header.line + 1
	}
	r.totals.choice = o.TotalRow
	r.numbers = numberReader{mark: decimalMarks[o.Decimal], semicolons: d.delimiter == ';', allowsRounding: o.AllowRounding}
	for _, row := range body {
		r.numbers.learn(row.cell(r.score))
	}
	return r, nil
}

func isWord(cell string) bool {
	return strings.ContainsFunc(cell, unicode.IsLetter) && !strings.ContainsFunc(cell, unicode.IsDigit) &&
		!strings.ContainsAny(cell, `#\?`) && !isPlaceholder(cell)
}

func countKnownNames(row sampleRow, o Options) (known int) {
	names := slices.Concat(memberNames, scoreNames, rankNames, []string{normalizeName(o.MemberColumn), normalizeName(o.ScoreColumn)})
	for _, cell := range row.cells {
		if cell != "" && !looksNumeric(cell) && slices.Contains(names, normalizeName(cell)) {
			known++
		}
	}
	return known
}

func isKnownHeader(row sampleRow, o Options) bool {
	filled, _ := row.count()
	known := countKnownNames(row, o)
	return filled > 1 && (known > 1 || known == 1 && !slices.ContainsFunc(row.cells, func(cell string) bool { return cell != "" && !isWord(cell) }))
}

// findBody skips any title, sets r.header if there is a header, and returns the rows of data.
func (r *tableReader) findBody(rows []sampleRow, o Options) ([]sampleRow, error) {
	const maxTitleRows = 10
	isWide := func(row sampleRow) bool { filled, _ := row.count(); return filled > 1 }
	isData := func(row sampleRow) bool { _, numbers := row.count(); return isWide(row) && numbers > 0 }
	known := slices.IndexFunc(rows[:min(len(rows), maxTitleRows)], func(row sampleRow) bool { return isKnownHeader(row, o) })
	wide, data := slices.IndexFunc(rows, isWide), slices.IndexFunc(rows, isData)
	// A time of day in a title is no score, unless the table has times too.
	if known > 0 && known+1 < len(rows) && !slices.ContainsFunc(rows[known+1].cells, isTime) {
		data = slices.IndexFunc(rows, func(row sampleRow) bool {
			return isWide(row) && slices.ContainsFunc(row.cells, func(cell string) bool { return looksNumeric(cell) && !isTime(cell) })
		})
	}
	at := wide
	switch {
	case o.Header == "no":
		return rows, nil
	case known >= 0 && (data < 0 || known <= data):
		at = known
	case known == data+1 && countKnownNames(rows[known], o) > 1:
		if len(rows[data].cells) == len(rows[known].cells) && rows[data].line+1 == rows[known].line {
			return nil, atLine(rows[data].line, fmt.Errorf("it has a score and stands above the header; if it is a title, give --skip-lines %d", rows[data].line))
		}
		at = known
	case o.Header == "yes":
	case data == 0:
		return rows, nil
	case data == wide:
		return nil, atLine(rows[0].line, fmt.Errorf("%.60q lacks a member or a score; give --skip-lines %d if it is a title, or else --header no", strings.Join(rows[0].cells, ""), rows[data].line-1))
	case data > wide+1:
		return nil, atLine(rows[wide+1].line, fmt.Errorf("%.60q lacks a member or a score; give --header yes if line %d is the header, or --skip-lines if it is a title",
			strings.Join(rows[wide+1].cells, string(r.cells.delimiter)), rows[wide].line))
	}
	r.header = &rows[at]
	return rows[at+1:], nil
}

// describeColumns follows the majority of the rows, so that a bad row gets an error of its own and does
// not change the layout.
func (r *tableReader) describeColumns(body []sampleRow) []column {
	widths := make([]int, len(body))
	for i, row := range body {
		widths[i] = len(row.cells)
	}
	slices.Sort(widths)
	columns := make([]column, max(2, widths[(len(widths)-1)/2]))
	if r.header != nil {
		columns = make([]column, len(r.header.cells))
	}
	for i := range columns {
		columns[i].countsRows = len(columns) > 2 && len(body) > 1
		for n, row := range body {
			columns[i].countsRows = columns[i].countsRows && strings.TrimSuffix(row.cell(i), ".") == strconv.Itoa(n+1)
			columns[i].add(row.cell(i))
		}
		if r.header != nil {
			columns[i].name = r.header.cell(i)
		}
	}
	return columns
}

func (r *tableReader) line() int      { return r.cells.line }
func (r *tableReader) hasTimes() bool { return r.numbers.hasTimes }

func (r *tableReader) layout() string {
	layout := fmt.Sprintf("members in column %d and scores in column %d", r.member+1, r.score+1)
	if r.header != nil {
		layout += fmt.Sprintf(", under the header %.40q and %.40q on line %d", r.header.cell(r.member), r.header.cell(r.score), r.header.line)
	}
	if r.exported.HasData {
		layout += fmt.Sprintf(", and data in column %d", dataColumn+1)
	}
	return layout
}

func (r *tableReader) next() (Row, error) {
	for {
		cells, err := r.cells.next()
		if err != nil {
			return Row{}, err
		} else if r.cells.line < r.firstLine {
			continue
		}
		row, err := r.parse(cells)
		skip := false
		if err != nil {
			r.totals.skippedSum += row.Score
		} else if !r.isExport {
			skip, err = r.totals.skips(row)
		}
		if err != nil {
			return row, atLine(r.cells.line, badRow(err))
		} else if !skip {
			return row, nil
		}
	}
}

func (r *tableReader) parse(cells []string) (row Row, err error) {
	switch {
	case width(cells) > r.width:
		return row, fmt.Errorf("the row has %d cells and the table %d; a cell that holds a %q needs quotes", width(cells), r.width, r.cells.delimiter)
	case len(cells) <= max(r.member, r.score):
		return row, fmt.Errorf("the row %.60q lacks its member or its score", strings.Join(cells, string(r.cells.delimiter)))
	}
	var errMember, errScore error
	row.Member, errMember = r.parseMember(cells[r.member])
	if score := strings.TrimSpace(cells[r.score]); r.fields > 0 {
		row.Fields, errScore = readFields(strings.TrimPrefix(score, "'"), r.fields)
	} else {
		row.Score, errScore = r.numbers.read(score)
	}
	switch {
	case errMember != nil && (errScore == nil || r.member < r.score):
		return row, errMember
	case errScore != nil:
		return row, errScore
	case r.exported.HasData && len(cells) > dataColumn:
		row.Data, err = unescape(cells[dataColumn])
		return row, cmp.Or(checkText(cells[dataColumn]), err, checkData(row.Data))
	}
	return row, nil
}

func (r *tableReader) parseMember(cell string) (string, error) {
	switch member, err := strings.TrimSpace(cell), checkText(cell); {
	case err != nil:
		return "", err
	case r.isExport:
		return unescape(cell)
	case member == "":
		return "", errEmptyMember
	case r.cells.delimiter == '\t' && strings.Contains(member, "\n") && strings.Contains(member, "\t"):
		return "", doubtf("a quote makes one member of several rows; give --no-quotes")
	default:
		return member, nil
	}
}
