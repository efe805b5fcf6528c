package e2e

import (
	"fmt"
	"strings"
	"testing"

	"rankd/engine/part"
)

// memberOfEachPart returns one member for each of a board's parts.
func memberOfEachPart(parts int) []string {
	members := make([]string, parts)
	for i, found := 0, 0; found < parts; i++ {
		member := fmt.Sprint("m", i)
		if index := part.Of([]byte(member), parts); members[index] == "" {
			members[index] = member
			found++
		}
	}
	return members
}

// swapSlots makes the second group and the third exchange all of their slots, and so their parts.
func (s *shards) swapSlots() {
	s.t.Helper()
	second, third := groupIn(s.status(), "g2").Slots, groupIn(s.status(), "g3").Slots
	for target, slots := range map[string]fmt.Stringer{"g3": second, "g2": third} {
		s.move(slots.String(), target)
	}
}

// cache repeats a read until no invalidation follows its reply.
func (c *connection) cache(line string) {
	c.t.Helper()
	eventually(c.t, line+" can be cached", func() (isCached bool) {
		c.send(line + "\r\nPING\r\n")
		for got := c.receive(); got.String() != "+PONG"; got = c.receive() {
			isCached = got.kind != '>' && got.kind != '-'
		}
		return isCached
	})
}

func TestSpreadBoardsArePushedFromEveryGroup(t *testing.T) {
	t.Parallel()
	s := startShards(t, 3, 1)
	s.spread()
	checkNotificationsNameTheBoard(s)
	checkEveryPartInvalidates(s)
	checkTopListsFollowParts(s)
	checkSpreadingEndsAWait(s)
}

func checkNotificationsNameTheBoard(s *shards) {
	n1, n2, _ := s.firstNodes()
	c, listener := n2.connect(), n1.connect()
	listener.do("PSUBSCRIBE __keyevent@0__:*")
	n1.ask("CONFIG SET notify-keyspace-events EAn")
	board, members := s.keyIn("g2", "noted"), memberOfEachPart(3)
	archive := "{" + board + "}:season:1"
	expect := func(line string, events ...string) {
		s.t.Helper()
		c.run(line)
		for _, event := range events {
			listener.expectNext("[pmessage __keyevent@0__:* __keyevent@0__:" + event + "]")
		}
	}
	expect("LB.CREATE "+board+" ARCHIVE 1", "new "+board, "lb.create "+board)
	expect("ZADD "+board+" 1 "+strings.Join(members, " 1 "), "zadd "+board)
	expect("LB.ALTER " + board + " PARTS 3")
	for _, member := range members {
		expect("ZREM "+board+" "+member, "zrem "+board)
		expect("LB.SUBMIT "+board+" "+member+" 5", "lb.submit "+board)
	}
	expect("LB.ROTATE "+board, "lb.rotate "+board, "new "+archive, "lb.archive "+archive)
	expect("DEL "+board, "del "+board)
	expect("DEL "+archive, "del "+archive)
	for _, group := range []string{"g1", "g2", "g3"} { // Any stray event of the group would come first.
		key := s.keyIn(group, "last")
		expect("SET "+key+" 1", "new "+key, "set "+key)
	}
	n1.ask(`CONFIG SET notify-keyspace-events ""`)
}

func checkEveryPartInvalidates(s *shards) {
	n1, n2, n3 := s.firstNodes()
	board, members := s.keyIn("g2", "cached"), memberOfEachPart(3)
	c, clustered, clusteredAll := n3.connect(), n2.connectCluster(), n2.connectCluster()
	clustered.run("HELLO 3; CLIENT TRACKING on")
	clusteredAll.run("HELLO 3; CLIENT TRACKING on BCAST PREFIX cached")
	readers := []*connection{n1.connectTracking(""), n2.connectTracking(""), clustered, clusteredAll}
	expectInvalidation := func(read string, change func()) {
		s.t.Helper()
		for _, reader := range readers {
			reader.cache(read)
		}
		change()
		for _, reader := range readers {
			reader.expectNext(">[invalidate [" + board + "]]")
		}
	}
	command := func(line string) func() { return func() { c.run(line) } }
	top := "LB.TOP " + board + " 3"
	c.run("LB.CREATE " + board)
	expectInvalidation(top, command("LB.ALTER "+board+" PARTS 3"))
	all := n1.connectTracking("BCAST PREFIX cached")
	for _, member := range members {
		for _, read := range []string{top, "ZSCORE " + board + " " + member} {
			expectInvalidation(read, command("ZINCRBY "+board+" 1 "+member))
			all.expectNext(">[invalidate [" + board + "]]")
		}
	}
	expectInvalidation(top, command("LB.BAN "+members[0]))
	expectInvalidation(top, command("LB.ROTATE "+board+"; LB.UNBAN "+members[0]))

	// The head stays where it is, so only the part's departure can tell the readers.
	readers = readers[:2]
	expectInvalidation(top, func() { s.move(groupIn(s.status(), "g3").Slots.String(), "g1") })
	expectInvalidation(top, func() { s.move("10922-16383", "g3") })
	c.run("PEXPIRE " + board + " 100000")
	expectInvalidation(top, command("DEL "+board))
}

func checkTopListsFollowParts(s *shards) {
	n1, n2, n3 := s.firstNodes()
	board, members := s.keyIn("g1", "pushed"), memberOfEachPart(3)
	channel, c := "__top@0__:1:"+board, n3.connect()
	subscribers, best, score := []*connection{n1.connect(), n2.connect()}, "ada", 1
	row := func() string { return fmt.Sprintf(`{"rank":1,"member":"%s","score":"%d"}`, best, score) }
	expectChanges := func(line, entered, left string) {
		s.t.Helper()
		c.run(line)
		for _, subscriber := range subscribers {
			subscriber.expectNext(fmt.Sprintf(`[message %s {"type":"changes","entered":[%s],"moved":[],"left":[%s]}]`, channel, entered, left))
		}
	}
	leaver := func() string { return strings.TrimSuffix(`{"member":"`+best+`"}`, `{"member":""}`) }
	leadWithEachPart := func() {
		s.t.Helper()
		for _, member := range members {
			left := leaver()
			best, score = member, score+1
			expectChanges(fmt.Sprint("ZADD ", board, " ", score, " ", best), row(), left)
		}
	}
	expectEmptied := func(line string) {
		s.t.Helper()
		expectChanges(line, "", leaver())
		best = ""
	}
	c.run("LB.CREATE " + board + "; ZADD " + board + " 1 ada")
	for _, subscriber := range subscribers {
		subscriber.subscribeToTop(channel, row())
	}
	c.run("LB.ALTER " + board + " PARTS 3")
	leadWithEachPart()
	late := n3.connect()
	late.subscribeToTop(channel, row())
	subscribers = append(subscribers, late)
	s.swapSlots()
	expectEmptied("LB.ROTATE " + board)
	leadWithEachPart()
	expectEmptied("DEL " + board)
	best = "ada"
	expectChanges(fmt.Sprint("ZADD ", board, " ", score, " ada"), row(), "")
}

func checkSpreadingEndsAWait(s *shards) {
	n1, n2, _ := s.firstNodes()
	board := s.keyIn("g1", "awaited")
	waiters := []*connection{n1.startWaiting("BZPOPMIN "+board+" 0", 1), n2.startWaiting("BZPOPMIN "+board+" 0", 1)}
	n1.connect().run("LB.CREATE " + board + " PARTS 3")
	for _, waiter := range waiters {
		waiter.expectNext("-SPREAD")
	}
	n1.connect().expectError("BZPOPMIN "+board+" 0", "SPREAD")
}
