package engine

import (
	flags "flag"
	"math/rand/v2"
	"strconv"
	"testing"
	"time"

	"rankd/engine/internal/board"
)

var movedItems = flags.Int("moved", 1_000_000, "the members or keys that BenchmarkMove moves")

// BenchmarkMove reports the longest time for which each side is busy with one step, and the memory beyond the moved data.
// A hundred writes come before each chunk.
func BenchmarkMove(b *testing.B) {
	for name, write := range map[string]func(item, value string) argv{
		"board": func(item, value string) argv { return argv{"ZADD", "{a}board", value, "user:" + item} },
		"keys":  func(item, value string) argv { return argv{"SET", "{a}" + item, value, "EX", "1000"} },
	} {
		b.Run(name, func(b *testing.B) {
			source, target := newGroup(b, board.DefaultLayout(), true), newGroup(b, board.DefaultLayout(), false)
			random := rand.New(rand.NewPCG(1, 1))
			writeSome := func(item func(i int) int) {
				commands := make([]argv, 100)
				for i := range commands {
					commands[i] = write(strconv.Itoa(item(i)), strconv.Itoa(random.IntN(1e9)))
				}
				source.pipeline(commands...)
				source.log, target.log = nil, nil
			}
			for from := 0; from < *movedItems; from += 100 {
				writeSome(func(i int) int { return from + i })
			}
			for b.Loop() {
				measureMove(b, source, target, func() { writeSome(func(int) int { return random.IntN(*movedItems) }) })
				source, target = target, source
			}
		})
	}
}

func measureMove(b *testing.B, source, target *client, write func()) {
	longest := map[string]time.Duration{}
	measure := func(unit string, step func()) {
		start := time.Now()
		step()
		longest[unit] = max(longest[unit], time.Since(start))
	}
	export, dataBytes, heldBytes, chunks := source.startExport(defaultChunkLimits), source.engine.SizeBytes(), 0, 0
	for progress := export.Progress(); !progress.Walked || progress.LeftBytes > 256<<10; progress = export.Progress() {
		write()
		heldBytes = max(heldBytes, int(source.engine.memory.keptBytes.Load()))
		var chunk []byte
		for isReady := false; !isReady; {
			measure("ms/export-step", func() { chunk, isReady, _ = export.step(false) })
		}
		measure("ms/chunk", func() { target.expectOK(stageCommand.call(chunk)) })
		chunks++
	}
	b.ReportMetric(float64(chunks), "chunks")
	b.ReportMetric(float64(export.Progress().SentBytes)/1e6, "MB-sent")
	measure("ms/freeze", func() { source.finishMove(export, target) })
	source.awaitFreed()
	for unit, duration := range longest {
		b.ReportMetric(duration.Seconds()*1000, unit)
	}
	b.ReportMetric(100*float64(heldBytes)/float64(dataBytes), "%-on-source")
	b.ReportMetric(100*float64(target.engine.SizeBytes()-dataBytes)/float64(dataBytes), "%-on-target")
}
