// Package pattern matches Lua's patterns. Unlike gopher-lua's matcher it can be
// interrupted, and its memory does not grow with the subject.
package pattern

import "strings"

const (
	maxCaptures = 32
	// maxDepth bounds recursion, which takes one level for each capture and each repeated item.
	maxDepth = 5000
	// stepsPerPoll is large enough to make polling cheap, and small enough to keep it frequent.
	stepsPerPoll = 4096
	noMatch      = -1
)

// Host is the script on whose behalf a match runs.
type Host interface {
	// Poll does not return if the script must stop.
	Poll()
	// Errorf reports a malformed pattern, and does not return.
	Errorf(format string, args ...any)
}

// Capture is a part of the subject, or just a position in it.
type Capture struct {
	Start, End int
	IsPosition bool
	isOpen     bool
}

// Matcher matches one pattern against one subject. As in Lua, it reports a malformed part of the
// pattern only if matching reaches that part.
type Matcher struct {
	Host             Host
	Subject, Pattern string

	captures     []Capture
	depth, steps int
}

// MatchAt matches the pattern starting exactly at start.
func (m *Matcher) MatchAt(start int) (end int, ok bool) {
	m.captures, m.depth = m.captures[:0], 0
	end = m.match(start, m.Pattern)
	return end, end != noMatch
}

// Search finds the first match at or after from.
func (m *Matcher) Search(from int) (start, end int, ok bool) {
	for start = from; start <= len(m.Subject); start++ {
		end, ok = m.MatchAt(start)
		if ok {
			return start, end, true
		}
	}
	return 0, 0, false
}

// CaptureCount returns how many captures the last match made.
func (m *Matcher) CaptureCount() int { return len(m.captures) }

// Capture returns a capture of the last match. The first has index zero.
func (m *Matcher) Capture(index int) Capture {
	if index >= len(m.captures) {
		m.Host.Errorf("invalid capture index")
	}
	if m.captures[index].isOpen {
		m.Host.Errorf("unfinished capture")
	}
	return m.captures[index]
}

func (m *Matcher) countSteps(steps int) {
	m.steps += steps
	if m.steps > stepsPerPoll {
		m.steps = 0
		m.Host.Poll()
	}
}

// match matches the pattern rest at position. It returns the end of the match, or noMatch.
func (m *Matcher) match(position int, rest string) int {
	m.depth++
	if m.depth > maxDepth {
		m.Host.Errorf("pattern too complex")
	}
	m.countSteps(1)
	for rest != "" && position != noMatch {
		position, rest = m.step(position, rest)
	}
	m.depth--
	return position
}

// step matches the first item of rest, and returns the part of the pattern that is left. An item
// that may have to backtrack also matches everything after it, so nothing is left.
func (m *Matcher) step(position int, rest string) (end int, left string) {
	switch {
	case strings.HasPrefix(rest, "()"):
		return m.open(Capture{Start: position, End: position, IsPosition: true}, rest[2:]), ""
	case rest[0] == '(':
		return m.open(Capture{Start: position, isOpen: true}, rest[1:]), ""
	case rest[0] == ')':
		return m.close(position, rest[1:]), ""
	case rest == "$":
		return positionIf(position == len(m.Subject), position), ""
	case strings.HasPrefix(rest, "%b"):
		return m.balanced(position, rest[2:])
	case strings.HasPrefix(rest, "%f"):
		return m.frontier(position, rest[2:])
	case len(rest) > 1 && rest[0] == '%' && isDigit(rest[1]):
		return m.repeatCapture(position, int(rest[1])-'1'), rest[2:]
	}

	class, rest := m.cutClass(rest)
	if rest != "" {
		switch rest[0] {
		case '?':
			return m.longest(position, class, 0, 1, rest[1:]), ""
		case '*':
			return m.longest(position, class, 0, len(m.Subject), rest[1:]), ""
		case '+':
			return m.longest(position, class, 1, len(m.Subject), rest[1:]), ""
		case '-':
			return m.shortest(position, class, rest[1:]), ""
		}
	}
	return positionIf(m.accepts(class, position), position+1), rest
}

func positionIf(matched bool, position int) int {
	if matched {
		return position
	}
	return noMatch
}

func (m *Matcher) accepts(class string, position int) bool {
	m.countSteps(len(class))
	return position < len(m.Subject) && inClass(class, m.Subject[position])
}

func (m *Matcher) longest(position int, class string, fewest, most int, rest string) int {
	count := 0
	for count < most && m.accepts(class, position+count) {
		count++
	}
	for ; count >= fewest; count-- {
		if end := m.match(position+count, rest); end != noMatch {
			return end
		}
	}
	return noMatch
}

func (m *Matcher) shortest(position int, class, rest string) int {
	for ; ; position++ {
		if end := m.match(position, rest); end != noMatch || !m.accepts(class, position) {
			return end
		}
	}
}

func (m *Matcher) open(capture Capture, rest string) int {
	if len(m.captures) == maxCaptures {
		m.Host.Errorf("too many captures")
	}
	m.captures = append(m.captures, capture)
	end := m.match(capture.Start, rest)
	if end == noMatch {
		m.captures = m.captures[:len(m.captures)-1]
	}
	return end
}

func (m *Matcher) close(position int, rest string) int {
	i := len(m.captures) - 1
	for i >= 0 && !m.captures[i].isOpen {
		i--
	}
	if i < 0 {
		m.Host.Errorf("invalid pattern capture")
	}
	m.captures[i].End, m.captures[i].isOpen = position, false
	end := m.match(position, rest)
	m.captures[i].isOpen = end == noMatch
	return end
}

func (m *Matcher) repeatCapture(position, index int) int {
	if index < 0 || index >= len(m.captures) || m.captures[index].isOpen {
		m.Host.Errorf("invalid capture index")
	}
	capture := m.captures[index]
	text := m.Subject[capture.Start:capture.End]
	m.countSteps(1 + len(text))
	return positionIf(!capture.IsPosition && strings.HasPrefix(m.Subject[position:], text), position+len(text))
}

func (m *Matcher) balanced(position int, rest string) (end int, left string) {
	if len(rest) < 2 {
		m.Host.Errorf("unbalanced pattern")
	}
	if !strings.HasPrefix(m.Subject[position:], rest[:1]) {
		return noMatch, ""
	}
	unclosed := 1
	for end = position + 1; end < len(m.Subject) && unclosed > 0; end++ {
		m.countSteps(1)
		switch m.Subject[end] {
		case rest[1]:
			unclosed--
		case rest[0]:
			unclosed++
		}
	}
	return positionIf(unclosed == 0, end), rest[2:]
}

func (m *Matcher) frontier(position int, rest string) (end int, left string) {
	if !strings.HasPrefix(rest, "[") {
		m.Host.Errorf("missing '[' after '%%f' in pattern")
	}
	class, rest := m.cutClass(rest)
	m.countSteps(len(class))
	var before, after byte
	if position > 0 {
		before = m.Subject[position-1]
	}
	if position < len(m.Subject) {
		after = m.Subject[position]
	}
	return positionIf(!inClass(class, before) && inClass(class, after), position), rest
}
