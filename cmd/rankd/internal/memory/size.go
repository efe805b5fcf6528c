package memory

import (
	"fmt"
	"math"
	"strconv"
	"strings"
)

var unitBytes = map[string]int{"": 1, "b": 1, "k": 1e3, "kb": 1 << 10, "m": 1e6, "mb": 1 << 20, "g": 1e9, "gb": 1 << 30}

// Parse reads a size such as 512mb. As in Redis, k is 1000 and kb is 1024.
func Parse(text string) (sizeBytes int, ok bool) {
	lowered := strings.ToLower(text)
	digits := strings.TrimRight(lowered, "bkmg")
	n, err := strconv.Atoi(digits)
	unit := unitBytes[lowered[len(digits):]]
	if err != nil || n < 0 || unit == 0 || n > math.MaxInt/unit {
		return 0, false
	}
	return n * unit, true
}

// Format returns a size in the human-readable form that INFO uses.
func Format(sizeBytes int) string {
	if sizeBytes < 1<<10 {
		return fmt.Sprint(sizeBytes, "B")
	}
	size, units := float64(sizeBytes)/1024, "KMGTPE"
	for ; size >= 1024; size /= 1024 {
		units = units[1:]
	}
	return fmt.Sprintf("%.2f%c", size, units[0])
}
