package rows

import (
	"errors"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"
)

func readAll(text string, options Options) (all []Row, err error) {
	reader, err := NewReader(strings.NewReader(text), options)
	for err == nil {
		var row Row
		row, err = reader.Next()
		if err == nil {
			all = append(all, row)
		} else if errors.Is(err, io.EOF) {
			return all, nil
		}
	}
	return all, err
}

type sample struct {
	text    string
	options Options
}

func TestFilesAsPeopleSaveThemReadAlike(t *testing.T) {
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String("name\tscore\r\nZoë\t1234.5\r\n007\t-2\r\n")
	for name, s := range map[string]sample{
		"no header":       {"Zoë,1234.5\n007,-2", Options{ScoreColumn: "2"}},
		"score first":     {text: "score,player\n1234.5,Zoë\n-2,007\n"},
		"mark and CRLF":   {text: "\uFEFFmember,score\r\nZoë,1234.5\r\n007,-2\r\n"},
		"title":           {text: "Spring cup, 2026\n\nRank,Name,Points\n1,Zoë,1234.5\n2,007,-2\n"},
		"padded title":    {text: "Результаты;;\n;;\nИгрок;Очки;\nZoë;1234,5;\n;;\n007;-2;\n", options: Options{ScoreColumn: "очки"}},
		"decimal commas":  {text: "name;score\nZoë;1.234,5\n007;-2\n"},
		"thousands":       {text: "name,score\nZoë,\"1,234.50\"\n007,−2\n"},
		"hint for Excel":  {text: "sep=;\r\nname;score\r\nZoë;1234,5\r\n007;-2\r\n"},
		"spaces":          {text: "name, score\nZoë , 1234.5\n  \n007, -2\n"},
		"UTF-16":          {text: wide},
		"Windows":         {"name,score\nZo\xeb,1234.5\n007,-2\n", Options{Encoding: "windows-1252"}},
		"total":           {"name,score\nZoë,1234.5\n007,-2\nTotal,1232.5\n", Options{TotalRow: "skip"}},
		"picked":          {"9,1234.5,Zoë\n8,-2,007\n", Options{MemberColumn: "3", ScoreColumn: "2"}},
		"JSON Lines":      {text: `{"user_id":"Zo\u00eb","elo":1234.5}` + "\r\n\n" + `{"elo":"-2","user_id":"007","x":[]}`},
		"skipped a title": {"Cup\nZoë,1234.5\n007,-2\n", Options{SkipLines: 1, ScoreColumn: "2"}},
	} {
		if got, err := readAll(s.text, s.options); err != nil || !slices.Equal(got, []Row{{Member: "Zoë", Score: 1234.5}, {Member: "007", Score: -2}}) {
			t.Errorf("%s: got %v and %v", name, got, err)
		}
	}
}

func TestDoubtsAndBadRowsAreNamed(t *testing.T) {
	for text, want := range map[string]string{
		"":                       "no rows",
		"name,score\n":           "no rows",
		"17,5\n18,6\n":           "--score-column",
		"id,name,score\n1,a,5\n": "--member-column",
		"name;score\na;1.234\n":  "line 2: \"1.234\" could be a fraction or thousands; give --decimal",
		"a,1\nb,2\n\nc,many\n":   `line 4: the score "many"`,
		"a,1\nb,nan\nc,3\n":      "line 2",
		"a,1\nb,1e999\nc,3\n":    "line 2",
		"a,NULL\nb,2\nc,3\n":     "line 1",
		"a,1\nb,2\nc,3,5\n":      "line 3",
		"a,1\nb,2\nc\n":          "line 3",
		"a,1\n,2\n":              "line 2: the member is empty",
		"a,1\n\"b,2\nc,3\n":      "line 2",
		"a,1\nb\xeb,2\n":         "--encoding",
		"a,1\nb,2\nTotal,3\n":    "--total-row",
		"Spieler,Punkte\nAnn,10\nNick,N/A\nBob,5\n":  "line 3",
		"Spieler,Punkte\nNick,N/A\nBob,5\n":          "line 2",
		"alice,10\nname,score\ncy,3\n":               "--skip-lines 1",
		"alice,-\nbob,2\n":                           "--header yes",
		"太郎,１２\nbob,2\n":                             "--header yes",
		"#,Name,Time,Laps\n1,a,1:20,9\n2,b,1:30,8\n": "--score-column",
		"1,a,1:20,9\n2,b,1:30,8\n":                   "--score-column",
		"\"Ace\t1\nbob\t2\nCy\"\t3\n":                "--no-quotes",
		`{"name":"a","score":"1,234"}`:               "--decimal",
		"Cup\na,1\nb,2\n":                            "--skip-lines 1",
		"PK\x03\x04":                                 "save a workbook as CSV",
		`[{"name":"a","score":1}`:                    "cut short",
		`{"name":"a","score":1}` + "\n{}":            "line 2",
		`{"name":"a","score":null}`:                  "line 1",
		"a,1\n\"" + strings.Repeat("x", 5<<20):       "longer than",
	} {
		if got, err := readAll(text, Options{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40q: got %v and %v, want an error with %q", text, got, err, want)
		}
	}
}

func TestAnExportReadsBackAndRunsNoFormula(t *testing.T) {
	piece := rapid.SampledFrom([]string{"=", "+", "-", "@", "'", `"`, ",", ";", "|", "\t", " ", "\n", "\r", "\x00", "\xff", "hex:", "1", "é", "score", "\uFEFF"})
	text := rapid.Map(rapid.SliceOfN(piece, 0, 5), func(pieces []string) string { return strings.Join(pieces, "") })
	rapid.Check(t, func(t *rapid.T) {
		fields, hasData := rapid.IntRange(0, 2).Draw(t, "fields"), rapid.Bool().Draw(t, "hasData")
		want, columns := make([]Row, rapid.IntRange(1, 6).Draw(t, "rows")), Columns{}
		for i := range want {
			want[i].Member = text.Draw(t, "member")
			if fields == 0 {
				want[i].Score = rapid.Float64Range(math.Inf(-1), math.Inf(1)).Draw(t, "score")
			} else {
				want[i].Fields = strings.Join(rapid.SliceOfN(rapid.Map(rapid.Int(), strconv.Itoa), fields, fields).Draw(t, "score"), ",")
			}
			if hasData {
				want[i].Data = text.Draw(t, "data")
			}
			columns.Include(want[i])
		}
		for _, format := range []string{"csv", "jsonl"} {
			var file strings.Builder
			w := NewWriter(&file, format, columns)
			for _, r := range want {
				if err := errors.Join(w.Write(r), w.Flush()); err != nil || strings.IndexAny(strings.TrimSpace(escape(r.Member)), "=+-@") == 0 {
					t.Fatalf("%q is written as %q: %v", r.Member, escape(r.Member), err)
				}
			}
			if got, err := readAll(file.String(), Options{Fields: fields}); err != nil || !slices.Equal(got, want) {
				t.Fatalf("%q reads as %#v: %v", file.String(), got, err)
			}
		}
	})
}

func TestOnlyAnExportHasData(t *testing.T) {
	for _, text := range []string{
		"name,score,data\na,1,x\n", `{"member":"a","score":1,"data":"x"}`, `{"rank":1,"member":"a","score":1,"data":{"x":1}}`,
	} {
		if got, err := readAll(text, Options{}); err != nil || !slices.Equal(got, []Row{{Member: "a", Score: 1}}) {
			t.Errorf("%q: got %v and %v", text, got, err)
		}
	}
}
