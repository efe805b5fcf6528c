package main

import "testing"

const csvHeader = `"test","rps","avg_latency_ms","min_latency_ms","p50_latency_ms","p95_latency_ms","p99_latency_ms","max_latency_ms"` + "\n"

func TestParseSampleReadsRateAndP99(t *testing.T) {
	got, err := parseSample(csvHeader + `"ZREVRANK board user:__rand_int__","457142.84","3.272","0.560","3.623","4.295","4.759","4.855"` + "\n")
	if want := (sample{requestsPerSecond: 457142.84, p99Millis: 4.759}); err != nil || got != want {
		t.Errorf("got %+v, %v; want %+v", got, err, want)
	}
}

func TestParseSampleRefusesUnusableOutput(t *testing.T) {
	for name, output := range map[string]string{
		"nothing":       "",
		"header only":   csvHeader,
		"short row":     csvHeader + `"PING","100"`,
		"infinite rate": csvHeader + `"PING","inf","1","1","1","1","1","1"`,
		"zero rate":     csvHeader + `"PING","0.00","1","1","1","1","1","1"`,
		"no p99":        "test,rps\nPING,100\n",
	} {
		if got, err := parseSample(output); err == nil {
			t.Errorf("%s: got %+v, want an error", name, got)
		}
	}
}
