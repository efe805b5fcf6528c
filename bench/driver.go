package main

import (
	"cmp"
	"context"
	"encoding/csv"
	"errors"
	"fmt"
	"math"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"time"
)

// A driver runs redis-benchmark, or the generator for names and requests that redis-benchmark cannot draw.
type driver struct {
	path    string
	members int
	timeout time.Duration
	// seed differs for every run. With the same seed, ZADD would set the scores that members already have,
	// and so would write nothing.
	seed int
}

// A sample is the outcome of one run.
type sample struct {
	requestsPerSecond float64
	p99Millis         float64
	// cpuMicros is the server's CPU time for one request.
	cpuMicros float64
	// Only dialogues give these: the median latency, and the CPU time for one request in the client and in the
	// first of the processes that the server stands for.
	p50Millis, clientMicros, firstMicros float64
	// messagesPerSecond and messageBytes are the means of what a subscriber got, if the server has any.
	messagesPerSecond, messageBytes float64
}

// run measures one run of a workload. It fails if the server sends an error reply, since redis-benchmark
// exits at the first one.
func (d *driver) run(ctx context.Context, port string, w workload, requests int) (sample, error) {
	ctx, cancel := context.WithTimeout(ctx, d.timeout)
	defer cancel()
	w.names, w.keyspace = cmp.Or(w.names, numberedNames), cmp.Or(w.keyspace, d.members)
	if at := slices.Index(w.command, firstMember); at >= 0 {
		w.command = slices.Clone(w.command)
		w.command[at] = w.names.of(0)
	}
	if w.names != numberedNames || w.stream != nil || w.routes != nil {
		d.seed++
		return generate(ctx, port, w, requests, uint64(d.seed))
	}
	cmd := d.command(ctx, port, w, requests)
	var stderr strings.Builder
	cmd.Stderr = &stderr
	output, err := cmd.Output()
	if ctx.Err() != nil {
		return sample{}, fmt.Errorf("redis-benchmark did not finish: %w", ctx.Err())
	}
	if err != nil {
		return sample{}, fmt.Errorf("redis-benchmark: %w: %s", err, strings.TrimSpace(stderr.String()))
	}
	return parseSample(string(output))
}

// underLoad calls work while redis-benchmark keeps the server busy with a workload.
func (d *driver) underLoad(ctx context.Context, s *server, w workload, work func() error) error {
	ctx, stop := context.WithTimeout(ctx, time.Hour)
	defer stop()
	cmd := d.command(ctx, s.port, w, math.MaxInt32)
	var stderr strings.Builder
	cmd.Stderr = &stderr
	if err := cmd.Start(); err != nil {
		return errors.New("redis-benchmark did not start")
	}
	err := work()
	stop()
	_ = cmd.Wait()
	if strings.Contains(stderr.String(), "Error from server") {
		return fmt.Errorf("the load ended early: %s", strings.TrimSpace(stderr.String()))
	}
	return err
}

func (d *driver) command(ctx context.Context, port string, w workload, requests int) *exec.Cmd {
	d.seed++
	args := []string{
		"-h", loopback,
		"-p", port,
		"-c", strconv.Itoa(w.connections),
		"-P", strconv.Itoa(w.pipeline),
		"-n", strconv.Itoa(requests),
		"-r", strconv.Itoa(cmp.Or(w.keyspace, d.members)),
		"--seed", strconv.Itoa(d.seed),
		"--csv",
	}
	return childCommand(ctx, d.path, append(args, w.command...)...)
}

func parseSample(output string) (sample, error) {
	rows, err := csv.NewReader(strings.NewReader(output)).ReadAll()
	if err != nil || len(rows) != 2 {
		return sample{}, fmt.Errorf("redis-benchmark printed %q, want a CSV header and one row", output)
	}
	rate, err := parseColumn(rows[0], rows[1], "rps")
	if err != nil {
		return sample{}, err
	}
	p99, err := parseColumn(rows[0], rows[1], "p99_latency_ms")
	if err != nil {
		return sample{}, err
	}
	return sample{requestsPerSecond: rate, p99Millis: p99}, nil
}

func parseColumn(header, row []string, name string) (float64, error) {
	column := slices.Index(header, name)
	if column < 0 {
		return 0, fmt.Errorf("redis-benchmark printed no %s column", name)
	}
	value, err := strconv.ParseFloat(row[column], 64)
	if err != nil || value <= 0 || math.IsInf(value, 0) || math.IsNaN(value) {
		return 0, fmt.Errorf("redis-benchmark gave %q for %s, want a positive number", row[column], name)
	}
	return value, nil
}
