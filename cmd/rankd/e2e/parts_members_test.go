package e2e

import "testing"

func TestSpreadBoardKeepsItsTiesAndTokensAndHidesItsParts(t *testing.T) {
	t.Parallel()
	s := startSpreadShards(t, 2, 1)
	c, other := s.all()[0].connectFor(t), s.all()[len(s.all())-1].connectFor(t)
	const before, after = "LB.SUBMIT game old 5 ID t", "LB.SUBMIT game new 5 ID t"
	c.expect("LB.CREATE game TIES FIRST KEEP SUM", "+OK")
	c.expect(before, "[score 5 rank :1 previous-rank nil changed :1]")
	c.expect("LB.ALTER game PARTS 6", "+OK")

	other.pipeline("ZADD game 5 z 5 a 5 y", "ZINCRBY game 5 b", "LB.SUBMIT game x 5 NORANK", after, "LB.SUBMIT game top 9")
	other.expectNext(":3", "5", "[score 5 rank nil previous-rank nil changed :1]", "[score 5 rank :7 ", "[score 9 rank :1 ")
	expectSameBoard := func() {
		t.Helper()
		for _, c := range []*connection{c, other} {
			c.expect(before, "[score 5 rank :1 previous-rank nil changed :1]")
			c.expect(after, "[score 5 rank :7 previous-rank nil changed :1]")
			c.expect("ZREVRANGE game 0 -1", "[top old z a y b x new]")
			c.expect("DBSIZE", ":1")
			c.expect("KEYS *", "[game]")
			c.expect("RANDOMKEY", "game")
		}
	}
	expectSameBoard()
	s.move("8192-16383", "g1")
	s.move("0-8191", "g2")
	expectSameBoard()

	other.pipeline("SET game v", "RENAME game {game}2", "WATCH game", "ZREMRANGEBYRANK game 0 1", "MULTI", "ZCARD game", "EXEC", "GET game", "TYPE game")
	other.expectNext("-SPREAD ", "-SPREAD ", "-SPREAD ", "-SPREAD ", "+OK", "+QUEUED", "-SPREAD ", "-WRONGTYPE ", "+zset")

	other.run("LB.ERASE z MATCH gam?")
	other.run("LB.BAN a")
	other.expectPrefix("ZADD game 1 p 1 q 1 r 1 s 1 a", "-BANNED ")
	other.expect("ZMSCORE game z y a p q r s top", "[nil 5 nil nil nil nil nil 9]")
}
