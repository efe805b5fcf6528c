package slot

import (
	"fmt"
	"iter"
	"math/bits"
	"strconv"
	"strings"
)

const wordBits = 64

// Set is a set of slots. The zero value is empty, and two sets compare with ==.
// As text it is a list such as "0-99,512".
type Set struct{ words [Count / wordBits]uint64 }

// Range returns the slots from first to last, inclusive.
func Range(first, last int) (s Set) {
	s.AddRange(first, last)
	return s
}

// AddRange puts the slots from first to last in the set.
func (s *Set) AddRange(first, last int) {
	for n := first; n <= last; {
		run := min(wordBits-n%wordBits, last-n+1)
		s.words[n/wordBits] |= ^uint64(0) >> (wordBits - run) << (n % wordBits)
		n += run
	}
}

// Add puts a slot in the set.
func (s *Set) Add(n int) { s.words[n/wordBits] |= 1 << (n % wordBits) }

// Has reports whether a slot is in the set.
func (s *Set) Has(n int) bool { return s.words[n/wordBits]&(1<<(n%wordBits)) != 0 }

// Len counts the slots.
func (s Set) Len() (n int) {
	for _, word := range s.words {
		n += bits.OnesCount64(word)
	}
	return n
}

// Union returns the slots of either set.
func (s Set) Union(other Set) Set {
	for i := range s.words {
		s.words[i] |= other.words[i]
	}
	return s
}

// Intersect returns the slots of both sets.
func (s Set) Intersect(other Set) Set {
	for i := range s.words {
		s.words[i] &= other.words[i]
	}
	return s
}

// Without returns the slots that the other set lacks.
func (s Set) Without(other Set) Set {
	for i := range s.words {
		s.words[i] &^= other.words[i]
	}
	return s
}

// All yields the slots in rising order.
func (s Set) All() iter.Seq[int] {
	return func(yield func(int) bool) {
		for i, word := range s.words {
			for ; word != 0; word &= word - 1 {
				if !yield(i*wordBits + bits.TrailingZeros64(word)) {
					return
				}
			}
		}
	}
}

// Ranges yields the first and the last slot of each run of consecutive slots, in rising order.
func (s Set) Ranges() iter.Seq2[int, int] {
	return func(yield func(first, last int) bool) {
		first := -1
		for n := range s.All() {
			if first < 0 {
				first = n
			}
			if n+1 < Count && s.Has(n+1) {
				continue
			}
			if !yield(first, n) {
				return
			}
			first = -1
		}
	}
}

func (s Set) String() string {
	var runs []string
	for first, last := range s.Ranges() {
		run := strconv.Itoa(first)
		if last > first {
			run += "-" + strconv.Itoa(last)
		}
		runs = append(runs, run)
	}
	return strings.Join(runs, ",")
}

// MarshalText gives what String gives.
func (s Set) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

// UnmarshalText reads what String gives. The runs may overlap and be in any order.
func (s *Set) UnmarshalText(text []byte) error {
	var parsed Set
	if len(text) == 0 {
		*s = parsed
		return nil
	}
	for run := range strings.SplitSeq(string(text), ",") {
		from, to, isRange := strings.Cut(strings.TrimSpace(run), "-")
		if !isRange {
			to = from
		}
		first, firstErr := strconv.Atoi(from)
		last, lastErr := strconv.Atoi(to)
		if firstErr != nil || lastErr != nil || first > last || last >= Count {
			return fmt.Errorf("%.40q is neither a slot nor a range such as 0-99; slots go from 0 to %d", run, Count-1)
		}
		parsed.AddRange(first, last)
	}
	*s = parsed
	return nil
}
