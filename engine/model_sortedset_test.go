package engine

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"rankd/engine/internal/command"
)

func (m *model) conditions() []string {
	return strings.Fields(oneOf(m, "", "", "", "", "NX", "XX", "GT", "LT", "XX GT", "LT XX"))
}

// permits says whether ZADD's conditions let the member at index i, or a new one, take a score.
func permits(conditions []string, set []scored, i int, score float64) bool {
	has := func(option string) bool { return slices.Contains(conditions, option) }
	if i < 0 {
		return !has("XX")
	}
	refused := has("NX") || has("GT") && score <= set[i].score || has("LT") && score >= set[i].score
	return !refused
}

func (m *model) add() (argv, reply) {
	key, conditions := m.key(), m.conditions()
	args, set := append(argv{"ZADD", key}, conditions...), m.get(key)
	countsChanges, count := m.oneIn(2), 0
	if countsChanges {
		args = append(args, "CH")
	}
	for range oneOf(m, 1, 1, 3, 10, command.PrefetchLen+8) {
		e := scored{m.member(), m.score(key)}
		args = append(args, scoreText(e.score), e.member)
		switch i := indexOf(set, e.member); {
		case !permits(conditions, set, i, e.score):
		case i < 0:
			set = append(set, e)
			count++
		case set[i] != e:
			set[i] = e
			if countsChanges {
				count++
			}
		}
	}
	if m.oneIn(20) {
		return append(args, "nan", "last"), refusal("ERR value is not a valid float")
	}
	m.put(key, set)
	return args, integer(count)
}

func (m *model) increment() (argv, reply) {
	key := m.key()
	e, set := scored{m.member(), m.score(key)}, m.get(key)
	args, conditions := argv{"ZINCRBY", key}, []string(nil)
	if m.oneIn(2) {
		conditions = m.conditions()
		args = append(argv{"ZADD", key, "INCR"}, conditions...)
	}
	args = append(args, scoreText(e.score), e.member)
	i := indexOf(set, e.member)
	if i >= 0 {
		e.score += set[i].score
	}
	switch {
	case !permits(conditions, set, i, e.score):
		return args, nullBulk
	case math.IsNaN(e.score):
		return args, refusal("ERR resulting score is not a number (NaN)")
	}
	m.put(key, append(without(set, e), e))
	return args, bulk(scoreText(e.score))
}

func without(set []scored, gone ...scored) []scored {
	return slices.DeleteFunc(slices.Clone(set), func(e scored) bool { return indexOf(gone, e.member) >= 0 })
}

func (m *model) remove() (argv, reply) {
	key := m.key()
	args, set := argv{"ZREM", key}, m.get(key)
	var gone []scored
	for range oneOf(m, 1, 1, 5, command.PrefetchLen+8) {
		member := m.member()
		args, gone = append(args, member), append(gone, scored{member: member})
	}
	m.put(key, without(set, gone...))
	return args, integer(len(set) - len(m.get(key)))
}

func (m *model) lookUp() (argv, reply) {
	key, member := m.key(), m.member()
	set := m.get(key)
	scoreOf := func(member string) reply {
		if i := indexOf(set, member); i >= 0 {
			return bulk(scoreText(set[i].score))
		}
		return nullBulk
	}
	args := argv{oneOf(m, "ZSCORE", "ZMSCORE", "ZCARD", "ZRANK", "ZREVRANK"), key, member}
	switch args[0] {
	case "ZSCORE":
		return args, scoreOf(member)
	case "ZMSCORE":
		other := m.member()
		return append(args, other), array(scoreOf(member), scoreOf(other))
	case "ZCARD":
		return args[:2], integer(len(set))
	case "ZREVRANK":
		slices.Reverse(set)
	}
	switch rank, withScore := indexOf(set, member), m.oneIn(2); {
	case withScore && rank < 0:
		return append(args, "WITHSCORE"), nullArray
	case withScore:
		return append(args, "WITHSCORE"), array(integer(rank), scoreOf(member))
	case rank < 0:
		return args, nullBulk
	default:
		return args, integer(rank)
	}
}

// span is a generated range. It holds its two arguments, and the members that they select.
type span struct {
	by       string // RANK, SCORE or LEX
	min, max string
	selected []scored
}

// span counts ranks in the order of set, which may be reversed.
func (m *model) span(set []scored) span {
	s, makeBound := span{by: "RANK"}, m.rankBound
	if allTied := len(set) == 0 || set[0].score == set[len(set)-1].score; allTied && m.oneIn(2) {
		s.by, makeBound = "LEX", m.lexBound
	} else if m.oneIn(2) {
		s.by, makeBound = "SCORE", m.scoreBound
	}
	low, high := makeBound(set), makeBound(set)
	s.min, s.max = low.text, high.text
	for i, e := range set {
		fromLow, fromHigh := low.compare(i), high.compare(i)
		if (fromLow > 0 || fromLow == 0 && !low.open) && (fromHigh < 0 || fromHigh == 0 && !high.open) {
			s.selected = append(s.selected, e)
		}
	}
	return s
}

type modelBound struct {
	text    string
	open    bool
	compare func(index int) int // positive if that member is above the bound
}

func (m *model) rankBound(set []scored) modelBound {
	rank := m.random.IntN(2*len(set)+7) - len(set) - 3
	b := modelBound{text: strconv.Itoa(rank), compare: func(i int) int { return i - rank }}
	if rank < 0 {
		rank += len(set)
	}
	return b
}

func (m *model) scoreBound(set []scored) modelBound {
	score := m.score("")
	b := modelBound{text: scoreText(score), open: m.oneIn(3), compare: func(i int) int {
		switch {
		case set[i].score < score:
			return -1
		case set[i].score > score:
			return 1
		}
		return 0
	}}
	if b.open {
		b.text = "(" + b.text
	}
	return b
}

func (m *model) lexBound(set []scored) modelBound {
	switch prefix, member := oneOf(m, "-", "+", "[", "[", "(", "("), m.member(); prefix {
	case "-":
		return modelBound{text: prefix, compare: func(int) int { return 1 }}
	case "+":
		return modelBound{text: prefix, compare: func(int) int { return -1 }}
	default:
		return modelBound{prefix + member, prefix == "(", func(i int) int { return strings.Compare(set[i].member, member) }}
	}
}

func (m *model) count() (argv, reply) {
	for key := m.key(); ; {
		s := m.span(m.get(key))
		if name, ok := map[string]string{"SCORE": "ZCOUNT", "LEX": "ZLEXCOUNT"}[s.by]; ok {
			return argv{name, key, s.min, s.max}, integer(len(s.selected))
		}
	}
}

func (m *model) removeRange() (argv, reply) {
	key := m.key()
	s := m.span(m.get(key))
	m.put(key, without(m.get(key), s.selected...))
	return argv{"ZREMRANGEBY" + s.by, key, s.min, s.max}, integer(len(s.selected))
}

// query generates the arguments that ZRANGE shares with its older forms, and
// the options that stand in for their names.
func (m *model) query() (args argv, by, rev string, selected []scored) {
	key := m.key()
	set := m.get(key)
	if m.oneIn(2) {
		rev = "REV"
		slices.Reverse(set)
	}
	s := m.span(set)
	args = argv{key, s.min, s.max}
	if s.by == "RANK" {
		return args, "", rev, s.selected
	}
	if rev != "" {
		args[1], args[2] = s.max, s.min
	}
	if m.oneIn(2) {
		offset, limit := oneOf(m, -1, 0, 0, 1, 3, 15), oneOf(m, -5, -1, 0, 1, 4, 20, math.MaxInt)
		args = append(args, "LIMIT", strconv.Itoa(offset), strconv.Itoa(limit))
		if offset < 0 {
			offset = len(s.selected)
		}
		s.selected = s.selected[min(offset, len(s.selected)):]
		if limit >= 0 {
			s.selected = s.selected[:min(limit, len(s.selected))]
		}
	}
	return args, "BY" + s.by, rev, s.selected
}

func (m *model) listRange() (argv, reply) {
	args, by, rev, selected := m.query()
	withScores := by != "BYLEX" && m.oneIn(2)
	if withScores {
		args = append(args, "WITHSCORES")
	}
	if m.oneIn(2) {
		return append(argv{"Z" + rev + "RANGE" + by}, args...), listing(selected, withScores)
	}
	return slices.Concat(argv{"ZRANGE"}, args, strings.Fields(by+" "+rev)), listing(selected, withScores)
}

func (m *model) storeRange() (argv, reply) {
	args, by, rev, selected := m.query()
	target := m.key()
	m.replace(target, selected, 0)
	return slices.Concat(argv{"ZRANGESTORE", target}, args, strings.Fields(by+" "+rev)), integer(len(selected))
}

func (m *model) take(key, side string, count int) []scored {
	set := m.get(key)
	if side == "MAX" {
		slices.Reverse(set)
	}
	count = min(count, len(set))
	m.put(key, set[count:])
	return set[:count]
}

func (m *model) pop() (argv, reply) {
	key, side, count := m.key(), oneOf(m, "MIN", "MAX"), oneOf(m, 0, 1, 1, 2, 20)
	args := argv{"ZPOP" + side, key}
	if count != 1 || m.oneIn(2) {
		args = append(args, strconv.Itoa(count))
	}
	return args, listing(m.take(key, side, count), true)
}

func (m *model) multiPop() (argv, reply) {
	keys, side, count := m.keys(), oneOf(m, "MIN", "MAX"), oneOf(m, 1, 2, 20)
	args := slices.Concat(argv{"ZMPOP", strconv.Itoa(len(keys))}, keys, argv{side})
	if count != 1 {
		args = append(args, "COUNT", strconv.Itoa(count))
	}
	for _, key := range keys {
		var pairs []reply
		for _, e := range m.take(key, side, count) {
			pairs = append(pairs, listing([]scored{e}, true))
		}
		if pairs != nil {
			return args, array(bulk(key), array(pairs...))
		}
	}
	return args, nullArray
}

type operand struct {
	set    []scored
	weight float64
}

func (m *model) combine() (argv, reply) {
	name, keys := oneOf(m, "ZUNION", "ZUNION", "ZINTER", "ZDIFF"), m.keys()
	if m.oneIn(4) {
		keys[m.random.IntN(len(keys))] = m.keyFor("set")
	}
	args := append(argv{strconv.Itoa(len(keys))}, keys...)
	var operands []operand
	for _, key := range keys {
		if m.kindOf(key) == "set" {
			operands = append(operands, operand{m.members(key), 1})
		} else {
			operands = append(operands, operand{m.get(key), 1})
		}
	}
	if name == "ZINTER" && m.oneIn(3) {
		limit, n := oneOf(m, 0, 1, 10), len(combined(name, "SUM", operands))
		if limit > 0 {
			n = min(n, limit)
		}
		return slices.Concat(argv{"ZINTERCARD"}, args, argv{"LIMIT", strconv.Itoa(limit)}), integer(n)
	}
	aggregate := "SUM"
	if name != "ZDIFF" && m.oneIn(2) {
		aggregate = oneOf(m, "SUM", "MIN", "MAX", "COUNT")
		args = append(args, "AGGREGATE", aggregate, "WEIGHTS")
		for i := range operands {
			operands[i].weight = oneOf(m, 1, 1, 2, -1, 0.1, 0, math.Inf(1))
			args = append(args, scoreText(operands[i].weight))
		}
	}
	result := combined(name, aggregate, operands)
	if m.oneIn(2) {
		return slices.Concat(argv{name}, args, argv{"WITHSCORES"}), listing(result, true)
	}
	target := m.key()
	m.replace(target, result, 0)
	return append(argv{name + "STORE", target}, args...), integer(len(result))
}

func combined(name, aggregate string, operands []operand) (result []scored) {
	if name == "ZDIFF" {
		result = slices.Clone(operands[0].set)
		for _, o := range operands[1:] {
			result = without(result, o.set...)
		}
		return sorted(result)
	}
	// The order of a sum decides its rounding, and what opposite infinities leave.
	slices.SortStableFunc(operands, func(a, b operand) int { return len(a.set) - len(b.set) })
	totals, holders := map[string]float64{}, map[string]int{}
	for _, o := range operands {
		for _, e := range o.set {
			total, seen := totals[e.member]
			score := float64(e.score * o.weight)
			if aggregate == "COUNT" {
				score = o.weight
			}
			// Redis's intersection lets zero times infinity through after the first input.
			if math.IsNaN(score) && (!seen || name == "ZUNION") {
				score = 0
			}
			switch {
			case !seen, aggregate == "MIN" && score < total, aggregate == "MAX" && score > total:
				total = score
			case aggregate == "SUM" || aggregate == "COUNT":
				total += score
				if math.IsNaN(total) {
					total = 0
				}
			}
			totals[e.member] = total
			holders[e.member]++
		}
	}
	for member, total := range totals {
		if name == "ZUNION" || holders[member] == len(operands) {
			result = append(result, scored{member, total})
		}
	}
	return sorted(result)
}
