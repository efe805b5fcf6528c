package main

import (
	"strings"
	"testing"
)

func reportOf(results ...result) string {
	text := report{members: 1, names: uuidNames, workloads: []workload{someCase}, results: results}.markdown()
	return strings.Join(strings.Fields(text), " ")
}

func TestReportComparesWithTheBetterDurablePeer(t *testing.T) {
	got := reportOf(resultWithRates("rankd", 1_900_000, 2_000_000, 2_000_050), resultWithRates("Redis", 500_000),
		resultWithRates(volatileName, 4_000_000), resultWithRates(threadedName, 1_000_000))
	for _, want := range []string{
		"| case | Valkey, 2 I/O threads | 2.00x | 2,000,000, 1,000,000 | 0.00, 0.00 | " + formatProcessFigure("%.1f", 0.5) + ", ",
		"| rankd | 2,000,000 | 1,900,000-2,000,050 |",
	} {
		if !strings.Contains(got, want) {
			t.Errorf("no %q in %s", want, got)
		}
	}
}

func TestReportWithoutPeersGivesNoRatio(t *testing.T) {
	if got := reportOf(resultWithRates("rankd", 100)); !strings.Contains(got, "no peer") {
		t.Errorf("got %s", got)
	}
}
