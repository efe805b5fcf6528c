package rows

import (
	"bufio"
	"encoding/csv"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"
	"unicode/utf8"
)

var exportHeader = []string{"rank", "member", "score"}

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

// FormatScore returns digits that read back as the same double.
func FormatScore(score float64) string {
	switch size := math.Abs(score); {
	case math.IsInf(score, 0):
		return strings.ToLower(strings.TrimPrefix(fmt.Sprint(score), "+"))
	case size >= 1e21 || size < 1e-6:
		return strconv.FormatFloat(score, 'g', -1, 64)
	case size < 1<<53 && score == math.Trunc(score):
		return strconv.Itoa(int(score))
	}
	return strconv.FormatFloat(score, 'f', -1, 64)
}

// Writer writes an export, best first.
type Writer struct {
	out   *bufio.Writer
	table *csv.Writer // nil for JSON Lines
	rank  int
}

// NewWriter returns a Writer of CSV, or of JSON Lines if format is "jsonl". The caller must call Flush at
// the end.
func NewWriter(out io.Writer, format string) *Writer {
	w := &Writer{out: bufio.NewWriterSize(out, 64<<10)}
	if format != "jsonl" {
		w.table = csv.NewWriter(w.out)
		_ = w.table.Write(exportHeader) // The header fits in the buffer, so this cannot fail.
	}
	return w
}

func (w *Writer) Write(row Row) error {
	w.rank++
	score := FormatScore(row.Score)
	if w.table != nil {
		return w.table.Write([]string{strconv.Itoa(w.rank), escape(row.Member), score})
	}
	field := memberNames[0]
	if !utf8.ValidString(row.Member) {
		field, row.Member = hexField, hex.EncodeToString([]byte(row.Member))
	}
	if math.IsInf(row.Score, 0) {
		score = strconv.Quote(score)
	}
	member, _ := json.Marshal(row.Member) // Encoding a string cannot fail.
	_, err := fmt.Fprintf(w.out, "{\"rank\":%d,%q:%s,\"score\":%s}\n", w.rank, field, member, score)
	return err
}

// Flush writes what is buffered.
func (w *Writer) Flush() error {
	if w.table != nil {
		w.table.Flush()
	}
	return w.out.Flush()
}
