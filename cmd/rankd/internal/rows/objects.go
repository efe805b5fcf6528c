package rows

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
)

// hexField replaces the member field in an export if the member is not UTF-8.
const hexField = "member_hex"

// objectReader reads JSON Lines.
type objectReader struct {
	lines         *bufio.Scanner
	line          int
	options       Options
	member, score string // the fields, once they are picked
	picked        bool
	numbers       numberReader // for scores that are strings
}

func newObjectReader(text io.Reader, o Options) *objectReader {
	r := &objectReader{lines: bufio.NewScanner(text), line: o.SkipLines, options: o, numbers: numberReader{mark: decimalMarks[o.Decimal]}}
	r.lines.Buffer(nil, maxRowBytes)
	return r
}

func (r *objectReader) Layout() string {
	return fmt.Sprintf("members in the field %.40q and scores in %.40q", r.member, r.score)
}

func (r *objectReader) Next() (Row, error) {
	for r.lines.Scan() {
		r.line++
		if len(bytes.TrimSpace(r.lines.Bytes())) > 0 {
			row, err := r.parse(r.lines.Bytes())
			if err != nil {
				err = atLine(r.line, err)
			}
			return row, err
		}
	}
	if err := r.lines.Err(); errors.Is(err, bufio.ErrTooLong) {
		return Row{}, atLine(r.line+1, fmt.Errorf("the row is longer than %d bytes", maxRowBytes))
	} else if err != nil {
		return Row{}, atLine(r.line+1, err)
	}
	return Row{}, io.EOF
}

func (r *objectReader) parse(line []byte) (row Row, err error) {
	var fields map[string]json.RawMessage
	if err := checkText(string(line)); err != nil {
		return row, err
	} else if err := json.Unmarshal(line, &fields); err != nil {
		return row, fmt.Errorf("it is not one JSON object: %w", err)
	}
	encoded, isHex := fields[hexField]
	if isHex {
		fields[memberNames[0]] = encoded
	}
	if !r.picked {
		if err := r.pickFields(fields); err != nil {
			return row, err
		}
	}
	member, errMember := textOf(fields, r.member)
	score, errScore := textOf(fields, r.score)
	if err := cmp.Or(errMember, errScore); err != nil {
		return row, err
	}
	row.Member = member
	if isHex {
		row.Member, err = fromHex(member)
		if err != nil {
			return row, err
		}
	}
	numbers := &numberReader{mark: '.'}
	if fields[r.score][0] == '"' {
		numbers = &r.numbers
	}
	row.Score, err = numbers.read(score)
	return row, err
}

func (r *objectReader) pickFields(fields map[string]json.RawMessage) error {
	for _, choice := range []string{r.options.MemberColumn, r.options.ScoreColumn} {
		if looksNumeric(choice) && fields[choice] == nil {
			return fmt.Errorf("there is no field %q; JSON fields are picked by name", choice)
		}
	}
	var columns []column
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		columns = append(columns, column{name: name, filled: true, numeric: looksNumeric(string(fields[name]))})
	}
	member, score, err := pickColumns(columns, r.options)
	if err == nil {
		r.member, r.score, r.picked = columns[member].name, columns[score].name, true
	}
	return err
}

// textOf returns a field as text. It keeps a number's digits as they are, so that a long id is not
// rounded.
func textOf(fields map[string]json.RawMessage, name string) (text string, err error) {
	switch value := fields[name]; {
	case value == nil:
		return "", fmt.Errorf("the field %q is missing", name)
	case value[0] == '"':
		err = json.Unmarshal(value, &text)
		return text, err
	case value[0] == '-' || value[0] >= '0' && value[0] <= '9':
		return string(value), nil
	}
	return "", fmt.Errorf("the field %q is neither a string nor a number", name)
}

func fromHex(digits string) (string, error) {
	member, err := hex.DecodeString(digits)
	if err != nil {
		return "", errors.New("the member is marked as hexadecimal, and is not")
	}
	return string(member), nil
}
