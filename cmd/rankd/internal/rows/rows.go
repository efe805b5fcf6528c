// Package rows reads and writes files of members and scores.
//
// The package detects the layout of a file from its first rows. If those rows are ambiguous, the error
// names the flag of `rankd import` that decides the matter.
package rows

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"regexp"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	sampleBytes = maxRowBytes
	sampleRows  = 500
	maxRowBytes = 4 << 20
	maxCauses   = 5
)

// Row is a member with its score.
type Row struct {
	Member string
	Score  float64
	Fields string // the exact score of a board with FIELDS, such as 12,3,5021; it takes the place of Score
	Data   string
}

// ScoreText returns the score as a command takes it.
func (r Row) ScoreText() string {
	if r.Fields != "" {
		return r.Fields
	}
	return formatScore(r.Score)
}

// Options describe the layout of a file. The reader detects any option that is left empty.
type Options struct {
	Format                    string // csv, tsv, json or jsonl
	Array                     string // the keys that lead to the rows in a JSON object, with points between them
	Encoding                  string
	Delimiter                 string
	Header                    string // yes or no
	Decimal                   string // point or comma
	TotalRow                  string // skip or keep
	MemberColumn, ScoreColumn string // a name, or a number from 1
	SkipLines                 int
	NoQuotes                  bool
	SkipBadRows               bool
	AllowRounding             bool // an integer that no double holds is rounded, not refused
	Fields                    int  // the number of FIELDS in a score, or 0 for a double; this is never detected
}

// rowSource reads the rows of one format.
type rowSource interface {
	next() (Row, error)
	layout() string
	line() int
	hasTimes() bool
}

// Reader yields the rows of a file.
type Reader struct {
	source       rowSource
	skipsBadRows bool
	skipped      int
	causes       []error
}

// Next returns io.EOF after the last row.
func (r *Reader) Next() (Row, error) {
	for {
		row, err := r.source.next()
		if err == nil || !r.skipsBadRows || !isBadRow(err) {
			return row, err
		}
		r.skipped++
		if len(r.causes) < maxCauses {
			r.causes = append(r.causes, err)
		}
	}
}

// Layout says in words how the file is read.
func (r *Reader) Layout() string { return r.source.layout() }

// Line returns the line on which the last row starts.
func (r *Reader) Line() int { return r.source.line() }

// HasTimes reports whether any score so far was a time, such as 1:23.456.
func (r *Reader) HasTimes() bool { return r.source.hasTimes() }

// Skipped returns the number of bad rows that were skipped, and the causes of the first few.
func (r *Reader) Skipped() (n int, causes []error) { return r.skipped, r.causes }

// separatorHint matches a first line such as "sep=;", which tells Excel the delimiter.
var separatorHint = regexp.MustCompile(`^"?sep=(.)"?\r?\n`)

// NewReader detects the format and layout from the start of a file, and returns a reader of its rows.
func NewReader(file io.Reader, options Options) (*Reader, error) {
	source, err := newRowSource(file, options)
	if err != nil {
		return nil, err
	}
	return &Reader{source: source, skipsBadRows: options.SkipBadRows}, nil
}

func newRowSource(file io.Reader, options Options) (rowSource, error) {
	characters := encoding.Nop
	if options.Encoding != "" {
		var err error
		characters, err = htmlindex.Get(options.Encoding)
		if err != nil {
			return nil, fmt.Errorf("--encoding %q is unknown; try windows-1252, shift_jis or utf-16le", options.Encoding)
		}
	}
	text := bufio.NewReaderSize(transform.NewReader(file, unicode.BOMOverride(characters.NewDecoder())), sampleBytes)
	sample, err := text.Peek(sampleBytes)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	if hasMacLines(sample) {
		text = bufio.NewReaderSize(macLines{text}, sampleBytes)
	}
	for skipped := 0; skipped < options.SkipLines; skipped++ {
		if _, err := text.ReadSlice('\n'); err != nil {
			return nil, fmt.Errorf("--skip-lines: line %d: %w", skipped+1, err)
		}
	}
	start, _ := text.Peek(len(`"sep=;"\r\n`)) // The next Peek returns any error again.
	if hint := separatorHint.FindSubmatch(start); hint != nil {
		options.Delimiter, options.SkipLines = cmp.Or(options.Delimiter, string(hint[1])), options.SkipLines+1
		_, _ = text.Discard(len(hint[0]))
	}
	sample, err = text.Peek(sampleBytes)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	if before, _, hasNUL := bytes.Cut(sample, []byte{0}); hasNUL && bytes.Contains(before, newline) && utf8.Valid(before) {
		return nil, atLine(options.SkipLines+1+bytes.Count(before, newline), errors.New("it has a NUL byte, so the file is damaged or is not text"))
	} else if hasNUL || bytes.HasPrefix(sample, []byte("PK\x03\x04")) {
		return nil, errors.New("it is not text: unpack an archive, save a workbook as CSV, or give --encoding utf-16le")
	}
	format := options.Format
	if format == "" {
		format, err = detectJSON(sample, options)
		if err != nil {
			return nil, err
		}
	}
	if len(sample) == sampleBytes {
		sample = sample[:bytes.LastIndexAny(sample, "\r\n")+1]
	}
	switch {
	case format == "json":
		return newArrayReader(text, options)
	case options.Array != "":
		return nil, errors.New("--array is only for a JSON object that holds the rows")
	case format == "jsonl":
		return newObjectReader(newLineSource(text, options.SkipLines), options)
	}
	table, err := newTableReader(text, sample, options)
	if err != nil && format == "" {
		return nil, cmp.Or(checkTextAboveJSON(sample, options), err)
	}
	return table, err
}

// hasMacLines allows for an editor that has added one LF at the end. A single CR before that LF may be part of a cell.
func hasMacLines(sample []byte) bool {
	text, endsInLF := bytes.CutSuffix(sample, newline)
	returns := bytes.Count(text, []byte("\r"))
	return !bytes.Contains(text, newline) && (returns > 1 || returns == 1 && !endsInLF)
}

// macLines reads text whose lines end in CR alone, as Excel's Macintosh format has them.
type macLines struct{ text io.Reader }

func (m macLines) Read(p []byte) (int, error) {
	n, err := m.text.Read(p)
	for i, b := range p[:n] {
		if b == '\r' {
			p[i] = '\n'
		}
	}
	return n, err
}

func checkText(member string) error {
	if !utf8.ValidString(member) {
		return doubtf("%.60q is not UTF-8; give --encoding, such as windows-1252", member)
	}
	return nil
}
