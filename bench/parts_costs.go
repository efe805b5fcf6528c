package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
)

// separateCosts sends all load to a node whose group has no slots, so that its CPU time is that of routing alone. It
// does so with one part in each group and with many, which tells the cost of a group from that of a part.
func (g gameRun) separateCosts(ctx context.Context) error {
	if !hasProcessFigures {
		g.note("CPU time of the routing node and of the groups", notMeasured)
		return nil
	}
	const fewParts, manyParts = masterCount, 16 * masterCount
	return g.withGroups(ctx, func(few *installation) error {
		return g.withGroups(ctx, func(many *installation) error {
			withFew, errFew := g.behindRouter(ctx, few, fewParts)
			withMany, errMany := g.behindRouter(ctx, many, manyParts)
			if err := cmp.Or(errFew, errMany); err != nil {
				return err
			}
			for _, l := range costLoads {
				medians, err := g.measure(ctx, l, withFew, withMany)
				if err != nil {
					return err
				}
				atFew, atMany := medians[0], medians[1]
				inFew, inMany := atFew.cpuMicros-atFew.firstMicros, atMany.cpuMicros-atMany.firstMicros
				g.note(fmt.Sprintf("%v: CPU µs with %d and %d parts", l, fewParts, manyParts),
					fmt.Sprintf("%.1f and %.1f on the routing node; %.1f and %.1f in the three groups together, so %.2f for each further part",
						atFew.firstMicros, atMany.firstMicros, inFew, inMany, (inMany-inFew)/(manyParts-fewParts)))
			}
			return verifyAll(ctx, []*contender{withFew, withMany})
		})
	})
}

// costLoads has single clients too, because their queries share no call, and no work, with others.
var costLoads = []partsLoad{
	pipelined(spreadRanks), pipelined(spreadTops), pipelined(spreadPages),
	oneClient(spreadRanks), oneClient(spreadTops), oneClient(spreadPages),
	pipelined(spreadIncrements), pipelined(rankedSubmits),
}

func (g gameRun) behindRouter(ctx context.Context, in *installation, parts int) (*contender, error) {
	if err := in.growAndAwait(ctx, g.workDir); err != nil {
		return nil, err
	}
	c := contenderAt(fmt.Sprint(parts, " parts"), g.scatteredBoard(), slices.Concat(in.masters[masterCount:], in.masters[:masterCount]))
	c.ports = c.ports[:1]
	return c, c.fillBoard(ctx, "PARTS", strconv.Itoa(parts))
}

// growAndAwait adds a group without slots, and returns once it reaches the others.
func (in *installation) growAndAwait(ctx context.Context, workDir string) error {
	if err := in.grow(ctx, workDir); err != nil {
		return err
	}
	added := in.masters[len(in.masters)-1]
	return cmp.Or(added.awaitServed(ctx, boardKey), in.awaitNoMove(ctx))
}
