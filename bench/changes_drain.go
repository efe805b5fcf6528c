package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"
)

// maxDrainedEvents is about what a feed of the default size holds.
const maxDrainedEvents = 2_000_000

// drainFeed times two readers, because a client library can cost more than the server's share of a read.
func (g gameRun) drainFeed(ctx context.Context) error {
	writes, events := increments{g.names, g.members}, min(g.members, maxDrainedEvents)
	return g.withRankd(ctx, func(s *server) error {
		if err := cmp.Or(writes.load(ctx, s), s.startLosslessFeed(ctx), s.sendEach(ctx, events, writes.request)); err != nil {
			return err
		}
		want := writes.tally(0, events)
		return cmp.Or(g.timeReader(ctx, s, "the benchmark's parser", readPagesDirectly, want), g.timeReader(ctx, s, "go-redis", readPagesWithLibrary, want))
	})
}

func (g gameRun) timeReader(ctx context.Context, s *server, name string, reader newPageReader, want tally) error {
	var rates, cpus []float64
	for range g.rounds {
		got, err := undisturbed(&g.steal, func() (sample, error) { return drainOnce(ctx, s, reader, want) })
		if err != nil {
			return err
		}
		rates, cpus = append(rates, got.requestsPerSecond), append(cpus, got.cpuMicros)
	}
	g.note(fmt.Sprintf("one reader drains %s events with %s", withCommas(want.events), name),
		fmt.Sprintf("%s (rounds %s-%s)", sample{requestsPerSecond: median(rates), cpuMicros: median(cpus)}, formatRate(slices.Min(rates)), formatRate(slices.Max(rates))))
	return nil
}

// drainOnce counts each event as a request of its sample.
func drainOnce(ctx context.Context, s *server, reader newPageReader, want tally) (sample, error) {
	before, errBefore := s.idleUsage(ctx)
	start := time.Now()
	got, errRead := tallyEvents(ctx, s, "0", reader)
	took := time.Since(start)
	after, errAfter := s.idleUsage(ctx)
	if err := cmp.Or(errBefore, errRead, errAfter, got.expect(want)); err != nil {
		return sample{}, err
	}
	events := float64(got.events)
	return sample{requestsPerSecond: events / took.Seconds(), cpuMicros: float64((after.cpu - before.cpu).Microseconds()) / events}, nil
}
