// Package rows reads and writes files of members and scores.
//
// The package detects the layout of a table from its first rows. If those rows are ambiguous, the error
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
	Format                    string // csv, tsv or jsonl
	Encoding                  string
	Delimiter                 string
	Header                    string // yes or no
	Decimal                   string // point or comma
	TotalRow                  string // skip or keep
	MemberColumn, ScoreColumn string // a name, or a number from 1
	SkipLines                 int
	NoQuotes                  bool
	Fields                    int // the number of FIELDS in a score, or 0 for a double; this is never detected
}

// Reader yields the rows of a file.
type Reader interface {
	// Next returns io.EOF after the last row.
	Next() (Row, error)
	// Layout says in words how the file is read.
	Layout() string
}

// ErrNoRows means that a file holds nothing to load.
var ErrNoRows = errors.New("it holds no rows")

var jsonArray, jsonObject = regexp.MustCompile(`^\s*\[\s*\{`), regexp.MustCompile(`^\s*\{\s*"`)

// separatorHint matches a first line such as "sep=;", which tells Excel the delimiter.
var separatorHint = regexp.MustCompile(`^"?sep=(.)"?\r?\n`)

// NewReader detects the format and layout from the start of a file, and returns a reader of its rows.
func NewReader(file io.Reader, options Options) (Reader, error) {
	characters := encoding.Nop
	if options.Encoding != "" {
		var err error
		characters, err = htmlindex.Get(options.Encoding)
		if err != nil {
			return nil, fmt.Errorf("--encoding %q is unknown; try windows-1252, shift_jis or utf-16le", options.Encoding)
		}
	}
	text := bufio.NewReaderSize(transform.NewReader(file, unicode.BOMOverride(characters.NewDecoder())), sampleBytes)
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
	sample, err := text.Peek(sampleBytes)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	} else if err == nil {
		sample = sample[:bytes.LastIndexAny(sample, "\r\n")+1]
	}
	switch {
	case bytes.HasPrefix(sample, []byte("PK\x03\x04")) || bytes.IndexByte(sample, 0) >= 0:
		return nil, errors.New("it is not text: unpack an archive, save a workbook as CSV, or give --encoding utf-16le")
	case bytes.Contains(sample, []byte("\r")) && !bytes.Contains(bytes.TrimSuffix(sample, []byte("\n")), []byte("\n")) && bytes.Count(sample, []byte("\r")) > 1:
		return nil, errors.New(`its lines end in CR alone; convert it with tr '\r' '\n'`)
	case jsonArray.Match(sample):
		return nil, errors.New("it is one JSON array; make JSON Lines of it with jq -c '.[]'")
	case options.Format == "jsonl" || options.Format == "" && jsonObject.Match(sample):
		return newObjectReader(text, options), nil
	}
	return newTableReader(text, sample, options)
}

func checkText(member string) error {
	if !utf8.ValidString(member) {
		return fmt.Errorf("%.60q is not UTF-8; give --encoding, such as windows-1252", member)
	}
	return nil
}

func atLine(line int, err error) error { return fmt.Errorf("line %d: %w", line, err) }
