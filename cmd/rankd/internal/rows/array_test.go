package rows

import (
	"errors"
	"io"
	"runtime"
	"strings"
	"testing"
)

func TestOneJSONArrayIsRead(t *testing.T) {
	const objects, pairs, want = `[{"name":"a","score":1},{"score":2,"name":"b"}]`, `[["a",1],["b",2]]`, "a=1 b=2"
	checkCases(t, []readCase{
		{text: fixture(t, "json-array.json"), want: "ADA=8120 BOB=6400 CYD=415"},
		{text: pairs, want: want},
		{text: `[[1,"a"],[2,"b"]]`, want: want},
		{text: `[["a","1"],["b","2"]]`, want: want},
		{text: `[[1,"a",9],[2,"b",7]]`, options: Options{MemberColumn: "2"}, want: "a=9 b=7"},
		{text: `[[17,1],[18,2]]`, options: Options{ScoreColumn: "2"}, want: "17=1 18=2"},
		{text: `["a",1]` + "\n" + `["b",2]`, want: want},
		{text: `{"values":[["Age","Name","Score"],["30","a","1"],["31","b","2"]]}`, want: want},
		{text: `{"scores":` + objects + `}`, want: want},
		{text: `{"count":2,"tags":["x",[]],"errors":[],"data":{"top":` + pairs + `,"next":null},"ok":1e999}`, want: want},
		{text: "\uFEFF{\r\n \"scores\": [\r\n  {\r\n   \"name\": \"a\",\r\n   \"score\": 1\r\n  }\r\n ]\r\n}\r\n", want: "a=1"},
		{text: "{\"scores\":[\n" + `{"name":"a","score":1}` + "\n]}\n", want: "a=1"},
		{text: `{"old":[["z",9]],"new":{"top":` + pairs + `}}`, options: Options{Array: "new.top"}, want: want},
		{text: `{"name":"cup","total":3,"rows":` + objects + `}`, options: Options{Format: "json"}, want: want},
		{text: `{"name":"cup","total":3,"rows":` + objects + `}`, options: Options{Format: "jsonl"}, want: "cup=3"},
		{text: `{"name":"a","score":1,"badges":[{"kind":"gold"}],"friends":[]}`, want: "a=1"},
	})
}

func TestADoubtfulOrBrokenArrayIsRefused(t *testing.T) {
	checkCases(t, []readCase{
		{text: "[]", wantErr: "no rows"},
		{text: `{"scores":[]}`, wantErr: "no rows"},
		{text: `[[17,1],[18,2]]`, wantErr: "--score-column"},
		{text: `{"old":[["a",1]],"new":[["b",2]]}`, wantErr: `both "old" and "new" could hold the rows; give --array`},
		{text: `{"links":[{"href":"x"}],"top":[["b",2]]}`, wantErr: `if the rows are not in "links", give --array`},
		{text: `{"top":[["a",1]]}`, options: Options{Array: "tip"}, wantErr: `--array "tip"`},
		{text: `{"name":"cup","total":3,"rows":[["a",1],["b",2]]}`, wantErr: "--format jsonl or --format json"},
		{text: `{"name":"cup","total":1,"rows":[{"driver":"a","team":"x","laps":1}]}`, wantErr: "--format jsonl or --format json"},
		{text: `{"top":[["a",1]]`, wantErr: "cut short"},
		{text: "[[\"a\",1]]\n[[\"b\",2]]", wantErr: "line 2: more text follows"},
		{text: "[\n[\"a\",1],\n\n[\"b\",\n\"x\"]]", wantErr: `line 4, item 2: the score "x"`},
		{text: "[\n[\"a\",1],\n[\"b\",\n\nx]]", wantErr: "line 5, item 2: it is not valid JSON"},
		{text: "[\n[\"a\",1]\n[\"b\",2]]", wantErr: "line 3, item 2: it is not valid JSON"},
		{text: "[[\"Zo\xeb\",1]]", wantErr: "--encoding"},
		{text: `[["a",1],["` + strings.Repeat("x", maxRowBytes) + `",2]]`, wantErr: "item 2: the row is longer"},
		{text: `{"x":[1,` + strings.Repeat("[", 200), wantErr: "nested more than"},
	})
}

func TestAnArrayIsReadInConstantMemory(t *testing.T) {
	const items, itemBytes = 400, 64 << 10
	item := `["a",1,{"padding":"` + strings.Repeat("x", itemBytes) + `"}],`
	parts := []io.Reader{strings.NewReader(`{"top":[`)}
	for range items {
		parts = append(parts, strings.NewReader(item))
	}
	heapBytes := func() int {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int(stats.HeapAlloc)
	}
	before := heapBytes()
	reader, err := NewReader(io.MultiReader(append(parts, strings.NewReader(`["b",2]]}`))...), Options{MemberColumn: "1"})
	n := -1
	for ; err == nil; n++ {
		_, err = reader.Next()
	}
	if held := heapBytes() - before; !errors.Is(err, io.EOF) || n != items+1 || held > 3*sampleBytes {
		t.Errorf("%d rows ended with %v, and the reader holds %d bytes", n, err, held)
	}
	runtime.KeepAlive(reader)
}
