package e2e

import (
	"fmt"
	"io"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
)

// counter is a client that increments its own member until the server goes away.
type counter struct {
	member             string
	sent, acknowledged int
}

const counterPipeline = 8

func (k *counter) run(c *connection, progress *atomic.Int64) {
	pipeline := strings.Repeat(encode("ZINCRBY", "board", "1", k.member), counterPipeline)
	for {
		k.sent += counterPipeline
		if _, err := io.WriteString(c, pipeline); err != nil {
			return
		}
		for range counterPipeline {
			r, err := readReply(c.reader)
			if err != nil {
				return
			}
			k.acknowledged++
			if r.text != strconv.Itoa(k.acknowledged) {
				c.t.Errorf("increment %d of %s gave %s", k.acknowledged, k.member, r)
				return
			}
			progress.Add(1)
		}
	}
}

// underWrites calls stop while clients write. It then restarts the server and checks each client's count.
func underWrites(t *testing.T, p *process, dir string, stop func(*process)) (*process, []counter) {
	t.Helper()
	counters, c := make([]counter, 8), p.connect()
	var writers sync.WaitGroup
	var progress atomic.Int64
	for i := range counters {
		k, own := &counters[i], p.connect()
		k.member = fmt.Sprint("counter", i)
		k.sent, _ = strconv.Atoi(c.do("ZSCORE board " + k.member).String())
		k.acknowledged = k.sent
		writers.Go(func() { k.run(own, &progress) })
	}
	eventually(t, "writes flow", func() bool { return progress.Load() > 2000 })
	stop(p)
	writers.Wait()

	p = start(t, dir)
	c = p.connect()
	for _, k := range counters {
		if score, _ := strconv.Atoi(c.do("ZSCORE board " + k.member).String()); score < k.acknowledged || score > k.sent {
			t.Errorf("%s is %d after %d were acknowledged and %d sent", k.member, score, k.acknowledged, k.sent)
		}
	}
	return p, counters
}

func TestKillUnderWritesCountsEveryAcknowledgedIncrementOnce(t *testing.T) {
	dir := t.TempDir()
	p := start(t, dir)
	for range 5 {
		p, _ = underWrites(t, p, dir, (*process).kill)
	}
}

func TestKillDuringASnapshot(t *testing.T) {
	dir := t.TempDir()
	p := start(t, dir)
	p.connect().fill("board", 300_000)
	unfinished := func() bool {
		paths, _ := filepath.Glob(filepath.Join(dir, "snapshots", "*.unfinished"))
		return len(paths) > 0
	}
	// A snapshot can finish just before the kill, so only the kills that interrupt one count.
	for hits, tries := 0, 0; hits < 2; tries++ {
		if tries == 20 {
			t.Fatal("no kill landed in a snapshot")
		}
		p, _ = underWrites(t, p, dir, func(p *process) {
			c := p.connect()
			c.expect("SAVE", "+OK")
			eventually(t, "a snapshot is being written", func() bool {
				c.do("BGSAVE")
				return unfinished()
			})
			p.kill()
			if unfinished() {
				hits++
			}
		})
		p.connect().expect("ZCARD board", ":300008")
	}
}

func TestTerminateAnswersEveryWriteThatItApplied(t *testing.T) {
	dir := t.TempDir()
	p, counters := underWrites(t, start(t, dir), dir, (*process).terminate)
	c := p.connect()
	for _, k := range counters {
		c.expect("ZSCORE board "+k.member, strconv.Itoa(k.acknowledged))
	}
	c.send("SHUTDOWN\r\n")
	c.expectClosed()
	if p.wait() != 0 {
		t.Errorf("SHUTDOWN ended with:\n%s", p.output())
	}
}
