package rows

import (
	"cmp"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
)

// hexSuffix ends the name of a field of an export whose value is not UTF-8.
const hexSuffix = "_hex"

// objectReader makes rows of the records of a JSON file.
type objectReader struct {
	records       recordSource
	ahead         []record // the records from which the layout was detected, until they are read
	lastLine      int
	options       Options
	arrayPath     string
	isList        bool
	member, score string // the fields
	// unclaimed has the usual names of each field that was picked only because there was no other.
	unclaimed []string
	numbers   numberReader // for scores that are strings
}

func newObjectReader(records recordSource, o Options) (*objectReader, error) {
	r := &objectReader{records: records, options: o, numbers: numberReader{mark: decimalMarks[o.Decimal], allowsRounding: o.AllowRounding}}
	var good []record
	for sizeBytes := 0; len(r.ahead) < sampleRows && sizeBytes < sampleBytes; {
		next := records.next()
		r.ahead, sizeBytes = append(r.ahead, next), sizeBytes+next.sizeBytes
		if next.err == nil {
			good = append(good, next)
		} else if !isBadRow(next.err) {
			break
		}
	}
	first := r.ahead[0].err
	if errors.Is(first, io.EOF) {
		return nil, ErrNoRows
	} else if first != nil && (len(good) == 0 || !o.SkipBadRows) {
		return nil, first
	}
	r.isList = good[0].isList
	header := headerOf(good[0], o)
	if header != nil {
		r.ahead = slices.DeleteFunc(r.ahead, func(other record) bool { return other.line == good[0].line && other.item == good[0].item })
		good = good[1:]
	}
	if len(good) == 0 {
		if len(r.ahead) > 0 && !errors.Is(r.ahead[0].err, io.EOF) {
			return nil, r.ahead[0].err
		}
		return nil, ErrNoRows
	}
	if err := r.pickFields(good, header); err != nil {
		return nil, good[0].locate(err)
	}
	for _, sampled := range good {
		if value := sampled.fields[r.score]; isString(value) {
			r.numbers.learn(cellOf(value))
		}
	}
	return r, nil
}

func (r *objectReader) pickFields(sample []record, header []string) error {
	o := r.options
	for _, choice := range []string{o.MemberColumn, o.ScoreColumn} {
		if !r.isList && looksNumeric(choice) && !slices.ContainsFunc(sample, func(s record) bool { return s.fields[choice] != nil }) {
			return fmt.Errorf("there is no field %q; JSON fields are picked by name", choice)
		}
	}
	if sample[0].isExport && sample[0].fields[fieldsName] != nil && o.ScoreColumn == "" {
		if o.Fields == 0 {
			return errNeedsFields
		}
		o.ScoreColumn = fieldsName
	}
	keys, columns := describeFields(sample, header)
	member, score, err := pickColumns(columns, o)
	if err != nil {
		return err
	}
	r.member, r.score = keys[member], keys[score]
	if o.MemberColumn == "" && !columns[member].isNamed(memberNames...) {
		r.unclaimed = append(r.unclaimed, memberNames...)
	}
	if o.ScoreColumn == "" && !columns[score].isNamed(scoreNames...) {
		r.unclaimed = append(r.unclaimed, scoreNames...)
	}
	return nil
}

func (r *objectReader) line() int      { return r.lastLine }
func (r *objectReader) hasTimes() bool { return r.numbers.hasTimes }

func (r *objectReader) layout() string {
	layout := fmt.Sprintf("members in the field %.40q and scores in %.40q", r.member, r.score)
	if r.isList {
		layout = fmt.Sprintf("members in column %s and scores in column %s", r.member, r.score)
	}
	if r.arrayPath != "" {
		layout += fmt.Sprintf(", from the array %.60q", r.arrayPath)
	}
	return layout
}

func (r *objectReader) next() (Row, error) {
	var next record
	if len(r.ahead) > 0 {
		next, r.ahead = r.ahead[0], r.ahead[1:]
	} else {
		next = r.records.next()
	}
	if next.err != nil {
		return Row{}, next.err
	}
	r.lastLine = next.line
	row, err := r.parse(next)
	if err != nil {
		return row, next.locate(badRow(err))
	}
	return row, nil
}

func (r *objectReader) parse(from record) (row Row, err error) {
	if err := r.checkNames(from); err != nil {
		return row, err
	}
	row.Member, err = textOf(from.fields, r.member)
	if err == nil && from.isHex {
		row.Member, err = fromHex(row.Member)
	} else if err == nil && row.Member == "" && !from.isExport {
		err = errEmptyMember
	}
	score, errScore := textOf(from.fields, r.score)
	if err := cmp.Or(err, errScore); err != nil {
		return row, err
	}
	switch {
	case r.options.Fields > 0:
		row.Fields, err = readFields(score, r.options.Fields)
	case isString(from.fields[r.score]):
		row.Score, err = r.numbers.read(strings.TrimSpace(score))
	default:
		row.Score, err = (&numberReader{mark: '.', allowsRounding: r.options.AllowRounding}).read(score)
	}
	if err == nil && from.isExport {
		row.Data, err = readData(from.fields)
	}
	return row, err
}

// checkNames refuses a record with a field that would have been picked, had the first rows shown it.
func (r *objectReader) checkNames(from record) error {
	if len(r.unclaimed) == 0 {
		return nil
	}
	for name := range from.fields {
		if name != r.member && name != r.score && slices.Contains(r.unclaimed, normalizeName(name)) {
			return doubtf("it has the field %q, which the rows above lack; give --member-column and --score-column", name)
		}
	}
	return nil
}

func isString(value json.RawMessage) bool { return len(value) > 0 && value[0] == '"' }

// isExportLine reports whether an object has the fields that an export writes, and no others. In any
// other file, a field named data may mean anything.
func isExportLine(fields map[string]json.RawMessage) bool {
	has := func(name string) bool { return fields[name] != nil }
	want := 3
	if isString(fields[dataName]) || isString(fields[dataName+hexSuffix]) {
		want++
	}
	return len(fields) == want && has("rank") && (has("member") || has("member"+hexSuffix)) && (has("score") || isString(fields[fieldsName]))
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
	return "", fmt.Errorf("the field %q is neither a string nor a number: %.40q", name, string(fields[name]))
}

func fromHex(digits string) (string, error) {
	decoded, err := hex.DecodeString(digits)
	if err != nil {
		return "", fmt.Errorf("%.60q is marked as hexadecimal, and is not", digits)
	}
	return string(decoded), nil
}
