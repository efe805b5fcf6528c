package names

// A table has a limited number of patterns, because storing a name searches them all. The first
// openPatterns go to any pattern that occurs twice within a short time, which keeps out one-off names
// such as "ada1815". The others are kept for patterns that many names have. Otherwise rare patterns
// that come first, as they may when a board is rebuilt in order, would lock the main pattern out.
const (
	openPatterns, maxPatterns = 64, 128
	// A pattern is common once it has been refused this often, and for this share of the table's names.
	minCommonNames, commonShare = 256, 16
)

// recentPatterns counts the names of patterns that have no format yet, indexed by the pattern's hash.
type recentPatterns [16]struct{ hash, names uint32 }

// admitsPattern notes a name whose pattern has no format, and reports whether the pattern gets one.
func (t *Table) admitsPattern(prefix []byte, id idFormat) bool {
	hash, patterns := uint32(t.Hash(prefix))+uint32(id.textLen), t.countPatterns()
	recent := &t.recentPatterns[hash%uint32(len(t.recentPatterns))]
	if recent.hash != hash {
		// Each name votes against the pattern that holds its place, so a common pattern outlasts rare ones.
		if patterns >= openPatterns && recent.names > 1 {
			recent.names--
			return false
		}
		recent.hash, recent.names = hash, 0
	}
	recent.names++
	if patterns < openPatterns {
		return recent.names > 1
	}
	if patterns >= maxPatterns || int(recent.names) < max(minCommonNames, t.length/commonShare) {
		return false
	}
	recent.names = 1
	return true
}

func (r *records) countPatterns() (n int) {
	for i := range r.classes {
		if !r.classes[i].IsPlain() {
			n++
		}
	}
	return n
}
