package main

import (
	"testing"
	"time"
)

func TestRunsAreSizedInWholePipelines(t *testing.T) {
	w := workload{pipeline: 32, connections: 50}
	for rate, want := range map[float64]int{1: 1600, 1000: 3200, 100_000: 400_000} {
		if got := w.requestsLasting(4*time.Second, rate); got != want {
			t.Errorf("at %v/s: got %d, want %d", rate, got, want)
		}
	}
}
