package e2e

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// copiedRow names a row of a sink's target.
type copiedRow struct {
	db     int
	board  string
	season int
	member string
}

// boardCopy gives the score and the data of each row.
type boardCopy map[copiedRow][2]string

var archiveKey = regexp.MustCompile(`^(.*):season:(\d+)$`)

// readBoards lists what a sink must have copied of the first two databases.
func (c *connection) readBoards() boardCopy {
	rows := boardCopy{}
	for _, db := range []int{1, 0} {
		c.run(fmt.Sprint("SELECT ", db))
		for _, key := range c.do("KEYS b*").items {
			board, season := key.text, 0
			if match := archiveKey.FindStringSubmatch(key.text); match != nil {
				board = match[1]
				season, _ = strconv.Atoi(match[2])
			} else if match := regexp.MustCompile(` season :(\d+)`).FindStringSubmatch(c.do("LB.INFO " + board).String()); match != nil {
				season, _ = strconv.Atoi(match[1])
			}
			for _, row := range c.do("LB.TOP " + key.text + " 1000000 WITHDATA").items {
				data := row.items[3].String()
				if data == "nil" {
					data = ""
				}
				rows[copiedRow{db, board, season, row.items[1].text}] = [2]string{row.items[2].text, data}
			}
		}
	}
	return rows
}

// The first script fills boards before a sink starts, and the second has every kind of change.
const (
	boardsBeforeSink = `LB.FEED ON MATCH b*; ZADD ignored 1 a; ZADD bplain inf a 0.1 "\xff'\\" 3 gone; LB.CREATE bweek TIES FIRST ARCHIVE 1; ZADD bweek 1 old
		; LB.ROTATE bweek; ZADD bweek 5 zoe 5 ada 5 cheat; LB.BAN cheat; LB.CREATE bcup FIELDS 2 wins DESC time ASC; LB.SUBMIT bcup ada 9007199254740993,5 DATA "\x00\"x"
		; SELECT 1; ZADD bother 1 a; SELECT 0`
	changesUnderSink = `ZINCRBY bplain 1 gone; LB.ERASE gone; LB.UNBAN cheat; LB.ROTATE bweek; ZADD bweek 7 bob; LB.SETDATA bweek bob name; ZREM bplain a
		; ZUNIONSTORE bsum 2 bplain bweek; LB.CREATE bsum; ZADD bsum:season:1 1 squatter; LB.ROTATE bsum; RENAME bcup bcup2; LB.CREATE bwin KEEP SUM WINDOW 2
		; ZADD bwin 1 a; LB.ROTATE bwin; ZADD bwin 2 b; LB.ROTATE bwin; SELECT 1; FLUSHDB; ZADD bnew -inf z; SELECT 0`
)

func startSink(t *testing.T, args ...string) *process {
	return spawnProgram(t, binary, append([]string{"sink"}, args...)...)
}

func expectCopy(t *testing.T, c *connection, read func() boardCopy) {
	t.Helper()
	expectCopyOf(t, c.readBoards, read)
}

func expectCopyOf(t *testing.T, readBoards, read func() boardCopy) {
	t.Helper()
	var got, want boardCopy
	defer func() {
		if t.Failed() {
			t.Logf("the copy is %.2000s\nwant %.2000s", fmt.Sprint(got), fmt.Sprint(want))
		}
	}()
	eventually(t, "the copy equals the boards", func() bool {
		got, want = read(), readBoards()
		return len(want) > 0 && maps.Equal(got, want)
	})
}

// expectTwinsToSurviveEachOther puts a board back in a season whose archive exists, and removes either.
func expectTwinsToSurviveEachOther(t *testing.T, c *connection, read func() boardCopy) {
	t.Helper()
	c.run("LB.CREATE btwin; ZADD btwin 1 ada; COPY btwin earlier; ZADD btwin 2 cy; LB.ROTATE btwin; ZREM btwin:season:1 ada; COPY btwin:season:1 archived")
	for _, step := range []string{"COPY earlier btwin REPLACE", "DEL btwin:season:1", "COPY archived btwin:season:1", "DEL btwin"} {
		c.run(step)
		expectCopy(t, c, read)
	}
}

type jsonEvent struct {
	Type, Member, Score, Data, Archive, Erased string
	Board                                      *string
	MemberHex                                  string `json:"member_hex"`
	DB, Season, Version                        int
}

// replayJSON applies a sink's lines by their versions alone, as a consumer of several partitions must.
func replayJSON(t *testing.T, lines string) boardCopy {
	var events []jsonEvent
	for line := range strings.Lines(lines[:strings.LastIndex(lines, "\n")+1]) {
		var event jsonEvent
		must(t, json.Unmarshal([]byte(line), &event))
		member, err := hex.DecodeString(event.MemberHex)
		must(t, err)
		event.Member += string(member)
		events = append(events, event)
	}
	slices.SortStableFunc(events, func(a, b jsonEvent) int { return cmp.Compare(a.Version, b.Version) })
	rows, versions := boardCopy{}, map[copiedRow]int{}
	for _, e := range events {
		switch e.Type {
		case "set":
			row := copiedRow{e.DB, *e.Board, e.Season, e.Member}
			rows[row], versions[row] = [2]string{e.Score, e.Data}, e.Version
			continue
		case "season":
			if e.Archive != "" {
				continue
			}
		}
		maps.DeleteFunc(rows, func(row copiedRow, _ [2]string) bool {
			return row.db == e.DB && versions[row] < e.Version && (e.Board == nil || row.board == *e.Board && row.season == e.Season) &&
				(e.Type != "remove" || row.member == e.Member) && (e.Type != "erase" || fmt.Sprintf("%x", sha256.Sum256([]byte(row.member))) == e.Erased)
		})
	}
	return rows
}

func TestTheJSONSinkResumesAndScansAfterAGap(t *testing.T) {
	t.Parallel()
	p, dir, metrics := start(t, t.TempDir()), t.TempDir(), "127.0.0.1:"+freePort(t)
	c, output := p.connect(), filepath.Join(dir, "events")
	flags := []string{"jsonl", "--addr", p.address(), "--cursor-file", filepath.Join(dir, "cursor"), "--metrics-addr", metrics}
	expectFailure(t, "LB.FEED ON", "", append([]string{"sink"}, flags...)...)
	c.run(boardsBeforeSink)
	expectFailure(t, "cursor file", "", "sink", "jsonl", "--addr", p.address(), "--cursor-file", filepath.Join(dir, "missing", "cursor"))
	run := func() *process {
		return spawnProgram(t, "sh", append([]string{"-c", `exec "$@" >>"$0"`, output, binary, "sink"}, flags...)...)
	}
	read := func() boardCopy {
		lines, _ := os.ReadFile(output) // The file may not exist yet.
		return replayJSON(t, string(lines))
	}
	sink := run()
	expectCopy(t, c, read)
	eventually(t, "the sink has no lag", func() bool {
		response, err := http.Get("http://" + metrics + "/metrics")
		must(t, err)
		page, err := io.ReadAll(response.Body)
		must(t, cmp.Or(err, response.Body.Close()))
		return strings.Contains(string(page), "\nrankd_sink_lag_seconds 0\n") && strings.Contains(string(page), "\nrankd_sink_scanned_rows_total 8\n")
	})
	sink.terminate()

	c.run(changesUnderSink)
	sink = run()
	expectCopy(t, c, read)
	expectTwinsToSurviveEachOther(t, c, read)
	sink.kill()
	if strings.Contains(sink.output(), "scanning all") {
		t.Errorf("the sink did not resume:\n%s", sink.output())
	}

	c.run("LB.FEED ON MATCH b* MAXBYTES 1024; DEL bplain")
	c.fill("bbig", 12_000)
	sink = run()
	expectCopy(t, c, read)
	expectContains(t, sink.output(), "FEEDGAP")
}
