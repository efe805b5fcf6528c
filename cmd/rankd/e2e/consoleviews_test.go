package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"reflect"
	"strconv"
	"strings"
	"testing"
)

func fetchView[T any](t *testing.T, url string) (view T) {
	t.Helper()
	must(t, json.Unmarshal([]byte(fetch(t, url, http.StatusOK)), &view))
	return view
}

type shownName struct{ Text, ID string }

type shownSpan struct {
	Low, High string
	Members   int
}

type shownShape struct {
	Bins         []shownSpan
	Below, Above shownSpan
}

func TestConsoleDrawsAnyScores(t *testing.T) {
	t.Parallel()
	p, url := startWeb(t)
	c := p.connect()
	for _, members := range []string{
		"1 a", "1 a 1 b", "-inf a inf b", "inf a", "-1e308 a 1e308 b", "1e-320 a 2e-320 b", "1e17 a 100000000000000064 b", "0.1 a 0.3 b 1 c",
		"1.7e308 a 1.79e308 b", "-5 a -4 b -3 c 1e300 d -inf e", "0.30000000000000004 a 0.3 b",
	} {
		c.do("DEL b")
		want := c.do("ZADD b " + members).text
		shape := fetchView[shownShape](t, url+"/api/shape?db=0&key=b")
		total := shape.Below.Members + shape.Above.Members
		for _, bin := range shape.Bins {
			total += bin.Members
		}
		if strconv.Itoa(total) != want {
			t.Errorf("the bars of %s hold %d", members, total)
		}
	}
}

func TestAnOutlierLeavesTheConsolesHistogramAsItWas(t *testing.T) {
	t.Parallel()
	p, url := startWeb(t)
	c := p.connect()
	for _, order := range []string{"DESC", "ASC"} {
		for _, size := range []int{5, 30, 2000} {
			c.run("DEL b; LB.CREATE b ORDER " + order)
			c.fill("b", size)
			before := fetchView[shownShape](t, url+"/api/shape?db=0&key=b")
			if len(before.Bins) < 5 || before.Below.Members+before.Above.Members > 0 {
				t.Fatalf("%d even scores have the shape %v", size, before)
			}
			for _, score := range []string{"inf", "2000000", "-inf", "-2000000"} {
				c.do("ZADD b " + score + " outlier")
				want := before
				if score[0] == '-' {
					want.Below = shownSpan{score, before.Bins[0].Low, 1}
				} else {
					want.Above = shownSpan{before.Bins[len(before.Bins)-1].High, score, 1}
				}
				if got := fetchView[shownShape](t, url+"/api/shape?db=0&key=b"); !reflect.DeepEqual(got, want) {
					t.Errorf("%s among %d scores in order %s gives %v, want %v", score, size, order, got, want)
				}
			}
		}
	}
}

func TestConsoleShowsExactFieldsAndData(t *testing.T) {
	t.Parallel()
	p, url := startWeb(t)
	c := p.connect()
	c.expect("LB.CREATE cup FIELDS 2 wins DESC time ASC", "+OK")
	c.do("LB.SUBMIT cup ada 9007199254740993,-5 DATA <b>Ada</b>")
	c.do("LB.SUBMIT cup grace 3,7")
	board := fetchView[struct {
		Fields []struct{ Name, Direction string }
	}](t, url+"/api/board?db=0&key=cup")
	rows := fetchView[[]struct{ Score, Data string }](t, url+"/api/rows?db=0&key=cup")
	if got := fmt.Sprint(board.Fields, rows); got != "[{wins DESC} {time ASC}] [{9007199254740993,-5 <b>Ada</b>} {3,7 }]" {
		t.Errorf("the board is %s", got)
	}
	expectContains(t, fetch(t, url+"/api/shape?db=0&key=cup", http.StatusOK), `"shards":[{"low":"3","high":"9007199254740993","members":2}]`)
}

func TestConsoleFilterReachesEveryKeyInBoundedSteps(t *testing.T) {
	t.Parallel()
	p, url := startWeb(t)
	c := p.connect()
	c.run(`EVAL "for i = 1, 12000 do redis.call('ZADD', 'league:' .. i, 1, 'ada') end" 0; SET league:text x; SELECT 15; ZADD league:* 1 ada`)
	for filter, want := range map[string]int{"league": 12_001, "e:1199": 11, "*": 1} {
		matches, steps := 0, 0
		for cursor := ""; cursor != "" || steps == 0; steps++ {
			step := fetchView[struct {
				Boards  []struct{}
				Matches int
				Cursor  string
			}](t, url+"/api/boards?filter="+filter+"&cursor="+cursor)
			if len(step.Boards) != min(step.Matches, 100) {
				t.Errorf("a step lists %d of %d boards", len(step.Boards), step.Matches)
			}
			matches, cursor = matches+step.Matches, step.Cursor
		}
		if matches != want || steps != 3 {
			t.Errorf("%s has %d matches in %d steps, want %d in 3", filter, matches, steps, want)
		}
	}
	expectContains(t, fetch(t, url+"/api/boards?filter=league:*", http.StatusOK), `"exact":[{"db":15,`)
	for _, path := range []string{"boards?cursor=16-0", "boards?cursor=-1-0", "boards?cursor=0-x", "rows?db=0&key=b&from=0", "bans?db=0&cursor=-1"} {
		fetch(t, url+"/api/"+path, http.StatusBadRequest)
	}
}

func TestConsoleLinksReachEverySeason(t *testing.T) {
	t.Parallel()
	p, url := startWeb(t)
	p.connect().run("LB.CREATE b; ZADD b:season:99 1 ada" + strings.Repeat("; ZADD b 1 ada; LB.ROTATE b", 40))
	for key, want := range map[string]string{"b": " 40 to 17 of 40", "b:season:17": "b 29 to 6 of 40", "b:season:6": "b 24 to 1 of 40", "b:season:99": ""} {
		board := fetchView[struct {
			Parent      shownName
			Seasons     []struct{ Number string }
			SeasonCount int
		}](t, url+"/api/board?db=0&key="+key)
		got := board.Parent.Text
		if n := len(board.Seasons); n > 0 {
			got += fmt.Sprint(" ", board.Seasons[0].Number, " to ", board.Seasons[n-1].Number, " of ", board.SeasonCount)
		}
		if got != want {
			t.Errorf("%s leads to %q, want %q", key, got, want)
		}
	}
	expectContains(t, fetch(t, url+"/api/board?db=0&key=b:season:6", http.StatusOK), `"orphan":null`)
	p.connect().run("RENAME b renamed")
	expectContains(t, fetch(t, url+"/api/board?db=0&key=b:season:6", http.StatusOK), `"orphan":{"number":"6","name":{"text":"b"`)
}

func TestConsolePagesThroughBansAndWarnsOfRefusedWrites(t *testing.T) {
	t.Parallel()
	p, url := startWeb(t)
	c := p.connect()
	c.run(`LB.CREATE b; EVAL "for i = 1, 70 do redis.call('LB.BAN', 'cheat' .. i) end" 0`)
	type page struct {
		Members []shownName
		Cursor  string
	}
	first := fetchView[page](t, url+"/api/bans?db=0")
	second := fetchView[page](t, url+"/api/bans?db=0&cursor="+first.Cursor)
	if len(first.Members) != 50 || len(second.Members) != 20 || second.Members[0].Text != "cheat51" || second.Cursor != "0" {
		t.Errorf("the pages of bans are %v and %v", first, second)
	}
	expectContains(t, fetch(t, url+"/api/player?db=0&key=b&member=cheat70", http.StatusOK), `"isBanned":true`)
	expectContains(t, fetch(t, url+"/api/player?db=0&key=b&member=ada", http.StatusOK), `"isBanned":false`)

	expectContains(t, fetch(t, url+"/api/status", http.StatusOK), `"warnings":[]`)
	c.run("LB.TOKENS CAP 1; LB.SUBMIT b ada 1 ID match")
	eventually(t, "the console warns of the token cap", func() bool { return strings.Contains(fetch(t, url+"/api/status", http.StatusOK), "LB.TOKENS") })
	c.run("SETRANGE large 3000000 x; CONFIG SET maxmemory 2mb; CONFIG SET min-free-disk 1000000gb")
	expectContains(t, fetch(t, url+"/api/status", http.StatusOK), "memory limit", "disk is nearly full")
}

func TestConsoleViewsNeedNoNewFeatureLevel(t *testing.T) {
	t.Parallel()
	p, url := startWeb(t, "--hold-level")
	p.connect().run("ZADD b 1 ada")
	for _, view := range []string{"status", "cluster", "boards", "board", "rows", "player", "shape", "bans", "feed"} {
		fetch(t, url+"/api/"+view+"?db=0&key=b&member=bob", http.StatusOK)
	}
}
