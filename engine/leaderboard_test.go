package engine

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// boardModel is a plain model of one leaderboard. It keeps the players in a list, best first.
type boardModel struct {
	*rand.Rand
	order, ties, keep string
	cap, archives     int

	players  []player
	arrivals int
	time     int
	season   int
	archived [][]player
	tokens   map[string]remembered
}

type player struct {
	name           string
	score, arrival int
}

type remembered struct {
	reply    string
	deadline int
}

func drawBoardModel(t *rapid.T) *boardModel {
	pick := func(choices ...string) string { return rapid.SampledFrom(choices).Draw(t, "rule") }
	return &boardModel{
		Rand:  rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0)),
		order: pick("DESC", "ASC"), ties: pick("MEMBER", "FIRST", "LAST"), keep: pick("BEST", "LATEST", "SUM"),
		cap: rapid.SampledFrom([]int{1000, 1000, 20, 1}).Draw(t, "cap"), archives: rapid.IntRange(0, 2).Draw(t, "archives"),
		time: 1000, season: 1, tokens: map[string]remembered{},
	}
}

// better is negative if a ranks better than b.
func (l *boardModel) better(a, b player) int {
	byScore, byName, byArrival := a.score-b.score, strings.Compare(a.name, b.name), a.arrival-b.arrival
	if l.order == "DESC" {
		byScore, byName = -byScore, -byName
	}
	return cmp.Or(byScore, map[string]int{"FIRST": byArrival, "LAST": -byArrival}[l.ties], byName)
}

func (l *boardModel) place(name string) int {
	return slices.IndexFunc(l.players, func(p player) bool { return p.name == name })
}

func (l *boardModel) set(name string, score int) {
	if at := l.place(name); at >= 0 && l.players[at].score == score {
		return
	} else if at >= 0 {
		l.players = slices.Delete(l.players, at, at+1)
	}
	l.arrivals++
	l.players = append(l.players, player{name, score, l.arrivals})
	l.settle()
}

func (l *boardModel) settle() {
	slices.SortFunc(l.players, l.better)
	l.players = l.players[:min(len(l.players), l.cap)]
}

func (l *boardModel) endSeason() {
	l.archived, l.players = append(l.archived, l.players), nil
	l.season++
}

// passTime ends a season on each full hour.
func (l *boardModel) passTime(milliseconds int) {
	const hour = 3_600_000
	l.time += milliseconds
	if l.time/hour > (l.time-milliseconds)/hour {
		l.endSeason()
	}
}

func (l *boardModel) name() string { return fmt.Sprint("p", l.IntN(60)) }

func rankText(place int) string {
	if place < 0 {
		return "$-1"
	}
	return strconv.Itoa(place + 1)
}

func (l *boardModel) submit() (line, want string) {
	name, given, token := l.name(), l.IntN(7)-2, l.IntN(6)
	line = fmt.Sprint("LB.SUBMIT b ", name, " ", given)
	if token < 2 {
		line += fmt.Sprint(" ID t", token)
		id := fmt.Sprint(name, " ", token)
		if first := l.tokens[id]; first.deadline >= l.time {
			return line, first.reply
		}
		defer func() { l.tokens[id] = remembered{want, l.time + 600_000} }()
	}
	before, score, changes := l.place(name), given, true
	if before >= 0 {
		old := l.players[before].score
		best := map[string]int{"DESC": max(old, given), "ASC": min(old, given)}[l.order]
		score = map[string]int{"BEST": best, "LATEST": given, "SUM": old + given}[l.keep]
		changes = score != old
	}
	l.set(name, score)
	changed := map[bool]int{true: 1}[changes && l.place(name) >= 0]
	return line, fmt.Sprintf(`["score" "%d" "rank" %s "previous-rank" %s "changed" %d]`, score, rankText(l.place(name)), rankText(before), changed)
}

// write returns a command, and its reply unless that is tested elsewhere.
func (l *boardModel) write() (line, want string) {
	name, score := l.name(), l.IntN(5)
	switch at, kind := l.place(name), l.IntN(100); {
	case kind < 15:
		l.set(name, score)
		return fmt.Sprint("ZADD b ", score, " ", name), ""
	case kind < 25 && at >= 0:
		l.set(name, l.players[at].score+score)
		return fmt.Sprint("ZINCRBY b ", score, " ", name), ""
	case kind < 30 && at >= 0:
		l.players = slices.Delete(l.players, at, at+1)
		return "ZREM b " + name, "1"
	case kind == 30:
		l.players = nil
		return "ZREMRANGEBYRANK b 0 -1", ""
	case kind == 31:
		l.endSeason()
		if l.archives == 0 {
			return "LB.ROTATE b", "$-1"
		}
		return "LB.ROTATE b", fmt.Sprintf(`"b:season:%d"`, l.season-1)
	}
	return l.submit()
}

func (l *boardModel) rank(place int, style string) int {
	var better []int
	for _, p := range l.players[:place] {
		if style == "ORDINAL" || p.score != l.players[place].score {
			better = append(better, p.score)
		}
	}
	if style == "DENSE" {
		better = slices.Compact(better)
	}
	return len(better) + 1
}

func (l *boardModel) rows(style string, holds func(place int) bool) string {
	var rows []string
	for place, p := range l.players {
		if holds(place) {
			rows = append(rows, fmt.Sprintf(`[%d "%s" "%d"]`, l.rank(place, style), p.name, p.score))
		}
	}
	return "[" + strings.Join(rows, " ") + "]"
}

func (l *boardModel) checkReads(c *client) {
	style, name, n, total := []string{"ORDINAL", "COMPETITION", "DENSE"}[l.IntN(3)], l.name(), l.IntN(8), len(l.players)
	offset, at := l.IntN(30), l.place(name)
	c.expect(fmt.Sprint("LB.TOP b ", n, " OFFSET ", offset, " STYLE ", style), l.rows(style, func(p int) bool { return p >= offset && p < offset+n }))
	friends := []string{l.name(), name, l.name(), name, "nobody"}
	c.expect("LB.AMONG b 5 "+strings.Join(friends, " ")+" STYLE "+style, l.rows(style, func(p int) bool { return slices.Contains(friends, l.players[p].name) }))
	if at < 0 {
		c.expect("LB.RANK b "+name, "*-1")
		c.expect("LB.AROUND b "+name+" 1", "*-1")
		return
	}
	c.expect(map[string]string{"DESC": "ZREVRANK", "ASC": "ZRANK"}[l.order]+" b "+name, strconv.Itoa(at))
	middle := max(n, min(at, total-1-n))
	c.expect(fmt.Sprint("LB.AROUND b ", name, " ", n, " STYLE ", style), l.rows(style, func(p int) bool { return p >= middle-n && p <= middle+n }))
	percent := 100 * float64(l.rank(at, strings.Replace(style, "DENSE", "COMPETITION", 1))) / float64(total)
	c.expect("LB.RANK b "+name+" STYLE "+style, fmt.Sprintf(`["rank" %d "score" "%d" "total" %d "top-percent" "%v"]`, l.rank(at, style), l.players[at].score, total, percent))
	c.expect(fmt.Sprint("LB.CUTOFF b 0.001 100 ", percent), fmt.Sprintf(`["%d" "%d" "%d"]`, l.players[0].score, l.players[total-1].score, l.players[at].score))
}

func (l *boardModel) checkAll(c *client) {
	everyone := func(int) bool { return true }
	c.expect("LB.TOP b 1000", l.rows("ORDINAL", everyone))
	kept := 0
	for season, players := range slices.Backward(l.archived) {
		want := "[]"
		if len(players) > 0 && kept < l.archives {
			want, kept = (&boardModel{players: players}).rows("ORDINAL", everyone), kept+1
		}
		c.expect(fmt.Sprintf("LB.TOP b:season:%d 1000", season+1), want)
	}
	c.expect("DBSIZE", strconv.Itoa(1+kept))
	c.checkStructure()
}

// play sends a write by any of the ways that lead to the log.
func (l *boardModel) play(c *client) {
	l.passTime([]int{0, 0, 1, 5000, 100_000}[l.IntN(5)] + 7_200_000*map[bool]int{true: 1}[l.IntN(150) == 0])
	c.time = l.time
	if l.IntN(4) == 0 {
		c.dryRun(c.request(parseLines("LB.SUBMIT b p1 9 ID t0; LB.ROTATE b; ZADD b 1 p2; DEL b")...))
	}
	line, want := l.write()
	var got reply
	switch l.IntN(4) {
	case 0:
		got = c.exec(parseLine(line)).items[0]
	case 1:
		got = c.call(append(argv{"EVAL", "return redis.call(unpack(ARGV))", "0"}, parseLine(line)...)...)
	default:
		got = c.pipeline(parseLine(line), parseLine("LB.RANK b p1"))[0]
	}
	if want != "" && got.String() != want || got.marker == '-' {
		c.t.Fatalf("%s\n got %s\nwant %s", line, got, want)
	}
	l.checkReads(c)
}

func TestLeaderboardAgreesWithAPlainModel(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		c, l := newClient(t, drawLayout(t)), drawBoardModel(t)
		c.time = l.time
		for range l.IntN(2) * 30 { // LB.CREATE adopts these members.
			if name, score := l.name(), l.IntN(3); l.place(name) < 0 {
				l.players = append(l.players, player{name, score, 0})
				c.runAll(fmt.Sprint("ZADD b ", score, " ", name))
			}
		}
		l.settle()
		c.expect(fmt.Sprintf("LB.CREATE b ORDER %s TIES %s KEEP %s CAP %d RESET @hourly ARCHIVE %d", l.order, l.ties, l.keep, l.cap, l.archives), "+OK")
		for range 80 {
			l.play(c)
		}
		saved := len(c.log)
		data, err := c.saveWhile(200, func(int) error {
			l.play(c)
			return nil
		})
		if err != nil {
			t.Fatalf("Save: %v", err)
		}
		l.checkAll(c)

		restored := newClient(t, drawLayout(t))
		restored.replay(c.log...)
		l.checkAll(restored)
		restored.restore(data)
		restored.replay(c.log[saved:]...)
		for range 40 {
			l.play(restored)
		}
		l.checkAll(restored)

		restored.runAll("FLUSHALL")
		if restored.engine.SizeBytes() != 0 {
			t.Fatalf("SizeBytes is %d with no key and no token", restored.engine.SizeBytes())
		}
	})
}
