package main

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"time"
)

// A spreadingRun is one LB.ALTER PARTS under load.
type spreadingRun struct {
	took    time.Duration
	written writerResult
}

// spreadUnderWrites loads an ordinary board into one of three groups, and spreads it over all.
func (g gameRun) spreadUnderWrites(ctx context.Context) error {
	r, err := undisturbed(&g.steal, func() (r spreadingRun, err error) {
		err = g.withGroups(ctx, func(in *installation) error {
			c, owner := contenderAt(in.name, g.scatteredBoard(), in.masters), in.masters[firstMasterOf(boardKey)]
			if err := c.fillBoard(ctx); err != nil {
				return err
			}
			if err := r.spread(ctx, c, owner); err != nil {
				return owner.explain(err)
			}
			return nil
		})
		return r, err
	})
	if err != nil {
		return err
	}
	g.note(fmt.Sprintf("spreading a board of %s into %d parts", withCommas(g.members), boardParts),
		fmt.Sprintf("%.1f s, under %s writes/s", r.took.Seconds(), formatRate(r.written.perSecond)))
	g.note("longest wait of its writes", formatMillis(r.written.longestWait))
	g.note("read back from the parts", fmt.Sprintf("every score is right after %s writes", withCommas(r.written.writes)))
	return nil
}

func (r *spreadingRun) spread(ctx context.Context, c *contender, owner *server) (err error) {
	if err := owner.waitUntilIdle(ctx); err != nil {
		return err
	}
	parts := strconv.Itoa(boardParts)
	r.written, err = c.writeWithoutRefusal(ctx, func() error {
		time.Sleep(settleTime)
		started := time.Now()
		err := owner.call(ctx, "LB.ALTER", boardKey, "PARTS", parts).Err()
		r.took = time.Since(started)
		time.Sleep(settleTime) // Freeing the old board may delay writes too.
		return err
	})
	if err != nil {
		return err
	}
	return cmp.Or(c.expectField(ctx, "parts", parts, "LB.INFO", boardKey), c.verifyScores(ctx), c.verifySamples(ctx))
}
