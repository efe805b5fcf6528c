package main

import (
	"cmp"
	"context"
	"fmt"
	"log"
	"os"
	"slices"
	"strings"
	"time"
)

const (
	// probeRequests is the size of the short run that gives a first estimate of a server's rate.
	probeRequests = 10_000
	// maxProbeRoundTrips keeps that run short for one client, which waits for a sync with each write.
	maxProbeRoundTrips = 500
	// A warm-up lasts as long as a run divided by warmUpDivisor.
	warmUpDivisor = 4
)

// A comparison is a set of servers that take turns at the same work.
type comparison struct {
	*bench
	servers    []*server
	unmeasured []*server // These must also be idle before a run.
	board      board
}

func (b *bench) runSpeed(ctx context.Context) (string, error) {
	var sections []string
	var bars []bar
	for _, names := range b.nameKinds {
		for _, tied := range []bool{false, true} {
			r := report{members: b.members, names: names, tied: tied}
			r.workloads = slices.DeleteFunc(slices.Clone(b.workloads), func(w workload) bool { return w.tied != tied })
			if len(r.workloads) == 0 && (tied || !b.mix) {
				continue
			}
			if err := b.compareOnBoard(ctx, &r); err != nil {
				return "", err
			}
			sections, bars = append(sections, r.markdown()), append(bars, r.bars()...)
		}
	}
	if b.chartPath != "" {
		if err := os.WriteFile(b.chartPath, []byte(drawChart(bars)), 0o644); err != nil {
			return "", err
		}
	}
	return strings.Join(sections, "\n\n"), nil
}

// programsFor adds to the servers the other configurations of the peers that some workloads need.
func (b *bench) programsFor(workloads []workload) []program {
	programs := slices.Clone(b.servers)
	for _, p := range b.servers {
		switch {
		case p.name == valkeyPeer.name:
			programs = append(programs, program{name: threadedName, path: p.path, args: threadedArgs})
		case p.name == redisPeer.name && slices.ContainsFunc(workloads, func(w workload) bool { return w.withVolatile }):
			programs = append(programs, program{name: volatileName, path: p.path, args: volatileArgs})
		}
	}
	return programs
}

func (b *bench) compareOnBoard(ctx context.Context, r *report) (err error) {
	scores := b.members
	if r.tied {
		scores = tiedScores
	}
	c := comparison{bench: b, board: newBoard(r.names, b.members, scores)}
	for _, p := range b.programsFor(r.workloads) {
		s, err := startServer(ctx, p, b.workDir)
		if err != nil {
			return err
		}
		defer s.discard()
		c.servers = append(c.servers, s)
	}
	r.results, err = c.measure(ctx, r.workloads, b.mix && !r.tied)
	return err
}

func (c *comparison) emptyResults() (results []result) {
	for _, s := range c.servers {
		results = append(results, result{server: s.name, samples: map[string][]sample{}})
	}
	return results
}

func (c *comparison) measure(ctx context.Context, workloads []workload, mix bool) ([]result, error) {
	results := c.emptyResults()
	for i, s := range c.servers {
		if err := c.load(ctx, s, &results[i]); err != nil {
			return nil, s.explain(fmt.Errorf("load: %w", err))
		}
	}
	for _, w := range workloads {
		w.names = c.board.names
		if err := c.runRounds(ctx, w, results); err != nil {
			return nil, fmt.Errorf("%s: %w", w.name, err)
		}
	}
	for i, s := range c.servers {
		if mix {
			err := c.waitUntilAllIdle(ctx)
			if err == nil {
				results[i].mix, err = undisturbed(&c.steal, func() ([]time.Duration, error) {
					return mixLatencies(ctx, s, c.board.names, c.members, time.Duration(c.rounds)*c.runTime)
				})
			}
			if err != nil {
				return nil, s.explain(fmt.Errorf("%s: %w", mixName, err))
			}
		}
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

func (c *comparison) load(ctx context.Context, s *server, r *result) error {
	if err := c.waitUntilAllIdle(ctx); err != nil {
		return err
	}
	log.Printf("%s: loading %s members", s.name, withCommas(c.members))
	start := time.Now()
	if err := c.board.load(ctx, s.client); err != nil {
		return err
	}
	loadTime := time.Since(start)

	log.Printf("%s: loaded in %.1f s, verifying", s.name, loadTime.Seconds())
	if err := c.board.verify(ctx, s.client); err != nil {
		return err
	}
	loaded, err := s.idleUsage(ctx)
	r.loadTime, r.loadedBytes = loadTime, loaded.residentBytes
	if err == nil && s.name == c.bench.servers[0].name {
		err = s.client.Do(ctx, "LB.CREATE", boardKey).Err() // The default rules do not affect the Z commands.
	}
	return cmp.Or(err, s.fill(ctx, smallKey, playerGenerator{c.board.names.appendName, scattered(smallMembers)}, 0, smallMembers))
}

// runRounds lets the servers take turns. A different server goes first in each round, so that drift in the
// machine's speed affects all of them alike.
func (c *comparison) runRounds(ctx context.Context, w workload, results []result) error {
	requests := make([]int, len(c.servers))
	for i, s := range c.servers {
		if s.name == volatileName && !w.withVolatile {
			continue
		}
		rate, err := c.warmUp(ctx, s, w)
		if err != nil {
			return err
		}
		requests[i] = w.requestsLasting(c.runTime, rate)
	}
	for round := range c.rounds {
		for turn := range c.servers {
			i := (round + turn) % len(c.servers)
			if requests[i] == 0 {
				continue
			}
			got, err := undisturbed(&c.steal, func() (sample, error) { return c.runOnce(ctx, c.servers[i], w, requests[i]) })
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

// warmUp returns the server's rough rate. The caller needs it to size a run, because the driver runs
// for a number of requests and not for a time.
func (c *comparison) warmUp(ctx context.Context, s *server, w workload) (float64, error) {
	probe, err := c.runOnce(ctx, s, w, max(1, min(probeRequests/w.inFlight(), maxProbeRoundTrips))*w.inFlight())
	if err != nil {
		return 0, err
	}
	warm, err := c.runOnce(ctx, s, w, w.requestsLasting(c.runTime/warmUpDivisor, probe.requestsPerSecond))
	return warm.requestsPerSecond, err
}

func (c *comparison) runOnce(ctx context.Context, s *server, w workload, requests int) (sample, error) {
	if err := c.waitUntilAllIdle(ctx); err != nil {
		return sample{}, err
	}
	w.stream, w.routes = w.streams[s], s.routes
	if w.ownCommand != nil && s.name == c.bench.servers[0].name {
		w.command = w.ownCommand
	} else if w.script != "" {
		digest, err := s.client.ScriptLoad(ctx, w.script).Result()
		if err != nil {
			return sample{}, s.explain(err)
		}
		w.command = slices.Clone(w.command)
		w.command[slices.Index(w.command, scriptDigest)] = digest
	}
	before, err := s.usage()
	if err != nil {
		return sample{}, s.explain(err)
	}
	finish := func(*sample) error { return nil }
	if w.watch != nil {
		finish = w.watch(s)
	}
	var got sample
	if w.drive != nil {
		got, err = w.drive(ctx, s, requests)
	} else {
		got, err = c.driver.run(ctx, s.port, w, requests)
	}
	if err == nil {
		err = finish(&got)
	}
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
	for _, s := range slices.Concat(c.servers, c.unmeasured) {
		if err := s.waitUntilIdle(ctx); err != nil {
			return s.explain(err)
		}
	}
	return nil
}
