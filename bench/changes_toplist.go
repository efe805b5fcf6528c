package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"
)

const (
	topListSubscribers = 5000
	// headStart keeps the leaders above whatever the other members gain in the runs.
	headStart = 1_000_000_000_000
)

// Random writes to a large board soon stop reaching its top, so one write in each period goes to a leader.
// The single client shows how often a node that has time to spare pushes the list.
var topListLoads = []struct {
	name                          string
	pipeline, connections, period int
}{{"pipeline 32", 32, 50, 1000}, {"pipeline 32", 32, 50, 32}, {"one client", 1, 1, 32}}

func (g gameRun) compareSubscribers(ctx context.Context) error {
	writes, leaders := increments{g.names, g.members}, min(topMembers, g.members)
	programs := []program{g.rankdAs("no subscribers"), g.rankdAs(withCommas(topListSubscribers) + " subscribers")}
	return g.withServers(ctx, programs, func(servers []*server) error {
		err := onEach(servers, func(s *server) error {
			return cmp.Or(writes.load(ctx, s), s.sendEach(ctx, leaders, func(id int) []string { return writes.raise(id, headStart) }))
		})
		if err != nil {
			return err
		}
		subs, err := subscribe(ctx, servers[1], fmt.Sprintf("__top@0__:%d:%s", topMembers, boardKey), topListSubscribers)
		if err != nil {
			return servers[1].explain(err)
		}
		defer subs.close()
		for _, load := range topListLoads {
			name := fmt.Sprintf("ZINCRBY, %s, 1 in %s to the top %d", load.name, withCommas(load.period), topMembers)
			w := pipelinedOnEach(name, servers, func(n int) []string {
				id, points := writes.draw(n)
				if n%load.period == 0 {
					id %= leaders
				}
				return writes.raise(id, points)
			})
			w.pipeline, w.connections = load.pipeline, load.connections
			w.watch = func(s *server) func(*sample) error { return watchPushes(ctx, subs, s) }
			samples, err := g.compareWithBaseline(ctx, servers, w)
			if err == nil {
				err = g.notePushes(name, samples)
			}
			if err != nil {
				return err
			}
		}
		return onEach(servers, func(s *server) error { return s.expectMembers(ctx, boardKey, g.members) })
	})
}

// watchPushes counts the messages that arrive during a run. It then waits for the rest, so that they count
// towards this server's CPU time and do not slow the other server's run.
func watchPushes(ctx context.Context, subs *subscribers, s *server) (finish func(*sample) error) {
	start, before := time.Now(), subs.traffic()
	return func(got *sample) error {
		if s != subs.server {
			return nil
		}
		after, took := subs.traffic(), time.Since(start)
		messages := after.messages - before.messages
		got.messagesPerSecond = float64(messages) / topListSubscribers / took.Seconds()
		got.messageBytes = float64(after.sizeBytes-before.sizeBytes) / float64(max(1, messages))
		return subs.awaitQuiet(ctx)
	}
}

func (g gameRun) notePushes(name string, samples []sample) error {
	var rates, sizes []float64
	for _, s := range samples {
		rates, sizes = append(rates, s.messagesPerSecond), append(sizes, s.messageBytes)
	}
	if slices.Min(rates) == 0 {
		return errors.New("the subscribers got no message during a run")
	}
	g.note(name+": each subscriber got",
		fmt.Sprintf("%.1f messages a second (rounds %.1f-%.1f), of %s bytes on average", median(rates), slices.Min(rates), slices.Max(rates), formatRate(median(sizes))))
	return nil
}
