package main

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
)

// leastSpreadBoards is so many that the events in one chunk of the feed seldom share a key.
const leastSpreadBoards = 10_000

// An eventSource is a kind of write that changes one existing row.
type eventSource struct {
	name      string
	load      func(context.Context, *server) error
	request   func(n int) []string
	dataBytes int
}

func (g gameRun) weighEvents(ctx context.Context) error {
	writes := increments{g.names, g.members}
	oneBoard := eventSource{name: "ZINCRBY on one board", load: writes.load, request: writes.request}
	for _, source := range append([]eventSource{oneBoard}, g.spreadSources()...) {
		if err := g.weighEventsOf(ctx, source); err != nil {
			return fmt.Errorf("%s: %w", source.name, err)
		}
	}
	return nil
}

// spreadSources write to many small boards. The submits give the larger events, which also hold a tie and data.
func (g gameRun) spreadSources() []eventSource {
	const dataBytes = 20
	boards := max(leastSpreadBoards, g.members/100)
	players := playerGenerator{g.names.appendName, scattered(g.members)}
	fill := func(ctx context.Context, s *server) error {
		return s.sendPipelined(ctx, boards, 50, func(buffer []byte, i int) []byte {
			return players.appendAdd(buffer, leagueKey(i), i*leagueMembers, (i+1)*leagueMembers)
		})
	}
	createAndFill := func(ctx context.Context, s *server) error {
		create := func(i int) []string { return []string{"LB.CREATE", leagueKey(i), "KEEP", "SUM", "TIES", "FIRST"} }
		return cmp.Or(s.sendEach(ctx, boards, create), fill(ctx, s))
	}
	row := func(n int) (key, member, points string) {
		draw := drawFor(n)
		id := draw(boards * leagueMembers)
		return leagueKey(id / leagueMembers), g.names.of(id), strconv.Itoa(1 + draw(g.members))
	}
	increment := func(n int) []string {
		key, member, points := row(n)
		return []string{"ZINCRBY", key, points, member}
	}
	submit := func(n int) []string {
		key, member, points := row(n)
		return []string{"LB.SUBMIT", key, member, points, "DATA", uuidNames.of(n)[:dataBytes]}
	}
	over := fmt.Sprintf(" over %s boards", withCommas(boards))
	return []eventSource{
		{name: "ZINCRBY" + over, load: fill, request: increment},
		{name: "LB.SUBMIT with DATA and TIES FIRST" + over, load: createAndFill, request: submit, dataBytes: dataBytes},
	}
}

// weighEventsOf compares two servers that get the same writes, so that the growth of the boards and of the
// log's buffers does not count as events.
func (g gameRun) weighEventsOf(ctx context.Context, source eventSource) error {
	events := g.members
	return g.withServers(ctx, []program{g.rankdAs("feed off"), g.rankdAs("feed on")}, func(servers []*server) error {
		bare, withFeed := servers[0], servers[1]
		err := onEach(servers, func(s *server) error {
			err := source.load(ctx, s)
			if err == nil && s == withFeed {
				err = s.startLosslessFeed(ctx)
			}
			return cmp.Or(err, s.sendEach(ctx, events, source.request))
		})
		without, errWithout := bare.footprint(ctx)
		with, errWith := withFeed.footprint(ctx)
		info, errInfo := withFeed.describeFeed(ctx)
		if err := cmp.Or(err, errWithout, errWith, errInfo); err != nil {
			return err
		}
		if info.events != int64(events) {
			return fmt.Errorf("the feed holds %d events after %d writes", info.events, events)
		}
		payloadBytes := float64(len(g.names.of(0)) + source.dataBytes)
		overhead := func(sizeBytes int64) float64 { return float64(sizeBytes)/float64(events) - payloadBytes }
		g.note(fmt.Sprintf("bytes an event beyond its member and data, %s of %s", withCommas(events), source.name),
			fmt.Sprintf("%.1f by LB.FEED INFO, %s resident", overhead(info.sizeBytes), formatProcessFigure("%.1f", overhead(int64(with.residentBytes-without.residentBytes)))))
		return nil
	})
}
