package main

import (
	"cmp"
	"context"
	"strconv"
)

// sampledReplies is the number of requests whose replies are read in full, beyond the check for errors.
const sampledReplies = 200

// matchRecord draws wins, losses and a time in milliseconds. The first two fields have few distinct values,
// so the third decides most comparisons.
func matchRecord(draw func(bound int) int) string {
	return strconv.Itoa(draw(50)) + "," + strconv.Itoa(draw(50)) + "," + strconv.Itoa(60_000+draw(3_600_000))
}

// submits returns a stream of new scores for random players of the board.
func (g gameRun) submits(score func(draw func(bound int) int) string) *requestStream {
	return &requestStream{request: func(n int) []string {
		draw := drawFor(g.members + n) // The load has used the lower numbers.
		return []string{"LB.SUBMIT", boardKey, g.names.of(draw(g.members)), score(draw)}
	}}
}

// compareFields uses KEEP LATEST, under which every submit moves a row and the spread of scores stays the same.
func (g gameRun) compareFields(ctx context.Context) error {
	return g.withServers(ctx, []program{g.rankdAs("plain"), g.rankdAs("three fields")}, func(servers []*server) error {
		plain, fields := servers[0], servers[1]
		if err := onEach(servers, func(s *server) error { return g.loadLatest(ctx, s, s == fields) }); err != nil {
			return err
		}
		for _, s := range servers {
			used, err := s.idleUsage(ctx)
			if err != nil {
				return s.explain(err)
			}
			g.note("resident bytes a member, "+s.name, formatProcessFigure("%.1f", float64(used.residentBytes)/float64(g.members)))
		}

		w := workload{name: "LB.SUBMIT, pipeline 32", pipeline: 32, connections: 50, streams: map[*server]*requestStream{
			plain:  g.submits(func(draw func(int) int) string { return strconv.Itoa(draw(defaultMembers)) }),
			fields: g.submits(matchRecord),
		}}
		c := comparison{bench: g.bench, servers: servers}
		results := c.emptyResults()
		if err := c.runRounds(ctx, w, results); err != nil {
			return err
		}
		if err := onEach(servers, func(s *server) error { return g.verifySubmits(ctx, s, w.streams[s]) }); err != nil {
			return err
		}
		for _, r := range results {
			g.note(w.name+", "+r.server, r.summarize(w).median.String())
		}
		g.note("CPU of three fields / plain", formatProcessFigure("%.2fx", results[1].summarize(w).median.cpuMicros/results[0].summarize(w).median.cpuMicros))
		return onEach(servers[:1], func(s *server) error {
			submits := w.streams[s]
			return g.weighTokens(ctx, s, "LB.SUBMIT", &requestStream{request: func(n int) []string {
				return append(submits.request(submits.sent+n), "ID", uuidNames.of(n))
			}})
		})
	})
}

func (g gameRun) loadLatest(ctx context.Context, s *server, hasFields bool) error {
	if !hasFields {
		return cmp.Or(s.call(ctx, "LB.CREATE", boardKey, "KEEP", "LATEST").Err(),
			s.fill(ctx, boardKey, playerGenerator{g.names.appendName, scattered(defaultMembers)}, 0, g.members),
			s.expectMembers(ctx, boardKey, g.members))
	}
	return cmp.Or(s.call(ctx, "LB.CREATE", boardKey, "KEEP", "LATEST", "FIELDS", "3", "wins", "DESC", "losses", "ASC", "time", "ASC").Err(),
		s.sendEach(ctx, g.members, func(id int) []string {
			return []string{"LB.SUBMIT", boardKey, g.names.of(id), matchRecord(drawFor(id))}
		}),
		s.expectMembers(ctx, boardKey, g.members))
}

// verifySubmits checks that the stream's requests change rows, and that they have added none.
func (g gameRun) verifySubmits(ctx context.Context, s *server, submits *requestStream) error {
	for range sampledReplies {
		submit := submits.next()
		member, score := submit[2], submit[3]
		if err := cmp.Or(s.expectField(ctx, "changed", "1", submit...), s.expectField(ctx, "score", score, "LB.RANK", boardKey, member)); err != nil {
			return err
		}
	}
	return s.expectMembers(ctx, boardKey, g.members)
}
