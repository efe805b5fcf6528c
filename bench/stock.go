package main

import (
	"context"
	"encoding/csv"
	"fmt"
	"log"
	"slices"
	"strings"
	"time"
)

// A testRate is one line of redis-benchmark's report.
type testRate struct {
	name              string
	requestsPerSecond float64
}

// runStock runs redis-benchmark as a newcomer does, with none of its flags, against an empty server of each kind in turn.
func (b *bench) runStock(ctx context.Context) (string, error) {
	programs := b.servers
	runs := make([][][]testRate, len(programs)) // by program and round
	for round := range b.rounds {
		for turn := range programs {
			i := (round + turn) % len(programs)
			log.Printf("redis-benchmark's own tests, round %d of %d: %s", round+1, b.rounds, programs[i].name)
			rates, err := undisturbed(&b.steal, func() ([]testRate, error) { return b.runStockOnce(ctx, programs[i]) })
			if err != nil {
				return "", err
			}
			runs[i] = append(runs[i], rates)
		}
	}
	return stockTable(programs, runs)
}

func (b *bench) runStockOnce(ctx context.Context, p program) ([]testRate, error) {
	s, err := startServer(ctx, p, b.workDir)
	if err != nil {
		return nil, err
	}
	defer s.discard()
	ctx, cancel := context.WithTimeout(ctx, 15*time.Minute)
	defer cancel()
	var stderr strings.Builder
	cmd := childCommand(ctx, b.redisBenchmark.path, "-h", loopback, "-p", s.port, "--csv")
	cmd.Stderr = &stderr
	output, err := cmd.Output()
	if err != nil {
		return nil, s.explain(fmt.Errorf("redis-benchmark: %w: %s", err, strings.TrimSpace(stderr.String())))
	}
	return parseTestRates(string(output))
}

func parseTestRates(output string) (rates []testRate, err error) {
	rows, err := csv.NewReader(strings.NewReader(output)).ReadAll()
	if err != nil || len(rows) < 2 {
		return nil, fmt.Errorf("redis-benchmark printed %q, want a CSV header and a row for each test", output)
	}
	for _, row := range rows[1:] {
		rate, err := parseColumn(rows[0], row, "rps")
		if err != nil {
			return nil, err
		}
		rates = append(rates, testRate{row[0], rate})
	}
	return rates, nil
}

func stockTable(programs []program, runs [][][]testRate) (string, error) {
	header, tests := []string{"Requests/s"}, runs[0][0]
	for i, p := range programs {
		header = append(header, p.name)
		for _, run := range runs[i] {
			if !slices.EqualFunc(run, tests, func(a, b testRate) bool { return a.name == b.name }) {
				return "", fmt.Errorf("redis-benchmark ran other tests against %s: %v", p.name, run)
			}
		}
	}
	t := newTable(append(header, "rankd / best peer")...)
	for line, test := range tests {
		cells := []string{test.name}
		var medians []float64
		for _, rounds := range runs {
			var rates []float64
			for _, run := range rounds {
				rates = append(rates, run[line].requestsPerSecond)
			}
			medians, cells = append(medians, median(rates)), append(cells, formatRate(median(rates)))
		}
		ratio := notMeasured
		if len(medians) > 1 {
			ratio = fmt.Sprintf("%.2fx", medians[0]/slices.Max(medians[1:]))
		}
		t.add(append(cells, ratio)...)
	}
	return t.String(), nil
}
