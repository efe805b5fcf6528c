package rows

import (
	"math"
	"regexp"
	"strconv"
	"strings"
)

var totalLabel = regexp.MustCompile(`(?i)total|^sum|^som|gesamt|toplam|razem|итог|всего|合計|合计|总计|総計|합계`)

// totalDetector recognises a spreadsheet's row of totals, which would otherwise become the best player.
type totalDetector struct {
	choice string // skip, keep or empty
	sum    float64
	rows   int
	// skippedSum is the sum of the scores of bad rows, which a spreadsheet counts too.
	skippedSum float64
}

func (t *totalDetector) skips(row Row) (bool, error) {
	score := row.Score
	if row.Fields != "" {
		first, _, _ := strings.Cut(row.Fields, ",")
		score, _ = strconv.ParseFloat(first, 64) // readFields has checked it.
	}
	equals := func(sum float64) bool { return math.Abs(score-sum) < 1e-6*math.Abs(score) }
	isTotal := t.rows > 1 && (equals(t.sum) || equals(t.sum+t.skippedSum)) && totalLabel.MatchString(row.Member)
	switch {
	case !isTotal || t.choice == "keep":
		t.sum, t.rows = t.sum+score, t.rows+1
		return false, nil
	case t.choice == "skip":
		return true, nil
	}
	return false, doubtf("%.60q looks like the total of the rows above; give --total-row skip or --total-row keep", row.Member)
}
