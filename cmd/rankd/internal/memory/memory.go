// Package memory measures the memory of this process, and reads and writes sizes as Redis does.
package memory

import (
	"fmt"
	"os"
	"runtime/debug"
	"runtime/metrics"
)

// Heap returns the bytes of all objects on the Go heap, including garbage.
func Heap() int {
	samples := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}}
	metrics.Read(samples)
	return int(samples[0].Value.Uint64())
}

// Resident returns the bytes of physical memory that the process uses. It returns 0 outside Linux.
func Resident() int {
	statm, _ := os.ReadFile("/proc/self/statm")
	var totalPages, residentPages int
	_, _ = fmt.Sscan(string(statm), &totalPages, &residentPages)
	return residentPages * os.Getpagesize()
}

// PaceCollector limits the garbage to a fifth of a large heap, where Go by default would let the heap
// double. A GOGC in the environment takes precedence.
func PaceCollector() {
	const leastSlackBytes, leastPercent = 48 << 20, 20
	if os.Getenv("GOGC") != "" {
		return
	}
	samples := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/gc/gogc:percent"}}
	metrics.Read(samples)
	percent := min(max(leastSlackBytes*100/max(samples[0].Value.Uint64(), 1)/leastPercent, 1), 100/leastPercent) * leastPercent
	if percent != samples[1].Value.Uint64() { // Setting the percentage stops the world.
		debug.SetGCPercent(int(percent))
	}
}
