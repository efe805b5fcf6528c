// Package memory measures the memory of this process, and reads and writes sizes as Redis does.
package memory

import (
	"fmt"
	"os"
	"runtime/metrics"

	"rankd/engine"
)

// Used is the memory that holds data and buffers: the slabs, and what the Go
// collector last found alive.
func Used() int { return engine.MappedBytes() + readMetric("/gc/heap/live:bytes") }

// Resident is the physical memory of the process. It is 0 outside Linux.
func Resident() int {
	statm, _ := os.ReadFile("/proc/self/statm")
	var totalPages, residentPages int
	_, _ = fmt.Sscan(string(statm), &totalPages, &residentPages)
	return residentPages * os.Getpagesize()
}

func readMetric(name string) int {
	samples := []metrics.Sample{{Name: name}}
	metrics.Read(samples)
	return int(samples[0].Value.Uint64())
}
