package main

import (
	"context"
	"fmt"
	"log"
	"slices"
	"strconv"
)

const boardParts = 16

var partCases = []gameCase{
	{"parts-speed", gameRun.compareWithRecipe},
	{"parts-costs", gameRun.separateCosts},
	{"parts-spreading", gameRun.spreadUnderWrites},
}

func (b *bench) runParts(ctx context.Context) (string, error) { return b.runCases(ctx, b.partCases) }

// withGroups calls work with three new groups.
func (g gameRun) withGroups(ctx context.Context, work func(in *installation) error) error {
	in := &installation{kind: rankdGroups{}, program: g.servers[0]}
	defer in.discard()
	if err := in.start(ctx, g.workDir); err != nil {
		return err
	}
	return work(in)
}

// contenderAt returns a contender whose load arrives at all of the servers.
func contenderAt(name string, b board, servers []*server) *contender {
	first := *servers[0]
	first.name, first.others = name, servers[1:]
	c := &contender{server: &first, board: b}
	for _, s := range servers {
		c.ports = append(c.ports, s.port)
	}
	return c
}

func (g gameRun) scatteredBoard() board { return boardOf(g.names, g.members, scattered(g.members)) }

// fillBoard loads the board into rankd, after it has created it with these rules.
func (c *contender) fillBoard(ctx context.Context, rules ...string) error {
	log.Printf("%s: loading %s members", c.name, withCommas(len(c.board.arrivals)))
	players := playerGenerator{c.board.names.appendName, func(id int) int { return int(c.board.arrivals[id].score) }}
	err := c.call(ctx, append([]string{"LB.CREATE", boardKey}, rules...)...).Err()
	if err == nil {
		const perCommand = 250 * boardParts // Each part then gets as many as a key does from fill.
		err = c.fillBy(ctx, perCommand, boardKey, players, 0, len(c.board.arrivals))
	}
	if err != nil {
		return c.explain(err)
	}
	return nil
}

// compareWithRecipe gives a spread board and the recipe on three Redis masters the same members, scores,
// connections and operations in flight.
func (g gameRun) compareWithRecipe(ctx context.Context) error {
	var masters []program
	if i := slices.IndexFunc(g.servers, func(p program) bool { return p.name == redisPeer.name }); i >= 0 {
		masters = slices.Repeat(g.servers[i:i+1], masterCount)
	}
	return g.withGroups(ctx, func(in *installation) error {
		return g.withServers(ctx, masters, func(masters []*server) error {
			all := []*contender{contenderAt(in.name, g.scatteredBoard(), in.masters)}
			if err := all[0].fillBoard(ctx, "PARTS", strconv.Itoa(boardParts)); err != nil {
				return err
			}
			if err := all[0].findParts(ctx); err != nil {
				return all[0].explain(err)
			}
			if len(masters) > 0 {
				recipe := contenderAt("the recipe on Redis", g.scatteredBoard(), masters)
				recipe.isRecipe, all = true, append(all, recipe)
				log.Printf("%s: loading %s members", recipe.name, withCommas(g.members))
				if err := recipe.fillRecipe(ctx); err != nil {
					return recipe.explain(err)
				}
			}
			return g.compareLoads(ctx, all)
		})
	})
}

// speedLoads puts the reads first, because each contender takes as many writes as it can, so their scores then differ.
var speedLoads = []partsLoad{
	pipelined(spreadRanks), pipelined(spreadTops), pipelined(spreadPages),
	unpipelined(spreadRanks), unpipelined(spreadTops),
	oneClient(spreadRanks), oneClient(spreadTops), oneClient(spreadPages),
	besideWrites(spreadRanks), besideWrites(spreadTops), besideWrites(spreadPages),
	pipelined(spreadIncrements), routed(spreadIncrements), unpipelined(spreadIncrements), oneClient(spreadIncrements),
	pipelined(unrankedSubmits), pipelined(rankedSubmits), oneClient(unrankedSubmits), oneClient(rankedSubmits),
}

// compareLoads takes rankd first.
func (g gameRun) compareLoads(ctx context.Context, all []*contender) error {
	// Redis finishes growing its hash tables only as members are looked up.
	if err := verifyAll(ctx, all); err != nil {
		return fmt.Errorf("after the load: %w", err)
	}
	for _, l := range speedLoads {
		able := all
		if l.op.recipe == nil {
			able = all[:1]
		}
		if err := g.compareLoad(ctx, l, able); err != nil {
			return err
		}
	}
	if err := verifyAll(ctx, all); err != nil {
		return fmt.Errorf("after the runs: %w", err)
	}
	for _, c := range all {
		g.note("checked on "+c.name, fmt.Sprintf("%s sampled ranks and rows, and all %s scores after the writes", withCommas(c.checked), withCommas(g.members)))
	}
	return nil
}

func verifyAll(ctx context.Context, all []*contender) error {
	for _, c := range all {
		if err := c.verifyScores(ctx); err != nil {
			return c.explain(err)
		}
	}
	return nil
}

func (g gameRun) compareLoad(ctx context.Context, l partsLoad, all []*contender) (err error) {
	var medians []sample
	measure := func() (err error) {
		medians, err = g.measure(ctx, l, all...)
		return err
	}
	var trips string
	if l.op.kind != "" && l.pipeline > 1 {
		trips, err = all[0].watchRoundTrips(ctx, l.op.kind, measure)
	} else {
		err = measure()
	}
	if err != nil {
		return err
	}
	for i, c := range all {
		result := c.describe(l, medians[i], g.rounds)
		if i > 0 {
			result += fmt.Sprintf("; rankd has %.2fx", medians[0].requestsPerSecond/medians[i].requestsPerSecond)
		}
		// The recipe's client does more than rankd's, on the same cores.
		if i > 0 && hasProcessFigures && l.connections > 1 && !l.besideWrites {
			result += fmt.Sprintf(", and %.2fx by the servers' CPU time", medians[i].cpuMicros/medians[0].cpuMicros)
		}
		g.note(fmt.Sprint(l, ": ", c.name), result)
	}
	if trips != "" {
		g.note(fmt.Sprint(l, ": round trips"), trips)
	}
	return nil
}

// describe leaves out the CPU time of a load beside writes, which would include theirs.
func (c *contender) describe(l partsLoad, s sample, rounds int) string {
	switch {
	case l.connections == 1:
		return fmt.Sprintf("median %.0f µs, p99 %.0f µs", 1000*s.p50Millis, 1000*s.p99Millis)
	case l.besideWrites:
		var rates []float64
		for _, written := range c.written[len(c.written)-rounds:] {
			rates = append(rates, written.perSecond)
		}
		return fmt.Sprintf("%s/s, p99 %.0f ms, beside %s writes/s", formatRate(s.requestsPerSecond), s.p99Millis, formatRate(median(rates)))
	}
	return fmt.Sprintf("%v and %s in the client, p99 %.0f ms", s, formatProcessFigure("%.1f", s.clientMicros), s.p99Millis)
}
