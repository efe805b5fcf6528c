package rows

import (
	"bufio"
	"encoding/csv"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

// Columns says what an export holds beyond members and doubles.
type Columns struct{ HasFields, HasData bool }

// Include widens the columns to hold a row.
func (c *Columns) Include(row Row) {
	c.HasFields, c.HasData = c.HasFields || row.Fields != "", c.HasData || row.Data != ""
}

// dataColumn is the index of the data in an export's header.
const dataColumn = 3

func (c Columns) header() []string {
	header := []string{"rank", "member", "score"}
	if c.HasFields {
		header[2] = fieldsName
	}
	if c.HasData {
		header = append(header, dataName)
	}
	return header
}

// exportColumns returns false for a header that rankd does not write.
func exportColumns(header []string) (Columns, bool) {
	columns := Columns{HasFields: slices.Contains(header, fieldsName), HasData: slices.Contains(header, dataName)}
	if !slices.Equal(header, columns.header()) {
		return Columns{}, false
	}
	return columns, true
}

const hexPrefix = "hex:"

// needsApostrophe reports whether a spreadsheet would run the member as a formula, or an import would
// decode it as hexadecimal. It is also true of the escaped forms of such members, so that escaping can be
// undone.
func needsApostrophe(member string) bool {
	rest := strings.TrimLeft(member, "'")
	return strings.HasPrefix(rest, hexPrefix) || strings.IndexAny(strings.TrimLeft(rest, " \n"), "=+-@\t") == 0
}

func escape(member string) string {
	switch {
	case !utf8.ValidString(member) || strings.ContainsAny(member, "\x00\r"): // CSV readers would alter these bytes.
		return hexPrefix + hex.EncodeToString([]byte(member))
	case needsApostrophe(member):
		return "'" + member
	}
	return member
}

func unescape(cell string) (string, error) {
	if digits, isHex := strings.CutPrefix(cell, hexPrefix); isHex {
		return fromHex(digits)
	} else if needsApostrophe(cell) {
		return strings.TrimPrefix(cell, "'"), nil
	}
	return cell, nil
}

// formatScore returns digits that read back as the same double.
func formatScore(score float64) string {
	switch size := math.Abs(score); {
	case math.IsInf(score, 0):
		return strings.ToLower(strings.TrimPrefix(fmt.Sprint(score), "+"))
	case size >= 1e21 || size < 1e-6:
		return strconv.FormatFloat(score, 'g', -1, 64)
	case size < maxExactInteger && score == math.Trunc(score):
		return strconv.Itoa(int(score))
	}
	return strconv.FormatFloat(score, 'f', -1, 64)
}

// Writer writes an export, best first.
type Writer struct {
	out     *bufio.Writer
	table   *csv.Writer // nil for JSON Lines
	rank    int
	columns Columns
}

// NewWriter returns a Writer of CSV, or of JSON Lines if format is "jsonl". The caller must call Flush at
// the end.
func NewWriter(out io.Writer, format string, columns Columns) *Writer {
	w := &Writer{out: bufio.NewWriterSize(out, 64<<10), columns: columns}
	if format != "jsonl" {
		w.table = csv.NewWriter(w.out)
		_ = w.table.Write(columns.header()) // The header fits in the buffer, so this cannot fail.
	}
	return w
}

func (w *Writer) Write(row Row) error {
	w.rank++
	if w.table != nil {
		return w.writeCells(row)
	}
	name, score, data := "score", row.ScoreText(), ""
	if w.columns.HasFields {
		name = fieldsName
	}
	if w.columns.HasFields || math.IsInf(row.Score, 0) { // Most readers of JSON would round a large integer.
		score = strconv.Quote(score)
	}
	if row.Data != "" {
		data = "," + JSONField(dataName, row.Data)
	}
	_, err := fmt.Fprintf(w.out, "{\"rank\":%d,%s,%q:%s%s}\n", w.rank, JSONField(memberNames[0], row.Member), name, score, data)
	return err
}

func (w *Writer) writeCells(row Row) error {
	cells := []string{strconv.Itoa(w.rank), escape(row.Member), row.ScoreText(), escape(row.Data)}
	if w.columns.HasFields { // A spreadsheet would take -5,3 for a formula.
		cells[2] = escape(row.Fields)
	}
	if !w.columns.HasData {
		cells = cells[:dataColumn]
	}
	return w.table.Write(cells)
}

// JSONField returns one entry of an object. A value that is not UTF-8 is in hexadecimal, and its name says so.
func JSONField(name, value string) string {
	if !utf8.ValidString(value) {
		name, value = name+hexSuffix, hex.EncodeToString([]byte(value))
	}
	quoted, _ := json.Marshal(value) // Encoding a string cannot fail.
	return `"` + name + `":` + string(quoted)
}

// Flush writes what is buffered.
func (w *Writer) Flush() error {
	if w.table != nil {
		w.table.Flush()
	}
	return w.out.Flush()
}
