package web

import (
	"math"
	"strconv"
)

// usualRange returns the lowest and the highest score that is not an outlier. An outlier would otherwise
// squeeze all other scores into one bin.
func (b boardScores) usualRange() (low, high float64, err error) {
	const reach = 1.5 // Tukey's factor. Around the middle 80% it keeps five deviations of a normal distribution.
	low, high, err = b.core()
	if err != nil {
		return 0, 0, err
	}
	margin := reach * (high - low)
	first, last, err := b.placesWithin(max(low-margin, -math.MaxFloat64), min(high+margin, math.MaxFloat64))
	if err != nil || first > last {
		return low, high, err
	}
	ends, err := b.at(first, last)
	if err != nil {
		return 0, 0, err
	}
	return min(low, finite(ends[0], low)), max(high, finite(ends[1], high)), nil
}

// core returns the range of the middle 80% of the finite scores. If those all tie, it takes in more of them.
func (b boardScores) core() (low, high float64, err error) {
	first, last, err := b.placesWithin(-math.MaxFloat64, math.MaxFloat64)
	if err != nil || first > last {
		return 0, 0, err
	}
	count := last - first + 1
	leastCut := int64(1)
	if count < 4 { // So few scores do not tell which of them is unusual.
		leastCut = 0
	}
	var places []int64
	for _, cut := range []int64{count / 10, count / 100, count / 1000, 0} {
		places = append(places, first+max(cut, leastCut), last-max(cut, leastCut))
	}
	scores, err := b.at(places...)
	for i := 0; i < len(scores) && low == high; i += 2 {
		low = finite(scores[i], 0)
		high = max(low, finite(scores[i+1], low))
	}
	return low, high, err
}

// placesWithin returns the first and the last place whose score is in a range.
func (b boardScores) placesWithin(low, high float64) (first, last int64, err error) {
	outside, err := b.count(scoreRange{"-inf", "(" + exactText(low)}, scoreRange{"(" + exactText(high), "+inf"})
	if err != nil {
		return 0, 0, err
	}
	return outside[0], b.size - 1 - outside[1], nil
}

// finite parses a score. It returns the fallback if a change of the board has left no finite score at the place.
func finite(score string, fallback float64) float64 {
	if n, err := strconv.ParseFloat(score, 64); err == nil && !math.IsInf(n, 0) {
		return n
	}
	return fallback
}

func exactText(n float64) string {
	if size := math.Abs(n); size == 0 || 1e-4 <= size && size < 1e18 {
		return strconv.FormatFloat(n, 'f', -1, 64)
	}
	return strconv.FormatFloat(n, 'g', -1, 64)
}

// binEdges divides a range at round numbers, so that integer scores do not fall unevenly into the bins.
// A range that is too narrow or too wide for that gets one bin.
func binEdges(low, high float64) (edges []string) {
	const mostBins = 48
	step := math.Pow(10, math.Floor(math.Log10((high-low)/mostBins)))
	for _, factor := range []float64{2, 2.5, 2} {
		if (high-low)/step > mostBins {
			step *= factor
		}
	}
	if low == math.Trunc(low) && high == math.Trunc(high) {
		step = max(step, 1)
	}
	// Fifteen digits drop the error of the multiplication, as in 0.30000000000000004.
	edgeAt := func(i float64) float64 { return finite(strconv.FormatFloat(i*step, 'g', 15, 64), math.NaN()) }
	first := math.Floor(low / step)
	if edgeAt(first) > low {
		first--
	}
	for i := 0.0; low < high && edgeAt(first) <= low && i <= mostBins+2 && edgeAt(first+i) < edgeAt(first+i+1); i++ {
		edges = append(edges, exactText(edgeAt(first+i)))
		if edgeAt(first+i) > high {
			return edges
		}
	}
	return []string{exactText(low), exactText(high)}
}
