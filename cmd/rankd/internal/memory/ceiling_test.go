package memory

import (
	"math"
	"runtime/debug"
	"testing"
)

func TestCollectorLimitFollowsMappedMemoryAndLeavesSlack(t *testing.T) {
	t.Setenv("GOMEMLIMIT", "")
	defer debug.SetMemoryLimit(debug.SetMemoryLimit(-1))
	limitWith := func(ceilingBytes, mappedBytes int) int {
		LimitCollector(ceilingBytes, mappedBytes)
		return int(debug.SetMemoryLimit(-1))
	}
	ceiling := Ceiling(1 << 30)
	empty, half := limitWith(ceiling, 0), limitWith(ceiling, 512<<20)
	if empty >= ceiling || empty < 1<<30 || empty-half != 512<<20 {
		t.Errorf("the limits under a ceiling of %d are %d and %d", ceiling, empty, half)
	}
	if limit := collectorLimit(ceiling, ceiling, 100<<20); limit < 110<<20 {
		t.Errorf("a limit of %d leaves the collector no slack", limit)
	}
	if limit := limitWith(0, 0); limit != math.MaxInt {
		t.Errorf("the limit without a ceiling is %d", limit)
	}
	t.Setenv("GOMEMLIMIT", "1TiB")
	if limit := limitWith(ceiling, 0); limit != math.MaxInt {
		t.Errorf("GOMEMLIMIT was overridden with %d", limit)
	}
}
