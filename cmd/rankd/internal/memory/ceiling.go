package memory

import (
	"math"
	"os"
	"runtime/debug"
	"runtime/metrics"
)

// Ceiling returns the resident memory that a process with this maxmemory stays below. It returns 0 if
// maxmemory is 0.
func Ceiling(maxMemoryBytes int) int {
	if maxMemoryBytes == 0 {
		return 0
	}
	return maxMemoryBytes + maxMemoryBytes/2 + 256<<20
}

// Fragmented returns the bytes of free memory between live objects, which only objects of the same size
// can use.
func Fragmented() int {
	samples := []metrics.Sample{{Name: "/memory/classes/heap/unused:bytes"}}
	metrics.Read(samples)
	return int(samples[0].Value.Uint64())
}

// LimitCollector sets Go's memory limit, so that Go collects garbage before the process exceeds the
// ceiling. A ceiling of 0 means no limit, and mappedBytes is the memory outside the Go heap. A GOMEMLIMIT
// in the environment takes precedence.
func LimitCollector(ceilingBytes, mappedBytes int) {
	const stepBytes = 4 << 20
	if os.Getenv("GOMEMLIMIT") != "" {
		return
	}
	samples := []metrics.Sample{
		{Name: "/gc/gomemlimit:bytes"}, {Name: "/gc/heap/live:bytes"}, {Name: "/memory/classes/heap/unused:bytes"},
		{Name: "/memory/classes/heap/stacks:bytes"}, {Name: "/memory/classes/metadata/other:bytes"},
	}
	metrics.Read(samples)
	current, neededBytes := int(samples[0].Value.Uint64()), 0
	for _, sample := range samples[1:] {
		neededBytes += int(sample.Value.Uint64())
	}
	// Setting the limit stops the world, so a small change is not worth making.
	if limit := collectorLimit(ceilingBytes, mappedBytes, neededBytes); max(limit-current, current-limit) >= stepBytes {
		debug.SetMemoryLimit(int64(limit))
	}
}

// collectorLimit computes Go's memory limit. neededBytes is the memory that no collection can free.
func collectorLimit(ceilingBytes, mappedBytes, neededBytes int) int {
	const programBytes, leastSlackBytes = 24 << 20, 24 << 20
	if ceilingBytes == 0 {
		return math.MaxInt
	}
	// Go starts to collect only after the allocation that passes its limit, which may be a large one.
	marginBytes := programBytes + ceilingBytes/6
	// Under a limit that leaves no slack, the collector would run without pause and free nothing.
	return max(ceilingBytes-mappedBytes-marginBytes, neededBytes+max(leastSlackBytes, neededBytes/16))
}
