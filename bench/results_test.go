package main

import "testing"

var tripleSpeed = workload{name: "case", minRatio: 3}

func resultWithRates(server string, rates ...float64) result {
	var samples []sample
	for _, rate := range rates {
		samples = append(samples, sample{requestsPerSecond: rate})
	}
	return result{server: server, loadedBytes: 1, finalBytes: 1, samples: map[string][]sample{tripleSpeed.name: samples}}
}

func TestMedian(t *testing.T) {
	for want, values := range map[float64][]float64{7: {7}, 2: {9, 1, 2}, 2.5: {9, 3, 1, 2}} {
		if got := median(values); got != want {
			t.Errorf("median(%v) = %v, want %v", values, got, want)
		}
	}
}

func TestSpeedIsJudgedAgainstTheHigherMedian(t *testing.T) {
	peers := []result{resultWithRates("Redis", 50, 900, 60), resultWithRates("Valkey", 100, 90, 110)}
	for rate, want := range map[float64]verdict{
		300: {peer: "Valkey", ratio: 3, met: true},
		299: {peer: "Valkey", ratio: 2.99, met: false},
	} {
		if got := judgeSpeed(tripleSpeed, resultWithRates("rankd", rate), peers); got != want {
			t.Errorf("at %v/s: got %+v, want %+v", rate, got, want)
		}
	}
}

func TestMemoryIsJudgedByTheWorseReading(t *testing.T) {
	peers := []result{
		{server: "Redis", loadedBytes: 120, finalBytes: 200},
		{server: "Valkey", loadedBytes: 100, finalBytes: 300},
	}
	for _, test := range []struct {
		rankd result
		want  verdict
	}{
		{result{loadedBytes: 70, finalBytes: 100}, verdict{peer: "Valkey", ratio: 0.7, met: true}},
		{result{loadedBytes: 90, finalBytes: 100}, verdict{peer: "Valkey", ratio: 0.9, met: false}},
		{result{loadedBytes: 50, finalBytes: 180}, verdict{peer: "Redis", ratio: 0.9, met: false}},
	} {
		if got := judgeMemory(test.rankd, peers); got != test.want {
			t.Errorf("%+v: got %+v, want %+v", test.rankd, got, test.want)
		}
	}
}
