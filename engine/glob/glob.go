// Package glob matches bytes against the patterns of KEYS, SCAN and PSUBSCRIBE.
//
// The standard library's path.Match treats slashes and malformed classes
// differently, and works on runes.
package glob

// Match reports whether text fits pattern, in O(len(pattern) * len(text)) at worst.
func Match(pattern, text []byte) bool {
	// Only the latest star is ever retried: what an earlier one could take, it can too.
	afterStar, starText := -1, 0
	p, t := 0, 0
	for t < len(text) {
		if p < len(pattern) && pattern[p] == '*' {
			p++
			afterStar, starText = p, t
		} else if next, ok := matchByte(pattern, p, text[t]); ok {
			p, t = next, t+1
		} else if afterStar >= 0 {
			starText++
			p, t = afterStar, starText
		} else {
			return false
		}
	}
	for p < len(pattern) && pattern[p] == '*' {
		p++
	}
	return p == len(pattern)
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
