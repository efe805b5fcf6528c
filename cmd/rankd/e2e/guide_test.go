package e2e

import (
	"fmt"
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"
)

// guide is a page of the manual with examples, such as docs/leaderboards.md.
type guide struct {
	page string
	// scripts replaces each <name.lua> with that script of the page, as one quoted argument.
	scripts *strings.Replacer
}

func readGuide(t *testing.T) guide {
	page, err := os.ReadFile("../../../docs/leaderboards.md")
	must(t, err)
	var scripts []string
	for _, block := range regexp.MustCompile("(?s)```lua\n(-- (\\S+) .*?)```").FindAllStringSubmatch(string(page), -1) {
		scripts = append(scripts, "<"+block[2]+">", strconv.Quote(block[1]))
	}
	return guide{string(page), strings.NewReplacer(scripts...)}
}

func (g guide) check(t *testing.T, c *connection) {
	examples := regexp.MustCompile(`(?m)^> (.*)\n(.*)$`).FindAllStringSubmatch(g.page, -1)
	if len(examples) == 0 {
		t.Fatal("no examples")
	}
	withoutMarkers := strings.NewReplacer(" :", " ", "[:", "[")
	placeholders := strings.NewReplacer("<cursor>", `(\S+)`, "<time>", `\d{13}`, "<version>", `\d{16}`)
	cursor := ""
	for _, example := range examples {
		line := strings.ReplaceAll(g.scripts.Replace(example[1]), "<cursor>", cursor)
		got := strings.TrimLeft(withoutMarkers.Replace(c.do(line).String()), "+:")
		switch match := regexp.MustCompile("^" + placeholders.Replace(regexp.QuoteMeta(example[2])) + "$").FindStringSubmatch(got); {
		case match == nil:
			t.Errorf("%s gave %s, want %s", example[1], got, example[2])
		case len(match) > 1:
			cursor = match[1]
		}
	}
}

func TestLeaderboardGuideIsTrue(t *testing.T) {
	t.Parallel()
	readGuide(t).check(t, start(t, t.TempDir()).connect())
}

func TestLeaderboardGuideIsTrueThroughAFollower(t *testing.T) {
	t.Parallel()
	_, followers := startCluster(t, 3).roles()
	followers[0].expectEventually("LB.BANS 0", "[0 []]")
	readGuide(t).check(t, followers[0].connect())
}

func TestTheLeagueRecipePromotesAndRelegates(t *testing.T) {
	t.Parallel()
	g, c := readGuide(t), start(t, t.TempDir()).connect()
	seat := func(player int, week string) string {
		return c.do(g.scripts.Replace(fmt.Sprintf("EVAL <league.lua> 2 player:%d seats p%[1]d %s", player, week))).String()
	}
	for player := range 31 {
		c.do(fmt.Sprintf("HSET player:%d tier 3", player))
		c.do(fmt.Sprintf("LB.SUBMIT %s p%d %d", seat(player, "w1"), player, 100-player))
	}
	c.expect("ZCARD league:w1:3:1", ":30")
	for player, tier := range map[int]int{0: 4, 4: 4, 5: 3, 24: 3, 25: 2, 29: 2, 30: 4} {
		first, again := seat(player, "w2"), seat(player, "w2")
		if want := fmt.Sprintf("league:w2:%d:1", tier); first != want || again != want {
			t.Errorf("player %d is in %s and then in %s, want %s", player, first, again, want)
		}
	}
}

func TestThePayoutRecipePaysEachWinnerOnce(t *testing.T) {
	t.Parallel()
	g, p := readGuide(t), start(t, t.TempDir())
	c, pay := p.connect(), g.scripts.Replace("EVAL <pay.lua> 3 b:season:1 paid wallets 7")
	// Scores come in groups of four, so the 250 paid places end inside a group.
	c.expect(`EVAL "for i=0,24999 do redis.call('zadd','b',math.floor(i/4),'p'..i) end return redis.call('lb.create','b','SEALED')" 0`, "+OK")
	c.expect("LB.ROTATE b IFSEASON 1", "b:season:1")
	for worker, want := range []string{":1", ":1", ":1", ":0", ":0"} {
		p.connect().expect(pay, want)
		c.expect("HLEN wallets", fmt.Sprint(":", min(100*(worker+1), 252)))
	}
	c.expect("HVALS wallets", "["+strings.Repeat("7 ", 251)+"7]")
}
