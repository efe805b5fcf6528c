package main

import "testing"

var someCase = workload{name: "case"}

func resultWithRates(server string, rates ...float64) result {
	var samples []sample
	for _, rate := range rates {
		samples = append(samples, sample{requestsPerSecond: rate, cpuMicros: 1e6 / rate})
	}
	return result{server: server, loadedBytes: 1, finalBytes: 1, samples: map[string][]sample{someCase.name: samples}}
}

func TestMedian(t *testing.T) {
	for want, values := range map[float64][]float64{7: {7}, 2: {9, 1, 2}, 2.5: {9, 3, 1, 2}} {
		if got := median(values); got != want {
			t.Errorf("median(%v) = %v, want %v", values, got, want)
		}
	}
}

func TestSpeedIsComparedWithTheHigherMedian(t *testing.T) {
	peers := []result{resultWithRates("Redis", 50, 900, 60), resultWithRates("Valkey", 100, 90, 110)}
	for rate, want := range map[float64]float64{300: 3, 299: 2.99} {
		if got := speedRatio(someCase, resultWithRates("rankd", rate), peers); got.peer.server != "Valkey" || got.ratio != want {
			t.Errorf("at %v/s: got %+v, want %v of Valkey", rate, got, want)
		}
	}
}

func TestMemoryIsComparedByTheWorseReading(t *testing.T) {
	peers := []result{
		{server: "Redis", loadedBytes: 120, finalBytes: 200},
		{server: "Valkey", loadedBytes: 100, finalBytes: 300},
	}
	for _, test := range []struct {
		rankd result
		peer  string
		ratio float64
	}{
		{result{loadedBytes: 70, finalBytes: 100}, "Valkey", 0.7},
		{result{loadedBytes: 90, finalBytes: 100}, "Valkey", 0.9},
		{result{loadedBytes: 50, finalBytes: 180}, "Redis", 0.9},
	} {
		if got := memoryRatio(test.rankd, peers); got.peer.server != test.peer || got.ratio != test.ratio {
			t.Errorf("%+v: got %+v, want %v of %s", test.rankd, got, test.ratio, test.peer)
		}
	}
}
