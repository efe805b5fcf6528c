package rows

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// readCase is a file with what it must read as, in the form "a=1 b=2", or with a part of its error.
type readCase struct {
	text, want, wantErr string
	options             Options
}

func checkCases(t *testing.T, cases []readCase) {
	t.Helper()
	for _, c := range cases {
		all, err := readAll(c.text, c.options)
		var pairs []string
		for _, row := range all {
			pairs = append(pairs, row.Member+"="+row.ScoreText())
		}
		got := strings.Join(pairs, " ")
		if c.wantErr == "" && (err != nil || got != c.want) || c.wantErr != "" && (err == nil || !strings.Contains(err.Error(), c.wantErr)) {
			t.Errorf("%.100q: got %.100q and %v, want %q", c.text, got, err, c.want+c.wantErr)
		}
	}
}

func fixture(t *testing.T, name string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join("testdata", name))
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func TestNoColumnIsGuessed(t *testing.T) {
	lacksName, laps := fixture(t, "first-row-lacks-name.jsonl"), fixture(t, "lap-times.csv")
	const unnamed, named = `{"country":"IE","score":1}` + "\n", `{"name":"a","country":"IE","score":1}` + "\n"
	checkCases(t, []readCase{
		{text: lacksName, wantErr: `line 1: the field "name" is missing`},
		{text: lacksName, options: Options{SkipBadRows: true}, want: "Grace=135000 Linus=990"},
		{text: lacksName, options: Options{MemberColumn: "country"}, want: "IE=1200.5 NG=135000 SE=990"},
		{text: unnamed + unnamed + named, options: Options{SkipBadRows: true}, wantErr: `line 1: the field "name" is missing`},
		{text: strings.Repeat(unnamed, sampleRows) + named, options: Options{SkipBadRows: true}, wantErr: `line 501: it has the field "name"`},
		{text: unnamed + `{"driver":"a","country":"IE","score":1}`, wantErr: "--member-column"},
		{text: `{"name":"a","age":30}` + "\n" + `{"name":"b","age":31,"score":5}`, wantErr: `line 1: the field "score" is missing`},
		{text: `{"name":"a","age":30,"best":null}` + "\n" + `{"name":"b","age":31,"best":5}`, wantErr: "--score-column"},
		{text: `{"name":"a","best":"1200","level":3}`, wantErr: "--score-column"},
		{text: `{"car":44,"time":"1:23.4"}`, wantErr: "--score-column"},
		{text: laps, options: Options{MemberColumn: "Driver"}, wantErr: "--score-column"},
		{text: "name,Q3,laps\na,1:20,9\nb,,8\nc,DNF,5\n", wantErr: "--score-column"},
		{text: "name,prize,age\na,\"$1,200\",30\nb,$900,31\n", wantErr: "--score-column"},
		{text: "name,lap,age\na,1m23.4s,30\nb,59s,31\n", wantErr: "--score-column"},
		{text: "car,time\n44,1:20\n7,1:21\n", wantErr: "--score-column"},
	})
}

func TestAFileWithoutDoubtNeedsNoFlag(t *testing.T) {
	const row = `{"driver":"a","kills":1}` + "\n"
	checkCases(t, []readCase{
		{text: "name,kills,day\na,5,2026-01-02\nb,6,03.01.2026\n", want: "a=5 b=6"},
		{text: "name,score,time\na,5,1:20\n", want: "a=5"},
		{text: "Platz,Name,Punkte\n1,a,9\n2,b,7\n", want: "a=9 b=7"},
		{text: "Exported,12:30\nname,score\na,5\n", want: "a=5"},
		{text: "2fast,5\n3pac,6\n", want: "2fast=5 3pac=6"},
		{text: "[[1]]ada,5\n[x]bo,6\n", want: "[[1]]ada=5 [x]bo=6"},
		{text: `{"steam":"76561198000000001","kills":5}`, want: "76561198000000001=5"},
		{text: `{"driver":"a","kills":"5"}`, want: "a=5"},
		{text: row + row + `{"driver":"b","kills":2,"note":"x","bonus":1}`, want: "a=1 a=1 b=2"},
		{text: strings.Repeat(`{"name":"a","score":1}`+"\n", 2) + `{"id":7,"name":"b","score":2}`, want: "a=1 a=1 b=2"},
	})
}

func TestTimesAreSeconds(t *testing.T) {
	checkCases(t, []readCase{
		{text: fixture(t, "lap-times.csv"), options: Options{MemberColumn: "Driver", ScoreColumn: "Q1"}, want: "Ada Reed=84.31 Bo Lind=84.655 Cy Moor=85.02 Di Park=86.1"},
		{text: "#,Name,Time\n1,a,1:20\n2,b,1:30\n", want: "a=80 b=90"},
		{text: "1,a,1:20\n2,b,1:30\n", options: Options{MemberColumn: "2"}, want: "a=80 b=90"},
		{text: "a,2:01:09\nb,00:01:08.04\nc,59.9\nd,-0:01.5\ne,125:00\n", want: "a=7269 b=68.04 c=59.9 d=-1.5 e=7500"},
		{text: "name;time\na;59,123\nb;1:23,456\n", want: "a=59.123 b=83.456"},
		{text: "name;time\na;59.123\nb;1:23.456\n", want: "a=59.123 b=83.456"},
		{text: "Driver,Q1\na,1:20\n", options: Options{ScoreColumn: "Q1"}, want: "a=80"},
		{text: `{"name":"a","time":"1:23.456"}`, want: "a=83.456"},
		{text: "a,1:20\nb,1:60\n", wantErr: `line 2: the score "1:60"`},
		{text: "a,1:20\nb,1:23:456\n", wantErr: `line 2: the score "1:23:456"`},
		{text: "a,1:20\nb,1:2\n", wantErr: `line 2: the score "1:2"`},
	})
}

func TestLargeIntegersAreNotRoundedUnasked(t *testing.T) {
	past := fixture(t, "past-2-53.csv")
	checkCases(t, []readCase{
		{text: past, wantErr: `line 2: the score "9007199254740993" is past 2^53`},
		{text: past, options: Options{SkipBadRows: true}, wantErr: "--allow-rounding"},
		{text: past, options: Options{Fields: 1}, want: "ada=9007199254740993 bo=12"},
		{text: past, options: Options{AllowRounding: true}, want: "ada=9007199254740992 bo=12"},
		{text: "a;-9.007.199.254.740.993,00\n", wantErr: "past 2^53"},
		{text: `{"name":"a","score":9007199254740993}`, wantErr: "line 1: the score"},
		{text: `[["a",9007199254740993]]`, options: Options{Fields: 1}, want: "a=9007199254740993"},
		{text: `[["a",9007199254740993]]`, options: Options{AllowRounding: true}, want: "a=9007199254740992"},
		{text: "a,9007199254740994\nb,1152921504606846976\nc,1152921504606847000\nd,1e30\n", want: "a=9007199254740994 b=1152921504606847000 c=1152921504606847000 d=1e+30"},
	})
}

func TestAnErrorNamesTheFirstBadCell(t *testing.T) {
	checkCases(t, []readCase{
		{text: fixture(t, "lap-times.csv"), options: Options{MemberColumn: "Driver", ScoreColumn: "Q3"}, wantErr: "line 4: the score is empty"},
		{text: "Driver,Lap\na,1m20s\nb,1m21s\nc,1m22s\n", wantErr: `line 2: "a,1m20s"`},
		{text: "Driver,Lap\na,1m20s\nb,1m21s\nc\"d,1m22s\n", wantErr: `line 2: "a,1m20s"`},
		{text: "a,12 pts\nb,13 pts\n", wantErr: `line 1: "a,12 pts"`},
		{text: "Driver,Lap\na,1m20s\nb,1m21s\n", options: Options{ScoreColumn: "Lap"}, wantErr: `line 2: the score "1m20s"`},
		{text: "name,prize\na,$5\nb,$6\n", wantErr: `line 2: the score "$5"`},
		{text: "Spieler,Punkte\na,1\nb,x\nc,y\nd,z\n", wantErr: `line 3: the score "x"`},
		{text: "Spieler,Punkte\na,x\nb,y\nc,3\n", wantErr: `line 2: "a,x"`},
		{text: "name,score\na,x\nb,\"2\n", wantErr: `line 2: the score "x"`},
		{text: "name,score\n,x\n", wantErr: "line 2: the member is empty"},
		{text: "score,name\nx,,\n", wantErr: `line 2: the score "x"`},
		{text: `{"name":"a","score":"x"}` + "\n{oops", wantErr: `line 1: the score "x"`},
		{text: `[{"name":"a","score":"x"},oops`, wantErr: `line 1, item 1: the score "x"`},
	})
}

func TestOddlySavedFilesAreReadOrExplained(t *testing.T) {
	const row = `{"name":"a","score":1}`
	checkCases(t, []readCase{
		{text: "name,score\ra,1\rb,2\r", want: "a=1 b=2"},
		{text: "Cup\ra,1\rb,x", options: Options{SkipLines: 1}, wantErr: `line 3: the score "x"`},
		{text: row + "\r" + row, want: "a=1 a=1"},
		{text: "a,1\r\n", want: "a=1"},
		{text: "\"a\rb\",1\n", want: "a\rb=1"},
		{text: "[\"a\",\"b\"]\t1\n[\"c\"]\t2\n", want: `["a","b"]=1 ["c"]=2`},
		{text: "```json\n" + row + "\n```\n", wantErr: "line 1: \"```json\" stands above the JSON; remove it, or give --skip-lines 1"},
		{text: "// scores\n[\n {\n  \"name\": \"a\"", wantErr: "--skip-lines 1"},
		{text: "name,score\na\x00,1\n", wantErr: "line 2: it has a NUL"},
		{text: "Driver,Time\n", wantErr: "no rows"},
		{text: row + "\n" + `{"name":"","score":1}`, wantErr: "line 2: the member is empty"},
	})
}

func TestOnlyBadRowsAreSkipped(t *testing.T) {
	skip := Options{SkipBadRows: true}
	checkCases(t, []readCase{
		{text: fixture(t, "arcade-attempts.csv"), options: skip, want: "ADA=2.5 BOB=9.75 ADA=31.2 BOB=3.05 ADA=0.8 CYD=6"},
		{text: "name,score\na\"b,1\nc,2\nd\ne,3,4\nf,DNF\ng,5\n", options: skip, want: "c=2 g=5"},
		{text: `{"name":"a",` + "\n" + `{"name":"b","score":2}` + "\nnull\n" + `{"name":"c","score":null}`, options: skip, want: "b=2"},
		{text: `[null,["a",1],["b"],7,{"x":1},["c",3]]`, options: skip, want: "a=1 c=3"},
		{text: "a,1\n\"b,2\nc,3\n", options: skip, wantErr: "line 2"},
		{text: "a,1\nb\xeb,2\n", options: skip, wantErr: "--encoding"},
		{text: "name;score\na;1.234\n", options: skip, wantErr: "--decimal"},
		{text: "a,1\n,4\nb,2\nTotal,7\n", options: skip, wantErr: "--total-row"},
		{text: "a,1\nb,2\nTotal,3\n", options: Options{SkipBadRows: true, Fields: 1}, wantErr: "--total-row"},
		{text: `[["a",1],["b",2`, options: skip, wantErr: "cut short"},
	})

	reader, err := NewReader(strings.NewReader("name,score\n"+strings.Repeat("a,x\n", 9)+"b,1\n"), skip)
	if err != nil {
		t.Fatal(err)
	}
	row, err := reader.Next()
	skipped, causes := reader.Skipped()
	if err != nil || row.Member != "b" || reader.Line() != 11 || skipped != 9 || len(causes) != maxCauses || !strings.HasPrefix(causes[0].Error(), "line 2:") {
		t.Errorf("got %v and %v on line %d, after %d rows were skipped for %v", row, err, reader.Line(), skipped, causes)
	}
}

func TestKeepCombinesScores(t *testing.T) {
	highest, lowest := Keep{Ascending: []bool{false}}, Keep{Ascending: []bool{true}}
	fields, fieldSums := Keep{HasFields: true, Ascending: []bool{false, true}}, Keep{Sums: true, HasFields: true, Ascending: []bool{false, true}}
	for _, c := range []struct {
		rule             Keep
		kept, next, want string
	}{
		{highest, "2.5", "31.2", "31.2"}, {highest, "9", "3", "unchanged"}, {highest, "9", "9", "unchanged"},
		{lowest, "9", "-inf", "-inf"}, {lowest, "3", "9", "unchanged"}, {lowest, "3", "3", "unchanged"},
		{fields, "5,9", "5,8", "5,8"}, {fields, "5,9", "4,1", "unchanged"}, {fields, "5,9", "5,9", "unchanged"},
		{fields, "9007199254740992,1", "9007199254740993,2", "9007199254740993,2"},
		{fieldSums, "9007199254740992,1", "1,-3", "9007199254740993,-2"}, {fieldSums, "1,1", "0,0", "unchanged"},
		{fieldSums, "1,9223372036854775807", "1,1", "does not fit"}, {fieldSums, "-9223372036854775808,1", "-1,1", "does not fit"},
		{Keep{Sums: true}, "2.5", "4", "6.5"}, {Keep{Sums: true}, "inf", "4", "unchanged"}, {Keep{Sums: true}, "inf", "-inf", "no sum"},
		{Keep{Sums: true}, "1e308", "1e308", "too large"}, {Keep{Sums: true}, "9007199254740992", "1", "--allow-rounding"},
		{Keep{Sums: true}, "9007199254740992", "2", "9007199254740994"},
		{Keep{Sums: true, AllowRounding: true}, "9007199254740992", "3", "9007199254740996"},
	} {
		got, changes, err := c.rule.Combine(c.kept, c.next)
		if !changes {
			got = "unchanged"
		}
		if err == nil && got != c.want || err != nil && !strings.Contains(err.Error(), c.want) {
			t.Errorf("%+v of %s and %s: got %s and %v, want %s", c.rule, c.kept, c.next, got, err, c.want)
		}
	}
}
