package main

import (
	"slices"
	"time"
)

// A result is all that was measured on one server.
type result struct {
	server   string
	loadTime time.Duration
	// loadedBytes and finalBytes are resident memory after the load and after all runs.
	loadedBytes int64
	finalBytes  int64
	// samples holds one sample for each round, by workload name.
	samples map[string][]sample
	mix     []time.Duration // sorted
}

// A summary holds each figure's median over the rounds, and the range of the rate.
type summary struct {
	median           sample
	minRate, maxRate float64
}

func (r result) summarize(w workload) summary {
	var rates, p50s, p99s, cpus, clientCPUs, firstCPUs []float64
	for _, s := range r.samples[w.name] {
		rates = append(rates, s.requestsPerSecond)
		p50s, p99s = append(p50s, s.p50Millis), append(p99s, s.p99Millis)
		cpus, clientCPUs, firstCPUs = append(cpus, s.cpuMicros), append(clientCPUs, s.clientMicros), append(firstCPUs, s.firstMicros)
	}
	return summary{
		median: sample{
			requestsPerSecond: median(rates), p50Millis: median(p50s), p99Millis: median(p99s),
			cpuMicros: median(cpus), clientMicros: median(clientCPUs), firstMicros: median(firstCPUs),
		},
		minRate: slices.Min(rates),
		maxRate: slices.Max(rates),
	}
}

func median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

// A peerRatio compares rankd with whichever peer is the hardest to beat.
type peerRatio struct {
	peer  result
	ratio float64
}

func speedRatio(w workload, rankd result, peers []result) peerRatio {
	rate := func(r result) float64 {
		if w.byCPU && hasProcessFigures {
			return 1 / r.summarize(w).median.cpuMicros
		}
		return r.summarize(w).median.requestsPerSecond
	}
	fastest := peers[0]
	for _, p := range peers[1:] {
		if rate(p) > rate(fastest) {
			fastest = p
		}
	}
	ratio := rate(rankd) / rate(fastest)
	return peerRatio{peer: fastest, ratio: ratio}
}

// memoryRatio returns rankd's worst ratio to any peer, after the load or after all runs.
func memoryRatio(rankd result, peers []result) peerRatio {
	var worst peerRatio
	for _, p := range peers {
		ratio := max(float64(rankd.loadedBytes)/float64(p.loadedBytes), float64(rankd.finalBytes)/float64(p.finalBytes))
		if ratio > worst.ratio {
			worst = peerRatio{peer: p, ratio: ratio}
		}
	}
	return worst
}
