package glob

// run is the part of a pattern between two stars. Each of its elements matches one byte.
type run struct {
	pattern  []byte
	elements int
}

// cutRun splits a pattern at its first star. isLast says that there is none.
func cutRun(pattern []byte) (r run, rest []byte, isLast bool) {
	p := 0
	for ; p < len(pattern) && pattern[p] != '*'; r.elements++ {
		p, _ = matchByte(pattern, p, 0)
	}
	r.pattern = pattern[:p]
	return r, pattern[min(p+1, len(pattern)):], p == len(pattern)
}

// matchRuns never goes back in the text. The first run is tied to its start and the last
// to its end, and the earliest place is the best for each of the others.
func (m *Matcher) matchRuns(text []byte) bool {
	m.excessSteps += 2 * len(m.Pattern)
	for pattern, isFirst := m.Pattern, true; !m.GaveUp(); isFirst = false {
		r, rest, isLast := cutRun(pattern)
		end := r.elements
		switch {
		case r.elements > len(text):
			return false
		case isLast:
			return (!isFirst || r.elements == len(text)) && r.starts(text[len(text)-r.elements:])
		case isFirst && !r.starts(text):
			return false
		case !isFirst && r.elements > 0:
			if end = m.search(r, text); end < 0 {
				return false
			}
		}
		pattern, text = rest, text[end:]
	}
	return false
}

func (r run) starts(text []byte) bool {
	ok := true
	for p, t := 0, 0; ok && p < len(r.pattern); t++ {
		p, ok = matchByte(r.pattern, p, text[t])
	}
	return ok
}

// search returns the end of the run's first match in text, or -1. It is the shift-and
// algorithm, which tries 64 elements in one step.
func (m *Matcher) search(r run, text []byte) (end int) {
	const byteValues, wordBits = 256, 64
	words := (r.elements + wordBits - 1) / wordBits
	m.excessSteps += byteValues * len(r.pattern)
	if m.GaveUp() {
		return -1
	}
	// Bit i of a byte's mask says that element i accepts it.
	masks := make([]uint64, byteValues*words)
	for p, i := 0, 0; i < r.elements; i++ {
		var next int
		for c := range byteValues {
			var ok bool
			if next, ok = matchByte(r.pattern, p, byte(c)); ok {
				masks[c*words+i/wordBits] |= 1 << (i % wordBits)
			}
		}
		p = next
	}
	// Bit i of matched says that the text so far ends with the elements up to i.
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
		if matched[words-1]>>((r.elements-1)%wordBits)&1 != 0 {
			return t + 1
		}
	}
	return -1
}
