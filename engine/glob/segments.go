package glob

// segment is the part of a pattern between two stars. Each of its elements matches one byte.
type segment struct {
	pattern  []byte
	elements int
}

// cutSegment splits a pattern at its first star. isLast is true if the pattern has no star.
func cutSegment(pattern []byte) (s segment, rest []byte, isLast bool) {
	p := 0
	for ; p < len(pattern) && pattern[p] != '*'; s.elements++ {
		p, _ = matchByte(pattern, p, 0)
	}
	s.pattern = pattern[:p]
	return s, pattern[min(p+1, len(pattern)):], p == len(pattern)
}

// matchSegments matches without backtracking. The first segment must match at the start of the
// text, and the last segment at its end. For each of the others, the earliest match is always the
// best choice.
func (m *Matcher) matchSegments(text []byte) bool {
	m.excessSteps += 2 * len(m.Pattern)
	for pattern, isFirst := m.Pattern, true; !m.GaveUp(); isFirst = false {
		s, rest, isLast := cutSegment(pattern)
		end := s.elements
		switch {
		case s.elements > len(text):
			return false
		case isLast:
			return (!isFirst || s.elements == len(text)) && s.matchesPrefix(text[len(text)-s.elements:])
		case isFirst && !s.matchesPrefix(text):
			return false
		case !isFirst && s.elements > 0:
			end = m.search(s, text)
			if end < 0 {
				return false
			}
		}
		pattern, text = rest, text[end:]
	}
	return false
}

func (s segment) matchesPrefix(text []byte) bool {
	ok := true
	for p, t := 0, 0; ok && p < len(s.pattern); t++ {
		p, ok = matchByte(s.pattern, p, text[t])
	}
	return ok
}

// search returns the end of the segment's first match in text, or -1 if there is none. It uses the
// shift-and algorithm, which tests 64 elements in one step.
func (m *Matcher) search(s segment, text []byte) (end int) {
	const byteValues, wordBits = 256, 64
	words := (s.elements + wordBits - 1) / wordBits
	m.excessSteps += byteValues * len(s.pattern)
	if m.GaveUp() {
		return -1
	}
	// Bit i of a byte's mask is set if element i accepts that byte.
	masks := make([]uint64, byteValues*words)
	for p, i := 0, 0; i < s.elements; i++ {
		var next int
		for c := range byteValues {
			var ok bool
			next, ok = matchByte(s.pattern, p, byte(c))
			if ok {
				masks[c*words+i/wordBits] |= 1 << (i % wordBits)
			}
		}
		p = next
	}
	// Bit i of matched is set if the text so far ends with a match of elements 0 to i.
	matched := make([]uint64, words)
	for t, c := range text {
		m.excessSteps += words
		if m.GaveUp() {
			break
		}
		carry := uint64(1)
		for w, mask := range masks[int(c)*words:][:words] {
			matched[w], carry = (matched[w]<<1|carry)&mask, matched[w]>>(wordBits-1)
		}
		if matched[words-1]>>((s.elements-1)%wordBits)&1 != 0 {
			return t + 1
		}
	}
	return -1
}
