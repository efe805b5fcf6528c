package metrics

import (
	"math/bits"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
)

// The bounds that Prometheus gets double from 25 µs to 105 s. The console shows one bound as a
// percentile, so each doubling is divided into eight steps, and a bound is at most an eighth too high.
const (
	firstBound  = 25 * time.Microsecond
	doublings   = 22
	stepBits    = 3
	steps       = 1 << stepBits
	firstStep   = firstBound / steps
	lastBucket  = (doublings + 1) * steps // holds the requests above the last bound
	latencyHelp = "Time from the arrival of a command or pipeline to its replies, except for those that block."
)

var latencyDesc = prometheus.NewDesc("rankd_request_duration_seconds", latencyHelp, nil, nil)

// latencyHistogram counts requests by their duration. It is safe for concurrent use.
type latencyHistogram struct {
	counts           [lastBucket + 1]atomic.Uint64
	totalNanoseconds atomic.Uint64
}

// bucketOf returns the first bucket whose bound is not below a duration.
func bucketOf(took time.Duration) int {
	units := uint64(max(took-1, 0) / firstStep)
	shift := max(bits.Len64(units)-stepBits-1, 0)
	return min(shift*steps+int(units>>shift), lastBucket)
}

func boundOf(bucket int) time.Duration {
	shift := max(bucket/steps-1, 0)
	return time.Duration(bucket-shift*steps+1) << shift * firstStep
}

// Describe implements prometheus.Collector.
func (h *latencyHistogram) Describe(out chan<- *prometheus.Desc) { out <- latencyDesc }

// Collect implements prometheus.Collector.
func (h *latencyHistogram) Collect(out chan<- prometheus.Metric) {
	cumulative, total := map[float64]uint64{}, uint64(0)
	for bucket := range h.counts {
		total += h.counts[bucket].Load()
		if bucket%steps == steps-1 {
			// Doubling a float keeps the labels, such as 0.0016, that stored series have.
			cumulative[firstBound.Seconds()*float64(int(1)<<(bucket/steps))] = total
		}
	}
	out <- prometheus.MustNewConstHistogram(latencyDesc, total, float64(h.totalNanoseconds.Load())/float64(time.Second), cumulative)
}

// ObserveRequest records the time that a pipeline took.
func (m *Metrics) ObserveRequest(took time.Duration) {
	m.requests.counts[bucketOf(took)].Add(1)
	m.requests.totalNanoseconds.Add(uint64(max(took, 0)))
}

// Bucket counts the requests that took at most some time, and longer than the bucket before allows.
type Bucket struct {
	// Seconds is nil in the last bucket, which has no bound. JSON has no infinity.
	Seconds *float64 `json:"seconds"`
	Count   uint64   `json:"count"`
}

// Latencies is the histogram of requests since the start, without its empty buckets.
func (m *Metrics) Latencies() []Bucket {
	buckets := []Bucket{}
	for bucket := range lastBucket {
		if count := m.requests.counts[bucket].Load(); count > 0 {
			buckets = append(buckets, Bucket{Seconds: new(boundOf(bucket).Seconds()), Count: count})
		}
	}
	if count := m.requests.counts[lastBucket].Load(); count > 0 {
		buckets = append(buckets, Bucket{Count: count})
	}
	return buckets
}
