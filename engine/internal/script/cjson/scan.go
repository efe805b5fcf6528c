package cjson

import (
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	lua "github.com/yuin/gopher-lua"

	"rankd/engine/internal/script/numeral"
	"rankd/engine/internal/script/vm"
)

// These are the kinds of token. Their values are the names that error messages use.
const (
	objectStart  = "T_OBJ_BEGIN"
	objectEnd    = "T_OBJ_END"
	arrayStart   = "T_ARR_BEGIN"
	arrayEnd     = "T_ARR_END"
	colon        = "T_COLON"
	comma        = "T_COMMA"
	stringValue  = "T_STRING"
	numberValue  = "T_NUMBER"
	booleanValue = "T_BOOLEAN"
	nullValue    = "T_NULL"
	endOfText    = "T_END"
)

var punctuation = [256]string{
	'{': objectStart, '}': objectEnd, '[': arrayStart, ']': arrayEnd, ':': colon, ',': comma, 0: endOfText,
}

type token struct {
	kind   string // For an invalid token, this describes the problem.
	offset int
	value  lua.LValue // set only for a scalar
}

func (d *decoder) scan() token {
	rest := strings.TrimLeft(d.text[d.offset:], " \t\r\n")
	d.offset = len(d.text) - len(rest)
	take := func(length int, kind string, value lua.LValue) token {
		d.offset += length
		return token{kind, d.offset - length, value}
	}
	switch {
	case rest == "":
		return take(0, endOfText, nil)
	case punctuation[rest[0]] != "":
		return take(1, punctuation[rest[0]], nil)
	case rest[0] == '"':
		return d.scanString()
	case strings.HasPrefix(rest, "true"):
		return take(len("true"), booleanValue, lua.LTrue)
	case strings.HasPrefix(rest, "false"):
		return take(len("false"), booleanValue, lua.LFalse)
	case strings.HasPrefix(rest, "null"):
		return take(len("null"), nullValue, vm.Null)
	}
	// By default a number may have any form that C accepts, as in Redis.
	allowsAnyForm := d.decodeInvalidNumbers == on
	if n, length := numeral.ParsePrefix(rest); length > 0 && rest[0] != '.' && (allowsAnyForm || !isInvalidNumber(rest)) {
		return take(length, numberValue, lua.LNumber(n))
	}
	if rest[0] == '-' || isDigit(rest[0]) || rest[0] == '+' && allowsAnyForm {
		return take(0, "invalid number", nil)
	}
	return take(0, "invalid token", nil)
}

// isInvalidNumber reports whether the number that text starts with is one that Redis knows JSON to
// forbid. That is a hexadecimal number, inf, nan, or a number with a plus sign or a leading zero.
func isInvalidNumber(text string) bool {
	text = strings.TrimPrefix(text, "-")
	if len(text) > 1 && text[0] == '0' {
		return text[1] == 'x' || text[1] == 'X' || isDigit(text[1])
	}
	return !isDigit(text[0]) && text[0] != '.'
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

func (d *decoder) scanString() token {
	start := d.offset
	d.offset++
	// This buffer needs no charge, because it is no longer than the source text, which has already
	// been charged.
	var unescaped []byte
	for {
		d.machine.Poll()
		rest := d.text[d.offset:]
		plain := strings.IndexAny(rest, "\"\\\x00")
		if plain < 0 {
			return token{kind: "unexpected end of string", offset: len(d.text)}
		}
		d.offset += plain
		switch rest[plain] {
		case 0:
			return token{kind: "unexpected end of string", offset: d.offset}
		case '"':
			d.offset++
			return token{stringValue, start, d.machine.Join(string(unescaped), rest[:plain])}
		}
		r, length, problem := readEscape(rest[plain:])
		if problem != "" {
			return token{kind: problem, offset: d.offset}
		}
		unescaped = utf8.AppendRune(append(unescaped, rest[:plain]...), r)
		d.offset += length
	}
}

const unicodeEscapeBytes = len(`\u0000`)

func readEscape(text string) (r rune, length int, problem string) {
	if !strings.HasPrefix(text, `\u`) {
		if len(text) > 1 {
			if i := strings.IndexByte(escapeLetters, text[1]); i >= 0 {
				return rune(escapedBytes[i]), 2, ""
			}
		}
		return 0, 0, "invalid escape code"
	}
	r, ok := readCodeUnit(text)
	if ok && !utf16.IsSurrogate(r) {
		return r, unicodeEscapeBytes, ""
	}
	if ok {
		low, _ := readCodeUnit(text[unicodeEscapeBytes:])
		r = utf16.DecodeRune(r, low)
		if r != utf8.RuneError {
			return r, 2 * unicodeEscapeBytes, ""
		}
	}
	return 0, 0, "invalid unicode escape code"
}

func readCodeUnit(text string) (unit rune, ok bool) {
	if len(text) < unicodeEscapeBytes || !strings.HasPrefix(text, `\u`) {
		return 0, false
	}
	n, err := strconv.ParseUint(text[2:unicodeEscapeBytes], 16, 16)
	return rune(n), err == nil
}
