package rows

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strconv"
	"unicode/utf8"
)

// record is one row of a JSON file: an object, or a list such as a pair.
type record struct {
	fields    map[string]json.RawMessage // the fields of a list are named by their numbers, from 1
	isList    bool
	isExport  bool // the record has the fields that an export writes
	isHex     bool // the member is in hexadecimal
	sizeBytes int
	line      int
	item      int // the record's number in an array, from 1; it is 0 in JSON Lines
	err       error
}

// recordSource yields the records of a file. The record after the last one has the error io.EOF.
type recordSource interface{ next() record }

func parseRecord(text []byte, line, item int) record {
	r := record{sizeBytes: len(text), line: line, item: item, isList: text[0] == '['}
	var err error
	switch text[0] {
	case '{':
		err = json.Unmarshal(text, &r.fields)
	case '[':
		var values []json.RawMessage
		err = json.Unmarshal(text, &values)
		r.fields = make(map[string]json.RawMessage, len(values))
		for i, value := range values {
			r.fields[strconv.Itoa(i+1)] = value
		}
	default:
		r.err = r.locate(badRow(fmt.Errorf("%.60q is neither a JSON object nor a pair", text)))
		return r
	}
	if err != nil {
		r.err = r.locate(badRow(fmt.Errorf("it is not one JSON object or pair: %w", err)))
	} else if !utf8.Valid(text) { // The decoder replaces such bytes without an error.
		r.err = r.locate(checkText(string(text)))
	}
	r.isExport = isExportLine(r.fields)
	if encoded, isHex := r.fields[memberNames[0]+hexSuffix]; isHex {
		r.fields[memberNames[0]], r.isHex = encoded, true
		delete(r.fields, memberNames[0]+hexSuffix)
	}
	return r
}

// locate adds the record's place to an error. A whole array is often on one line, so the line alone would not do.
func (r record) locate(err error) error {
	if r.item > 0 {
		return fmt.Errorf("line %d, item %d: %w", r.line, r.item, err)
	}
	return atLine(r.line, err)
}

// lineSource reads JSON Lines.
type lineSource struct {
	lines *bufio.Scanner
	line  int
}

func newLineSource(text io.Reader, skipped int) *lineSource {
	s := &lineSource{lines: bufio.NewScanner(text), line: skipped}
	s.lines.Buffer(nil, maxRowBytes)
	return s
}

func (s *lineSource) next() record {
	for s.lines.Scan() {
		s.line++
		if text := bytes.TrimSpace(s.lines.Bytes()); len(text) > 0 {
			return parseRecord(text, s.line, 0)
		}
	}
	if err := s.lines.Err(); errors.Is(err, bufio.ErrTooLong) {
		return record{err: atLine(s.line+1, errLongRow)}
	} else if err != nil {
		return record{err: atLine(s.line+1, err)}
	}
	return record{err: io.EOF}
}
