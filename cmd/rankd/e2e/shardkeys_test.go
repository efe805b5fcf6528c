package e2e

import (
	"fmt"
	"strings"
	"testing"

	"rankd/engine/slot"
)

func TestABoardFromBeforeShardingMovesWithItsArchivesTokensAndRights(t *testing.T) {
	t.Parallel()
	for _, nodesEach := range []int{1, 3} {
		t.Run(fmt.Sprint(nodesEach, " nodes"), func(t *testing.T) {
			t.Parallel()
			moveOldBoard(t, nodesEach)
		})
	}
}

func moveOldBoard(t *testing.T, nodesEach int) {
	s := &shards{network: newNetwork(t)}
	first := s.planGroup(nodesEach)
	startAll(first.nodes)
	n := first.nodes[len(first.nodes)-1]
	n.expectEventually("LB.CREATE game:1 KEEP SUM TIES FIRST SEALED", "+OK")
	c, watcher, reader := n.connect(), n.connect(), n.connect()
	c.expect("ACL SETUSER reader on >secret +@all ~game:*", "+OK")
	reader.expect("AUTH reader secret", "+OK")
	c.do("LB.SUBMIT game:1 ada 1")
	c.do("LB.SUBMIT game:1 eve 1")
	c.expect("LB.ROTATE game:1", "game:1:season:1")
	submissions := map[string]string{}
	submit := func(line string) { submissions[line] = c.do(line).String() }
	submit("LB.SUBMIT game:1 zoe 5 ID old")
	expectStart := func(c *connection, line, want string) {
		t.Helper()
		if got := c.do(line).String(); !strings.HasPrefix(got, want) {
			t.Fatalf("%s gave %s, want %s", line, got, want)
		}
	}
	expectStart(reader, "ZCARD {game:1}:season:1", "-NOPERM")

	c.expect("SET other 1", "+OK")
	c.do("MOVE other 2")
	expectStart(c, "SHARDING ENABLE", "-ERR sharding has only database 0, and database 2")
	c.expect("SELECT 2", "+OK")
	c.expect("FLUSHDB", "+OK")
	c.expect("SELECT 0", "+OK")
	c.expect("SHARDING ENABLE", "+OK")
	c.expect("KEYS *season*", "[{game:1}:season:1]")
	submit("LB.SUBMIT game:1 bob 5 ID new")
	submit("LB.MSUBMIT 2 game:1 cy 2 {game:1}:all cy 2 ID both")

	s.addGroup(nodesEach)
	moved := fmt.Sprint(slot.Of([]byte("game:1")))
	watcher.expect("WATCH game:1", "+OK")
	for _, group := range []string{"g2", "g1"} {
		s.move(moved, group)
		for line, want := range submissions {
			c.expect(line, want)
		}
		c.expect("ZREVRANGE game:1 0 -1 WITHSCORES", "[zoe 5 bob 5 cy 2]")
		reader.expect("ZREVRANGE {game:1}:season:1 0 -1", "[ada eve]")
		expectStart(c, "ZUNIONSTORE other 1 game:1", "-CROSSSLOT")
		c.send(encode("EVAL", "return redis.call('zcard', 'game:1')", "0"))
		c.expectNext(":3")
	}
	watcher.expect("MULTI", "+OK")
	watcher.expect("ZADD game:1 1 late", "+QUEUED")
	watcher.expect("EXEC", "nil")
	c.expect("ZCARD game:1", ":3")

	s.move(moved, "g2")
	c.expect("LB.ALTER game:1 UNSEALED", "+OK")
	expectStart(c, "LB.ERASE eve MATCH game:*", "+OK")
	c.expect("ZRANGE {game:1}:season:1 0 -1", "[ada]")
	reader.expect("LB.ALTER game:1 ARCHIVE 1", "+OK")
	reader.expect("LB.ROTATE game:1", "{game:1}:season:2")
	c.expect("KEYS *season*", "[{game:1}:season:2]")
}
