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

	"rankd/engine/internal/command"
	"rankd/engine/internal/number"
)

func TestCommandsAgreeWithAPlainModel(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		c, m := newClient(t, drawLayout(t)), drawModel(t)
		for range 40 {
			commands, want := m.pipeline()
			c.time = m.time
			for i, got := range c.pipeline(commands...) {
				if inOrder(commands[i], got).String() != inOrder(commands[i], want[i]).String() {
					t.Fatalf("%q\n got %s\nwant %s", commands[i], got, want[i])
				}
			}
			c.checkStructure()
			c.checkSize()
		}
		c.advance(m.time)
		c.expectDump(m.dump())
	})
}

// model generates commands, and works out their replies in the plainest way.
type model struct {
	random    *rand.Rand
	scores    int // how many there are to choose from; few make many ties
	db        int
	time      int
	databases [Databases]map[string]*stored
	misused   bool // the move under way has met a key of the wrong type
}

// stored is a value. The members of a set all score 1.
type stored struct {
	kind     string
	members  []scored
	text     string
	fields   map[string]string
	deadline int
}

type scored struct {
	member string
	score  float64
}

func drawModel(t *rapid.T) *model {
	return newModel(rapid.Uint64().Draw(t, "seed"), rapid.SampledFrom([]int{3, 12, 200}).Draw(t, "scores"))
}

func newModel(seed uint64, scores int) *model {
	m := &model{random: rand.New(rand.NewPCG(seed, 0)), scores: scores, time: 1000}
	for db := range m.databases {
		m.databases[db] = map[string]*stored{}
	}
	return m
}

// A move generates one command, applies it to the model and returns its RESP2 reply.
type move func(m *model) (argv, reply)

// moves are weighted so that boards grow to several shards before they are deleted.
var moves = slices.Concat(
	slices.Repeat([]move{(*model).add}, 12),
	slices.Repeat([]move{(*model).increment, (*model).listRange, (*model).lookUp}, 4),
	slices.Repeat([]move{(*model).remove, (*model).combine}, 2),
	[]move{
		(*model).removeRange, (*model).pop, (*model).multiPop, (*model).count, (*model).storeRange,
		(*model).changeKeys, (*model).readKeys, (*model).selectDatabase,
	},
	slices.Repeat([]move{(*model).setString, (*model).editString, (*model).setFields, (*model).addToSet, (*model).expire}, 3),
	[]move{
		(*model).setStrings, (*model).readString, (*model).addToCounter, (*model).readDeadline, (*model).copyOrMove,
		(*model).readFields, (*model).deleteFields, (*model).addToField,
		(*model).readSet, (*model).takeFromSet, (*model).moveMember, (*model).combineSets,
	},
)

// pipeline lets a little time pass, and then generates commands and their replies.
func (m *model) pipeline() (commands []argv, replies []reply) {
	m.passTime(oneOf(m, 0, 0, 1, 1, 2, 5))
	return m.commands()
}

// commands usually generates a few commands, and sometimes more than one round of prefetching covers.
func (m *model) commands() (commands []argv, replies []reply) {
	for range oneOf(m, 1, 1, 1, 2, 5, 10, command.PrefetchLen+8) {
		args, want := oneOf(m, moves...)(m)
		if m.misused && want.text != "ERR value is not a valid float" { // Scores are checked first.
			want = refusal("WRONGTYPE Operation against a key holding the wrong kind of value")
		}
		m.misused = false
		commands, replies = append(commands, args), append(replies, want)
	}
	return commands, replies
}

func oneOf[T any](m *model, choices ...T) T { return choices[m.random.IntN(len(choices))] }

func (m *model) oneIn(n int) bool { return m.random.IntN(n) == 0 }

// tiedKey is given one score only, so that ranges by name have a meaning in it.
const tiedKey = "tied"

// usualKeys keeps the kinds apart most of the time, so that values grow.
var usualKeys = map[string][]string{
	"zset":   {"a", "a", "a", "b", "b", tiedKey, tiedKey, ""},
	"string": {"s", "s", "t"},
	"hash":   {"h", "h", "g"},
	"set":    {"x", "x", "y"},
}

var modelKeys = []string{"a", "b", tiedKey, "", "s", "t", "h", "g", "x", "y"}

func (m *model) anyKey() string { return oneOf(m, modelKeys...) }

func (m *model) keyFor(kind string) string {
	if m.oneIn(15) {
		return m.anyKey()
	}
	return oneOf(m, usualKeys[kind]...)
}

func (m *model) key() string { return m.keyFor("zset") }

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

func (m *model) kindOf(key string) string {
	if v := m.databases[m.db][key]; v != nil {
		return v.kind
	}
	return "none"
}

// find returns a copy of a value, which is empty unless the key is of that kind.
func (m *model) find(key, kind string) (v stored, found bool) {
	if m.kindOf(key) == kind {
		return *m.databases[m.db][key].clone(), true
	}
	m.misused = m.misused || m.kindOf(key) != "none"
	return stored{kind: kind, fields: map[string]string{}}, false
}

func (v *stored) clone() *stored {
	return &stored{v.kind, slices.Clone(v.members), v.text, maps.Clone(v.fields), v.deadline}
}

// store saves a value, unless the move under way will be refused.
func (m *model) store(key string, v stored) {
	switch {
	case m.misused:
	case v.kind != "string" && len(v.members)+len(v.fields) == 0, v.deadline != 0 && v.deadline < m.time:
		delete(m.databases[m.db], key)
	default:
		m.databases[m.db][key] = &v
	}
}

// get returns a copy of a sorted set, in order.
func (m *model) get(key string) []scored {
	v, _ := m.find(key, "zset")
	return v.members
}

// put changes a sorted set, and keeps its deadline.
func (m *model) put(key string, set []scored) {
	old, _ := m.find(key, "zset")
	m.replace(key, set, old.deadline)
}

func (m *model) replace(key string, set []scored, deadline int) {
	for i := range set {
		if set[i].score == 0 {
			set[i].score = 0 // Minus zero is not stored.
		}
	}
	m.store(key, stored{kind: "zset", members: sorted(set), deadline: deadline})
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
	for db, values := range m.databases {
		for _, key := range slices.Sorted(maps.Keys(values)) {
			v := values[key]
			lines.WriteString(dumpLine(db, key, v.kind, v.content(), integer(cmp.Or(v.deadline, -1))))
		}
	}
	return lines.String()
}

func (v *stored) content() reply {
	switch v.kind {
	case "string":
		return bulk(v.text)
	case "hash":
		return fieldListing(v.fields, true, true)
	}
	return listing(sorted(v.members), v.kind == "zset")
}

func (m *model) selectDatabase() (argv, reply) {
	m.db = oneOf(m, 0, 0, 0, 1, Databases-1)
	return argv{"SELECT", strconv.Itoa(m.db)}, okReply
}

func (m *model) changeKeys() (argv, reply) {
	switch {
	case m.oneIn(30):
		for _, sets := range m.databases {
			clear(sets)
		}
		return argv{"FLUSHALL"}, okReply
	case m.oneIn(15):
		clear(m.databases[m.db])
		return argv{"FLUSHDB"}, okReply
	case m.oneIn(4):
		keys, before := append(m.keys(), m.anyKey()), len(m.databases[m.db])
		for _, key := range keys {
			delete(m.databases[m.db], key)
		}
		return append(argv{oneOf(m, "DEL", "UNLINK")}, keys...), integer(before - len(m.databases[m.db]))
	}
	return m.rename()
}

func (m *model) rename() (argv, reply) {
	args, want := argv{oneOf(m, "RENAME", "RENAMENX"), m.anyKey(), m.anyKey()}, okReply
	values := m.databases[m.db]
	v := values[args[1]]
	if v == nil {
		return args, refusal("ERR no such key")
	}
	if args[0] == "RENAMENX" {
		if values[args[2]] != nil {
			return args, integer(0)
		}
		want = integer(1)
	}
	delete(values, args[1])
	values[args[2]] = v
	return args, want
}

func (m *model) copyOrMove() (argv, reply) {
	from, db := m.anyKey(), oneOf(m, 0, 0, 1)
	to, replaces, args := from, false, argv{"MOVE", from, strconv.Itoa(db)}
	if m.oneIn(2) {
		to, replaces = m.anyKey(), m.oneIn(2)
		args = argv{"COPY", from, to, "DB", strconv.Itoa(db)}
		if replaces {
			args = append(args, "REPLACE")
		}
	}
	v := m.databases[m.db][from]
	switch {
	case db == m.db && from == to:
		return args, refusal("ERR source and destination objects are the same")
	case v == nil || m.databases[db][to] != nil && !replaces:
		return args, integer(0)
	case args[0] == "MOVE":
		delete(m.databases[m.db], from)
	}
	m.databases[db][to] = v.clone()
	return args, integer(1)
}

func (m *model) readKeys() (argv, reply) {
	keys := []string{m.anyKey(), m.anyKey(), m.anyKey()}
	switch name := oneOf(m, "DBSIZE", "TYPE", "KEYS", "EXISTS"); name {
	case "DBSIZE":
		return argv{name}, integer(len(m.databases[m.db]))
	case "TYPE":
		return argv{name, keys[0]}, reply{marker: '+', text: m.kindOf(keys[0])}
	case "KEYS":
		var items []reply
		for key := range m.databases[m.db] {
			items = append(items, bulk(key))
		}
		return argv{name, "*"}, array(items...)
	}
	found := 0
	for _, key := range keys {
		if m.kindOf(key) != "none" {
			found++
		}
	}
	return append(argv{"EXISTS"}, keys...), integer(found)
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

func flag(set bool) reply {
	if set {
		return integer(1)
	}
	return integer(0)
}

func bulkIf(text string, found bool) reply {
	if found {
		return bulk(text)
	}
	return nullBulk
}

func scoreText(score float64) string { return string(number.AppendScore(nil, score)) }

func listing(set []scored, withScores bool) reply {
	var items []reply
	for _, e := range set {
		items = append(items, bulk(e.member))
		if withScores {
			items = append(items, bulk(scoreText(e.score)))
		}
	}
	return array(items...)
}
