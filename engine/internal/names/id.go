package names

import (
	"bytes"
	"slices"
)

// The members of most boards end in an ID: a decimal number as in "user:000123", a UUID or a hex string.
// A pattern is a prefix together with the format of the ID. It is stored once, and each name is stored
// only as the code of its ID, which is the ID's number in binary.
const (
	maxPrefixBytes = 64
	// MaxNumberedBytes is the length of the longest name that is stored as a number.
	MaxNumberedBytes = maxPrefixBytes + maxHexDigits
	// MaxCodeBytes is the length of the longest code.
	MaxCodeBytes = maxHexDigits / groupDigits * groupBytes
	// CodeStepBytes divides the length of every code.
	CodeStepBytes = groupBytes
)

type notation uint8

const (
	noID notation = iota
	decimal
	hex // This also serves for decimal numbers that have too many digits for 64 bits.
	uuid
)

// idFormat says how an ID is written.
type idFormat struct {
	notation notation
	letters  letterCase
	textLen  uint8
}

// splitID splits a name into a prefix and an ID, and appends the ID's code to code. The format is
// zero if the name does not end in an ID.
func splitID(name, code []byte) (prefix []byte, f idFormat, extended []byte) {
	if len(name) > MaxNumberedBytes {
		return nil, idFormat{}, nil
	}
	if at := len(name) - uuidLen; at >= 0 && at <= maxPrefixBytes && (*uuidText)(name[at:]).hasDashes() {
		text := (*uuidText)(name[at:])
		extended = text.appendCode(code)
		for _, letters := range [...]letterCase{lowerCase, upperCase} {
			if text.equals(extended[len(code):], letters) {
				return name[:at], idFormat{uuid, letters, uuidLen}, extended
			}
		}
	}
	prefix, digits, number := splitNumber(name)
	f = trailingHex(name, digits)
	if f.notation == hex {
		at := len(name) - int(f.textLen)
		prefix, extended = name[:at], appendHexCode(code, name[at:])
	} else if digits > 0 {
		f, extended = idFormat{notation: decimal, textLen: uint8(digits)}, appendDecimalCode(code, number)
	}
	if len(prefix) > maxPrefixBytes {
		return nil, idFormat{}, nil
	}
	return prefix, f, extended
}

// trailingHex returns the format of the hex ID at the end of a name, or zero if it has none.
// decimalDigits is the number of digits that splitNumber found.
//
// A hex ID takes precedence over the decimal digits at its end. Otherwise its first digits would count
// as a prefix, and random IDs would use up the limited number of patterns.
func trailingHex(name []byte, decimalDigits int) idFormat {
	before := name[:len(name)-decimalDigits]
	if len(before) == 0 || !lowerCase.isHexDigit(before[len(before)-1]|lowerCaseBit) {
		return idFormat{}
	}
	letters, digits := lowerCase, lowerCase.countTrailingDigits(name)
	if digits < len(name) && upperCase.isHexDigit(name[len(name)-digits-1]) {
		if upperDigits := upperCase.countTrailingDigits(name); upperDigits > digits {
			letters, digits = upperCase, upperDigits
		}
	}
	start := len(name) - digits
	if digits < groupDigits || digits > maxHexDigits {
		return idFormat{}
	}
	// In a name such as "device00000123" the hex letters are only the end of a word.
	if decimalDigits > 0 && start > 0 && isLetter(name[start-1]) && !slices.ContainsFunc(before[start:], isDigit) {
		return idFormat{}
	}
	return idFormat{hex, letters, uint8(digits)}
}

const lowerCaseBit = 'a' - 'A'

func isLetter(c byte) bool { return (c|lowerCaseBit)-'a' < 26 }

// put writes the ID of a code into text, which must have the format's length.
func (f idFormat) put(text, code []byte) {
	switch f.notation {
	case decimal:
		putDecimal(text, decimalOf(code))
	case uuid:
		(*uuidText)(text).put(code, f.letters)
	default:
		f.letters.putHex(text, code)
	}
}

// equals reports whether text, which must have the format's length, is the ID of a code.
func (f idFormat) equals(text, code []byte) bool {
	switch f.notation {
	case decimal:
		_, digits, number := splitNumber(text)
		return digits == len(text) && number == decimalOf(code)
	case uuid:
		return (*uuidText)(text).equals(code, f.letters)
	default:
		return f.letters.equalsHex(text, code)
	}
}

// Pattern is a pattern in the form of bytes, for a small collection that stores one pattern in front
// of its names. It holds the three bytes of an idFormat, and then the prefix. An empty Pattern matches
// no name.
//
// The length of a decimal ID is a minimum here, so that one pattern covers "p7" and "p1234".
type Pattern []byte

const (
	idFormatBytes = 3
	// MaxPatternBytes is the length of the longest Pattern.
	MaxPatternBytes = idFormatBytes + maxPrefixBytes
)

// PatternOf builds the pattern of a name in buffer. The pattern is empty if the name has no ID.
func PatternOf(name, buffer []byte) Pattern {
	var code [MaxCodeBytes]byte
	prefix, f, _ := splitID(name, code[:0])
	if f.notation == noID {
		return nil
	}
	if f.notation == decimal && name[len(prefix)] != '0' {
		f.textLen = 1
	}
	return append(append(buffer[:0], byte(f.notation), byte(f.letters), f.textLen), prefix...)
}

func (p Pattern) format() idFormat { return idFormat{notation(p[0]), letterCase(p[1]), p[2]} }

// Encode builds the code of a name in buffer, and reports whether the name matches the pattern.
func (p Pattern) Encode(name, buffer []byte) (code []byte, matches bool) {
	if len(p) == 0 || !bytes.HasPrefix(name, p[idFormatBytes:]) {
		return nil, false
	}
	f, text := p.format(), name[len(p)-idFormatBytes:]
	switch {
	case len(text) < int(f.textLen):
		return nil, false
	case f.notation == decimal:
		_, digits, number := splitNumber(text)
		return appendDecimalCode(buffer[:0], number), digits == len(text) && (digits == int(f.textLen) || text[0] != '0')
	case len(text) > int(f.textLen):
		return nil, false
	case f.notation == uuid:
		code = (*uuidText)(text).appendCode(buffer[:0])
	default:
		code = appendHexCode(buffer[:0], text)
	}
	return code, f.equals(text, code)
}

// NameLen is the length of the name that a code stands for.
func (p Pattern) NameLen(code []byte) int {
	f := p.format()
	textLen := int(f.textLen)
	if f.notation == decimal {
		for number := decimalOf(code); number >= powersOfTen[textLen]; {
			textLen++
		}
	}
	return len(p) - idFormatBytes + textLen
}

// AppendName appends the name that a code stands for.
func (p Pattern) AppendName(buffer, code []byte) []byte {
	start, nameLen := len(buffer), p.NameLen(code)
	buffer = slices.Grow(buffer, nameLen)[:start+nameLen]
	prefixLen := copy(buffer[start:], p[idFormatBytes:])
	p.format().put(buffer[start+prefixLen:], code)
	return buffer
}
