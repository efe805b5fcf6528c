package raftfsm

import (
	"strings"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"rankd/engine"
)

func TestAFrozenNodeKeepsItsLogTimeItsLevelAndItsLastRun(t *testing.T) {
	disk, options := vfs.NewMem(), testOptions()
	options.HoldLevel = true
	n := startWith(t, options, disk, neverSave)
	expect(t, n, "+OK", "set k v px 3600000")
	logTime := n.engine.Time()
	must(t, n.Close())

	options.HoldLevel, options.Frozen, options.readClock = false, true, newTestClock(year).read
	n = startWith(t, options, disk, neverSave)
	refused := "-" + errFrozen
	expect(t, n, refused+" :3600000 "+refused+" :1", "del k", "pttl k", "eval return(redis.call('del','k')) 0", "eval return(redis.call('exists','k')) 0")
	transaction := newRequest("get k", "del k")
	transaction.Calls = []engine.Call{engine.Exec(transaction.Calls, engine.Watches{})}
	n.Run(transaction)
	if got := repliesTo(transaction); !strings.HasPrefix(got, "-EXECABORT") || !strings.HasSuffix(got, errFrozen) {
		t.Errorf("a transaction with a write gave %q", got)
	}
	entries := n.engine.Entries()
	must(t, n.queue.logTime())
	if n.engine.Entries() == entries || n.engine.Time() != logTime || n.engine.Level() != engine.FirstLevel {
		t.Errorf("the node's own entry left %d more entries, %d ms more and level %d", n.engine.Entries()-entries, n.engine.Time()-logTime, n.engine.Level())
	}
	must(t, n.Close())

	options.Frozen = false
	n, err := open(options, disk, neverSave)
	must(t, err)
	if err := n.Recover(t.Context(), nil); err == nil || !strings.Contains(err.Error(), "--trust-clock") {
		t.Errorf("an ordinary start a year later gave %v, want a refusal", err)
	}
	must(t, n.Close())
}
