package engine

import (
	"bytes"
	"slices"
	"strconv"
	"testing"
	"time"
)

func utc(t *testing.T, text string) int {
	at, err := time.Parse("2006-01-02T15:04", text)
	if err != nil {
		t.Fatal(err)
	}
	return int(at.UnixMilli())
}

func expectSeason(t *testing.T, c *client, key string, season int, end string) {
	t.Helper()
	info := c.run("LB.INFO " + key).texts()
	gotSeason, gotEnd := info[slices.Index(info, "season")+1], info[slices.Index(info, "next-reset")+1]
	if milliseconds, _ := strconv.Atoi(gotEnd); gotSeason != strconv.Itoa(season) || milliseconds != utc(t, end) {
		t.Errorf("%s: season %s ends at %s, want %d and %s", key, gotSeason, time.UnixMilli(int64(milliseconds)).UTC(), season, end)
	}
}

func (c *client) expectReplayToAgree() {
	c.t.Helper()
	follower := newClient(c.t, tinyLayout())
	follower.replay(c.log...)
	replayed := follower.digest(100)
	for key, hash := range c.digest(100) {
		if replayed[key] != hash {
			c.t.Fatalf("%q differs after a replay", key)
		}
	}
}

// These zones changed their rules after the release that level 1 is tied to.
func TestSeasonsFollowTheCurrentZoneDataFromLevel2On(t *testing.T) {
	for zone, ends := range map[string][3]string{ // by the old data, by the new, and a day later
		"America/Vancouver": {"2026-12-28T08:00", "2026-12-28T07:00", "2026-12-29T07:00"},
		"America/Edmonton":  {"2026-12-28T07:00", "2026-12-28T06:00", "2026-12-29T06:00"},
		"Africa/Casablanca": {"2026-12-27T23:00", "2026-12-28T00:00", "2026-12-29T00:00"},
	} {
		c := newClient(t, tinyLayout())
		c.time = utc(t, "2026-12-27T12:00")
		c.expect("LB.CREATE old RESET @daily TZ "+zone, "+OK")
		expectSeason(t, c, "old", 1, ends[0])
		c.upgrade()
		c.expect("LB.CREATE plain RESET @daily TZ "+zone, "+OK")
		c.exec(parseLine("LB.CREATE queued RESET @daily TZ " + zone))
		c.call("EVAL", "redis.call('lb.create', 'scripted', 'reset', '@daily', 'tz', ARGV[1])", "0", zone)
		for i, end := range ends[1:] {
			for _, key := range []string{"old", "plain", "queued", "scripted"} {
				expectSeason(t, c, key, i+1, end)
			}
			c.advance(utc(t, end))
		}
		c.expectReplayToAgree()
	}
}

// Without the correction, the season would end at the old boundary, and again an hour later.
func TestABoundaryIsCorrectedWhenItComesDue(t *testing.T) {
	c := newClient(t, tinyLayout())
	c.time = utc(t, "2026-12-27T12:00")
	c.expect("LB.CREATE k RESET @daily TZ Africa/Casablanca", "+OK")
	c.apply(&Batch{Time: c.time, Level: NewestLevel})
	c.advance(utc(t, "2026-12-27T23:00"))
	expectSeason(t, c, "k", 1, "2026-12-28T00:00")
	c.expectReplayToAgree()
}

func TestReplayTakesABoundaryFromTheEntryAndNotFromZoneData(t *testing.T) {
	c, follower := newClient(t, tinyLayout()), newClient(t, tinyLayout())
	c.time = utc(t, "2026-12-27T12:00")
	c.upgrade()
	c.expect("LB.CREATE k RESET @daily TZ Asia/Tokyo", "+OK")
	follower.replay(bytes.ReplaceAll(c.log[1], []byte("Asia/Tokyo"), []byte("Mars/Chaos")))
	expectSeason(t, follower, "k", 1, "2026-12-27T15:00")
}

func TestRewindRestartsExpiryAndBringsNothingBack(t *testing.T) {
	c, now := newClient(t, tinyLayout()), utc(t, "2026-12-27T12:00")
	c.time = now
	c.upgrade()
	c.runAll("LB.CREATE board KEEP SUM RESET @daily TZ America/Vancouver; LB.SUBMIT board ada 1")
	for i := range 600 { // One entry frees only some of them.
		c.call("SET", "gone"+strconv.Itoa(i), "1", "EX", "100")
	}
	c.time = utc(t, "2027-12-27T12:00")
	c.runAll("LB.SUBMIT board ada 1 ID token")
	c.time = now + 1000
	expectPrefix(t, c.exec(parseLine("CLOCK|REWIND -")).items[0], "-ERR CLOCK REWIND is not allowed inside")
	c.expect("CLOCK|REWIND -", strconv.Itoa(utc(t, "2027-12-27T12:00")-c.time))

	c.expect("KEYS gone*", "[]")
	c.expect("ZCARD board:season:1", "1")
	expectSeason(t, c, "board", 2, "2026-12-28T07:00")
	c.runAll("SET fresh 1 EX 10; LB.SUBMIT board ada 1 ID token")
	c.expect("ZSCORE board ada", `"1"`)
	c.advance(c.time + 601_000)
	c.expect("EXISTS fresh", "0")
	c.runAll("LB.SUBMIT board ada 1 ID token")
	c.expect("ZSCORE board ada", `"2"`)
	c.expectReplayToAgree()
}

func TestRewindDropsKeysThatAreOverdueButNotYetFreed(t *testing.T) {
	c := newClient(t, tinyLayout())
	c.upgrade()
	args := argv{"MSETEX", "1000"}
	for i := range 1000 {
		args = append(args, strconv.Itoa(i), "v")
	}
	c.call(append(args, "PX", "100")...)
	c.advance(1000)
	c.time = 50
	c.expect("CLOCK|REWIND -", "950")
	c.expect("DBSIZE", "0")
}
