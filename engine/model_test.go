package engine

import (
	"cmp"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"rankd/engine/internal/number"
)

func TestCommandsAgreeWithASortedSlice(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		c, m := newClient(t, drawLayout(t)), drawModel(t)
		for range 40 {
			commands, want := m.pipeline()
			for i, got := range c.pipeline(commands...) {
				if got.String() != want[i].String() {
					t.Fatalf("%q\n got %s\nwant %s", commands[i], got, want[i])
				}
			}
			c.checkStructure()
		}
		c.expectDump(m.dump())
	})
}

// model makes up commands, and works out their replies in the plainest way.
type model struct {
	random    *rand.Rand
	scores    int // how many there are to choose from; few make many ties
	db        int
	databases [Databases]map[string][]scored
}

type scored struct {
	member string
	score  float64
}

func drawModel(t *rapid.T) *model {
	return newModel(rapid.Uint64().Draw(t, "seed"), rapid.SampledFrom([]int{3, 12, 200}).Draw(t, "scores"))
}

func newModel(seed uint64, scores int) *model {
	m := &model{random: rand.New(rand.NewPCG(seed, 0)), scores: scores}
	for db := range m.databases {
		m.databases[db] = map[string][]scored{}
	}
	return m
}

// A move makes up one command, applies it to the model and returns its RESP2 reply.
type move func(m *model) (command, reply)

// moves are weighted so that boards grow to several shards between their ends.
var moves = slices.Concat(
	slices.Repeat([]move{(*model).add}, 12),
	slices.Repeat([]move{(*model).increment, (*model).listRange, (*model).lookUp}, 4),
	slices.Repeat([]move{(*model).remove, (*model).combine}, 2),
	[]move{
		(*model).removeRange, (*model).pop, (*model).multiPop, (*model).count, (*model).storeRange,
		(*model).changeKeys, (*model).readKeys, (*model).selectDatabase,
	},
)

// pipeline is mostly short, and now and then longer than one round of warming.
func (m *model) pipeline() (commands []command, replies []reply) {
	for range oneOf(m, 1, 1, 1, 2, 5, 10, warmLen+8) {
		args, want := oneOf(m, moves...)(m)
		commands, replies = append(commands, args), append(replies, want)
	}
	return commands, replies
}

func oneOf[T any](m *model, choices ...T) T { return choices[m.random.IntN(len(choices))] }

func (m *model) oneIn(n int) bool { return m.random.IntN(n) == 0 }

// tiedKey is given one score only, so that ranges by name have a meaning in it.
const tiedKey = "tied"

func (m *model) key() string { return oneOf(m, "a", "a", "a", "b", "b", tiedKey, tiedKey, "") }

func (m *model) keys() []string {
	return []string{m.key(), m.key(), m.key()}[:1+m.random.IntN(3)]
}

func (m *model) member() string {
	switch n := m.random.IntN(90); n {
	case 0:
		return ""
	case 1:
		return strings.Repeat("\xff", oneOf(m, 64, 65, 300)) // A packed board takes up to 64 bytes.
	case 2:
		return "\x00\r\n"
	default:
		return "m" + strconv.Itoa(n)
	}
}

func (m *model) score(key string) float64 {
	switch {
	case key == tiedKey:
		return 0
	case m.oneIn(15):
		return math.Inf(oneOf(m, -1, 1))
	}
	return float64(m.random.IntN(m.scores)-m.scores/2) / 2
}

// get returns a copy, in order.
func (m *model) get(key string) []scored { return slices.Clone(m.databases[m.db][key]) }

func (m *model) put(key string, set []scored) {
	for i := range set {
		if set[i].score == 0 {
			set[i].score = 0 // Minus zero is not stored.
		}
	}
	if m.databases[m.db][key] = sorted(set); len(set) == 0 {
		delete(m.databases[m.db], key)
	}
}

func sorted(set []scored) []scored {
	slices.SortFunc(set, func(a, b scored) int {
		return cmp.Or(cmp.Compare(a.score, b.score), cmp.Compare(a.member, b.member))
	})
	return set
}

func indexOf(set []scored, member string) int {
	return slices.IndexFunc(set, func(e scored) bool { return e.member == member })
}

func (m *model) dump() string {
	var lines strings.Builder
	for db, sets := range m.databases {
		for _, key := range slices.Sorted(maps.Keys(sets)) {
			lines.WriteString(dumpLine(db, key, "zset", listing(sets[key], true)))
		}
	}
	return lines.String()
}

func (m *model) selectDatabase() (command, reply) {
	m.db = oneOf(m, 0, 0, 0, 1, Databases-1)
	return command{"SELECT", strconv.Itoa(m.db)}, okReply
}

func (m *model) changeKeys() (command, reply) {
	switch {
	case m.oneIn(30):
		for _, sets := range m.databases {
			clear(sets)
		}
		return command{"FLUSHALL"}, okReply
	case m.oneIn(15):
		clear(m.databases[m.db])
		return command{"FLUSHDB"}, okReply
	case m.oneIn(4):
		keys, before := m.keys(), len(m.databases[m.db])
		for _, key := range keys {
			m.put(key, nil)
		}
		return append(command{oneOf(m, "DEL", "UNLINK")}, keys...), integer(before - len(m.databases[m.db]))
	}
	return m.rename()
}

func (m *model) rename() (command, reply) {
	args, want := command{oneOf(m, "RENAME", "RENAMENX"), m.key(), m.key()}, okReply
	set := m.get(args[1])
	if set == nil {
		return args, refusal("ERR no such key")
	}
	if args[0] == "RENAMENX" {
		if m.get(args[2]) != nil {
			return args, integer(0)
		}
		want = integer(1)
	}
	m.put(args[1], nil)
	m.put(args[2], set)
	return args, want
}

func (m *model) readKeys() (command, reply) {
	if m.oneIn(2) {
		return command{"DBSIZE"}, integer(len(m.databases[m.db]))
	}
	keys, found := m.keys(), 0
	for _, key := range keys {
		found += min(1, len(m.get(key)))
	}
	return append(command{"EXISTS"}, keys...), integer(found)
}

var (
	okReply   = reply{marker: '+', text: "OK"}
	nullBulk  = reply{marker: '$', null: true}
	nullArray = reply{marker: '*', null: true}
)

func integer(n int) reply        { return reply{marker: ':', text: strconv.Itoa(n)} }
func bulk(text string) reply     { return reply{marker: '$', text: text} }
func refusal(text string) reply  { return reply{marker: '-', text: text} }
func array(items ...reply) reply { return reply{marker: '*', items: items} }

func scoreText(score float64) string { return string(number.AppendScore(nil, score)) }

func listing(set []scored, withScores bool) reply {
	var items []reply
	for _, e := range set {
		if items = append(items, bulk(e.member)); withScores {
			items = append(items, bulk(scoreText(e.score)))
		}
	}
	return array(items...)
}
