package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"slices"
	"time"
)

const (
	// probePipelines is how often a first guess at a server's rate fills each pipeline.
	probePipelines = 20
	// warmUpShare is the length of a warm-up as a divisor of a run's.
	warmUpShare = 4
)

// A comparison is the servers under test and the means to drive them.
type comparison struct {
	options
	servers []*server
	board   board
	driver  driver
}

// compare runs the whole benchmark, and leaves no process or data behind.
func compare(ctx context.Context, opts options) (report, error) {
	programs, err := findLineup(ctx, opts)
	if err != nil {
		return report{}, err
	}
	workDir, err := os.MkdirTemp(opts.dir, "rankd-bench-")
	if err != nil {
		return report{}, fmt.Errorf("make the data folder: %w", err)
	}
	defer func() {
		if err := os.RemoveAll(workDir); err != nil {
			log.Print(err)
		}
	}()

	r := report{options: opts, hardware: describeHardware(), lineup: programs}
	r.warnings = append(r.warnings, setupWarnings(opts, workDir)...)
	for _, warning := range r.warnings {
		log.Print(warning)
	}

	c := comparison{
		options: opts,
		board:   newBoard(opts.members),
		driver:  driver{path: programs.redisBenchmark.path, members: opts.members, timeout: time.Minute + 10*opts.runTime},
	}
	for _, p := range programs.servers {
		s, err := startServer(ctx, p, workDir)
		if err != nil {
			return report{}, err
		}
		defer s.stop()
		c.servers = append(c.servers, s)
	}
	r.results, err = c.measure(ctx)
	return r, err
}

func setupWarnings(opts options, workDir string) []string {
	var warnings []string
	if opts.members != targetMembers {
		warnings = append(warnings, fmt.Sprintf("The targets are set for %s members", withCommas(targetMembers)))
	}
	if isMemoryBacked(workDir) {
		warnings = append(warnings, "The data folder is in memory (tmpfs), where a sync costs nothing; pass `--dir` with a folder on a disk")
	}
	if !hasProcessFigures {
		warnings = append(warnings, "CPU and memory figures are left out: they come from Linux's /proc")
	}
	return warnings
}

func (c *comparison) measure(ctx context.Context) ([]result, error) {
	results := make([]result, len(c.servers))
	for i, s := range c.servers {
		var err error
		if results[i], err = c.load(ctx, s); err != nil {
			return nil, s.explain(fmt.Errorf("load: %w", err))
		}
	}
	for _, w := range c.workloads {
		if err := c.runRounds(ctx, w, results); err != nil {
			return nil, fmt.Errorf("%s: %w", w.name, err)
		}
	}
	for i, s := range c.servers {
		if err := c.board.verifySize(ctx, s.client); err != nil {
			return nil, s.explain(fmt.Errorf("after the runs: %w", err))
		}
		final, err := s.idleUsage(ctx)
		if err != nil {
			return nil, s.explain(err)
		}
		results[i].finalBytes = final.residentBytes
	}
	return results, nil
}

func (c *comparison) load(ctx context.Context, s *server) (result, error) {
	if err := c.waitUntilAllIdle(ctx); err != nil {
		return result{}, err
	}
	log.Printf("%s: loading %s members", s.name, withCommas(c.members))
	start := time.Now()
	if err := c.board.load(ctx, s.client); err != nil {
		return result{}, err
	}
	loadTime := time.Since(start)

	log.Printf("%s: loaded in %.1f s, verifying", s.name, loadTime.Seconds())
	if err := c.board.verify(ctx, s.client); err != nil {
		return result{}, err
	}
	loaded, err := s.idleUsage(ctx)
	if err != nil {
		return result{}, err
	}
	return result{server: s.name, loadTime: loadTime, loadedBytes: loaded.residentBytes, samples: map[string][]sample{}}, nil
}

// runRounds lets the servers take turns, with another one first in each round,
// so that drift in the machine's speed falls on all alike.
func (c *comparison) runRounds(ctx context.Context, w workload, results []result) error {
	requests := make([]int, len(c.servers))
	for i, s := range c.servers {
		rate, err := c.warmUp(ctx, s, w)
		if err != nil {
			return err
		}
		requests[i] = w.requestsLasting(c.runTime, rate)
	}
	for round := range c.rounds {
		for turn := range c.servers {
			i := (round + turn) % len(c.servers)
			got, err := c.runOnce(ctx, c.servers[i], w, requests[i])
			if err != nil {
				return err
			}
			log.Printf("%s, round %d of %d: %s, %s requests/s for %.1f s", w.name, round+1, c.rounds,
				c.servers[i].name, formatRate(got.requestsPerSecond), float64(requests[i])/got.requestsPerSecond)
			results[i].samples[w.name] = append(results[i].samples[w.name], got)
		}
	}
	return nil
}

// warmUp returns the server's rough rate: redis-benchmark runs for a number of
// requests, not for a time.
func (c *comparison) warmUp(ctx context.Context, s *server, w workload) (float64, error) {
	probe, err := c.runOnce(ctx, s, w, probePipelines*w.inFlight())
	if err != nil {
		return 0, err
	}
	warm, err := c.runOnce(ctx, s, w, w.requestsLasting(c.runTime/warmUpShare, probe.requestsPerSecond))
	return warm.requestsPerSecond, err
}

func (c *comparison) runOnce(ctx context.Context, s *server, w workload, requests int) (sample, error) {
	if err := c.waitUntilAllIdle(ctx); err != nil {
		return sample{}, err
	}
	if w.script != "" {
		digest, err := s.client.ScriptLoad(ctx, w.script).Result()
		if err != nil {
			return sample{}, s.explain(err)
		}
		w.command = slices.Clone(w.command)
		w.command[slices.Index(w.command, scriptDigest)] = digest
	}
	before, err := processUsage(s.pid)
	if err != nil {
		return sample{}, s.explain(err)
	}
	got, err := c.driver.run(ctx, s.port, w, requests)
	if err != nil {
		return sample{}, s.explain(err)
	}
	after, err := s.idleUsage(ctx)
	if err != nil {
		return sample{}, s.explain(err)
	}
	got.cpuMicros = float64((after.cpu - before.cpu).Microseconds()) / float64(requests)
	return got, nil
}

// waitUntilAllIdle keeps one server's background work out of another's figures.
func (c *comparison) waitUntilAllIdle(ctx context.Context) error {
	for _, s := range c.servers {
		if err := s.waitUntilIdle(ctx); err != nil {
			return s.explain(err)
		}
	}
	return nil
}
