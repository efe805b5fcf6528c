package e2e

import (
	"strconv"
	"strings"
	"testing"
)

func TestTokensAndSeasonsSurviveAFailover(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 3)
	old, others := c.roles()
	const submit, first = "LB.SUBMIT gifts ada 50 ID gift", "[score 50 rank :1 previous-rank nil changed :1]"
	others[0].expectEventually("LB.CREATE gifts KEEP SUM TIES FIRST", "+OK")
	others[0].expectEventually(submit, first)
	others[0].expectEventually(`LB.CREATE quick KEEP SUM RESET "* * * * * *"`, "+OK")

	// Each point is submitted until it is acknowledged, and must be in exactly one season.
	points := 0
	score := func() {
		points++
		eventually(t, "a point is scored", func() bool {
			return strings.HasPrefix(others[points%2].ask("LB.SUBMIT quick ada 1 ID p"+strconv.Itoa(points)), "[score")
		})
	}
	archives := func() int { return strings.Count(others[0].ask("LB.INFO quick"), "quick:season:") }
	eventually(t, "a season ends", func() bool { score(); return archives() >= 1 })
	old.kill()
	eventually(t, "two more end", func() bool { score(); return archives() >= 3 })
	const total = `EVAL_RO "local n=0 for _,k in ipairs(redis.call('keys','quick*')) do n=n+(redis.call('zscore',k,'ada') or 0) end return n" 0`
	others[1].expectEventually(total, ":"+strconv.Itoa(points))
	others[1].expectEventually(submit, first)

	old.start()
	replica := old.connect()
	replica.expect("READONLY", "+OK")
	replica.do("HELLO 3")
	replica.expect("LB.RANK gifts ada", "%[rank :1 score ,50 total :1 top-percent ,100]")
}

// The database has too many keys for a ban to reach them at once, so the next leader may have to finish it.
func TestBansAndErasuresSurviveAFailoverAndLeaveNoTrace(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 3)
	old, others := c.roles()
	cheater, erased := uniqueName(), uniqueName()
	others[0].expectEventually("LB.TEMPLATE SET b* TIES FIRST SEALED", "+OK")
	const fill = `EVAL "for i=1,3000 do redis.call('zadd','b'..i,1,ARGV[1],1,ARGV[2],1,'ada') end return redis.call('lb.rotate','b1')" 0 `
	others[0].expectEventually(fill+cheater+" "+erased, "b1:season:1")
	others[1].expectEventually("LB.BAN "+cheater, ":1")
	others[1].expectEventually("LB.ERASE "+erased, "+OK")
	old.kill()
	others[0].expectEventually("ZRANGE b2999 0 -1", "[ada]")
	others[1].expectEventually("ZRANGE b1:season:1 0 -1", "[ada]")
	old.start()
	for _, n := range append(others, old) {
		n.expectEventually("SAVE", "+OK")
		expectOnDisk(t, n.dir, cheater)
		expectPurged(t, n.dir, erased)
	}
	old.expectEventually("LB.UNBAN "+cheater, ":1")
	others[0].expectEventually("ZREVRANGE b1500 0 -1", "["+cheater+" ada]")
}
