package main

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"time"
)

// sampleInterval is the least time between two replies that are checked.
const sampleInterval = 5 * time.Millisecond

// A contender is some servers that hold one board between them, and the benchmark's own copy of its scores.
type contender struct {
	*server
	// ports has those at which the load arrives.
	ports []string
	// isRecipe says that the client splits the board, and else rankd does.
	isRecipe bool
	board    board
	// partMasters has the index in ports of each part's group, once findParts has run.
	partMasters []int

	runs       int
	random     *rand.Rand
	drawnName  []byte // that of the player who was drawn last
	claims     []claim
	nextSample time.Time
	// checked counts the claims that have passed.
	checked int
	// written has a result for each run beside steady writes.
	written []writerResult
}

// A partsLoad is one way to send an operation.
type partsLoad struct {
	op                    *operation
	pipeline, connections int
	besideWrites          bool
	// isRouted has rankd's client send each write to the group of its member, as the recipe's always does.
	isRouted bool
}

func (l partsLoad) String() string {
	switch {
	case l.besideWrites:
		return fmt.Sprintf("%s, pipeline %d, beside writes", l.op.name, l.pipeline)
	case l.isRouted:
		return fmt.Sprintf("%s, pipeline %d, routed by the client", l.op.name, l.pipeline)
	case l.connections == 1:
		return l.op.name + ", one client"
	case l.pipeline == 1:
		return l.op.name + ", no pipeline"
	}
	return fmt.Sprintf("%s, pipeline %d", l.op.name, l.pipeline)
}

func pipelined(op *operation) partsLoad {
	return partsLoad{op: op, pipeline: 32, connections: groupConnections}
}

func besideWrites(op *operation) partsLoad {
	l := pipelined(op)
	l.besideWrites = true
	return l
}

func routed(op *operation) partsLoad {
	l := pipelined(op)
	l.isRouted = true
	return l
}

func unpipelined(op *operation) partsLoad {
	return partsLoad{op: op, pipeline: 1, connections: groupConnections}
}

func oneClient(op *operation) partsLoad { return partsLoad{op: op, pipeline: 1, connections: 1} }

// measure lets the contenders take turns at a load, and returns the medians of each.
func (b *bench) measure(ctx context.Context, l partsLoad, contenders ...*contender) (medians []sample, err error) {
	c := comparison{bench: b}
	for _, each := range contenders {
		c.servers, c.unmeasured = append(c.servers, each.server), append(c.unmeasured, each.others...)
		each.written = nil
	}
	w := workload{name: l.String(), pipeline: l.pipeline, connections: l.connections}
	w.drive = func(ctx context.Context, s *server, requests int) (sample, error) {
		ctx, cancel := context.WithTimeout(ctx, b.driver.timeout)
		defer cancel()
		return contenders[slices.Index(c.servers, s)].runAndCheck(ctx, l, requests)
	}
	results := c.emptyResults()
	if err := c.runRounds(ctx, w, results); err != nil {
		return nil, fmt.Errorf("%v: %w", l, err)
	}
	for _, r := range results {
		medians = append(medians, r.summarize(w).median)
	}
	return medians, nil
}

func (c *contender) runAndCheck(ctx context.Context, l partsLoad, requests int) (got sample, err error) {
	c.runs++
	c.random, c.claims, c.nextSample = rand.New(rand.NewPCG(uint64(c.runs), 0)), nil, time.Time{}
	before := c.board
	if l.besideWrites || l.op == rankedSubmits {
		before.arrivals = slices.Clone(before.arrivals)
	}
	run := func() (err error) {
		got, err = c.run(ctx, l, requests)
		return err
	}
	if l.besideWrites {
		var written writerResult
		written, err = c.writeWithoutRefusal(ctx, run)
		c.written = append(c.written, written)
	} else {
		err = run()
	}
	if err != nil {
		return sample{}, err
	}
	c.checked += len(c.claims)
	return got, checkClaims(c.claims, before, c.board)
}

func (c *contender) run(ctx context.Context, l partsLoad, requests int) (sample, error) {
	callers, perBatch := c.spreadCallers(l), l.pipeline
	if c.isRecipe {
		callers, perBatch = l.op.recipe(c, l)
	} else if l.isRouted {
		callers = c.routedCallers(l, c.placeInParts)
	}
	clientCPU, firstCPU := watchCPU(os.Getpid()), watchCPU(c.process.Pid)
	latencies, took, err := converse(ctx, callers, requests/perBatch)
	if err != nil {
		return sample{}, err
	}
	clientTook, errClient := clientCPU()
	firstTook, errFirst := firstCPU()
	return sample{
		requestsPerSecond: float64(requests) / took.Seconds(),
		p50Millis:         latencies[len(latencies)/2].Seconds() * 1000,
		p99Millis:         latencies[len(latencies)*99/100].Seconds() * 1000,
		clientMicros:      float64(clientTook.Microseconds()) / float64(requests),
		firstMicros:       float64(firstTook.Microseconds()) / float64(requests),
	}, cmp.Or(errClient, errFirst)
}

// watchCPU returns a function that gives the CPU time which a process has used since.
func watchCPU(pid int) func() (time.Duration, error) {
	before, errBefore := processUsage(pid)
	return func() (time.Duration, error) {
		after, err := processUsage(pid)
		return after.cpu - before.cpu, cmp.Or(errBefore, err)
	}
}

// writeSteadily has one connection to each port.
func (c *contender) writeSteadily(ctx context.Context, work func() error) (writerResult, error) {
	target := writerTarget{seed: c.runs, place: placeInRecipe}
	for _, port := range c.ports {
		target.addresses = append(target.addresses, loopback+":"+port)
	}
	if !c.isRecipe {
		turn := 0
		target.place = func([]byte) (int, string) {
			turn++
			return turn % len(target.addresses), boardKey
		}
	}
	return writeSteadily(ctx, target, c.board, work)
}

func (c *contender) writeWithoutRefusal(ctx context.Context, work func() error) (writerResult, error) {
	written, err := c.writeSteadily(ctx, work)
	if err == nil && written.refusals > 0 {
		err = fmt.Errorf("%d of the steady writes were refused", written.refusals)
	}
	return written, err
}

// drawPlayer also sets drawnName.
func (c *contender) drawPlayer() (id int) {
	id = c.random.IntN(len(c.board.arrivals))
	c.drawnName = c.board.names.appendName(c.drawnName[:0], id)
	return id
}

// drawIncrement is large, because a small increment would mostly leave a member in place, which is far cheaper.
// Any error fails the run, so the copy of the score can rise at once.
func (c *contender) drawIncrement(id int) int {
	increment := c.random.IntN(len(c.board.arrivals))
	c.board.arrivals[id].score += int32(increment)
	return increment
}

// pickSample returns the operation of a batch whose reply is to be checked, or -1.
func (c *contender) pickSample(operations int) int {
	now := time.Now()
	if now.Before(c.nextSample) {
		return -1
	}
	c.nextSample = now.Add(sampleInterval)
	return int(splitMix(uint64(len(c.claims))) % uint64(operations))
}

// A listedRow is a row of a reply, and points into it.
type listedRow struct {
	name  []byte
	score int
}

// claimPage notes the rows that a server has given for the page at an offset.
func (c *contender) claimPage(offset int, rows []listedRow) error {
	if want := min(topMembers, len(c.board.arrivals)-offset); len(rows) != want {
		return fmt.Errorf("the page at %d has %d rows, want %d", offset, len(rows), want)
	}
	first := len(c.claims)
	for i, row := range rows {
		id, err := c.board.idOf(row.name)
		if err != nil {
			return err
		}
		if slices.ContainsFunc(c.claims[first:], func(earlier claim) bool { return earlier.id == id }) {
			return fmt.Errorf("the page at %d has %s twice", offset, row.name)
		}
		if i > 0 && compareRows(rows[i-1], row) < 0 {
			return fmt.Errorf("the page at %d has %s before %s", offset, rows[i-1].name, row.name)
		}
		c.claims = append(c.claims, claim{id: id, ahead: offset + i, hasScore: true, score: row.score})
	}
	return nil
}

// verifyScores reads back every score.
func (c *contender) verifyScores(ctx context.Context) error {
	if c.isRecipe {
		return c.verifyRecipeScores(ctx)
	}
	return cmp.Or(c.board.verifySize(ctx, c.client), c.board.verifyScores(ctx, c.client))
}
