package probe

import "math"

// share is the fraction of a board's rows that some parts hold.
//
// A hash of the name picks a row's part, whatever its score. So of any n consecutive rows the parts hold a
// binomial number, and ties and skew make no difference.
type share float64

// A binomial number is outside of this many deviations and rows about once in a million times. The rows
// allow for the long tail of a small share.
const deviations, spareRows = 5, 4

func (s share) margin(n int) float64 {
	return deviations*math.Sqrt(float64(n)*float64(s*(1-s))) + spareRows
}

// most is about the highest offset among the parts' own rows that an offset in the whole board can come to.
func (s share) most(offset int) int {
	if offset < 0 {
		return -s.least(-offset)
	}
	return min(offset, int(float64(offset)*float64(s)+s.margin(offset)))
}

// least is the opposite of most.
func (s share) least(offset int) int {
	if offset < 0 {
		return -s.most(-offset)
	}
	return max(0, int(float64(offset)*float64(s)-s.margin(offset)))
}

// shareOf is for some of a board's parts, which hold some rows.
func (p *Probe) shareOf(parts, allParts, rows int) share {
	if p.total > 0 { // This also holds for a board that has lost a part.
		return share(min(1, float64(rows)/float64(p.total)))
	}
	return share(float64(parts) / float64(allParts))
}

// reach is the most rows that a share needs to give for n rows of the whole board.
func (p *Probe) reach(s share, n int) int {
	if p.isGenerous {
		return n
	}
	return s.most(n)
}
