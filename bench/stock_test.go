package main

import (
	"strings"
	"testing"
)

func TestTheStockTableComparesMediansWithTheBestPeer(t *testing.T) {
	rounds := func(test string, rates ...string) (runs [][]testRate) {
		for _, rate := range rates {
			run, err := parseTestRates("\"test\",\"rps\"\n\"" + test + "\",\"" + rate + "\"\n")
			if err != nil {
				t.Fatal(err)
			}
			runs = append(runs, run)
		}
		return runs
	}
	programs := []program{{name: "rankd"}, {name: "Redis"}, {name: "Valkey"}}
	runs := [][][]testRate{rounds("SET", "900", "300", "100"), rounds("SET", "100", "100", "999"), rounds("SET", "200", "200", "200")}
	if text, err := stockTable(programs, runs[0][0], runs); err != nil || !strings.Contains(text, " 1.50x ") {
		t.Errorf("got %v and\n%s", err, text)
	}
	runs[2] = rounds("GET", "200", "200", "200")
	if _, err := stockTable(programs, runs[0][0], runs); err == nil {
		t.Error("runs of different tests were compared")
	}
}
