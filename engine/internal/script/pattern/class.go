package pattern

import "strings"

// cutClass splits off the first item of pattern that matches a single byte: a literal, a dot, an
// escape or a set.
func (m *Matcher) cutClass(pattern string) (class, rest string) {
	length := 1
	switch pattern[0] {
	case '%':
		length = 2
		if len(pattern) < length {
			m.Host.Errorf("malformed pattern (ends with '%%')")
		}
	case '[':
		length = m.setLength(pattern)
	}
	return pattern[:length], pattern[length:]
}

func (m *Matcher) setLength(pattern string) int {
	first := 1
	if strings.HasPrefix(pattern, "[^") {
		first = 2
	}
	for i := first; i < len(pattern); i++ {
		if pattern[i] == '%' {
			i++
		} else if pattern[i] == ']' && i > first {
			return i + 1
		}
	}
	m.Host.Errorf("malformed pattern (missing ']')")
	return 0
}

func inClass(class string, c byte) bool {
	switch class[0] {
	case '.':
		return true
	case '%':
		return inEscape(class[1], c)
	case '[':
		members, negated := strings.CutPrefix(class[1:len(class)-1], "^")
		return inSet(members, c) != negated
	}
	return class[0] == c
}

func inSet(members string, c byte) bool {
	for members != "" {
		var found bool
		switch {
		case len(members) > 1 && members[0] == '%':
			found, members = inEscape(members[1], c), members[2:]
		case len(members) > 2 && members[1] == '-':
			found, members = members[0] <= c && c <= members[2], members[3:]
		default:
			found, members = members[0] == c, members[1:]
		}
		if found {
			return true
		}
	}
	return false
}

// inEscape matches c against a class such as %a, in the C locale. An upper-case name negates the
// class.
func inEscape(name, c byte) bool {
	var found bool
	switch toLower(name) {
	case 'a':
		found = isLetter(c)
	case 'c':
		found = c < ' ' || c == 0x7f
	case 'd':
		found = isDigit(c)
	case 'l':
		found = isLetter(c) && !isUpper(c)
	case 'p':
		found = ' ' < c && c < 0x7f && !isLetter(c) && !isDigit(c)
	case 's':
		found = c == ' ' || '\t' <= c && c <= '\r'
	case 'u':
		found = isUpper(c)
	case 'w':
		found = isLetter(c) || isDigit(c)
	case 'x':
		found = isDigit(c) || 'a' <= toLower(c) && toLower(c) <= 'f'
	case 'z':
		found = c == 0
	default:
		return name == c
	}
	return found != isUpper(name)
}

func isDigit(c byte) bool  { return '0' <= c && c <= '9' }
func isUpper(c byte) bool  { return 'A' <= c && c <= 'Z' }
func isLetter(c byte) bool { return isUpper(c) || 'a' <= c && c <= 'z' }

func toLower(c byte) byte {
	if isUpper(c) {
		return c + 'a' - 'A'
	}
	return c
}
