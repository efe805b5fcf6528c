package engine

import (
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"rankd/engine/internal/board"
	"rankd/engine/internal/leaderboard/rules"
	"rankd/engine/internal/leaderboard/score"
	"rankd/engine/internal/probe"
	"rankd/engine/internal/value/sets"
	"rankd/engine/part"
)

var spreadScores = map[string]func(r *rand.Rand) float64{
	"even":     func(r *rand.Rand) float64 { return float64(r.IntN(1_000_000)) },
	"all tied": func(*rand.Rand) float64 { return 7 },
	"few":      func(r *rand.Rand) float64 { return []float64{math.Inf(-1), -1.5, 0, 2, 3, math.Inf(1)}[r.IntN(6)] },
	"skewed":   func(r *rand.Rand) float64 { return math.Floor(1 / math.Pow(r.Float64()+1e-6, 2)) },
}

// spreadName mixes the ways in which names are stored.
func spreadName(i int) []byte {
	switch mixed := uint64(i) * 0x9e3779b97f4a7c15; i % 8 {
	case 0:
		return fmt.Appendf(nil, "%016x", mixed)
	case 1:
		return fmt.Appendf(nil, "%08x-0000-4000-8000-%012x", mixed>>32, i)
	case 2:
		return fmt.Appendf(nil, "%d the great", i)
	case 3:
		return fmt.Appendf(nil, "user:%012d", i)
	case 4:
		return fmt.Append(nil, i)
	}
	return fmt.Append(nil, "user:", i)
}

func (m *mirroredBoard) drawRow(member []byte, drawScore func(*rand.Rand) float64) board.Entry {
	config, row := sets.Config(m.model()), score.Row{}
	if config.Format.Len == 0 {
		row.Number = drawScore(m.random)
	}
	for i := range config.Format.Len {
		row.Fields[i] = int64(min(max(drawScore(m.random), -1e6), 1e6)) << (20 * i)
	}
	if m.random.IntN(8) == 0 {
		row.Data = fmt.Append(nil, "data ", m.random.Int())
	}
	return config.Format.Entry(member, rules.TieSign(config.Ties, config.Ascending)*(1+m.random.Int64N(1000)), &row, nil)
}

func (m *mirroredBoard) fillWith(n int, drawScore func(*rand.Rand) float64) {
	for i := range n {
		m.put(m.drawRow(spreadName(i), drawScore))
	}
}

// drawRead may return a read that is invalid, or that is refused for being DENSE.
func (m *mirroredBoard) drawRead() argv {
	r, rows := m.random, sets.Board(m.model())
	n := rows.Len()
	pick := func(choices ...string) string { return choices[r.IntN(len(choices))] }
	index := func() int { return []int{0, r.IntN(20), r.IntN(n + 3), r.IntN(n + 3), max(0, n-r.IntN(20))}[r.IntN(5)] }
	count := func() int { return []int{0, 1, 5, 10, 100, r.IntN(300)}[r.IntN(6)] }
	member := func() string { return strconv.Quote(string(spreadName(r.IntN(n + 2)))) }
	bound := func() string {
		if n == 0 || r.IntN(5) == 0 {
			return pick("-inf", "+inf", "(-inf", "(+inf", "0", "-0")
		}
		return pick("", "(") + fmt.Sprint(rows.At(r.IntN(n)).Score+float64(r.IntN(3)/2))
	}
	options := pick("", "", " STYLE COMPETITION", " STYLE DENSE") + pick("", " WITHDATA")
	withScores, start := pick("", " WITHSCORES"), index()
	limit := fmt.Sprint(" LIMIT ", index()/(1+r.IntN(3))-r.IntN(8)/7, " ", count())
	if n < 1000 {
		limit = pick(limit, limit, "", " LIMIT 1 -1")
	}
	var line string
	switch r.IntN(12) {
	case 0:
		line = pick("ZCARD $", fmt.Sprint("ZCOUNT $ ", bound(), " ", bound()))
	case 1:
		line = pick("ZRANK $ ", "ZREVRANK $ ") + member() + pick("", " WITHSCORE")
	case 2:
		line = fmt.Sprint(pick("ZRANGE $ ", "ZREVRANGE $ "), start, " ", start+count()-1, withScores)
	case 3:
		line = fmt.Sprint("ZRANGE $ ", start-n*r.IntN(2), " ", min(-1, start+count()-n), pick("", " REV"), withScores)
	case 4:
		line = pick("ZRANGEBYSCORE $ ", "ZREVRANGEBYSCORE $ ") + bound() + " " + bound() + limit + withScores
	case 5:
		line = "ZRANGE $ " + pick("-inf "+bound()+" BYSCORE", "+inf "+bound()+" BYSCORE REV") + limit + withScores
	case 6:
		line = "LB.RANK $ " + member() + options
	case 7:
		line = fmt.Sprint("LB.TOP $ ", count(), " OFFSET ", start, options)
	case 8:
		line = fmt.Sprint("LB.AROUND $ ", member(), " ", count()/4, options)
	case 9:
		twice := member()
		line = fmt.Sprint("LB.AMONG $ ", pick("0", "4 "+twice+" "+member()+" "+member()+" "+twice), options)
	case 10:
		line = fmt.Sprint("LB.CUTOFF $ ", pick("100", "0.001", "50 50"), " ", 100*(1-r.Float64()))
	default:
		cursor := m.run(fmt.Sprint("LB.PAGE model 0 ", 1+min(start, 1500))).items[0].text
		line = fmt.Sprint("LB.PAGE $ ", pick("0", cursor, cursor, cursor), " ", 1+count(), options)
	}
	return parseLine(line)
}

// isDeepAndDense asks the model whether a read must be refused.
func (m *mirroredBoard) isDeepAndDense(args argv) bool {
	at := slices.Index(args, "DENSE")
	if at < 0 {
		return false
	}
	ordinal := slices.Clone(args)
	ordinal[at] = "ORDINAL"
	rows := decodeReplies([]byte(m.askModel(ordinal)))[0].items
	if args[0] == "LB.PAGE" {
		rows = rows[1].items
	}
	switch {
	case len(rows) == 0:
		return false
	case args[0] == "LB.RANK":
		return atoi(rows[1].text) > probe.DensePlaces
	case args[0] == "LB.AMONG":
		return atoi(rows[len(rows)-1].items[0].text) > probe.DensePlaces
	}
	return atoi(rows[0].items[0].text) > probe.DensePlaces
}

func (m *mirroredBoard) compareReads(batches, reads int) {
	m.tb.Helper()
	for range batches {
		m.resp3 = m.random.IntN(2) == 0
		var commands []argv
		for range reads {
			args := m.drawRead()
			if !m.isDeepAndDense(args) {
				commands = append(commands, args)
			} else if got := m.ask(args)[0].encoded; got != "-"+probe.ErrDenseTooDeep.Error()+"\r\n" {
				m.tb.Fatalf("%q: got %.200q, want a refusal", args, got)
			}
		}
		m.expectSame(commands...)
	}
}

var spreadRules = []string{"", "ORDER ASC", "TIES FIRST", "ORDER ASC TIES LAST", "FIELDS 2 wins DESC time ASC", "FIELDS 3 a ASC b DESC c ASC TIES FIRST"}

func TestSpreadReadsEqualThoseOfAnOrdinaryBoard(t *testing.T) {
	t.Parallel()
	shapes := []struct{ parts, members int }{{2, 0}, {16, 5}, {3, 60}, {16, 400}, {5, 4000}, {200, 2500}, {part.Max, 40}}
	kinds := slices.Sorted(maps.Keys(spreadScores))
	for seed := range 2 * len(shapes) {
		shape, boardRules, kind := shapes[seed%len(shapes)], spreadRules[seed%len(spreadRules)], kinds[seed/3%len(kinds)]
		t.Run(fmt.Sprint(seed, shape, boardRules, " ", kind), func(t *testing.T) {
			layout := board.DefaultLayout()
			if seed%4 > 0 {
				layout = &board.Layout{PackedLen: 4, BlockLen: 8, ShardLen: 100, SegmentBits: 1}
			}
			m := newMirroredBoard(t, layout, uint64(seed), shape.parts, boardRules)
			m.groups, m.regroups = 1+seed%5, seed%2 == 0
			m.fillWith(shape.members, spreadScores[kind])
			m.compareReads(3, 30)
			m.engine.longCost = 8
			m.compareReads(1, 15)
		})
	}
}

// Names that are chosen for their hash, or a part that was lost, break the estimates of each part's share.
func TestSpreadReadsOfALopsidedBoardAreExact(t *testing.T) {
	t.Parallel()
	m := newMirroredBoard(t, board.DefaultLayout(), 1, 4, "")
	for i := range 40_000 {
		name := spreadName(i)
		if index := part.Of(name, 4); index != 2 {
			m.put(board.Entry{Member: name, Score: float64(1000*index + m.random.IntN(500))})
		}
	}
	m.compareReads(3, 30)
	m.expectSame(parseLines("ZRANGE $ 0 -1; LB.TOP $ 17000 OFFSET 9000 STYLE COMPETITION")...)
}

func TestSpreadReadsTakeFewRounds(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		parts, groups int
		scores        string
	}{{16, 3, "all tied"}, {16, 3, "skewed"}, {part.Max, 20, "few"}} {
		m := newMirroredBoard(t, board.DefaultLayout(), 2, c.parts, "")
		const members = 50_000
		m.groups = c.groups
		for i := range members {
			m.put(board.Entry{Member: spreadName(i), Score: spreadScores[c.scores](m.random)})
		}
		cursor := m.run("LB.PAGE model 0 3000").items[0].text
		expect := func(kind SpreadQueryKind, rounds int, format string, args ...any) {
			t.Helper()
			line := fmt.Sprintf(format, args...)
			if got := m.expectSame(parseLine(line))[0]; got.kind != kind || got.rounds != rounds {
				t.Errorf("%v: %s is a %v of %d rounds, want a %v of %d", c, line, got.kind, got.rounds, kind, rounds)
			}
		}
		expect(SpreadOther, 1, "ZCARD $")
		expect(SpreadOther, 1, "ZCOUNT $ 2 (8")
		expect(SpreadTop, 1, "ZREVRANGE $ 0 99 WITHSCORES")
		expect(SpreadTop, 1, "LB.TOP $ 2000 STYLE DENSE")
		expect(SpreadPage, 1, "ZRANGE $ -10 -1")
		expect(SpreadPage, 1, "LB.PAGE $ %s 50 STYLE COMPETITION", cursor)
		expect(SpreadRank, 1, "ZRANK $ nobody")
		expect(SpreadRank, 2, "ZREVRANK $ user:5")
		expect(SpreadRank, 2, "LB.RANK $ user:5 STYLE COMPETITION")
		expect(SpreadOther, 2, "LB.AROUND $ user:5 10")
		expect(SpreadOther, 2, "LB.AMONG $ 3 user:5 user:6 user:7")
		expect(SpreadOther, 2, "LB.CUTOFF $ 50")
		for range 10 {
			expect(SpreadPage, 2, "LB.TOP $ 20 OFFSET %d STYLE COMPETITION", 2000+m.random.IntN(members-2000))
		}
		expect(SpreadTop, 2, "ZRANGE $ 0 20000")
	}
}

func TestSpreadReadsGiveTheErrorsOfAnOrdinaryBoard(t *testing.T) {
	t.Parallel()
	m := newMirroredBoard(t, tinyLayout(), 3, 4, "")
	m.fillWith(100, spreadScores["even"])
	m.runAll("LB.CREATE other FIELDS 1 a ASC; LB.SUBMIT other x 1; LB.SUBMIT other y 2")
	m.expectSame(parseLines(`ZRANK $ a b; ZREVRANK $ a WITHSCORE b; ZCOUNT $ a 1; ZRANGE $ a 1; ZRANGE $ 0 1 LIMIT 0 1; ZREVRANGE $ 0 1 REV;
		ZRANGEBYSCORE $ 0 1 LIMIT 0; ZSCAN $ x; ZSCAN $ 0 COUNT 0; ZRANDMEMBER $ x; ZRANDMEMBER $ 1 x; LB.RANK $ a STYLE x; LB.TOP $ -1; LB.TOP $ 1 OFFSET x;
		LB.AROUND $ a x; LB.AMONG $ 3 a; LB.AMONG $ 1 a b; LB.CUTOFF $ 1 101; LB.PAGE $ 0 0; LB.PAGE $ ! 1; LB.PAGE $ ! 1 x; LB.INFO $ x; MEMORY USAGE $ x; LB.DUMP $ x 1; LB.DUMP $ 0 0;
		ZRANGE $ -9223372036854775808 9223372036854775807; ZRANGE $ 9223372036854775807 9223372036854775807; ZRANGE $ 0 9223372036854775807;
		ZRANGE $ 9223372036854775807 0; ZRANGE $ -9223372036854775808 -1; ZRANGEBYSCORE $ -inf inf LIMIT 9223372036854775807 9223372036854775807;
		LB.AROUND $ user:5 2147483647; LB.TOP $ 2147483647 OFFSET 2147483647; LB.CUTOFF $ 5e-324;
		LB.PAGE $ ` + m.run("LB.PAGE other 0 1").items[0].text + " 1")...)
	long := parseLines("ZRANGE $ 0 -1; ZRANGE $ 0 9; ZRANGE $ 0 10; ZRANGEBYSCORE $ -inf inf WITHSCORES; LB.TOP $ 50; LB.PAGE $ 0 50; LB.AROUND $ user:5 20; ZRANDMEMBER $ -5000")
	m.limitBytes = 1000
	m.expectSame(long...)
	m.limitMembers = 10
	m.expectSame(long...)
}

func TestSpreadBatchSharesEqualQueries(t *testing.T) {
	t.Parallel()
	m := newMirroredBoard(t, tinyLayout(), 4, 4, "")
	add := func(line string) int { return m.batch.Add(new(m.callOn("b", parseLine(line))), m.writer()) }
	first, random := add("LB.TOP $ 10"), add("ZRANDMEMBER $ 2")
	if add("LB.TOP $ 10") != first || add("LB.TOP $ 11") == first || add("ZRANDMEMBER $ 2") == random {
		t.Error("exactly the equal queries that are not random must share their work")
	}
	for _, change := range []func(){func() { m.resp3 = true }, func() { m.resp3, m.limitMembers = false, 5 }} {
		change()
		if add("LB.TOP $ 10") == first {
			t.Error("clients with another protocol or limit share a reply")
		}
	}
}

func TestSpreadBatchSplitsMuchWorkIntoRounds(t *testing.T) {
	t.Parallel()
	m := newMirroredBoard(t, board.DefaultLayout(), 5, 200, "")
	among, commands := argv{"LB.AMONG", "$", "400"}, []argv{}
	for i := range 400 {
		m.put(score.Format{}.Entry(spreadName(i), 0, &score.Row{Score: score.Score{Number: float64(i % 7)}, Data: make([]byte, score.MaxDataBytes)}, nil))
		among, commands = append(among, string(spreadName(i))), append(commands, argv{"ZRANK", "$", string(spreadName(i))})
	}
	for i := range 8 {
		commands = append(commands, parseLine(fmt.Sprint("LB.TOP $ 300 WITHDATA OFFSET ", i)))
	}
	answers := m.expectSame(append(commands, append(among, "WITHDATA"))...)
	if rank, many := answers[399].rounds, answers[len(answers)-1].rounds; rank != 2 || many <= 2 {
		t.Errorf("a rank took part in %d rounds and 400 ranks in %d, want 2 and more", rank, many)
	}
}

func TestSpreadBatchLetsShortQueriesPassLargeOnes(t *testing.T) {
	t.Parallel()
	m := newMirroredBoard(t, board.DefaultLayout(), 12, 200, "")
	m.fillWith(20_000, spreadScores["even"])
	among := argv{"LB.AMONG", "$", "1000"}
	for i := range 1000 {
		among = append(among, string(spreadName(i)))
	}
	var doneAfter [3]int
	m.afterCall = func() {
		for query := range doneAfter {
			if _, done := m.batch.Reply(query); !done {
				doneAfter[query]++
			}
		}
	}
	m.expectSame(among, parseLine("LB.TOP $ 16384"), parseLine("LB.TOP $ 5 OFFSET 9000"))
	if page := doneAfter[2]; page >= doneAfter[0] || page >= doneAfter[1] {
		t.Errorf("the queries were done after %v calls, want the last one first", doneAfter)
	}
}

// A probe may also meet a board whose rules have changed since it was made, so nothing in it can be taken on trust.
func TestSpreadReadsSurviveDamagedProbesAndAnswers(t *testing.T) {
	t.Parallel()
	for seed, boardRules := range []string{"", "FIELDS 2 a DESC b ASC"} {
		m := newMirroredBoard(t, tinyLayout(), uint64(seed), 4, boardRules)
		m.fillWith(1500, spreadScores["few"])
		damage := func(data []byte) {
			if m.random.IntN(3) == 0 {
				data[m.random.IntN(len(data))] ^= 1 << m.random.IntN(8)
			}
		}
		failed := 0
		for range 300 {
			m.batch.Reset()
			query := m.batch.Add(new(m.callOn("b", m.drawRead())), m.writer())
			for parts := m.batch.Round(); len(parts) > 0; parts = m.batch.Round() {
				call := m.batch.Call(parts)
				damage(call.Args[1])
				answers := m.read(call, m.writer())
				damage(answers)
				if m.batch.Take(parts, answers) != nil {
					failed++
				}
			}
			if reply, done := m.batch.Reply(query); !done || len(reply) == 0 {
				t.Fatalf("a query ended with %q", reply)
			}
		}
		if failed == 0 {
			t.Error("no damage was noticed")
		}
	}
}

func TestSpreadReadsNeverMixVersions(t *testing.T) {
	t.Parallel()
	m := newMirroredBoard(t, tinyLayout(), 6, 6, "")
	m.fillWith(3000, spreadScores["even"])
	reads := parseLines("ZCOUNT $ 0 500000; ZRANK $ user:5; LB.TOP $ 5; LB.TOP $ 5 OFFSET 2000; LB.AROUND $ user:5 2; LB.CUTOFF $ 50")
	version := 1
	for _, args := range reads {
		for changeAt := 1; changeAt <= 2; changeAt++ {
			calls := 0
			m.afterCall = func() {
				calls++
				if calls == changeAt {
					version++
					for i := range m.spread.Keys {
						m.setVersion(i, version)
					}
					m.fillWith(200, spreadScores["even"])
				}
			}
			m.expectSame(args)
		}
	}
	m.afterCall = nil
	m.setVersion(4, version-1)
	for m.groups = 1; m.groups <= 6; m.groups += 5 {
		for i, answer := range m.ask(reads...) {
			if answer.reply().text != probe.ErrMixed.Error() {
				t.Errorf("%q with a stale part: got %.100q", reads[i], answer.encoded)
			}
		}
	}
}

func TestSpreadMemberThatMovesBetweenRoundsCountsOnce(t *testing.T) {
	t.Parallel()
	m := newMirroredBoard(t, tinyLayout(), 7, 4, "")
	m.fillWith(200, spreadScores["even"])
	for _, args := range parseLines("ZREVRANK $ me WITHSCORE; LB.RANK $ me STYLE DENSE; LB.AROUND $ me 3 STYLE COMPETITION; LB.AMONG $ 1 me") {
		for _, moved := range []float64{0, 500_001, 2e6, math.NaN()} {
			m.put(board.Entry{Member: []byte("me"), Score: 500_000})
			want := m.askModel(args)
			m.afterCall = func() {
				m.remove([]byte("me"))
				if !math.IsNaN(moved) {
					m.put(board.Entry{Member: []byte("me"), Score: moved})
				}
			}
			if got := m.ask(args)[0].encoded; got != want {
				t.Errorf("%q while the member moves to %v:\n got %q\nwant %q", args, moved, got, want)
			}
		}
	}
}

func TestSpreadPagesStayNearTheirOffsetUnderHeavyWrites(t *testing.T) {
	t.Parallel()
	m := newMirroredBoard(t, board.DefaultLayout(), 8, 8, "")
	for i := range 10_000 {
		m.put(board.Entry{Member: spreadName(i), Score: float64(i)})
	}
	// Each write puts a new member at the top, so all of them push a page the same way.
	added := 0
	for _, writes := range []int{1, 30, 1000, 4000} {
		m.afterCall = func() {
			for range writes {
				added++
				m.put(board.Entry{Member: fmt.Append(nil, "new", added), Score: 1e6})
			}
		}
		before := added
		offset := before + 9000
		answer := m.askf("LB.TOP $ 50 OFFSET %d", offset)
		rows := answer.reply().items
		if len(rows) != 50 || answer.rounds > 8 {
			t.Fatalf("%d writes a call: got %.100q after %d rounds", writes, answer.encoded, answer.rounds)
		}
		first := atoi(rows[0].items[2].text)
		for i, row := range rows {
			if rank, points := atoi(row.items[0].text), atoi(row.items[2].text); rank != offset+1+i || first < 1e6 && points != first-i {
				t.Fatalf("%d writes a call: row %d is %v", writes, i, row)
			}
		}
		if least, most := 999, 999+added-before; first < least || first > most && most < 10_000 {
			t.Errorf("%d writes a call: the page starts at score %d, want %d to %d", writes, first, least, most)
		}
	}
}

func TestSpreadPagesLearnHowFarWritesMoveThem(t *testing.T) {
	t.Parallel()
	m := newMirroredBoard(t, board.DefaultLayout(), 13, 16, "")
	const members = 10_000
	for i := range members {
		m.put(board.Entry{Member: spreadName(i), Score: float64(i)})
	}
	passed := 0
	m.afterCall = func() { // The worst members pass all the others.
		for range 100 {
			m.put(board.Entry{Member: spreadName(passed % members), Score: float64(members + passed)})
			passed++
		}
	}
	var pages []argv
	for i := range 300 {
		pages = append(pages, parseLine(fmt.Sprint("LB.TOP $ 10 OFFSET ", 2000+20*i)))
	}
	byRounds := map[int]int{}
	for _, answer := range m.ask(pages...) {
		byRounds[answer.rounds]++
	}
	if byRounds[2] < len(pages)*8/10 || byRounds[2]+byRounds[3] < len(pages) {
		t.Errorf("the pages by their rounds are %v, want most in 2 and all in 3", byRounds)
	}
}

func TestSpreadScansListEveryRow(t *testing.T) {
	t.Parallel()
	for _, parts := range []int{2, 7, part.Max} {
		m := newMirroredBoard(t, tinyLayout(), 9, parts, "TIES FIRST")
		m.fillWith(300, spreadScores["few"])
		for i := range 20 {
			entry := m.drawRow(fmt.Append(nil, "banned", i), spreadScores["few"])
			sets.PutHidden(m.model(), entry)
			sets.PutHidden(m.partOf(entry.Member), entry)
		}
		// scan returns the rows, each after its page's header and kind.
		scan := func(ask func(argv) string, format, cursor string) (rows []string) {
			wasHidden := false
			for {
				page := decodeReplies([]byte(ask(parseLine(fmt.Sprintf(format, cursor)))))[0].items
				items, rowLen, next, header := page[1].texts(), 2, page[0].text, ""
				if len(page) == 3 {
					rowLen, next, header = 5, page[2].text, page[0].String()
				} else if atoi(next) >= 1<<53 {
					t.Fatalf("the cursor %s is not exact in a double", next)
				}
				isHidden := strings.HasPrefix(cursor, "h")
				if wasHidden && !isHidden {
					t.Fatalf("%d parts: visible rows follow hidden ones", parts)
				}
				for row := range slices.Chunk(items, rowLen) {
					rows = append(rows, fmt.Sprint(header, isHidden, row))
				}
				if next == "0" {
					return slices.Sorted(slices.Values(rows))
				}
				cursor, wasHidden = next, isHidden
			}
		}
		askSpread := func(args argv) string { return m.ask(args)[0].encoded }
		oldScan, oldDump := m.run("ZSCAN model 0").items[0].text, m.run("LB.DUMP model 0 10").items[2].text
		for _, c := range [][2]string{{"ZSCAN $ %s", "0"}, {"ZSCAN $ %s MATCH user:* COUNT 50", oldScan}, {"LB.DUMP $ %s 20", oldDump}} {
			if got, want := scan(askSpread, c[0], c[1]), scan(m.askModel, c[0], "0"); !slices.Equal(got, want) || len(want) == 0 {
				t.Errorf("%d parts, %q: got %d rows, want %d", parts, c, len(got), len(want))
			}
		}
	}
}

func TestSpreadInfoSumsTheParts(t *testing.T) {
	t.Parallel()
	m := newMirroredBoard(t, tinyLayout(), 10, 5, "ORDER ASC KEEP SUM ARCHIVE 3")
	m.fillWith(100, spreadScores["even"])
	got, want := m.askf("LB.INFO $").reply().fields(), m.run("LB.INFO model").fields()
	members, memory, shards := 0, 0, 0
	for i, row := range m.askf("LB.INFO $ PARTS").reply().items {
		key := m.key(m.spread.Keys[i])
		if want := fmt.Sprint([]int{i, sets.Board(key).Len(), key.SizeBytes()}); fmt.Sprint(row.texts()) != want {
			t.Errorf("part %d is %v, want %s", i, row, want)
		}
		members, memory, shards = members+sets.Board(key).Len(), memory+key.SizeBytes(), shards+len(sets.Board(key).Shards())
	}
	want["parts"], want["memory"], want["shards"] = "5", strconv.Itoa(memory), strconv.Itoa(shards)
	if usage := m.askf("MEMORY USAGE $").reply().text; !maps.Equal(got, want) || members != 100 || usage != want["memory"] {
		t.Errorf("got %v with %d members and a usage of %s, want %v", got, members, usage, want)
	}
	m.expect("LB.INFO model PARTS", "[]")
}

func TestSpreadRandomMembersComeFromAllParts(t *testing.T) {
	t.Parallel()
	m := newMirroredBoard(t, tinyLayout(), 11, 8, "")
	m.expectSame(parseLines("ZRANDMEMBER $; ZRANDMEMBER $ 3; ZRANDMEMBER $ -3 WITHSCORES")...)
	m.fillWith(20, spreadScores["even"])
	m.expectSame(parseLines("ZRANDMEMBER $ 0; ZRANDMEMBER $ 20; ZRANDMEMBER $ 99 WITHSCORES")...)
	all := slices.Sorted(slices.Values(m.run("ZRANGE model 0 -1").texts()))
	distinct := func(names []string) []string { return slices.Compact(slices.Sorted(slices.Values(names))) }
	if picked := m.askf("ZRANDMEMBER $ -2000").reply().texts(); len(picked) != 2000 || !slices.Equal(distinct(picked), all) {
		t.Errorf("2000 picks gave %d, of %q", len(picked), distinct(picked))
	}
	picked := append(m.askf("ZRANDMEMBER $ 15").reply().texts(), m.askf("ZRANDMEMBER $").reply().text)
	if len(distinct(picked[:len(picked)-1])) != 15 || !slices.Equal(distinct(append(picked, all...)), all) {
		t.Errorf("15 distinct picks and one more gave %q", picked)
	}
}
