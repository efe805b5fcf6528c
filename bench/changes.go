package main

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
)

// changeCases measure the change feed, the MySQL sink and pushed top lists.
var changeCases = []gameCase{
	{"changes-writes", gameRun.compareFeedWrites},
	{"changes-bytes", gameRun.weighEvents},
	{"changes-drain", gameRun.drainFeed},
	{"changes-mysql", gameRun.measureSinkLag},
	{"changes-top-list", gameRun.compareSubscribers},
}

func (b *bench) runChanges(ctx context.Context) (string, error) {
	return b.runCases(ctx, b.changeCases)
}

// increments are a sequence of ZINCRBY at random members of a board.
type increments struct {
	names   *nameKind
	members int
}

func (i increments) load(ctx context.Context, s *server) error {
	return cmp.Or(s.fill(ctx, boardKey, playerGenerator{i.names.appendName, scattered(i.members)}, 0, i.members),
		s.expectMembers(ctx, boardKey, i.members))
}

// draw never gives 0 points, so every request changes a row.
func (i increments) draw(n int) (id, points int) {
	draw := drawFor(n)
	return draw(i.members), 1 + draw(i.members)
}

func (i increments) request(n int) []string { return i.raise(i.draw(n)) }

func (i increments) raise(id, points int) []string {
	return []string{"ZINCRBY", boardKey, strconv.Itoa(points), i.names.of(id)}
}

// pipelinedOnEach returns a workload that gives each server the same sequence of requests.
func pipelinedOnEach(name string, servers []*server, request func(n int) []string) workload {
	w := workload{name: name, pipeline: 32, connections: 50, streams: map[*server]*requestStream{}}
	for _, s := range servers {
		w.streams[s] = &requestStream{request: request}
	}
	return w
}

// compareWithBaseline lets two servers take turns, and notes the second's rate as a share of the first's.
// It returns the second's samples.
func (g gameRun) compareWithBaseline(ctx context.Context, servers []*server, w workload) ([]sample, error) {
	c := comparison{bench: g.bench, servers: servers}
	results := c.emptyResults()
	if err := c.runRounds(ctx, w, results); err != nil {
		return nil, err
	}
	for _, r := range results {
		s := r.summarize(w)
		g.note(w.name+": "+r.server, fmt.Sprintf("%s (rounds %s-%s)", s.median, formatRate(s.minRate), formatRate(s.maxRate)))
	}
	baseline, other := results[0], results[1]
	g.note(fmt.Sprintf("%s: %s / %s", w.name, other.server, baseline.server), fmt.Sprintf("%.1f%% of the rate", 100*speedRatio(w, other, results[:1]).ratio))
	return other.samples[w.name], nil
}
