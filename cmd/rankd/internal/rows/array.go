package rows

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
)

// maxDepth bounds the nesting outside the rows, for which the decoder keeps a stack.
const maxDepth = 100

// arraySource reads the items of one JSON array, which is the whole file or lies within objects.
type arraySource struct {
	decoder *json.Decoder
	text    *lineCounter
	choice  string   // the path that --array gives
	keys    []string // the current key of each object that is open
	path    string   // the keys that lead to the array, with points between them
	isOpen  bool     // the decoder is within the array
	items   int
}

// newArraySource reads up to the first item.
func newArraySource(text io.Reader, o Options) (*arraySource, error) {
	s := &arraySource{text: &lineCounter{text: text, line: o.SkipLines + 1}, choice: o.Array}
	s.decoder = json.NewDecoder(s.text)
	s.decoder.UseNumber() // A number outside the rows need not fit a double.
	first, err := s.token()
	switch {
	case err != nil:
		return nil, err
	case first == json.Delim('[') && o.Array == "":
		s.isOpen = true
	case first == json.Delim('{'):
		s.keys = []string{""}
		s.isOpen, err = s.findArray()
	}
	switch {
	case err != nil:
		return nil, err
	case !s.isOpen && o.Array != "":
		return nil, fmt.Errorf("--array %q names no array in it", o.Array)
	case !s.isOpen:
		return nil, fmt.Errorf("%w: no array in it has objects or pairs", ErrNoRows)
	}
	s.path = strings.Join(s.keys, ".")
	return s, nil
}

// findArray reads on until it has entered an array of rows, or has left the outermost object.
func (s *arraySource) findArray() (bool, error) {
	for len(s.keys) > 0 {
		token, err := s.token()
		if err != nil {
			return false, err
		}
		key, isKey := token.(string)
		if !isKey { // The object has ended.
			s.keys = s.keys[:len(s.keys)-1]
			continue
		}
		s.keys[len(s.keys)-1] = key
		token, err = s.token()
		switch {
		case token == json.Delim('{') && len(s.keys) < maxDepth:
			s.keys = append(s.keys, "")
		case token == json.Delim('[') && s.holdsRows():
			return true, nil
		case token == json.Delim('[') || token == json.Delim('{'):
			err = s.skipNested()
		}
		if err != nil {
			return false, err
		}
	}
	return false, nil
}

// holdsRows reports whether the array that has just begun is the chosen one or, without a choice, starts with an object or a list.
func (s *arraySource) holdsRows() bool {
	if s.choice != "" {
		return s.choice == strings.Join(s.keys, ".")
	}
	if !s.decoder.More() {
		return false
	}
	var first [1]byte
	_, _ = s.decoder.Buffered().Read(first[:]) // More has left the item's first byte in the buffer.
	return first[0] == '{' || first[0] == '['
}

// skipNested passes over the rest of an array or object without holding it in memory.
func (s *arraySource) skipNested() error {
	for depth := 1; depth > 0; {
		token, err := s.token()
		switch {
		case err != nil:
			return err
		case depth > maxDepth:
			return atLine(s.text.line, fmt.Errorf("the JSON is nested more than %d deep", maxDepth))
		case token == json.Delim('[') || token == json.Delim('{'):
			depth++
		case token == json.Delim(']') || token == json.Delim('}'):
			depth--
		}
	}
	return nil
}

func (s *arraySource) next() record {
	if !s.isOpen {
		return record{err: io.EOF}
	} else if !s.decoder.More() {
		s.isOpen = false
		return record{err: cmp.Or(s.finish(), io.EOF)}
	}
	s.items++
	var item json.RawMessage
	if err := s.decoder.Decode(&item); err != nil {
		err = s.explain(err)
		return record{err: record{line: s.text.line, item: s.items}.locate(err)}
	}
	s.text.advance(s.decoder.InputOffset())
	return parseRecord(item, s.text.line-bytes.Count(item, newline), s.items)
}

// finish reads what follows the last item, so that a file which is cut short or has more rows elsewhere is refused.
func (s *arraySource) finish() error {
	if _, err := s.token(); err != nil {
		return err
	}
	if hasSecond, err := s.findArray(); err != nil {
		return err
	} else if hasSecond {
		return atLine(s.text.line, fmt.Errorf("both %.60q and %.60q could hold the rows; give --array", s.path, strings.Join(s.keys, ".")))
	}
	_, err := s.decoder.Token()
	if errors.Is(err, io.EOF) {
		return nil
	} else if _, isSyntax := errors.AsType[*json.SyntaxError](err); err != nil && !isSyntax {
		return err
	}
	s.text.advance(s.decoder.InputOffset())
	return atLine(s.text.line, errors.New("more text follows the end of the JSON; JSON Lines needs each row on one line, as jq -c writes it"))
}

func (s *arraySource) token() (json.Token, error) {
	token, err := s.decoder.Token()
	if err != nil {
		err = s.explain(err)
		return nil, atLine(s.text.line, err)
	}
	s.text.advance(s.decoder.InputOffset())
	return token, nil
}

// explain rewords an error of the decoder, and moves the count of lines to the fault.
func (s *arraySource) explain(err error) error {
	s.text.advance(s.decoder.InputOffset())
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		s.text.advance(s.text.offset + int64(len(bytes.TrimRight(s.text.ahead.Bytes(), jsonSpace))))
		return errors.New("the JSON is cut short")
	} else if _, isSyntax := errors.AsType[*json.SyntaxError](err); !isSyntax {
		return err
	}
	// The offset in a Decoder's error leaves out the tokens that it has read, so the value is scanned again.
	if fault, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(s.text.ahead.Bytes(), new(json.RawMessage))); ok && fault.Error() == err.Error() {
		s.text.advance(s.text.offset + fault.Offset - 1)
	}
	return fmt.Errorf("it is not valid JSON: %w", err)
}

var newline = []byte("\n")

// lineCounter finds the line of a decoder's position, and bounds what the decoder holds of one value.
type lineCounter struct {
	text   io.Reader
	ahead  bytes.Buffer // what was read beyond offset
	offset int64
	line   int // the line at offset
}

func (c *lineCounter) Read(p []byte) (int, error) {
	if c.ahead.Len() >= maxRowBytes {
		return 0, errLongRow
	}
	n, err := c.text.Read(p[:min(len(p), maxRowBytes-c.ahead.Len())])
	c.ahead.Write(p[:n])
	return n, err
}

func (c *lineCounter) advance(offset int64) {
	c.line += bytes.Count(c.ahead.Next(int(offset-c.offset)), newline)
	c.offset = offset
}
