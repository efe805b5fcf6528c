package main

import (
	"cmp"
	"context"
)

// compareFeedWrites starts the feed before the load. A large board fills it, so the runs also pay for
// dropping old events and for saving a full feed.
func (g gameRun) compareFeedWrites(ctx context.Context) error {
	writes := increments{g.names, g.members}
	return g.withServers(ctx, []program{g.rankdAs("feed off"), g.rankdAs("feed on")}, func(servers []*server) error {
		withFeed := servers[1]
		if err := withFeed.call(ctx, "LB.FEED", "ON").Err(); err != nil {
			return withFeed.explain(err)
		}
		if err := onEach(servers, func(s *server) error { return writes.load(ctx, s) }); err != nil {
			return err
		}
		w := pipelinedOnEach("ZINCRBY, pipeline 32", servers, writes.request)
		if _, err := g.compareWithBaseline(ctx, servers, w); err != nil {
			return err
		}
		if err := g.verifyRecording(ctx, withFeed, w, writes); err != nil {
			return withFeed.explain(err)
		}
		return onEach(servers, func(s *server) error { return s.expectMembers(ctx, boardKey, g.members) })
	})
}

// verifyRecording checks the events of one more run. That run is short, because the feed cannot hold a whole one.
func (g gameRun) verifyRecording(ctx context.Context, s *server, w workload, writes increments) error {
	w.stream = w.streams[s]
	from := w.stream.sent
	before, errBefore := s.describeFeed(ctx)
	_, errRun := g.driver.run(ctx, s.port, w, 10*w.inFlight())
	got, errRead := tallyEvents(ctx, s, before.cursor, readPagesDirectly)
	return cmp.Or(errBefore, errRun, errRead, got.expect(writes.tally(from, w.stream.sent)))
}
