package e2e

import (
	"fmt"
	"slices"
)

// checkAGroupThatIsDown needs each group to have its first slots, so that each gets parts.
func (f *faultyGroups) checkAGroupThatIsDown() {
	const members = 60
	key, asked, lost := f.keyIn("g1", "outage"), f.groups[1].nodes[0], f.groups[2]
	asked.insistOn("LB.CREATE "+key+" PARTS 6", "+OK")
	asked.insist(addRowsLine(key, members, func(i int) int { return i }))
	var names string
	for i := range members {
		names += fmt.Sprintf(" m%04d", i)
	}
	reads := []string{
		"ZCARD %s", "ZCOUNT %s 5 50", "ZRANGE %s 0 -1", "ZREVRANGE %s 0 0", "ZRANGEBYSCORE %s 7 7", "ZRANK %s m0000", "ZREVRANK %s m0059",
		"LB.TOP %s 3", "LB.TOP %s 3 OFFSET 30", "LB.PAGE %s 0 5", "LB.RANK %s m0007", "LB.AROUND %s m0008 2", "LB.AMONG %s 2 m0001 m0002",
		"LB.CUTOFF %s 50", "ZMSCORE %s" + names,
	}
	answers := make([]string, len(reads))
	for i := range reads {
		reads[i] = fmt.Sprintf(reads[i], key)
		answers[i] = asked.insist(reads[i]).String()
	}

	for _, n := range lost.nodes {
		n.kill()
	}
	for _, n := range []*node{asked, leaderOf(f.groups[0].nodes)} {
		n.expectDown(f.keyIn(lost.name, "k"), lost.name)
		for _, c := range []*connection{n.connect(), n.connectCluster()} {
			for _, line := range append(slices.Clone(reads), "LB.INFO "+key) {
				if r := c.do(line); !isRefusal(r) {
					f.t.Fatalf("with %s down, %s answers %.80s with %s", lost.name, n.name, line, r)
				}
			}
		}
	}
	c, served := asked.connect(), 0
	for _, line := range []string{"LB.ROTATE " + key, "DEL " + key, "LB.ALTER " + key + " ORDER ASC", "ZREM " + key + names} {
		if r := c.do(line); !isErrorAmong(r, shardedRefusals) {
			f.t.Fatalf("with %s down, %.80s gives %s", lost.name, line, r)
		}
	}
	for i := range members {
		r := c.do(fmt.Sprintf("ZINCRBY %s 0 m%04d", key, i))
		served += oneIf(r.kind != '-')
		if r.integer() != i && !mayPass(r) {
			f.t.Fatalf("with %s down, the score of m%04d is %s", lost.name, i, r)
		}
	}
	if served == 0 || served == members {
		f.t.Fatalf("with %s down, %d of %d members take writes", lost.name, served, members)
	}
	for r := c.do("ZSCAN " + key + " 0"); r.kind != '-'; r = c.do("ZSCAN " + key + " " + r.items[0].text) {
		if r.items[0].text == "0" {
			f.t.Fatalf("with %s down, a ZSCAN came to its end", lost.name)
		}
	}

	startAll(lost.nodes)
	for i, line := range reads {
		asked.insistOn(line, answers[i])
	}
}
