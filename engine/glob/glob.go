// Package glob matches bytes against the patterns of KEYS, SCAN and PSUBSCRIBE.
//
// The standard library's path.Match is not suitable: it treats slashes and malformed classes
// differently from Redis, and it works on runes.
package glob

// A matcher has a budget of freeSteps, which take about a tenth of a second. Each byte of text adds
// stepsPerByte to the budget. Ordinary patterns take one or two steps for each byte.
const freeSteps, stepsPerByte = 32 << 20, 32

// Match reports whether text matches pattern. It returns false if a Matcher would give up on the
// pattern.
func Match(pattern, text []byte) bool {
	m := Matcher{Pattern: pattern}
	return m.Match(text)
}

// Matcher matches one pattern against many texts, in time proportional to their total length. It
// gives up on a pattern that needs more time than that.
type Matcher struct {
	Pattern []byte

	excessSteps int // the steps taken, minus the budget that the texts have added
}

// GaveUp reports whether the pattern has used up its budget. Once it has, no text matches.
func (m *Matcher) GaveUp() bool { return m.excessSteps > freeSteps }

// Match reports whether text matches the pattern.
func (m *Matcher) Match(text []byte) bool {
	const stepsPerText = 256
	if m.GaveUp() {
		return false
	}
	m.excessSteps -= stepsPerText + stepsPerByte*len(text)
	matches, decided := m.backtrack(text, stepsPerText+4*len(text))
	if !decided {
		matches = m.matchSegments(text)
	}
	return matches && !m.GaveUp()
}

// backtrack is the fastest algorithm for ordinary patterns, but takes quadratic time for some
// others. It stops after maxSteps, and then reports that the match is not decided.
func (m *Matcher) backtrack(text []byte, maxSteps int) (matches, decided bool) {
	// Only the most recent star is ever retried, because it can consume any text that an earlier
	// star could.
	pattern, afterStar, starText := m.Pattern, -1, 0
	p, t, steps := 0, 0, 0
	for t < len(text) && steps < maxSteps {
		if p < len(pattern) && pattern[p] == '*' {
			p, steps = p+1, steps+1
			afterStar, starText = p, t
			continue
		}
		next, ok := matchByte(pattern, p, text[t])
		steps += max(next-p, 1)
		switch {
		case ok:
			p, t = next, t+1
		case afterStar >= 0:
			starText++
			p, t = afterStar, starText
		default:
			m.excessSteps += steps
			return false, true
		}
	}
	for ; t == len(text) && p < len(pattern) && pattern[p] == '*'; p++ {
		steps++
	}
	m.excessSteps += steps
	return p == len(pattern), t == len(text)
}

// matchByte matches c against the element at pattern[p], and returns the index of the next element.
func matchByte(pattern []byte, p int, c byte) (next int, ok bool) {
	switch {
	case p == len(pattern):
		return p, false
	case pattern[p] == '?':
		return p + 1, true
	case pattern[p] == '[':
		return matchClass(pattern, p+1, c)
	case pattern[p] == '\\' && p+1 < len(pattern):
		p++
	}
	return p + 1, pattern[p] == c
}

// matchClass matches c against a class such as [a-z]. As in Redis, the end of the pattern closes an
// unterminated class.
func matchClass(pattern []byte, p int, c byte) (next int, ok bool) {
	negated := p < len(pattern) && pattern[p] == '^'
	if negated {
		p++
	}
	for ; p < len(pattern) && pattern[p] != ']'; p++ {
		low, high := pattern[p], pattern[p]
		if pattern[p] == '\\' && p+1 < len(pattern) {
			p++
			low, high = pattern[p], pattern[p]
		} else if p+2 < len(pattern) && pattern[p+1] == '-' {
			p += 2
			high = pattern[p]
		}
		ok = ok || min(low, high) <= c && c <= max(low, high)
	}
	return min(p+1, len(pattern)), ok != negated
}
