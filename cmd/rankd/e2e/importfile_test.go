package e2e

import (
	"fmt"
	"strings"
	"testing"
)

func TestImportOfScoreFiles(t *testing.T) {
	t.Parallel()
	const files = "../internal/rows/testdata/"
	p := start(t, t.TempDir())
	c := p.connect()
	expectTop := func(key, want string) {
		t.Helper()
		var got []string
		for _, row := range c.do("LB.TOP " + key + " 3").items {
			got = append(got, row.items[1].text+"="+row.items[2].text)
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s starts with %q, want %q", key, got, want)
		}
	}
	refuse := func(words, input string, args ...string) {
		t.Helper()
		expectFailure(t, words, input, append([]string{"import", "--addr", p.address()}, args...)...)
	}

	refuse("line 5: the member is empty", "", "--key", "arcade", files+"arcade-attempts.csv")
	output := p.tool("", "import", "--key", "arcade", "--skip-bad-rows", "--keep", "best", files+"arcade-attempts.csv")
	expectContains(t, output, "Skipped 1 bad row", "line 5: the member is empty", "best score counts")
	expectTop("arcade", "ADA=31.2 BOB=9.75 CYD=6")
	refuse("every row is bad", "name,score\na,x\nb,y\n", "--key", "arcade", "--skip-bad-rows", "--replace")
	expectTop("arcade", "ADA=31.2 BOB=9.75 CYD=6")

	p.tool("", "import", "--key", "array", files+"json-array.json")
	expectTop("array", "ADA=8120 BOB=6400 CYD=415")
	output = p.tool("", "import", "--key", "laps", "--member-column", "Driver", "--score-column", "Q1", files+"lap-times.csv")
	expectContains(t, output, "seconds", "ORDER ASC")
	c.expect(`ZCOUNT laps 84.31 84.31`, ":1")

	refuse("line 2", "", "--key", "rounded", files+"past-2-53.csv")
	p.tool("", "import", "--key", "rounded", "--allow-rounding", files+"past-2-53.csv")
	expectTop("rounded", "ada=9007199254740992 bo=12")
	c.run("LB.CREATE exact FIELDS 1 n DESC")
	p.tool("", "import", "--key", "exact", files+"past-2-53.csv")
	expectTop("exact", "ada=9007199254740993 bo=12")

	// The filler puts each member's rows into different batches. Its last batch but one improves no score.
	c.run("FLUSHALL")
	for _, board := range []struct{ rules, keep, before, filler, after, want string }{
		{"", "best", "a,9\nb,1\ncheat,8", "0", "a,2\nb,7\nb,3\ncheat,1", "a=9 cheat=8 b=7"},
		{"", "sum", "a,9\nb,1\ncheat,0.25", "0", "a,2\nb,7\nb,0.5\ncheat,1", "a=11 b=8.5 cheat=1.25"},
		{"ORDER ASC TIES FIRST", "best", "b,2\na,9\ncheat,1", "99", "a,2\nb,2\ncheat,5", "cheat=1 b=2 a=2"},
		{"FIELDS 2 wins DESC time ASC", "best", "a,\"5,9\"\nb,\"5,7\"\ncheat,\"6,1\"", `"0,0"`, "a,\"5,6\"\nb,\"4,1\"\ncheat,\"1,1\"", "cheat=6,1 a=5,6 b=5,7"},
		{"FIELDS 1 n DESC", "sum", "a,9007199254740992\nb,1\ncheat,2", "0", "a,1\nb,1\ncheat,2", "a=9007199254740993 cheat=4 b=2"},
	} {
		c.run("DEL b; LB.BAN cheat; LB.CREATE b " + board.rules)
		file := fmt.Sprintf("name,score\n%s\n%s%s\n", board.before, strings.Repeat("filler,"+board.filler+"\n", 10_000), board.after)
		p.tool(file, "import", "--key", "b", "--keep", board.keep)
		c.run("LB.UNBAN cheat")
		expectTop("b", board.want)
		c.expect("DBSIZE", ":1")
	}
	refuse(`line 6002: the member "a": the sum does not fit`, "a,9223372036854775807\n"+strings.Repeat("b,1\n", 6000)+"a,1\n", "--key", "b", "--keep", "sum")
	expectTop("b", "a=9007199254740993 cheat=4 b=2")
	c.expect("DBSIZE", ":1")
}
