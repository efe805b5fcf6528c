package rows

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
)

const jsonSpace = " \t\r\n"

// These patterns are narrow, because a table may start with a name such as [[clan]]ada.
var (
	startOfArray  = regexp.MustCompile(`^\s*\[\s*(\{|\[\s*("|-?[\d.]+\s*,)|null\s*,|\]\s*$)`)
	startOfRow    = regexp.MustCompile(`^\s*(\{\s*("|\}\s*(\n|$))|\[ *".*,.*\] *(\r?\n|$))`)
	textAboveJSON = regexp.MustCompile(`^((?:[^"\n]*\n){1,10}?)[\s\[]*(\{\s*"[^"\n]*"\s*:|\[\s*\[\s*")`)
)

// detectJSON returns json for one array, jsonl for a row on each line, and an empty string for any other text.
func detectJSON(sample []byte, o Options) (format string, err error) {
	if startOfArray.Match(sample) {
		return "json", nil
	} else if !startOfRow.Match(sample) {
		return "", nil
	}
	first, rest, _ := bytes.Cut(bytes.TrimLeft(sample, jsonSpace), newline)
	second, _, _ := bytes.Cut(bytes.TrimLeft(rest, jsonSpace), newline)
	switch {
	case o.Array != "":
		return "json", nil
	case json.Valid(first) && len(second) > 0:
		return "jsonl", nil
	case json.Valid(first):
		return detectSingleLine(first, o)
	case startOfRow.Match(second) && json.Valid(second) && !isStartOfJSON(sample): // The first row is a bad one.
		return "jsonl", nil
	}
	return "json", nil
}

// checkTextAboveJSON explains a file that is no table because it is JSON under a comment or a Markdown fence.
func checkTextAboveJSON(sample []byte, o Options) error {
	match := textAboveJSON.FindSubmatch(sample)
	if match == nil {
		return nil
	}
	first, _, _ := bytes.Cut(match[1], newline)
	return atLine(o.SkipLines+1, fmt.Errorf("%.60q stands above the JSON; remove it, or give --skip-lines %d", first, o.SkipLines+bytes.Count(match[1], newline)))
}

func isStartOfJSON(sample []byte) bool {
	_, isSyntax := errors.AsType[*json.SyntaxError](json.NewDecoder(bytes.NewReader(sample)).Decode(new(json.RawMessage)))
	return !isSyntax
}

// detectSingleLine tells a file of one row from an object that wraps the rows.
func detectSingleLine(line []byte, o Options) (format string, err error) {
	array, err := newArraySource(bytes.NewReader(line), o)
	switch {
	case line[0] == '[', errors.Is(err, ErrNoRows) && !bytes.Contains(line, []byte("[]")):
		return "jsonl", nil
	case !isRow(line, o):
		return "json", nil
	case err == nil && mayHoldRows(array):
		return "", fmt.Errorf("it could be one row, or hold its rows in %.60q; give --format jsonl or --format json", array.path)
	}
	return "jsonl", nil
}

// isRow reports whether a line has a member and a score of its own.
func isRow(line []byte, o Options) bool {
	r, err := newObjectReader(newLineSource(bytes.NewReader(line), 0), o)
	if err == nil {
		_, err = r.next()
	}
	return err == nil || isDoubt(err)
}

// mayHoldRows reports whether some item has a number beside another field, or a second array follows.
func mayHoldRows(array *arraySource) bool {
	for {
		item := array.next()
		if item.err != nil && !isBadRow(item.err) {
			return !errors.Is(item.err, io.EOF)
		}
		for _, value := range item.fields {
			if len(item.fields) > 1 && looksNumeric(cellOf(value)) {
				return true
			}
		}
	}
}

func newArrayReader(text io.Reader, o Options) (rowSource, error) {
	array, err := newArraySource(text, o)
	if err != nil {
		return nil, err
	}
	r, err := newObjectReader(array, o)
	switch {
	case array.path == "":
		return r, err
	case err != nil && o.Array == "":
		return nil, fmt.Errorf("%w; if the rows are not in %.60q, give --array", err, array.path)
	case err != nil:
		return nil, err
	}
	r.arrayPath = array.path
	return r, nil
}
