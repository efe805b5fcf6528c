package e2e

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strconv"
	"strings"
)

// A boardKind is a board's rules, and the rows that it gets.
type boardKind struct {
	rules   string
	fields  int
	members int
	score   func(*rand.Rand) string
}

func tiedScore(random *rand.Rand) string { return strconv.Itoa(random.IntN(4)) }

func wholeScore(random *rand.Rand) string { return strconv.Itoa(random.IntN(200) - 50) }

// skewedScore gives most members one of a few low scores, and a few members huge ones.
func skewedScore(random *rand.Rand) string {
	return strconv.FormatFloat(math.Floor(math.Pow(1-random.Float64(), -3))/4, 'g', -1, 64)
}

func oddScore(random *rand.Rand) string {
	scores := []string{"inf", "-inf", "0", "0.1", "-0.1", "1e300", "-1e300", "5e-324", "9007199254740993", "7", "7"}
	return scores[random.IntN(len(scores))]
}

// denseLimit is the most members for which every DENSE rank of a spread board works.
const denseLimit = 1000

var boardKinds = []boardKind{
	{rules: "TIES FIRST ARCHIVE 2 SEALED", members: 150, score: tiedScore},
	{rules: "ORDER ASC TIES LAST KEEP LATEST MIN -40 MAX 140", members: 60, score: wholeScore},
	{rules: "KEEP SUM", members: 6000, score: skewedScore},
	{rules: "FIELDS 3 wins DESC losses ASC time ASC KEEP SUM TIES FIRST", fields: 3, members: 200, score: tiedScore},
	{rules: "KEEP SUM WINDOW 3 TIES FIRST ARCHIVE 2", members: 100, score: wholeScore},
	{rules: "ARCHIVE 1", members: 12, score: oddScore},
	{rules: "TIES LAST", members: 4000, score: tiedScore},
	{rules: "FIELDS 2 time ASC moves DESC", fields: 2, members: 2500, score: tiedScore},
}

// A boardStream draws the commands for one board and its archives.
type boardStream struct {
	*rand.Rand
	boardKind
	key string
	// archives has the names that the model has given, and submits the commands that had a token.
	archives, submits []string
}

func (s *boardStream) oneOf(texts ...string) string { return texts[s.IntN(len(texts))] }

// maybe returns an option with a space before it, or nothing.
func (s *boardStream) maybe(options ...string) string {
	if s.IntN(2) == 0 {
		return ""
	}
	return " " + s.oneOf(options...)
}

// memberAt names the board too, because bans and erasures reach all boards.
func (s *boardStream) memberAt(i int) string { return fmt.Sprint(s.key, "-", i) }

// member favours a few members, so that the commands of one pipeline meet, and sometimes gives one who was not loaded.
func (s *boardStream) member() string {
	if s.IntN(3) == 0 {
		return s.memberAt(s.IntN(5))
	}
	return s.memberAt(s.IntN(s.members + s.members/8))
}

func (s *boardStream) several(most int, draw func() string) string {
	texts := make([]string, 1+s.IntN(most))
	for i := range texts {
		texts[i] = draw()
	}
	return strings.Join(texts, " ")
}

func (s *boardStream) plainScore() string { return s.score(s.Rand) }

func (s *boardStream) wholeRowScore() string {
	fields := make([]string, max(1, s.fields))
	for i := range fields {
		fields[i] = s.plainScore()
	}
	return strings.Join(fields, ",")
}

func (s *boardStream) bound() string {
	return s.oneOf("-inf", "+inf", "("+s.plainScore(), s.plainScore(), s.plainScore())
}

func (s *boardStream) place() int { return s.IntN(1 + s.members>>s.IntN(8)) }

func (s *boardStream) places() string {
	first := s.place() * (1 - 2*oneIf(s.IntN(4) == 0))
	if s.IntN(12) == 0 {
		return fmt.Sprint(first, " -1")
	}
	return fmt.Sprint(first, " ", first+s.IntN(30)-2)
}

func (s *boardStream) limit() string {
	if s.members > denseLimit && s.IntN(8) > 0 { // Long replies take most of the test's time.
		return fmt.Sprint(" LIMIT ", s.place(), " ", s.IntN(20))
	}
	return s.maybe(fmt.Sprint("LIMIT ", s.place()-1, " ", s.IntN(20)-1))
}

func (s *boardStream) rowOptions(isFromTheTop bool) string {
	styles := []string{"STYLE ORDINAL", "STYLE COMPETITION"}
	if isFromTheTop || s.members < denseLimit/2 {
		styles = append(styles, "STYLE DENSE")
	}
	return s.maybe(styles...) + s.maybe("WITHDATA")
}

// target is mostly the board, and sometimes an archive that may be gone.
func (s *boardStream) target(oneIn int) string {
	if len(s.archives) > 0 && s.IntN(oneIn) == 0 {
		return s.oneOf(s.archives...)
	}
	return s.key
}

// fill returns the commands that give most members a row.
func (s *boardStream) fill() (lines []string) {
	const perCommand = 500
	for i, id := range s.Perm(s.members) {
		switch {
		case s.fields > 0:
			lines = append(lines, fmt.Sprint("LB.SUBMIT ", s.key, " ", s.memberAt(id), " ", s.wholeRowScore(), " NORANK"))
		case i%perCommand == 0:
			lines = append(lines, "ZADD "+s.key)
			fallthrough
		default:
			lines[len(lines)-1] += " " + s.plainScore() + " " + s.memberAt(id)
		}
	}
	return lines
}

func (s *boardStream) read() string {
	key, scores := " "+s.target(4)+" ", s.maybe("WITHSCORES")
	among := s.several(6, s.member)
	return s.oneOf(
		"ZSCORE"+key+s.member(),
		"ZMSCORE"+key+among,
		"ZCARD"+key,
		"ZCOUNT"+key+s.bound()+" "+s.bound(),
		"ZRANK"+key+s.member()+s.maybe("WITHSCORE"),
		"ZREVRANK"+key+s.member()+s.maybe("WITHSCORE"),
		"ZRANGE"+key+s.places()+s.maybe("REV")+scores,
		"ZREVRANGE"+key+s.places()+scores,
		"ZRANGE"+key+s.bound()+" "+s.bound()+" BYSCORE"+s.maybe("REV")+s.limit()+scores,
		s.oneOf("ZRANGEBYSCORE", "ZREVRANGEBYSCORE")+key+s.bound()+" "+s.bound()+scores+s.limit(),
		"LB.RANK"+key+s.member()+s.rowOptions(false),
		fmt.Sprint("LB.TOP", key, s.IntN(40), s.rowOptions(true)),
		fmt.Sprint("LB.TOP", key, s.IntN(20), " OFFSET ", s.place(), s.rowOptions(false)),
		fmt.Sprint("LB.AROUND", key, s.member(), " ", s.IntN(8), s.rowOptions(false)),
		fmt.Sprint("LB.AMONG", key, len(strings.Fields(among)), " ", among, s.rowOptions(false)),
		"LB.CUTOFF"+key+s.several(3, func() string { return fmt.Sprint(float64(1+s.IntN(1000)) / 10) }),
		s.oneOf("LB.INFO", "LB.INFO", "TYPE", "EXISTS", "PEXPIRETIME", "GET")+key,
	)
}

func (s *boardStream) write() string {
	key := " " + s.target(15) + " "
	switch n := s.IntN(20); {
	case n < 4:
		options := s.maybe("NX", "XX", "GT", "LT", "XX GT") + s.maybe("CH")
		return "ZADD" + key + options + " " + s.several(8, func() string { return s.plainScore() + " " + s.member() })
	case n < 5:
		return "ZADD" + key + s.maybe("NX", "XX", "GT", "LT") + " INCR " + s.plainScore() + " " + s.member()
	case n < 8:
		return "ZINCRBY" + key + s.plainScore() + " " + s.member()
	case n < 9:
		return "ZREM" + key + s.several(3, s.member)
	case n < 10:
		return "LB.SETDATA" + key + s.member() + " " + s.oneOf(`""`, "data", "other-data")
	case n < 12 && len(s.submits) > 0:
		return s.submits[len(s.submits)-1-s.IntN(len(s.submits))>>s.IntN(6)]
	}
	line := "LB.SUBMIT" + key + s.member() + " " + s.wholeRowScore() + s.maybe(fmt.Sprint("DATA d", s.IntN(100)))
	if s.IntN(4) == 0 {
		line += s.oneOf(" NORANK", " NORANK", fmt.Sprint(" IFSEASON ", 1+s.IntN(3)))
	}
	if s.IntN(2) == 0 {
		line += fmt.Sprint(" ID t", len(s.submits))
		s.submits = append(s.submits, line)
	}
	return line
}

// change draws a command that reaches all parts.
func (s *boardStream) change() string {
	key, score := " "+s.key+" ", s.plainScore()
	order := "ORDER " + s.oneOf("ASC", "DESC")
	if s.fields > 0 {
		order = "UNSEALED"
	}
	return s.oneOf(
		"LB.BAN "+s.memberAt(s.IntN(8)), "LB.BAN "+s.member(), "LB.UNBAN "+s.memberAt(s.IntN(8)), "LB.UNBAN "+s.memberAt(s.IntN(8)),
		"LB.ERASE "+s.member()+s.maybe("MATCH "+s.key),
		"LB.ALTER"+key+s.oneOf("TIES FIRST", "TIES LAST", "TIES MEMBER", order, "KEEP SUM", "KEEP BEST", "SEALED", "UNSEALED", "ARCHIVE 1"),
		"ZREMRANGEBYSCORE"+key+score+" "+score,
		s.oneOf("PERSIST"+key, fmt.Sprint("PEXPIREAT", key, 1<<43+s.IntN(1000))),
	)
}

// spoil makes a command wrong, in a way that cannot turn it into one which a spread board refuses.
func (s *boardStream) spoil(line string) string {
	args := strings.Fields(line)
	if len(args) < 3 || s.IntN(2) == 0 {
		return line + " stray"
	}
	args[2+s.IntN(len(args)-2)] = s.oneOf("nan", "1x", "-1")
	return strings.Join(args, " ")
}

// pipeline draws one command or many. Its mix varies, so that some have long runs of reads, or of writes.
func (s *boardStream) pipeline() []string {
	lines := make([]string, 1+s.IntN(1<<s.IntN(7)))
	writePercent := []int{10, 50, 50, 95}[s.IntN(4)]
	for i := range lines {
		switch {
		case s.IntN(40) == 0:
			lines[i] = s.change()
		case s.IntN(100) < writePercent:
			lines[i] = s.write()
		default:
			lines[i] = s.read()
		}
		if s.IntN(30) == 0 && strings.Contains(lines[i], " "+s.key+" ") && !strings.HasPrefix(lines[i], "EXISTS") {
			lines[i] = s.spoil(lines[i])
		}
	}
	return lines
}
