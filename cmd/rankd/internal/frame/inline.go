package frame

import (
	"bytes"
	"encoding/hex"
	"strings"
)

// splitInline splits a line as Redis does: at blanks, with double quotes that
// take C escapes and single quotes that do not. It unquotes in place.
func splitInline(line []byte) (args [][]byte, err error) {
	for {
		line = bytes.TrimLeft(line, blanks)
		if len(line) == 0 {
			return args, nil
		}
		end := bytes.IndexAny(line, " \t\r\n\"'") // The line ends in one of these.
		arg, rest := line[:end], line[end:]
		if quote := rest[0]; quote == '"' || quote == '\'' {
			var closed bool
			arg, rest, closed = appendQuoted(arg, rest[1:], quote)
			if !closed || strings.IndexByte(blanks, rest[0]) < 0 {
				return nil, protocolError("unbalanced quotes in request")
			}
		}
		args, line = append(args, arg), rest
	}
}

const blanks = " \t\r\n\v\f"

func appendQuoted(arg, text []byte, quote byte) (_, rest []byte, closed bool) {
	for len(text) > 1 { // The last byte is the line feed.
		c, size := text[0], 1
		switch {
		case c == quote:
			return arg, text[1:], true
		case c == '\\' && quote == '"':
			c, size = unescape(text)
		case c == '\\' && text[1] == '\'':
			c, size = '\'', 2
		}
		arg, text = append(arg, c), text[size:]
	}
	return nil, nil, false
}

func unescape(text []byte) (c byte, size int) {
	var decoded [1]byte
	if text[1] == 'x' && len(text) >= 4 {
		if _, err := hex.Decode(decoded[:], text[2:4]); err == nil {
			return decoded[0], 4
		}
	}
	if i := strings.IndexByte("nrtba", text[1]); i >= 0 {
		return "\n\r\t\b\a"[i], 2
	}
	return text[1], 2
}
