package e2e

import (
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"
)

func TestLeaderboardGuideIsTrue(t *testing.T) {
	page, err := os.ReadFile("../../../docs/leaderboards.md")
	must(t, err)
	examples := regexp.MustCompile(`(?m)^> (.*)\n(.*)$`).FindAllStringSubmatch(string(page), -1)
	if len(examples) == 0 {
		t.Fatal("no examples")
	}
	c, withoutMarkers := start(t, t.TempDir()).connect(), strings.NewReplacer(" :", " ", "[:", "[")
	for _, example := range examples {
		if got := strings.TrimLeft(withoutMarkers.Replace(c.do(example[1]).String()), "+:"); got != example[2] {
			t.Errorf("%s gave %s, want %s", example[1], got, example[2])
		}
	}
}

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
