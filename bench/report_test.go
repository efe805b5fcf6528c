package main

import (
	"strings"
	"testing"
)

func reportOf(results ...result) string {
	text := report{members: 1, workloads: []workload{tripleSpeed}, results: results}.markdown()
	return strings.Join(strings.Fields(text), " ")
}

func TestReportShowsAMissedTarget(t *testing.T) {
	got := reportOf(resultWithRates("rankd", 1_900_000, 2_000_000, 2_000_050), resultWithRates("Redis", 1_000_000))
	for _, want := range []string{
		"| case | Redis | 2.00x | at least 3x | MISSED |",
		"| rankd | 2,000,000 | 1,900,000-2,000,050 |",
	} {
		if !strings.Contains(got, want) {
			t.Errorf("no %q in %s", want, got)
		}
	}
}

func TestReportWithoutPeersGivesNoVerdict(t *testing.T) {
	if got := reportOf(resultWithRates("rankd", 100)); !strings.Contains(got, "Not judged") {
		t.Errorf("got %s", got)
	}
}
