package engine

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"rankd/engine/internal/board"
	"rankd/engine/internal/keyspace"
	"rankd/engine/internal/leaderboard/rules"
	"rankd/engine/internal/value/sets"
	"rankd/engine/part"
	"rankd/engine/resp"
)

// mirroredBoard is the ordinary board "model", and the spread board "b" with the same rows. One engine has all
// parts, and each round divides them among some calls.
type mirroredBoard struct {
	*client
	tb      testing.TB
	random  *rand.Rand
	spread  *SpreadBoard
	batch   *SpreadBatch
	answers resp.Writer

	groups       int
	regroups     bool // each round divides the parts anew, as if they had moved
	limitMembers int
	afterCall    func()
}

func newMirroredBoard(tb testing.TB, layout *board.Layout, seed uint64, parts int, boardRules string) *mirroredBoard {
	m := &mirroredBoard{client: newClient(tb, layout), tb: tb, random: rand.New(rand.NewPCG(seed, 1)), groups: 3}
	m.answers.LimitBytes = 1 << 30
	m.upgrade()
	m.enableSharding()
	m.runAll("LB.CREATE model " + boardRules)
	slots := &part.Layout{ID: seed}
	for i := range parts {
		slots.Slots = append(slots.Slots, uint16(i))
	}
	m.spread = newSpreadBoard([]byte("b"), slots)
	m.batch = NewSpreadBatch(m.spread)
	m.configure(m.spread.Name, &rules.Spread{Layout: slots, Phase: rules.Settled})
	for i := range parts {
		m.setVersion(i, 1)
	}
	return m
}

func (m *mirroredBoard) key(name []byte) *keyspace.Key { return new(m.engine.space.Find(0, name)) }

func (m *mirroredBoard) model() *keyspace.Key { return m.key([]byte("model")) }

func (m *mirroredBoard) configure(name []byte, spread *rules.Spread) {
	config := sets.CopyOfConfig(m.model())
	config.Spread = spread
	sets.SetConfig(m.key(name), config)
}

func (m *mirroredBoard) setVersion(index, version int) {
	m.configure(m.spread.Keys[index], &rules.Spread{Layout: m.spread.Layout, IsPart: true, Phase: rules.Serving, Version: version})
}

func (m *mirroredBoard) partOf(member []byte) *keyspace.Key {
	return m.key(m.spread.Keys[part.Of(member, len(m.spread.Keys))])
}

// put writes a row to both boards.
func (m *mirroredBoard) put(entry board.Entry) {
	sets.Put(m.model(), entry)
	sets.Put(m.partOf(entry.Member), entry)
}

func (m *mirroredBoard) remove(member []byte) {
	for _, key := range []*keyspace.Key{m.model(), m.partOf(member)} {
		if ref := sets.Board(key).Find(member); ref.Found {
			sets.Remove(key, &ref)
		}
	}
}

func (m *mirroredBoard) writer() *resp.Writer {
	return &resp.Writer{RESP3: m.resp3, LimitBytes: m.limitBytes, LimitMembers: m.limitMembers}
}

// callOn puts a key in the place of the argument "$".
func (m *mirroredBoard) callOn(key string, args argv) Call {
	args = slices.Clone(args)
	args[slices.Index(args, "$")] = key
	return m.request(args).Calls[0]
}

func (m *mirroredBoard) read(call Call, out *resp.Writer) []byte {
	if request := (&Request{Calls: []Call{call}, Out: out}); m.engine.Read(request, m.time) != 1 {
		m.tb.Fatalf("%s was not answered", call.Args[0])
	}
	return out.Buffer
}

func (m *mirroredBoard) askModel(args argv) string {
	return string(m.read(m.callOn("model", args), m.writer()))
}

func (m *mirroredBoard) divide(parts []int) [][]int {
	subsets := make([][]int, m.groups)
	for i := range subsets {
		subsets[i] = make([]int, 0, len(parts)/m.groups+1)
	}
	for _, index := range parts {
		group := index % m.groups
		if m.regroups {
			group = m.random.IntN(m.groups)
		}
		subsets[group] = append(subsets[group], index)
	}
	return slices.DeleteFunc(subsets, func(subset []int) bool { return len(subset) == 0 })
}

func (m *mirroredBoard) runRounds() {
	out := &m.answers
	for parts := m.batch.Round(); len(parts) > 0; parts = m.batch.Round() {
		for _, subset := range m.divide(parts) {
			out.Rewind(0)
			if err := m.batch.Take(subset, m.read(m.batch.Call(subset), out)); err != nil {
				m.tb.Fatal(err)
			}
			if m.afterCall != nil {
				m.afterCall()
			}
		}
	}
}

type spreadAnswer struct {
	encoded string
	kind    SpreadQueryKind
	rounds  int
}

func (a spreadAnswer) reply() reply { return decodeReplies([]byte(a.encoded))[0] }

// ask answers some reads of the spread board in one batch.
func (m *mirroredBoard) ask(commands ...argv) (answers []spreadAnswer) {
	m.batch.Reset()
	var queries []int
	for _, args := range commands {
		queries = append(queries, m.batch.Add(new(m.callOn("b", args)), m.writer()))
	}
	m.runRounds()
	for i, query := range queries {
		encoded, done := m.batch.Reply(query)
		if !done {
			m.tb.Fatalf("%q has no reply after the last round", commands[i])
		}
		kind, rounds := m.batch.Cost(query)
		answers = append(answers, spreadAnswer{string(encoded), kind, rounds})
	}
	return answers
}

func (m *mirroredBoard) askf(format string, args ...any) spreadAnswer {
	return m.ask(parseLine(fmt.Sprintf(format, args...)))[0]
}

// expectSame compares the replies of both boards byte for byte.
func (m *mirroredBoard) expectSame(commands ...argv) []spreadAnswer {
	m.tb.Helper()
	answers := m.ask(commands...)
	for i, args := range commands {
		if got, want := answers[i].encoded, m.askModel(args); got != want {
			m.tb.Fatalf("%q:\n got %.600q\nwant %.600q", args, got, want)
		}
	}
	return answers
}
