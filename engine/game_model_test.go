package engine

import (
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
)

// gameModel is a plain model of a database of boards. It does all work at once, and defers none.
type gameModel struct {
	*rand.Rand
	boards   map[string]*gameBoard // includes the archives
	template gameRules
	banned   []string
	tokens   map[string]remembered
	arrivals int
	time     int
}

type gameRules struct {
	fields      int     // 0 for an ordinary score, which is the first of a tuple
	ascending   [3]bool // for each field
	ties, keep  string
	cap, window int
	limited     bool // MIN and MAX allow each field to be from -1 to 3
	sealed      bool
}

type gameBoard struct {
	gameRules
	isArchive      bool
	season, period int
	rows           []*gameRow // includes those of banned players
}

type tuple [3]int

type gameRow struct {
	name, data string
	score      tuple
	arrival    int
	gains      map[int]tuple // by period
}

func (t tuple) plus(other tuple) tuple {
	return tuple{t[0] + other[0], t[1] + other[1], t[2] + other[2]}
}

var gameBoardNames = []string{"all", "cup", "country:br", "country:de"}

func newGameModel(seed uint64) *gameModel {
	return &gameModel{Rand: rand.New(rand.NewPCG(seed, 0)), boards: map[string]*gameBoard{}, tokens: map[string]remembered{}, time: 1000}
}

func (g *gameModel) oneIn(n int) bool { return g.IntN(n) == 0 }

func (g *gameModel) pick(choices ...string) string { return choices[g.IntN(len(choices))] }

func (g *gameModel) player() string { return fmt.Sprint("p", g.IntN(14)) }

func (g *gameModel) drawRules(fields int) gameRules {
	r := gameRules{
		fields: fields, ascending: [3]bool{g.oneIn(2), g.oneIn(2), g.oneIn(2)}, limited: g.oneIn(4), sealed: g.oneIn(3),
		ties: g.pick("MEMBER", "FIRST", "LAST"), keep: g.pick("BEST", "LATEST", "SUM", "SUM"),
	}
	if r.keep == "SUM" && !g.oneIn(3) {
		r.window = 1 + g.IntN(4)
	} else if g.oneIn(3) {
		r.cap = 2 + g.IntN(6)
	}
	return r
}

func (r *gameRules) text(score tuple) string {
	return strings.ReplaceAll(strings.Trim(fmt.Sprint(score[:max(r.fields, 1)]), "[]"), " ", ",")
}

// String names every rule.
func (r *gameRules) String() string {
	direction := func(field int) string { return map[bool]string{true: "ASC", false: "DESC"}[r.ascending[field]] }
	numberOrNone := func(n int) string { return map[bool]string{true: "NONE", false: strconv.Itoa(n)}[n == 0] }
	line := "ORDER " + direction(0)
	if r.fields > 0 {
		line = fmt.Sprint("FIELDS ", r.fields)
		for field := range r.fields {
			line += fmt.Sprint(" f", field, " ", direction(field))
		}
	}
	limits := " MIN NONE MAX NONE"
	if r.limited {
		limits = " MIN " + r.text(tuple{-1, -1, -1}) + " MAX " + r.text(tuple{3, 3, 3})
	}
	return fmt.Sprint(line, limits, " TIES ", r.ties, " KEEP ", r.keep, " CAP ", numberOrNone(r.cap), " WINDOW ", numberOrNone(r.window),
		" RESET @hourly ARCHIVE 2 ", map[bool]string{true: "SEALED", false: "UNSEALED"}[r.sealed])
}

// compareScores is negative if a is the better score.
func (r *gameRules) compareScores(a, b tuple) int {
	for field := range a {
		if a[field] != b[field] {
			return map[bool]int{true: -1, false: +1}[(a[field] < b[field]) == r.ascending[field]]
		}
	}
	return 0
}

// standings lists the rows that are not banned, best first.
func (g *gameModel) standings(b *gameBoard) []*gameRow {
	rows := slices.DeleteFunc(slices.Clone(b.rows), func(row *gameRow) bool { return slices.Contains(g.banned, row.name) })
	slices.SortFunc(rows, func(x, y *gameRow) int {
		byName := strings.Compare(x.name, y.name) * map[bool]int{true: 1, false: -1}[b.ascending[0]]
		return cmp.Or(b.compareScores(x.score, y.score), (x.arrival-y.arrival)*map[string]int{"FIRST": 1, "LAST": -1}[b.ties], byName)
	})
	return rows
}

func (g *gameModel) place(b *gameBoard, name string) int {
	return slices.IndexFunc(g.standings(b), func(row *gameRow) bool { return row.name == name })
}

func (b *gameBoard) find(name string) *gameRow {
	if i := slices.IndexFunc(b.rows, func(row *gameRow) bool { return row.name == name }); i >= 0 {
		return b.rows[i]
	}
	return nil
}

func (b *gameBoard) remove(name string) {
	b.rows = slices.DeleteFunc(b.rows, func(row *gameRow) bool { return row.name == name })
}

// tidy applies the caps and the windows, and deletes the archives that have no rows.
func (g *gameModel) tidy() {
	for name, b := range g.boards {
		for _, row := range slices.Clone(b.rows) {
			if b.window == 0 {
				break
			}
			maps.DeleteFunc(row.gains, func(period int, _ tuple) bool { return period <= b.period-b.window })
			row.score = tuple{}
			for _, gain := range row.gains {
				row.score = row.score.plus(gain)
			}
			if len(row.gains) == 0 {
				b.remove(row.name)
			}
		}
		for place, row := range g.standings(b) {
			if b.cap > 0 && place >= b.cap {
				b.remove(row.name)
			}
		}
		if b.isArchive && len(b.rows) == 0 {
			delete(g.boards, name)
		}
	}
}

func (g *gameModel) archivesOf(name string) (names []string) {
	for season := range g.boards[name].season {
		if archive := fmt.Sprint(name, ":season:", season); g.boards[archive] != nil {
			names = append(names, archive)
		}
	}
	return names
}

func (g *gameModel) endSeason(name string, periods int) {
	b := g.boards[name]
	archive := &gameBoard{gameRules: b.gameRules, isArchive: true}
	archive.cap, archive.window = 0, 0
	for _, row := range b.rows {
		copied := *row
		copied.gains = map[int]tuple{}
		archive.rows = append(archive.rows, &copied)
	}
	g.boards[fmt.Sprint(name, ":season:", b.season)] = archive
	b.season, b.period = b.season+1, b.period+periods
	if b.window == 0 {
		b.rows = nil
	}
	g.tidy()
	if archives := g.archivesOf(name); len(archives) > 2 {
		delete(g.boards, archives[0])
	}
}

func (g *gameModel) passTime(milliseconds int) {
	const hour = 3_600_000
	periods := (g.time+milliseconds)/hour - g.time/hour
	g.time += milliseconds
	for _, name := range gameBoardNames {
		if periods > 0 && g.boards[name] != nil {
			g.endSeason(name, periods)
		}
	}
}

// open returns the board that a write would go to, which may not exist yet.
func (g *gameModel) open(name string) *gameBoard {
	return cmp.Or(g.boards[name], &gameBoard{gameRules: g.template, season: 1})
}

// set gives a player a score, of which amount is new in this period. A nil amount starts the player's window anew.
func (g *gameModel) set(key, name string, score tuple, amount *tuple) *gameRow {
	b := g.open(key)
	g.boards[key] = b
	row, isNew := b.find(name), b.find(name) == nil
	if isNew {
		row = &gameRow{name: name, gains: map[int]tuple{}}
		b.rows = append(b.rows, row)
	}
	if (isNew || score != row.score) && b.ties != "MEMBER" {
		g.arrivals++
		row.arrival = g.arrivals
	}
	if amount != nil {
		row.gains[b.period] = row.gains[b.period].plus(*amount)
	} else if isNew || score != row.score {
		row.gains = map[int]tuple{b.period: score}
	}
	row.score = score
	g.tidy()
	return row
}

// gameSubmit is one row of a submission.
type gameSubmit struct {
	key, name string
	score     tuple
}

func (g *gameModel) drawSubmit(key string) (s gameSubmit) {
	s = gameSubmit{key: key, name: g.player()}
	for field := range max(g.open(key).fields, 1) {
		s.score[field] = g.IntN(3) + map[bool]int{true: 4 * (2*g.IntN(2) - 1)}[g.oneIn(25)]
	}
	return s
}

// refusal returns the start of the error that a submission gets, if any.
func (g *gameModel) refusal(s gameSubmit) string {
	switch b := g.open(s.key); {
	case slices.Contains(g.banned, s.name):
		return "-BANNED"
	case b.limited && (slices.Min(s.score[:]) < -1 || slices.Max(s.score[:]) > 3):
		return "-OUTOFRANGE"
	}
	return ""
}

func (g *gameModel) submit(s gameSubmit, data *string) (reply string) {
	b := g.open(s.key)
	old, before, score, isKept := b.find(s.name), g.place(b, s.name), s.score, true
	if old != nil && b.keep == "SUM" {
		score = score.plus(old.score)
	} else if old != nil && b.keep == "BEST" && b.compareScores(score, old.score) >= 0 {
		score, isKept = old.score, false
	}
	changes := old == nil || score != old.score
	if row := g.set(s.key, s.name, score, &s.score); isKept && data != nil {
		row.data = *data
	}
	after := g.place(g.boards[s.key], s.name)
	return fmt.Sprintf(`["score" %q "rank" %s "previous-rank" %s "changed" %d]`,
		b.text(score), rankText(after), rankText(before), map[bool]int{true: 1}[changes && after >= 0])
}

// submitAll returns an LB.SUBMIT for one key, or else an LB.MSUBMIT.
func (g *gameModel) submitAll(keys []string) (line, want string) {
	var submits []gameSubmit
	var replies []string
	var data *string
	id, token := "", g.IntN(3)
	for _, key := range keys {
		s := g.drawSubmit(key)
		if token == 0 { // Few players make a resend likely.
			s.name = g.pick("p0", "p1")
		}
		submits, want = append(submits, s), cmp.Or(want, g.refusal(s))
		line, id = line+fmt.Sprint(" ", key, " ", s.name, " ", g.open(key).text(s.score)), id+key+s.name
	}
	line = map[bool]string{true: "LB.SUBMIT", false: fmt.Sprint("LB.MSUBMIT ", len(keys))}[len(keys) == 1] + line
	if g.oneIn(2) {
		data = new(g.pick("", "d1", "data2", strings.Repeat("3", 300)))
		line += fmt.Sprintf(" DATA %q", *data)
	}
	if token == 0 {
		line += " ID t"
		if first := g.tokens[id]; first.deadline >= g.time {
			return line, first.reply
		}
	}
	if want != "" {
		return line, want
	}
	for _, s := range submits {
		replies = append(replies, g.submit(s, data))
	}
	want = map[bool]string{true: replies[0], false: fmt.Sprint(replies)}[len(keys) == 1]
	if token == 0 {
		g.tokens[id] = remembered{want, g.time + 600_000}
	}
	return line, want
}

func (g *gameModel) alter(key string) (line, want string) {
	b := g.boards[key]
	old := b.gameRules
	b.gameRules = g.drawRules(old.fields)
	for _, row := range b.rows {
		if old.window == 0 {
			row.gains = map[int]tuple{b.period: row.score}
		}
		if b.ties == "MEMBER" {
			row.arrival = 0
		}
	}
	for _, name := range g.archivesOf(key) {
		g.boards[name].sealed = b.sealed
	}
	return "LB.ALTER " + key + " " + b.String(), "+OK"
}

// writeRow changes one row of any key that exists, with a command other than a submission.
func (g *gameModel) writeRow(key string) (line, want string) {
	b, name, amount := g.boards[key], g.player(), tuple{g.IntN(3)}
	row, isBanned := b.find(name), slices.Contains(g.banned, name)
	verb := g.pick("ZADD", "ZINCRBY", "ZREM", "LB.SETDATA")
	line = map[string]string{"ZREM": " " + name, "LB.SETDATA": " " + name + " set"}[verb]
	line = verb + " " + key + cmp.Or(line, fmt.Sprint(" ", amount[0], " ", name))
	switch {
	case b.isArchive && b.sealed:
		return line, "-SEALED"
	case verb == "ZREM" && (isBanned || row == nil):
		return line, "0"
	case verb == "ZREM":
		b.remove(name)
		return line, "1"
	case verb != "LB.SETDATA" && b.fields > 0:
		return line, "-ERR the board's scores have FIELDS; write them with LB.SUBMIT"
	case isBanned:
		return line, "-BANNED"
	case verb == "LB.SETDATA" && row == nil:
		return line, "0"
	case verb == "LB.SETDATA":
		row.data = "set"
		return line, "1"
	case verb == "ZADD":
		g.set(key, name, amount, nil)
		return line, map[bool]string{true: "1", false: "0"}[row == nil]
	}
	sum := amount.plus(cmp.Or(row, new(gameRow)).score)
	g.set(key, name, sum, &amount)
	return line, strconv.Quote(b.text(sum))
}

func (g *gameModel) moderate() (line, want string) {
	name := g.player()
	wasBanned := slices.Contains(g.banned, name)
	unban := func() { g.banned = slices.DeleteFunc(g.banned, func(other string) bool { return other == name }) }
	switch prefix := g.pick("", "c"); {
	case g.oneIn(3):
		for key, b := range g.boards {
			if strings.HasPrefix(key, prefix) {
				b.remove(name)
			}
		}
		if prefix != "" {
			return "LB.ERASE " + name + " MATCH " + prefix + "*", "+OK"
		}
		unban()
		return "LB.ERASE " + name, "+OK"
	case len(g.banned) > 0 && g.oneIn(2):
		name = g.pick(g.banned...)
		unban()
		return "LB.UNBAN " + name, "1"
	case wasBanned:
		return "LB.BAN " + name, "0"
	}
	g.banned = append(g.banned, name)
	return "LB.BAN " + name, "1"
}

func (g *gameModel) anyKey() string { return g.pick(slices.Sorted(maps.Keys(g.boards))...) }

// write returns a command and its reply. Of an error it may return only the start.
func (g *gameModel) write() (line, want string) {
	defer g.tidy()
	key := g.pick(gameBoardNames...)
	switch kind := g.IntN(40); {
	case kind < 6:
		return g.moderate()
	case kind < 14:
		return g.writeRow(g.anyKey())
	case kind < 16 && g.boards[key] != nil:
		return g.alter(key)
	case kind < 18 && g.boards[key] != nil:
		season := g.boards[key].season
		if g.oneIn(4) {
			return fmt.Sprint("LB.ROTATE ", key, " IFSEASON ", season+1), "-WRONGSEASON"
		}
		g.endSeason(key, 1)
		return fmt.Sprint("LB.ROTATE ", key, " IFSEASON ", season), fmt.Sprintf(`"%s:season:%d"`, key, season)
	case kind < 28:
		return g.submitAll([]string{key})
	}
	return g.submitAll(gameBoardNames[g.IntN(3):])
}

// rows formats the places [from, to) as a reply WITHDATA does.
func (g *gameModel) rows(b *gameBoard, style string, from, to int) string {
	var texts []string
	standings, rank := g.standings(b), 0
	for place, row := range standings {
		switch isTied := place > 0 && row.score == standings[place-1].score; {
		case style == "DENSE" && !isTied:
			rank++
		case style == "ORDINAL" || !isTied:
			rank = place + 1
		}
		if from <= place && place < to {
			data := map[bool]string{true: "$-1", false: strconv.Quote(row.data)}[row.data == ""]
			texts = append(texts, fmt.Sprintf("[%d %q %q %s]", rank, row.name, b.text(row.score), data))
		}
	}
	return fmt.Sprint(texts)
}
