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

// hexSuffix ends the name of a field of an export whose value is not UTF-8.
const hexSuffix = "_hex"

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
	if isExportLine(fields) {
		row.Data, err = readData(fields)
		if err == nil && !r.picked && fields[fieldsName] != nil && r.options.ScoreColumn == "" {
			r.options.ScoreColumn = fieldsName
			if r.options.Fields == 0 {
				err = errNeedsFields
			}
		}
		if err != nil {
			return row, err
		}
	}
	encoded, isHex := fields[memberNames[0]+hexSuffix]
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
	if r.options.Fields > 0 {
		row.Fields, err = readFields(score, r.options.Fields)
		return row, err
	}
	numbers := &numberReader{mark: '.'}
	if fields[r.score][0] == '"' {
		numbers = &r.numbers
	}
	row.Score, err = numbers.read(score)
	return row, err
}

// isExportLine reports whether an object has the fields that an export writes, and no others. In any
// other file, a field named data may mean anything.
func isExportLine(fields map[string]json.RawMessage) bool {
	has := func(name string) bool { return fields[name] != nil }
	isString := func(name string) bool { return has(name) && fields[name][0] == '"' }
	want := 3
	if isString(dataName) || isString(dataName+hexSuffix) {
		want++
	}
	return len(fields) == want && has("rank") && (has("member") || has("member"+hexSuffix)) && (has("score") || isString(fieldsName))
}

func readData(fields map[string]json.RawMessage) (data string, err error) {
	if fields[dataName] != nil {
		data, err = textOf(fields, dataName)
	} else if fields[dataName+hexSuffix] != nil {
		data, _ = textOf(fields, dataName+hexSuffix) // isExportLine has seen that it is a string.
		data, err = fromHex(data)
	}
	return data, cmp.Or(err, checkData(data))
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
	decoded, err := hex.DecodeString(digits)
	if err != nil {
		return "", fmt.Errorf("%.60q is marked as hexadecimal, and is not", digits)
	}
	return string(decoded), nil
}
