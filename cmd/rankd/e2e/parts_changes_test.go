package e2e

import (
	"fmt"
	"strings"
	"testing"
	"time"
)

func (s *shards) awaitNoParts(boards ...string) {
	s.t.Helper()
	for _, board := range boards {
		eventually(s.t, "the parts of "+board+" are gone", func() bool { return strings.Trim(fmt.Sprint(s.countParts(board)), "[0 ]") == "" })
	}
}

func TestSpreadBoardIsChangedFromAnyNode(t *testing.T) {
	t.Parallel()
	s := startShards(t, 3, 1)
	s.spread()
	connect := func(t *testing.T, group int) *connection { return s.groups[group].nodes[0].connectFor(t) }

	t.Run("seasons", func(t *testing.T) {
		t.Parallel()
		a, b := connect(t, 0), connect(t, 1)
		a.expect("LB.CREATE weekly ARCHIVE 1 SEALED PARTS 6", "+OK")
		if got := fmt.Sprint(s.countParts("weekly")); got != "[2 2 2]" {
			t.Errorf("the groups have these parts: %s", got)
		}
		for season := 1; season <= 2; season++ {
			a.fill("weekly", 50*season)
			b.expect("LB.ROTATE weekly", fmt.Sprintf("{weekly}:season:%d", season))
			a.expect("ZCARD weekly", ":0")
			a.expect(fmt.Sprint("ZCARD {weekly}:season:", season), fmt.Sprint(":", 50*season))
		}
		a.expect("EXISTS {weekly}:season:1", ":0")
		expectContains(t, s.groups[2].nodes[0].ask("ZADD {weekly}:season:2 1 late"), "-SEALED")
		b.expect("LB.ALTER weekly UNSEALED", "+OK")
		a.expect("ZADD {weekly}:season:2 1 late", ":1")
		b.expect("DEL weekly {weekly}:season:2 missing", ":2")
		s.awaitNoParts("weekly", "{weekly}:season:1", "{weekly}:season:2")
	})
	t.Run("load", func(t *testing.T) {
		t.Parallel()
		c := connect(t, 2)
		c.run("LB.CREATE all TIES FIRST PARTS 5; LB.CREATE {all}new TIES FIRST PARTSOF all; ZADD {all}new 1 c 1 a 1 d; ZADD all 1 z")
		c.expect("LB.LOAD all {all}new", ":3")
		c.expect("ZADD all 1 b", ":1")
		c.expect("ZREVRANGE all 0 -1", "[z c a d b]")
		c.expect("EXISTS {all}new", ":0")
	})
	t.Run("expiry", func(t *testing.T) {
		t.Parallel()
		c := connect(t, 1)
		c.run("LB.CREATE brief PARTS 3; ZADD brief 1 a 2 b 3 c; EXPIRE brief 1000")
		c.expect("PERSIST brief", ":1")
		c.expect("PEXPIRE brief 200", ":1")
		s.groups[0].nodes[0].expectEventually("ZCARD brief", ":0")
		c.expect("EXISTS brief", ":0")
		s.awaitNoParts("brief")
	})
}

func TestSpreadRotationsOutliveTheirDriver(t *testing.T) {
	t.Parallel()
	s := startShards(t, 2, 3)
	s.spread()
	board := s.keyIn("g2", "b")
	leader, _ := s.groups[1].roles()
	n := s.groups[0].nodes[0]
	n.expectSuccess("LB.CREATE " + board + " PARTS 4")
	const seasons = 6
	for season := 1; season <= seasons; season++ {
		eventually(t, "the season takes rows", func() bool { return n.ask("ZADD " + board + " 1 a 2 b 3 c 4 d 5 e")[0] == ':' })
		if season == seasons/2 {
			time.AfterFunc(time.Millisecond, func() { _ = leader.cmd.Process.Kill() }) // The wait below would notice a failure.
		}
		eventually(t, "the season ends", func() bool {
			reply := n.ask(fmt.Sprint("LB.ROTATE ", board, " IFSEASON ", season))
			return reply[0] != '-' || strings.HasPrefix(reply, "-WRONGSEASON")
		})
	}
	leader.wait()
	for season := 1; season <= seasons; season++ {
		n.expectEventually(fmt.Sprintf("ZCARD {%s}:season:%d", board, season), ":5")
	}
	n.expectEventually("ZCARD "+board, ":0")
}
