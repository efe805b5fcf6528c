package engine

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"rankd/engine/handover"
	"rankd/engine/internal/board"
	"rankd/engine/internal/leaderboard"
	"rankd/engine/slot"
)

func (c *client) archives(key string) (names []string) {
	for _, name := range leaderboard.Archives(new(c.engine.space.Find(0, []byte(key)))) {
		names = append(names, string(name))
	}
	return names
}

func (c *client) expectArchives(key string, want ...string) {
	c.t.Helper()
	if got := c.archives(key); !slices.Equal(got, want) {
		c.t.Fatalf("%q has the archives %q, want %q", key, got, want)
	}
}

// playSeason ends a season that has one member, who is named after the board.
func (c *client) playSeason(key string) string {
	c.call("LB.SUBMIT", key, "of "+key, "1")
	return c.call("LB.ROTATE", key).text
}

func TestEnablingNamesWhatStopsItAndIsHarmlessToRepeat(t *testing.T) {
	c := newClient(t, board.DefaultLayout())
	expectRefusal := func(cause string) {
		t.Helper()
		if got := c.sendCall(EnableShardingCall("one", "g1")); got.marker != '-' || !strings.Contains(got.text, cause) || c.engine.Slots() != nil {
			t.Fatalf("got %s, want a refusal for %q", got, cause)
		}
	}
	expectRefusal("feature level 2")
	c.upgrade()
	c.runAll("SELECT 5; SET k v")
	expectRefusal("database 5")
	c.runAll("SELECT 5; DEL k; SELECT 0; SET k v")
	c.enableSharding()
	if got := c.sendCall(EnableShardingCall("two", "g7")).String(); got != "+OK" || c.engine.Slots().Installation != "one" || c.engine.IsRenamingArchives() {
		t.Errorf("a repetition gave %s, and the table %+v", got, c.engine.Slots())
	}
}

func TestEnablingMovesEveryArchiveToItsBoardsSlot(t *testing.T) {
	c := newClient(t, board.DefaultLayout())
	c.runAll("LB.CREATE old")
	c.playSeason("old") // An archive of level 1 has no mark.
	c.upgrade()
	for _, key := range []string{"k", "{k}", "{t}x", "first", "gone", "stray}", "", "taken"} {
		c.call("LB.CREATE", key, "SEALED")
		c.playSeason(key)
	}
	c.runAll("RENAME first second; DEL gone; SET {taken}:season:1 mine; ZADD plain:season:1 1 m; PEXPIREAT k:season:1 5000")
	keys := c.run("DBSIZE").String()
	c.enableSharding()

	c.expectArchives("old", "{old}:season:1")
	c.expectArchives("{k}", "{k}:season:1")
	c.expectArchives("k", "{k}:season:1:season:1")
	c.expectArchives("{t}x", "{t}x:season:1")
	c.expectArchives("second", "{second}:season:1")
	c.expectArchives("taken", "{taken}:season:1:season:1")
	for key, member := range map[string]string{"old": "old", "k": "k", "{k}": "{k}", "second": "first", "stray}": "stray}", "": ""} {
		archive := c.archives(key)[0]
		if got := c.call("ZSCORE", archive, "of "+member).String(); got != `"1"` || slot.Of([]byte(archive)) != slot.Of([]byte(key)) {
			t.Errorf("the archive %q of %q has the score %s", archive, key, got)
		}
	}
	c.expect("DBSIZE", keys)
	c.expect("GET {taken}:season:1", `"mine"`)
	c.expect("EXISTS {gone}:season:1 plain:season:1", "2")
	c.expect("PEXPIRETIME {k}:season:1:season:1", "5000")
	c.expectPrefix("ZADD {second}:season:1 1 m", "-SEALED")
	if !leaderboard.IsArchive(new(c.engine.space.Find(0, []byte("{old}:season:1")))) {
		t.Error("the archive of level 1 no longer counts as one")
	}

	c.runAll("LB.CREATE gone; LB.ALTER old ARCHIVE 1")
	for key, want := range map[string]string{"gone": "{gone}:season:2", "old": "{old}:season:2", "{t}x": "{t}x:season:2"} {
		if got := c.playSeason(key); got != want {
			t.Errorf("%q rotated to %q, want %q", key, got, want)
		}
	}
	c.expect("EXISTS {old}:season:1", "0")
	if got := []string{c.playSeason("k"), c.playSeason("{k}")}; !slices.Equal(got, []string{"{k}:season:2", "{k}:season:3"}) {
		t.Errorf("two boards with one row of names rotated to %q", got)
	}
	c.expectReplayAgrees()
}

func TestRenamingTakesShortEntriesAndSurvivesInterruptionsAndClients(t *testing.T) {
	const boards, seasons = 300, 2*archivesPerName + 9
	c := newLevel2Client(t)
	c.runAll("LB.CREATE long; LB.CREATE {r}1; LB.CREATE again")
	for range seasons {
		c.playSeason("long")
	}
	for i := range boards {
		c.call("LB.CREATE", fmt.Sprint("b", i))
		c.playSeason(fmt.Sprint("b", i))
	}
	c.playSeason("again")
	c.runAll("RENAME b0 {r}0; DEL again")
	c.startSharding()
	c.runAll("RENAME {r}0 {r}2; LB.CREATE again")
	c.expectArchives("{r}2", "{r}2:season:1")
	if got := c.playSeason("again"); got != "{again}:season:2" {
		t.Errorf("a new board took the name %q", got)
	}
	host := c.attachEventHost()
	for c.engine.IsRenamingArchives() {
		c.engine.RenameArchives(func(request Request) bool {
			host.events = nil
			c.logOwn(request)
			const eventsPerArchive = 3
			if n := len(host.events) / eventsPerArchive; n >= 2*archivesPerName {
				t.Fatalf("one entry renamed %d archives", n)
			}
			return false
		})
		c.restore(c.save(1 << 20))
	}
	if got := len(c.run("KEYS {*:season:*").items); got != boards+seasons+2 || len(c.archives("long")) != seasons {
		t.Errorf("%d archives have a tag, and the longest list has %d", got, len(c.archives("long")))
	}
	c.expect("KEYS [^{]*:season:*", "[]")
	c.expectReplayAgrees()
}

func TestAReadOfAnArchiveEndsTheSeasonOfItsUntaggedBoard(t *testing.T) {
	c := newShardedClient(t)
	const boards = 300 // One entry ends fewer seasons.
	for i := range boards {
		c.call("LB.CREATE", fmt.Sprint("b", i), "RESET", "* * * * *")
		c.call("LB.SUBMIT", fmt.Sprint("b", i), "m", "1")
	}
	c.time = 60_000
	c.expect("ZCARD {b99}:season:1", "1")
	c.expectReplayAgrees()
}

func TestTheFeedAndSubscribersSeeARenameAndGoOnCoveringTheArchive(t *testing.T) {
	f := newFeedReader(t, "MATCH game:*")
	f.runAll("LB.CREATE game:1")
	f.playSeason("game:1")
	f.next("")
	f.expectEvents("ZADD {game:2}:season:1 1 m; DEL {game:2}:season:1", "")
	host := f.attachEventHost()
	f.enableSharding()
	host.expectEvents(t, "enabling", "new {game:1}:season:1; rename_from game:1:season:1; rename_to {game:1}:season:1")
	f.expectEvents("", "delete game:1:season:1 season 1; rescan {game:1}:season:1 season 1")
	f.runAll(`ZADD {game:1}:season:1 2 n; ZADD {game:1}x 2 n`)
	if got := f.next("MATCH game:1"); !strings.HasPrefix(got, "set {game:1}:season:1") || strings.Contains(got, ";") {
		t.Errorf("the events are %q", got)
	}
}

func TestRenamingDoesNotEndWhileTheKeysAreHidden(t *testing.T) {
	c := newLevel2Client(t)
	c.runAll("LB.CREATE k")
	c.playSeason("k")
	c.startSharding()
	pause := func(isPaused bool) { c.changeTable(func(table *handover.Table) { table.Paused = isPaused }) }
	c.engine.RenameArchives(func(request Request) bool {
		pause(true)
		return c.logOwn(request)
	})
	c.engine.RenameArchives(c.logOwn)
	pause(false)
	c.engine.RenameArchives(c.logOwn)
	c.expectArchives("k", "{k}:season:1")
}
