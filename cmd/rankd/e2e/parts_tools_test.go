package e2e

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
)

// tiedRows returns a file in which most scores tie, and in which members repeat if there are fewer than rows.
func tiedRows(rows, members, seed int) string {
	var file strings.Builder
	for i := range rows {
		fmt.Fprintf(&file, "p%d,%d\n", i*7919%members, (i*i+seed)%11-5)
	}
	return file.String()
}

func expectSameExport(t *testing.T, n, model *process, modelKey string) {
	t.Helper()
	const key = "wide"
	got, want := strings.Split(n.tool("", "export", "--key", key), "\n"), strings.Split(model.tool("", "export", "--key", modelKey), "\n")
	if len(got) != len(want) {
		t.Fatalf("the export of %s has %d lines, want %d", key, len(got), len(want))
	}
	for i := range got {
		if got[i] != want[i] {
			t.Fatalf("line %d of the export of %s is %q, want %q", i+1, key, got[i], want[i])
		}
	}
}

func TestSpreadBoardsImportAndExportAsOrdinaryOnesDo(t *testing.T) {
	t.Parallel()
	s := startShards(t, 2, 1)
	s.spread()
	n := s.groups[1].nodes[0]
	here := n.connect()
	here.run("LB.CREATE wide TIES FIRST PARTS 5; LB.CREATE model TIES FIRST; LB.BAN p3")
	importBoth := func(file string, flags ...string) {
		t.Helper()
		spread := n.tool(file, append([]string{"import", "--key", "wide"}, flags...)...)
		if model := n.tool(file, append([]string{"import", "--key", "model"}, flags...)...); spread != strings.ReplaceAll(model, "model", "wide") {
			t.Errorf("the import says %q, and for an ordinary board %q", spread, model)
		}
		here.run("ZADD wide 0 late; ZADD model 0 late")
		expectSameExport(t, n.process, n.process, "model")
		here.run("ZREM wide late; ZREM model late")
	}
	importBoth(tiedRows(6000, 500, 0), "--keep", "sum")
	importBoth(tiedRows(900, 700, 1), "--keep", "best")
	importBoth(tiedRows(400, 300, 2), "--keep", "last", "--replace")

	t.Log("a bad row changes nothing, and leaves no key")
	expectFailure(t, "the board is unchanged", tiedRows(6000, 6000, 3)+"p1,oops\n", "import", "--addr", n.address(), "--key", "wide", "--replace")
	expectSameExport(t, n.process, n.process, "model")
	here.expect("DBSIZE", ":2")

	t.Log("a large board is merged from the snapshots of its groups")
	importBoth(tiedRows(50_100, 50_100, 4), "--keep", "last")
	expectContains(t, here.do("LB.INFO wide").String(), "parts :5")
}

func TestSpreadBoardsAreCopiedBetweenServers(t *testing.T) {
	t.Parallel()
	from, to, single := startShards(t, 2, 1), startShards(t, 2, 1), start(t, t.TempDir())
	from.spread()
	to.spread()
	source, target := from.groups[0].nodes[0], to.groups[0].nodes[0]
	there, here := source.connect(), target.connect()
	there.run("LB.CREATE wide ORDER ASC TIES LAST RESET @yearly SEALED PARTS 4; LB.CREATE empty PARTS 2; LB.CREATE recent WINDOW 3 KEEP SUM PARTS 3")
	source.tool(tiedRows(300, 300, 0), "import", "--key", "wide")
	there.run("LB.ROTATE wide; ZADD wide 1 b 1 a 1 c 1 cheat; LB.SUBMIT wide ada 1 DATA hello; LB.BAN cheat; EXPIRE wide 5000")
	there.run("LB.SUBMIT recent ada 1; LB.ROTATE recent; LB.SUBMIT recent ada 2")
	verified := fmt.Sprint("Verified ", there.do("DBSIZE").text)

	expectContains(t, target.tool("", "import", "--from", source.url(), "--verify"), verified)
	for key, parts := range map[string]string{"wide": "4", "{wide}:season:1": "4", "empty": "2", "recent": "3"} {
		expectContains(t, here.do("LB.INFO "+key).String(), "parts :"+parts)
	}
	expectContains(t, here.do("ZADD {wide}:season:1 1 a").String(), "SEALED")
	there.run("ZADD wide 1 newest")
	here.run("ZADD wide 1 newest")
	expectSameExport(t, target.process, source.process, "wide")

	t.Log("only --replace overwrites a spread board")
	there.run("ZADD empty 1 a")
	expectContains(t, target.tool("", "import", "--from", source.url(), "--match", "empty"), "it exists here")
	expectContains(t, target.tool("", "import", "--from", source.url(), "--match", "empty", "--replace", "--verify"), "Verified 1")

	t.Log("a server without sharding gets each board whole, which cannot replace a spread one")
	expectContains(t, single.tool("", "import", "--from", source.url(), "--verify"), verified, "in one piece")
	expectSameExport(t, single, source.process, "wide")
	target.expectImportFailure([]string{"--from", single.url(), "--match", "wide", "--replace"}, "it is a spread board here")
	here.expect("DBSIZE", there.do("DBSIZE").String())
}

func TestSpreadBoardsSurviveImportsFromRedis(t *testing.T) {
	t.Parallel()
	there := startFollowedRedis(t, "yes")
	n := startShards(t, 1, 1).groups[0].nodes[0]
	here := n.connect()
	here.run("LB.CREATE wide PARTS 2; ZADD wide 1 ada; LB.CREATE text PARTS 2")
	there.write("ZADD wide 2 bob\nSET text x\nSET {wide}other 1\nSAVE")
	snapshot := filepath.Join(there.do("CONFIG GET dir").items[1].text, "dump.rdb")
	expectContains(t, n.tool("", "import", snapshot), "Imported 1 keys and skipped 2")
	n.expectImportFailure([]string{snapshot, "--replace", "--exclude", "text"}, `"wide" is a spread board`)
	here.expect("DBSIZE", ":3")
	expectStop(there.follow(n.address(), "--replace", "--match", "wide"), `"wide" is a spread board`)
	here.expect("ZRANGE wide 0 -1", "[ada]")
}

func TestSpreadBoardsShowInTheConsole(t *testing.T) {
	t.Parallel()
	s := startWebShards(t, 1, 1)
	n := s.groups[0].nodes[0]
	url, key, other := s.url(n), s.keyIn("g1", "wide"), s.keyIn("g1", "plain")
	n.expectSuccess("LB.CREATE " + key + " PARTS 4")
	n.connect().run(fmt.Sprintf("ZADD %s 1 old; LB.ROTATE %[1]s; ZADD %[1]s 1 a 2 b 3 c 4 d 5 e 6 f 1000000 far; ZADD %s 1 a", key, other))
	board := "?db=0&key=" + key
	awaitPage(t, url+"/api/boards?filter="+key, `"size":7,"parts":4`)
	awaitPage(t, url+"/api/board"+board, `"parts":"4"`, `{"group":"g1","parts":2,`, `{"group":"g2","parts":2,`, `"seasonCount":1`)
	awaitPage(t, url+"/api/board?db=0&key={"+key+"}:season:1", `"parts":"4"`, `"parent":{"text":"`+key+`"`)
	awaitPage(t, url+"/api/rows"+board+"&from=7", `[{"rank":7,"member":{"text":"a"`)
	awaitPage(t, url+"/api/player"+board+"&member=e", `"rank":3,"total":7`)
	awaitPage(t, url+"/api/shape"+board, `{"low":"1","high":"2","members":1}`, `"high":"1000000","members":1}`, `"shards":[]`)

	t.Log("a part that is down hides no other board")
	s.groups[1].nodes[0].kill()
	awaitPage(t, url+"/api/boards", `"size":-1,"parts":4`, other)
	awaitPage(t, url+"/api/rows"+board, "503 ", "g2")
}
