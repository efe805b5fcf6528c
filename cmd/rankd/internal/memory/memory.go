// Package memory measures the memory of this process, and reads and writes sizes as Redis does.
package memory

import (
	"fmt"
	"os"
	"runtime/metrics"
)

// Heap is what the Go heap holds now, garbage included.
func Heap() int {
	samples := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}}
	metrics.Read(samples)
	return int(samples[0].Value.Uint64())
}

// Resident is the physical memory of the process. It is 0 outside Linux.
func Resident() int {
	statm, _ := os.ReadFile("/proc/self/statm")
	var totalPages, residentPages int
	_, _ = fmt.Sscan(string(statm), &totalPages, &residentPages)
	return residentPages * os.Getpagesize()
}
