package web

import (
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

const (
	zeroWidthJoiner = '\u200d'
	emojiSelector   = '\ufe0f'
	keycap          = '\u20e3'
)

// quoteIfUnclear quotes a text that has something which a reader would not see, such as a line break or
// a space at its end. It also quotes a text that only looks quoted. The escapes are Go's, and names.js reads them.
func quoteIfUnclear(text string) string {
	isUnclear := text == "" || text[0] == '"' || text != strings.TrimSpace(text)
	var quoted strings.Builder
	var previous rune
	for rest := text; rest != ""; {
		// A segment is a letter with its accents. If it is not in its normal form, it looks like one that is.
		segment := rest[:max(1, norm.NFC.NextBoundaryInString(rest, true))]
		isNormal := norm.NFC.IsNormalString(segment)
		for end := len(rest) - len(segment); len(rest) > end; {
			r, size := utf8.DecodeRuneInString(rest)
			next, _ := utf8.DecodeRuneInString(rest[size:])
			isHidden := r == utf8.RuneError && size == 1 || !isNormal && r >= utf8.RuneSelf || isInvisible(r) && !shapesEmoji(previous, r, next)
			if isHidden || r == '"' || r == '\\' {
				escaped := strconv.QuoteToASCII(rest[:size])
				quoted.WriteString(escaped[1 : len(escaped)-1])
			} else {
				quoted.WriteRune(r)
			}
			isUnclear, previous, rest = isUnclear || isHidden, r, rest[size:]
			if isHidden {
				previous = 0
			}
		}
	}
	if isUnclear {
		return `"` + quoted.String() + `"`
	}
	return text
}

// isInvisible includes the letters and symbols that are drawn as a blank.
func isInvisible(r rune) bool {
	const blankBraille, objectReplacement, nullNotehead = '\u2800', '\ufffc', '\U0001d159'
	if r < utf8.RuneSelf {
		return !strconv.IsPrint(r)
	}
	return !strconv.IsPrint(r) || r == blankBraille || r == objectReplacement || r == nullNotehead ||
		unicode.In(r, unicode.Other_Default_Ignorable_Code_Point, unicode.Variation_Selector)
}

// shapesEmoji reports whether an invisible character is part of an emoji, such as a family.
func shapesEmoji(previous, r, next rune) bool {
	switch r {
	case emojiSelector:
		return isPictograph(previous) || next == keycap
	case zeroWidthJoiner:
		return (isPictograph(previous) || previous == emojiSelector) && isPictograph(next)
	}
	return false
}

// isPictograph stands in for Unicode's emoji property, which the standard library lacks.
func isPictograph(r rune) bool {
	return r >= '←' && r != utf8.RuneError && unicode.IsSymbol(r) && !isInvisible(r) || strings.ContainsRune("©®™‼⁉ℹ〰〽", r)
}
