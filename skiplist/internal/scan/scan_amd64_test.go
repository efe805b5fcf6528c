package scan

import "testing"

func TestScansWorkWithoutAVX2(t *testing.T) {
	had := hasAVX2
	t.Cleanup(func() { hasAVX2 = had })
	hasAVX2 = false
	checkEveryLength(t)
}
