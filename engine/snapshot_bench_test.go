package engine

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"strconv"
	"testing"

	"rankd/engine/internal/board"
)

// BenchmarkSnapshotOfHugeBoard saves and restores a board whose members arrived in no order, so
// that neighbours in rank are scattered in memory.
func BenchmarkSnapshotOfHugeBoard(b *testing.B) {
	const members = 5_000_000
	random := rand.New(rand.NewPCG(1, 2))
	for _, names := range []struct {
		kind string
		next func(id int) string
	}{
		{"numbered", func(id int) string { return fmt.Sprintf("user:%012d", id) }},
		{"uuid", func(id int) string {
			return fmt.Sprintf("%08x-%04x-4abc-8def-%012x", id, random.Uint64()>>48, random.Uint64()>>16)
		}},
		{"nickname", func(id int) string { return strconv.FormatInt(int64(id), 36) + "_the_brave" }},
	} {
		b.Run(names.kind, func(b *testing.B) {
			c := newClient(b, board.DefaultLayout())
			c.upgrade()
			for id := 0; id < members; c.log = nil {
				add := argv{"ZADD", "board"}
				for ; len(add) < 2000 && id < members; id++ {
					add = append(add, strconv.Itoa(random.IntN(members)), names.next(id))
				}
				c.pipeline(add)
			}
			benchmarkSnapshot(b, c.engine, members)
		})
	}
}

func benchmarkSnapshot(b *testing.B, e *Engine, members int) {
	var file bytes.Buffer
	save := func() error {
		file.Reset()
		snapshot := e.Snapshot()
		defer snapshot.Close()
		return snapshot.Save(&file)
	}
	restore := func() error {
		restored := New()
		defer restored.Close()
		return restored.Restore(bytes.NewReader(file.Bytes()))
	}
	run := func(name string, job func() error) {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				if err := job(); err != nil {
					b.Fatal(err)
				}
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*members), "ns/member")
			b.ReportMetric(float64(file.Len())/float64(members), "bytes/member")
		})
	}
	if err := save(); err != nil {
		b.Fatal(err)
	}
	run("save", save)
	run("restore", restore)
}
