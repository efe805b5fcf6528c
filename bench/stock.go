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

// stockSteps are the tests of redis-benchmark's default run, in its order, as -t names them.
var stockSteps = []string{"ping", "set", "get", "incr", "lpush", "rpush", "lpop", "rpop", "sadd", "hset", "spop", "zadd", "zpopmin", "lrange", "mset", "xadd"}

// runStock runs redis-benchmark as a newcomer does, with its default settings. A whole run takes a minute, in
// which the machine's speed drifts, so for the figures the servers take turns at each test.
func (b *bench) runStock(ctx context.Context) (string, error) {
	whole, err := b.runStockRound(ctx, b.servers[:1], []string{""}, 0)
	if err != nil {
		return "", err
	}
	runs := make([][][]testRate, len(b.servers)) // by program and round
	for round := range b.rounds {
		log.Printf("redis-benchmark's own tests, round %d of %d", round+1, b.rounds)
		rates, err := b.runStockRound(ctx, b.servers, stockSteps, round)
		if err != nil {
			return "", err
		}
		for i := range runs {
			runs[i] = append(runs[i], rates[i])
		}
	}
	return stockTable(b.servers, whole[0], runs)
}

// runStockRound starts with empty servers. An empty step is the whole default run.
func (b *bench) runStockRound(ctx context.Context, programs []program, steps []string, round int) (rates [][]testRate, err error) {
	c := comparison{bench: b}
	for _, p := range programs {
		s, err := startServer(ctx, p, b.workDir)
		if err != nil {
			return nil, err
		}
		defer s.discard()
		c.servers = append(c.servers, s)
	}
	rates = make([][]testRate, len(programs))
	for _, step := range steps {
		for turn := range c.servers {
			i := (round + turn) % len(c.servers)
			if err := c.waitUntilAllIdle(ctx); err != nil {
				return nil, err
			}
			// A disturbed test is not repeated, because a second pop would meet an empty key.
			got, err := b.runStockStep(ctx, c.servers[i], step)
			if err != nil {
				return nil, err
			}
			rates[i] = append(rates[i], got...)
		}
	}
	return rates, nil
}

func (b *bench) runStockStep(ctx context.Context, s *server, step string) ([]testRate, error) {
	ctx, cancel := context.WithTimeout(ctx, 15*time.Minute)
	defer cancel()
	args := []string{"-h", loopback, "-p", s.port, "--csv"}
	if step != "" {
		args = append(args, "-t", step)
	}
	var stderr strings.Builder
	cmd := childCommand(ctx, b.redisBenchmark.path, args...)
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

// stockTable fails unless each run has the tests of the default run.
func stockTable(programs []program, tests []testRate, runs [][][]testRate) (string, error) {
	header := []string{"Requests/s"}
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
