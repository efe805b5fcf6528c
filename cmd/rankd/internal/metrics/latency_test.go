package metrics

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
)

func TestLatenciesCountEveryRequest(t *testing.T) {
	m := New()
	m.ObserveRequest(5 * time.Second)
	m.ObserveRequest(time.Hour)
	if text, err := json.Marshal(m.Latencies()); err != nil || string(text) != `[{"seconds":5.3248,"count":1},{"seconds":null,"count":1}]` {
		t.Errorf("the buckets are %s, %v", text, err)
	}
}

func TestLatenciesAgreeWithAPrometheusHistogram(t *testing.T) {
	m := New()
	model := prometheus.NewHistogram(prometheus.HistogramOpts{Name: "x", Buckets: prometheus.ExponentialBuckets(25e-6, 2, 23)})
	for bucket := range lastBucket {
		bound := boundOf(bucket)
		if bucketOf(bound) != bucket || bucketOf(bound+1) != bucket+1 {
			t.Fatalf("%v is not the bound of bucket %d", bound, bucket)
		}
		for _, took := range []time.Duration{bound - 1, bound + 1} {
			m.ObserveRequest(took)
			model.Observe(took.Seconds())
		}
	}
	registry := prometheus.NewRegistry()
	registry.MustRegister(m.requests, model)
	families, err := registry.Gather()
	if err != nil {
		t.Fatal(err)
	}
	got, want := families[0].GetMetric()[0].GetHistogram(), families[1].GetMetric()[0].GetHistogram()
	if got.GetSampleCount() != want.GetSampleCount() || int(got.GetSampleSum()) != int(want.GetSampleSum()) || len(got.GetBucket()) != len(want.GetBucket()) {
		t.Fatalf("the histogram is %v, want %v", got, want)
	}
	for i, bucket := range want.GetBucket() {
		if got.GetBucket()[i].String() != bucket.String() {
			t.Errorf("bucket %d is %v, want %v", i, got.GetBucket()[i], bucket)
		}
	}
}
