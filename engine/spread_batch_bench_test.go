//go:build unix

package engine

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strconv"
	"syscall"
	"testing"
	"time"

	"rankd/engine/internal/board"
	"rankd/engine/internal/leaderboard/rules"
	"rankd/engine/internal/value/sets"
	"rankd/engine/part"
)

func processorTime(b *testing.B) time.Duration {
	var usage syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
		b.Fatal(err)
	}
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// BenchmarkSpreadReads measures the work of all groups and of the client's node, without the network.
func BenchmarkSpreadReads(b *testing.B) {
	const members = 10_000_000
	numbered := func(name []byte, i int) []byte { return strconv.AppendInt(append(name, "user:"...), int64(i), 10) }
	uuid := func(name []byte, i int) []byte {
		n := uint64(i) * 0x9e3779b97f4a7c15
		return fmt.Appendf(name, "%08x-%04x-4%03x-8000-%012x", n>>32, n>>16&0xffff, n&0xfff, i)
	}
	scattered := func(r *rand.Rand) float64 { return float64(r.IntN(10 * members)) }
	tied := func(r *rand.Rand) float64 { return math.Floor(100 * r.ExpFloat64()) }
	for _, c := range []struct {
		name, rules   string
		parts, groups int
		appendName    func([]byte, int) []byte
		score         func(*rand.Rand) float64
	}{
		{"scattered", "", 16, 3, numbered, scattered},
		{"tied", "", 16, 3, numbered, tied},
		{"uuids-tied", "", 16, 3, uuid, tied},
		{"first-to-score", "TIES FIRST", 16, 3, uuid, tied},
		{"100-groups", "", 1024, 100, numbered, scattered},
	} {
		b.Run(c.name, func(b *testing.B) {
			m := newMirroredBoard(b, board.DefaultLayout(), 1, c.parts, c.rules)
			m.groups = c.groups
			sign := rules.TieSign(sets.Ties(m.model()), false)
			m.loadParts(members, func(i int, e *board.Entry) {
				e.Member, e.Score, e.Tie = c.appendName(e.Member[:0], i), c.score(m.random), sign*int64(i+1)
			})
			member := func(args [][]byte) { args[2] = c.appendName(args[2][:0], m.random.IntN(members)) }
			m.measure(b, "rank", 64, "ZREVRANK $ member", member)
			m.measure(b, "rank-alone", 1, "ZREVRANK $ member", member)
			m.measure(b, "around", 16, "LB.AROUND $ member 5", member)
			m.measure(b, "top", 1, "ZREVRANGE $ 0 99 WITHSCORES", func([][]byte) {})
			m.measure(b, "page", 1, "LB.TOP $ 100 OFFSET n", func(args [][]byte) {
				args[4] = strconv.AppendInt(args[4][:0], m.random.Int64N(members), 10)
			})
		})
	}
}

// loadParts inserts in random order, as a game does, so that neighbours in rank are scattered in memory.
func (m *mirroredBoard) loadParts(members int, draw func(i int, e *board.Entry)) {
	var parts []*board.Board
	for _, name := range m.spread.Keys {
		parts = append(parts, sets.Board(m.key(name)))
	}
	var prefetcher board.Prefetcher
	entries := make([]board.Entry, 32)
	for first := 0; first < members; first += len(entries) {
		for i := range entries {
			draw(first+i, &entries[i])
			prefetcher.Add(parts[part.Of(entries[i].Member, len(parts))], board.Hint{Intent: board.Assign, Entry: entries[i]})
		}
		prefetcher.Prefetch()
		for _, entry := range entries {
			parts[part.Of(entry.Member, len(parts))].Put(entry)
		}
	}
}

// measure runs batches of one command, whose arguments vary changes.
func (m *mirroredBoard) measure(b *testing.B, name string, batchLen int, line string, vary func(args [][]byte)) {
	calls, out := make([]Call, batchLen), m.writer()
	for i := range calls {
		calls[i] = m.callOn("b", parseLine(line))
	}
	b.Run(name, func(b *testing.B) {
		b.ReportAllocs()
		start, queries, rounds, inOver2 := processorTime(b), make([]int, batchLen), 0, 0
		for done := 0; done < b.N; done += batchLen {
			m.batch.Reset()
			for i := range calls {
				vary(calls[i].Args)
				queries[i] = m.batch.Add(&calls[i], out)
			}
			m.runRounds()
			for _, query := range queries[:min(batchLen, b.N-done)] {
				if reply, _ := m.batch.Reply(query); reply[0] == '-' {
					b.Fatalf("%s", reply)
				}
				_, n := m.batch.Cost(query)
				rounds, inOver2 = rounds+n, inOver2+min(1, n/3)
			}
		}
		b.ReportMetric(float64(processorTime(b)-start)/float64(b.N), "cpu-ns/op")
		b.ReportMetric(float64(rounds)/float64(b.N), "rounds/op")
		b.ReportMetric(100*float64(inOver2)/float64(b.N), "%-over-2-rounds")
	})
}
