package main

import (
	"bytes"
	"cmp"
	"fmt"
)

// An operation is one thing that an application does with a board.
type operation struct {
	name string
	// kind is the name under which rankd counts its round trips, or empty if the report leaves them out.
	kind string
	// ask adds rankd's command, and returns the id of the player or the offset of the page that it has drawn.
	ask func(c *contender, l *link) (drawn int)
	// read takes rankd's reply, and notes its claims. It is nil for a write that is checked by reading back the scores.
	read func(c *contender, r *replyReader, drawn int) error
	// recipe returns the callers that do it by hand, and the size of their batches. It is nil if they cannot.
	recipe func(c *contender, l partsLoad) (callers []*caller, perBatch int)
}

var (
	spreadIncrements = &operation{name: "ZINCRBY", kind: "write", ask: askIncrement, recipe: recipeIncrementCallers}
	spreadRanks      = &operation{name: "rank", kind: "rank", ask: askRank, read: readRankReply, recipe: recipeRankCallers}
	spreadTops       = &operation{name: "top 100", kind: "top", ask: askTop, read: readPageReply, recipe: recipeTopCallers}
	spreadPages      = &operation{name: "100 rows at a random offset", kind: "page", ask: askPage, read: readPageReply}
	rankedSubmits    = &operation{name: "LB.SUBMIT", ask: askSubmit(), read: readSubmitReply}
	unrankedSubmits  = &operation{name: "LB.SUBMIT NORANK", kind: "write", ask: askSubmit("NORANK")}
)

func askIncrement(c *contender, l *link) int {
	id := c.drawPlayer()
	l.command("ZINCRBY", boardKey, 2).number(c.drawIncrement(id)).bytes(c.drawnName)
	return id
}

func askRank(c *contender, l *link) int {
	id := c.drawPlayer()
	l.command("ZREVRANK", boardKey, 1).bytes(c.drawnName)
	return id
}

func askTop(_ *contender, l *link) int {
	askRows(l, boardKey, 0)
	return 0
}

func askPage(c *contender, l *link) int {
	offset := c.random.IntN(len(c.board.arrivals))
	askRows(l, boardKey, offset)
	return offset
}

func askRows(l *link, key string, offset int) {
	l.command("ZREVRANGE", key, 3).number(offset).number(offset + topMembers - 1).text("WITHSCORES")
}

// askSubmit submits scores that all beat the player's best, because the others write nothing.
func askSubmit(options ...string) func(c *contender, l *link) int {
	return func(c *contender, l *link) int {
		id := c.drawPlayer()
		c.drawIncrement(id)
		l.command("LB.SUBMIT", boardKey, 2+len(options)).bytes(c.drawnName).number(int(c.board.arrivals[id].score))
		for _, option := range options {
			l.text(option)
		}
		return id
	}
}

func readRankReply(c *contender, r *replyReader, id int) error {
	c.claims = append(c.claims, claim{id: id, ahead: r.number()})
	return r.err
}

func readPageReply(c *contender, r *replyReader, offset int) error {
	rows := make([]listedRow, max(0, r.number()/2))
	for i := range rows {
		rows[i] = listedRow{r.next(), r.number()}
	}
	return cmp.Or(r.err, c.claimPage(offset, rows))
}

func readSubmitReply(c *contender, r *replyReader, id int) error {
	r.number()
	scoreField, score, rankField, rank := r.next(), r.number(), r.next(), r.number()
	if string(scoreField) != "score" || string(rankField) != "rank" {
		return fmt.Errorf("LB.SUBMIT gave the fields %q and %q", scoreField, rankField)
	}
	c.claims = append(c.claims, claim{id: id, ahead: rank - 1, hasScore: true, score: score})
	return r.err
}

// compareRows is positive if the first row ranks better.
func compareRows(a, b listedRow) int {
	if a.score != b.score {
		return cmp.Compare(a.score, b.score)
	}
	return bytes.Compare(a.name, b.name)
}

// A spreadDialogue sends pipelines to one node of rankd, and leaves all routing to it.
type spreadDialogue struct {
	*contender
	op    *operation
	drawn []int
}

func (c *contender) spreadCallers(l partsLoad) (callers []*caller) {
	for i := range l.connections {
		d := &spreadDialogue{contender: c, op: l.op, drawn: make([]int, l.pipeline)}
		callers = append(callers, &caller{dialogue: d, ports: []string{c.ports[i%len(c.ports)]}})
	}
	return callers
}

func (d *spreadDialogue) begin(links []*link) {
	for i := range d.drawn {
		d.drawn[i] = d.op.ask(d.contender, links[0])
	}
}

func (d *spreadDialogue) resume(links []*link) error {
	if d.op.read == nil {
		return nil
	}
	sampled := d.pickSample(len(d.drawn))
	if sampled < 0 {
		return nil
	}
	for range sampled {
		links[0].replies.skip()
	}
	return d.op.read(d.contender, &links[0].replies, d.drawn[sampled])
}
