package engine

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"maps"
	"strings"
	"testing"
)

// feedReader lists events without their times and versions.
type feedReader struct {
	*client
	cursor string
}

func newFeedReader(t *testing.T, options string) *feedReader {
	c := newLevel2Client(t)
	c.advance(1_000_000)
	c.runAll("LB.FEED ON " + options)
	return &feedReader{c, c.run("LB.CHANGES $").items[0].text}
}

func (f *feedReader) next(options string) string {
	page := f.run("LB.CHANGES " + f.cursor + " COUNT 100000 " + options)
	if page.marker == '-' {
		return page.text
	}
	f.cursor = page.items[0].text
	var lines []string
	for _, event := range page.items[1].items {
		words := event.texts()
		line := words[1] + " " + words[5]
		if words[3] != "0" {
			line += " db " + words[3]
		}
		lines = append(lines, strings.TrimSpace(line+" "+strings.Join(words[10:], " ")))
	}
	return strings.Join(lines, "; ")
}

func (f *feedReader) expectEvents(lines, want string) {
	f.t.Helper()
	for _, args := range parseLines(lines) {
		f.call(args...)
	}
	if got := f.next(""); got != want {
		f.t.Fatalf("%s\n got %s\nwant %s", lines, got, want)
	}
}

func TestEachKindOfChangeHasItsEvent(t *testing.T) {
	f := newFeedReader(t, "")
	for _, step := range [][2]string{
		{"ZADD z 1.5 a 2 b; ZADD z 2 b; SET text x; SADD s a", "set z member a score 1.5; set z member b score 2"},
		{"ZINCRBY z 1 a; ZREM z b", "set z member a score 2.5 previous 1.5; remove z member b previous 2"},
		{"LB.SETDATA z a x", "set z member a score 2.5 previous 2.5 data x"},
		{"ZUNIONSTORE u 1 z; ZUNIONSTORE u 1 z; RENAME u v; SET v x", "rescan u; rescan u; delete u; rescan v; delete v"},
		{"LB.CREATE z CAP 1 ARCHIVE 1", "rescan z season 1"},
		{"ZADD z 9 c", "set z member c score 9 season 1; remove z member a previous 2.5 season 1"},
		{"LB.ROTATE z; LB.BAN c", "season z archive z:season:1 season 1; remove z:season:1 member c previous 9 season 1"},
		{"ZADD z 1 d; LB.ROTATE z", "set z member d score 1 season 2; season z archive z:season:2 season 2; delete z:season:1 season 1"},
		{"ZADD src 1 e; LB.LOAD z src; ZUNIONSTORE z 1 z", "set src member e score 1; delete src; rescan z season 3; delete z season 3; rescan z"},
		{"LB.CREATE w KEEP SUM WINDOW 2; ZADD w 1 a; LB.ROTATE w", "set w member a score 1 season 1; season w archive  season 1; rescan w season 2"},
		{"LB.CREATE f FIELDS 2 a DESC b ASC; LB.SUBMIT f a 1,5; LB.SUBMIT f a 1,4", "set f member a score 1,5 season 1; set f member a score 1,4 previous 1,5 season 1"},
		{`EVAL "redis.call('zadd', 'z', 5, 'x') error('late')" 0`, "set z member x score 5"},
		{"MOVE z 3; FLUSHALL", "delete z; rescan z db 3; delete f season 1; delete w season 2; delete z:season:2 season 2; delete z db 3"},
		{"ZADD z 1 a; PEXPIRE z 5", "set z member a score 1"},
	} {
		f.expectEvents(step[0], step[1])
	}
	f.advance(f.time + 6)
	f.dryRun(f.request(parseLines("ZADD z 1 a; LB.FEED OFF")...))
	f.expectEvents("PING", "delete z")
	f.expectReplayToAgree()
}

func TestLargeRemovalsAreOneRescan(t *testing.T) {
	f := newFeedReader(t, "")
	f.runAll(`EVAL "for i = 1, 17000 do redis.call('zadd', 'z', i, i) end for i = 1, 1024 do redis.call('set', i, 1) end" 0`)
	f.cursor = f.run("LB.CHANGES $").items[0].text
	f.expectEvents("ZREMRANGEBYRANK z 0 16384; ZREMRANGEBYRANK z 0 0; FLUSHDB", "rescan z; remove z member 16386 previous 16386; rescan")
}

func TestAPatternSelectsBoardsWithTheirArchives(t *testing.T) {
	f := newFeedReader(t, "MATCH b?")
	f.expectEvents("ZADD other 1 a; LB.CREATE b1; ZADD b1 1 a; LB.ROTATE b1; ZADD b1:season:1 2 a",
		"set b1 member a score 1 season 1; season b1 archive b1:season:1 season 1; set b1:season:1 member a score 2 previous 1 season 1")
	f.runAll("ZADD b2 1 a; ZADD b1 3 a; LB.ROTATE b1")
	if got := f.next("MATCH *:season:*"); got != "season b1 archive b1:season:2 season 2" {
		t.Error(got)
	}
	f.expectEvents("LB.FEED ON MATCH b? MAXBYTES 4096; ZADD b2 2 b", "set b2 member b score 2")
	f.runAll("LB.FEED ON MATCH b*")
	expectPrefix(t, f.run("LB.CHANGES "+f.cursor), "-FEEDGAP")
}

func TestACursorGivesEveryEventOrAGap(t *testing.T) {
	f := newFeedReader(t, "MAXBYTES 2000")
	cursors := []string{f.cursor}
	for i := range 600 {
		f.time += i % 2
		f.expectEvents(fmt.Sprintf("ZADD z %d m%[1]d", i), fmt.Sprintf("set z member m%d score %[1]d", i))
		cursors = append(cursors, f.cursor)
	}
	info := f.run("LB.FEED INFO").fields()
	if size := atoi(info["bytes"]); size > 2000 || size < 1500 {
		t.Errorf("the feed is %v", info)
	}
	oldest := 600 - atoi(info["events"])
	for i, cursor := range cursors {
		page := f.run("LB.CHANGES " + cursor + " COUNT 1000")
		if i < oldest {
			expectPrefix(t, page, "-FEEDGAP")
		} else if len(page.items) != 2 || len(page.items[1].items) != 600-i {
			t.Fatalf("after %d events of which %d are dropped, the cursor gave %.200s", i, oldest, page)
		}
	}
	f.expect("LB.CHANGES 0 COUNT 1", f.run("LB.CHANGES "+cursors[oldest]+" COUNT 1").String())
	f.checkSize()
}

func TestACursorFromAnotherHistoryIsAGap(t *testing.T) {
	f := newFeedReader(t, "")
	backup := f.save(1000)
	f.advance(f.time + 50)
	f.expectEvents("ZADD z 1 lost", "set z member lost score 1")
	lostVersion := atoi(f.run("LB.FEED INFO").fields()["version"])
	f.restore(backup)
	f.expectEvents("PING", "") // A follower that lags looks the same.
	for _, line := range []string{"SET text x", "ZADD z 2 a 3 b", "LB.FEED OFF; LB.FEED ON"} {
		f.time += 50
		f.runAll(line)
		expectPrefix(t, f.run("LB.CHANGES "+f.cursor), "-FEEDGAP")
	}
	if version := atoi(f.run("LB.FEED INFO").fields()["version"]); version <= lostVersion {
		t.Errorf("the version went from %d to %d", lostVersion, version)
	}
}

func TestVersionsRiseAcrossARewindOfTheClock(t *testing.T) {
	f := newFeedReader(t, "")
	f.advance(9_000_000)
	noted := atoi(f.run("LB.FEED INFO").fields()["version"])
	f.time = 2_000_000
	f.runAll("CLOCK REWIND; ZADD z 1 a")
	if event := f.run("LB.CHANGES " + f.cursor).items[1].items[0].fields(); atoi(event["version"]) <= noted || event["time"] != "2000000" {
		t.Errorf("%v follows the version %d", event, noted)
	}
}

func TestAnErasedNameLeavesTheFeedAtOnceAndItsSnapshotsSoon(t *testing.T) {
	f := newFeedReader(t, "")
	f.runAll("ZADD gone 1 a 2 secret; ZREM gone secret; SELECT 1; ZADD z 1 elsewhere; SELECT 0")
	f.runAll(`EVAL "for i = 1, 300 do redis.call('lb.submit', 'z', i % 2 == 0 and 'secret' or 'b', i, 'data', ('x'):rep(2000)) end" 0`)
	f.runAll("LB.ERASE secret; LB.ERASE elsewhere; LB.ERASE b MATCH z")
	erased := func(key, member string) string {
		return fmt.Sprintf("rescan %s erased %x", key, sha256.Sum256([]byte(member)))
	}
	want := "set gone member a score 1; " + erased("gone", "secret") + "; set z db 1 member elsewhere score 1; " + erased("z", "secret") + "; delete z"
	start, midway, logged := f.cursor, f.save(1000), len(f.log)
	f.expectEvents("PING", want)
	if _, latest := f.engine.Backlog(); latest == 0 || !bytes.Contains(midway, []byte("secret")) {
		t.Fatal("the feed is too small to need several entries")
	}
	for f.engine.HasExpired(f.time) {
		f.advance(f.time)
	}
	if _, latest := f.engine.Backlog(); latest != 0 || bytes.Contains(f.save(1000), []byte("secret")) {
		t.Error("the name is still stored")
	}
	f.cursor = start
	f.expectEvents("ZADD z 1 secret", want+"; set z member secret score 1")
	f.checkSize()
	restored := newClient(t, tinyLayout())
	restored.restore(midway)
	restored.replay(f.log[logged:]...)
	if !maps.Equal(restored.digest(100), f.digest(700)) {
		t.Error("a node that restored in mid-erasure has other digests")
	}
}

func TestBadFeedCommandsAreNamed(t *testing.T) {
	c := newClient(t, tinyLayout())
	expectPrefix(t, c.run("LB.FEED ON"), "-ERR 'lb.feed|on' needs feature level 2")
	c.upgrade()
	for line, want := range map[string]string{
		"LB.CHANGES 0": "FEEDOFF", "LB.CHANGES x": "invalid cursor", "LB.CHANGES 1--1": "invalid cursor", "LB.CHANGES 0 COUNT 0": "COUNT", "LB.CHANGES 0 BLOCK -1": "BLOCK",
		"LB.FEED ON MAXBYTES 1023": "MAXBYTES", "LB.FEED ON MAXBYTES 1gb": "number of bytes", `LB.FEED ON MATCH ""`: "pattern", "LB.FEED ON COUNT 1": "unknown option",
	} {
		if got := c.run(line); got.marker != '-' || !strings.Contains(got.text, want) {
			t.Errorf("%s gave %s, want an error with %s", line, got, want)
		}
	}
	c.runAll("LB.FEED OFF")
	c.expect("LB.FEED INFO", `["on" 0 "match" $-1 "maxbytes" $-1 "bytes" 0 "events" 0 "oldest-time" $-1 "version" $-1 "cursor" $-1]`)
}

func TestAWaitIsWokenOnlyByTheFeedAndSkipsOtherKeys(t *testing.T) {
	f := newFeedReader(t, "")
	f.runAll("ZADD b 1 early")
	call := f.request(parseLine("LB.CHANGES $ MATCH b BLOCK 0")).Calls[0]
	wait, _ := f.engine.WaitForChanges(&call)
	wakes := 0
	wake := func() { wakes++ }
	for i, step := range []struct {
		line  string
		wakes int
	}{{"SET text x", 0}, {"ZADD a 1 a; ZADD a 2 a", 1}, {"ZADD b 2 late", 2}} {
		if wait.Poll(wake) {
			t.Fatalf("the call is ready before step %d", i)
		}
		f.runAll(step.line)
		if wakes != step.wakes {
			t.Fatalf("after %s there were %d wakes", step.line, wakes)
		}
	}
	isReady := wait.Poll(wake)
	f.cursor = string(call.Args[1])
	if got := f.next(""); !isReady || got != "set b member late score 2" {
		t.Errorf("the call is ready: %v, with %s", isReady, got)
	}
}
