// Package glob matches bytes against the patterns of KEYS, SCAN and PSUBSCRIBE.
//
// The standard library's path.Match treats slashes and malformed classes
// differently, and works on runes.
package glob

// A matcher may take freeSteps, which is about a tenth of a second, and stepsPerByte
// more for each byte of text. Ordinary patterns take one or two steps a byte.
const freeSteps, stepsPerByte = 32 << 20, 32

// Match reports whether text fits pattern. It is false if a Matcher would give up.
func Match(pattern, text []byte) bool {
	m := Matcher{Pattern: pattern}
	return m.Match(text)
}

// Matcher tries one pattern on many texts, in time proportional to their total length.
// It gives up on a pattern that needs more.
type Matcher struct {
	Pattern []byte

	excessSteps int // the steps taken, less those that the texts have paid for
}

// GaveUp reports whether the pattern has taken too long. From then on nothing matches.
func (m *Matcher) GaveUp() bool { return m.excessSteps > freeSteps }

// Match reports whether text fits the pattern.
func (m *Matcher) Match(text []byte) bool {
	const stepsPerText = 256
	if m.GaveUp() {
		return false
	}
	m.excessSteps -= stepsPerText + stepsPerByte*len(text)
	matches, decided := m.backtrack(text, stepsPerText+4*len(text))
	if !decided {
		matches = m.matchRuns(text)
	}
	return matches && !m.GaveUp()
}

// backtrack is quickest for ordinary patterns, and quadratic for some. It stops after maxSteps.
func (m *Matcher) backtrack(text []byte, maxSteps int) (matches, decided bool) {
	// Only the latest star is ever retried: what an earlier one could take, it can too.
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

// matchByte tries c against the element at pattern[p], and returns where the next one starts.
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

// matchClass lets the end of the pattern close a class, as Redis does.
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
