package rows

import (
	"fmt"
	"math"
	"regexp"
)

var totalLabel = regexp.MustCompile(`(?i)total|^sum|^som|gesamt|toplam|razem|итог|всего|合計|合计|总计|総計|합계`)

// totalDetector recognises a spreadsheet's row of totals, which would otherwise become the best player.
type totalDetector struct {
	choice string // skip, keep or empty
	sum    float64
	rows   int
}

func (t *totalDetector) skips(row Row) (bool, error) {
	isTotal := t.rows > 1 && math.Abs(row.Score-t.sum) < 1e-6*math.Abs(row.Score) && totalLabel.MatchString(row.Member)
	switch {
	case !isTotal || t.choice == "keep":
		t.sum, t.rows = t.sum+row.Score, t.rows+1
		return false, nil
	case t.choice == "skip":
		return true, nil
	}
	return false, fmt.Errorf("%.60q looks like the total of the rows above; give --total-row skip or --total-row keep", row.Member)
}
