package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"time"
)

const (
	verifiedRanks = 10_000
	verifiedPages = 500
)

// A spreadScaleRun grows one board on three groups, and then gives a fourth group its share.
type spreadScaleRun struct {
	gameRun
	in    *installation
	rankd *contender
}

// firstScore scatters the scores within bands that rise with the ids. The load then works on a small range of each
// part at a time, and misses the cache less often. About 63% of the players share their score with another.
func firstScore(id int) int {
	const band = 100_000
	return id/band*band + int(splitMix(uint64(id+1))%band)
}

func (b *bench) runPartsAtScale(ctx context.Context) (string, error) {
	return b.runCases(ctx, []gameCase{{"parts-scale", gameRun.growSpreadBoard}})
}

func (g gameRun) growSpreadBoard(ctx context.Context) error {
	return g.withGroups(ctx, func(in *installation) error {
		r := &spreadScaleRun{gameRun: g, in: in}
		r.rankd = contenderAt(in.name, boardOf(g.names, g.spreadMembers, firstScore), in.masters)
		for _, step := range []func(context.Context) error{r.load, r.verify, r.noteReads, r.addGroup, r.verifyWrites, r.verify, r.noteWrites} {
			if err := step(ctx); err != nil {
				return err
			}
		}
		return nil
	})
}

func (r *spreadScaleRun) load(ctx context.Context) error {
	started := time.Now()
	wait, err := r.rankd.longestWait(ctx, func() error { return r.rankd.fillBoard(ctx, "PARTS", strconv.Itoa(boardParts)) })
	if err != nil {
		return err
	}
	took := time.Since(started).Seconds()
	r.note(fmt.Sprintf("loading %s members, in roughly rising order, into %d parts on three groups", withCommas(r.spreadMembers), boardParts),
		fmt.Sprintf("%.0f s, %s members/s", took, formatRate(float64(r.spreadMembers)/took)))
	r.note("longest wait of another key's write meanwhile", formatMillis(wait))
	return r.noteMemory(ctx)
}

func (r *spreadScaleRun) noteMemory(ctx context.Context) error {
	var each []string
	var totalBytes float64
	for _, s := range r.in.masters {
		used, err := s.idleUsage(ctx)
		if err != nil {
			return s.explain(err)
		}
		each = append(each, formatProcessFigure("%.2f", float64(used.residentBytes)/1e9))
		totalBytes += float64(used.residentBytes)
	}
	r.note(fmt.Sprintf("resident memory of %d groups", len(each)),
		fmt.Sprintf("%s bytes a member; %s GB", formatProcessFigure("%.1f", totalBytes/float64(r.spreadMembers)), strings.Join(each, ", ")))
	return nil
}

func (r *spreadScaleRun) verify(ctx context.Context) error {
	if err := cmp.Or(r.rankd.board.verifySize(ctx, r.rankd.client), r.rankd.verifySamples(ctx)); err != nil {
		return r.rankd.explain(err)
	}
	r.note(fmt.Sprintf("checked on %d groups, by counting in the benchmark's own copy", len(r.in.masters)),
		fmt.Sprintf("the size, %s ranks, and every row of %s pages of %d", withCommas(verifiedRanks), withCommas(verifiedPages), topMembers))
	return nil
}

// verifySamples checks ranks and pages on a quiet board, at all ports in turn. The pages include the first and the last.
func (c *contender) verifySamples(ctx context.Context) error {
	c.runs++
	c.random, c.claims = rand.New(rand.NewPCG(uint64(c.runs), 0)), nil
	nodes := append([]*server{c.server}, c.others...)
	for i := range verifiedRanks {
		id := c.drawPlayer()
		rank, err := nodes[i%len(nodes)].client.ZRevRank(ctx, boardKey, string(c.drawnName)).Result()
		if err != nil {
			return fmt.Errorf("ZREVRANK of %s: %w", c.drawnName, err)
		}
		c.claims = append(c.claims, claim{id: id, ahead: int(rank)})
	}
	offsets := []int{0, max(0, len(c.board.arrivals)-topMembers/2)}
	for len(offsets) < verifiedPages {
		offsets = append(offsets, c.random.IntN(len(c.board.arrivals)))
	}
	for i, offset := range offsets {
		page, err := nodes[i%len(nodes)].client.ZRevRangeWithScores(ctx, boardKey, int64(offset), int64(offset+topMembers-1)).Result()
		if err != nil {
			return fmt.Errorf("ZREVRANGE from %d: %w", offset, err)
		}
		var rows []listedRow
		for _, row := range page {
			rows = append(rows, listedRow{fmt.Append(nil, row.Member), int(row.Score)})
		}
		if err := c.claimPage(offset, rows); err != nil {
			return err
		}
	}
	return checkClaims(c.claims, c.board, c.board)
}

func (r *spreadScaleRun) noteReads(ctx context.Context) error {
	return r.noteLoads(ctx, pipelined(spreadRanks), pipelined(spreadPages))
}

// noteWrites comes last, because verifyWrites would otherwise have millions of scores to read back.
func (r *spreadScaleRun) noteWrites(ctx context.Context) error {
	return r.noteLoads(ctx, pipelined(spreadIncrements))
}

func (r *spreadScaleRun) noteLoads(ctx context.Context, loads ...partsLoad) error {
	r.rankd.name = fmt.Sprint(len(r.in.masters), " groups")
	for _, l := range loads {
		if err := r.compareLoad(ctx, l, []*contender{r.rankd}); err != nil {
			return err
		}
	}
	return nil
}

func (r *spreadScaleRun) addGroup(ctx context.Context) error {
	var took, rankWait time.Duration
	written, err := r.rankd.writeSteadily(ctx, func() (err error) {
		rankWait, err = r.rankd.longestWaitOf(ctx, []string{"ZREVRANK", boardKey, r.names.of(0)}, func() error {
			if err := r.in.growAndAwait(ctx, r.workDir); err != nil {
				return err
			}
			started := time.Now()
			err := r.rebalance(ctx)
			took = time.Since(started)
			time.Sleep(settleTime)
			return err
		})
		return err
	})
	if err != nil {
		return r.rankd.explain(err)
	}
	r.rankd.others = r.in.masters[1:]
	share, err := r.shareOfNewGroup(ctx)
	if err != nil {
		return err
	}
	r.note("rebalancing onto a fourth group", fmt.Sprintf("%.0f s, under %s writes/s; it then has %.0f%% of the data",
		took.Seconds(), formatRate(written.perSecond), 100*share))
	r.note("longest waits meanwhile", fmt.Sprintf("%s for a write and %s for a rank; %s of %s writes were refused and sent again",
		formatMillis(written.longestWait), formatMillis(rankWait), withCommas(written.refusals), withCommas(written.writes)))
	return r.noteMemory(ctx)
}

func (r *spreadScaleRun) rebalance(ctx context.Context) error {
	const timeout = 30 * time.Minute
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	if output, err := childCommand(ctx, r.in.path, "cluster", "rebalance", "--addr", r.rankd.address()).CombinedOutput(); err != nil {
		return fmt.Errorf("rankd cluster rebalance: %w: %s", err, output)
	}
	return r.in.awaitNoMove(ctx)
}

func (r *spreadScaleRun) shareOfNewGroup(ctx context.Context) (float64, error) {
	var totalBytes, sizeBytes int
	for _, s := range r.in.masters {
		var err error
		sizeBytes, err = s.datasetBytes(ctx)
		if err != nil {
			return 0, s.explain(err)
		}
		totalBytes += sizeBytes
	}
	if sizeBytes < totalBytes/(2*boardParts) {
		return 0, errors.New("the new group has got no part")
	}
	return float64(sizeBytes) / float64(totalBytes), nil
}

// verifyWrites reads back the score of every player who has been written since the load.
func (r *spreadScaleRun) verifyWrites(ctx context.Context) error {
	written := board{names: r.names}
	for id, p := range r.rankd.board.arrivals {
		if int(p.score) != firstScore(id) {
			written.arrivals = append(written.arrivals, p)
		}
	}
	if err := written.verifyScores(ctx, r.rankd.client); err != nil {
		return r.rankd.explain(fmt.Errorf("after the rebalance: %w", err))
	}
	r.note("read back", fmt.Sprintf("all %s written players have the sum of their acknowledged writes", withCommas(len(written.arrivals))))
	return nil
}
