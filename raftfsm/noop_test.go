package raftfsm

import (
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"rankd/raftfsm/internal/saver"
)

func TestWritesThatKeepChangingNothingStayOutOfTheLog(t *testing.T) {
	fs := vfs.NewCrashableMem()
	n := start(t, fs, saver.DefaultPolicy())
	expect(t, n, ":1", "zadd board 5 ada")
	poll := func(times int) (entries int) {
		before := n.engine.Entries()
		for range times {
			expect(t, n, "$-1 :0", "lpop jobs", "zadd board gt ch 1 ada")
		}
		return n.engine.Entries() - before
	}
	if first, later := poll(10), poll(50); first == 0 || later != 0 {
		t.Fatalf("the first polls logged %d entries, and the later ones %d", first, later)
	}
	expect(t, n, "$-1 $1 7 :1", "lpop jobs", "zincrby board 2 ada", "rpush done x")
	if poll(1) != 1 {
		t.Error("the dry runs went on after a change")
	}
	crashed := start(t, fs.CrashClone(vfs.CrashCloneCfg{}), saver.DefaultPolicy())
	expect(t, crashed, "$1 7 :1", "zscore board ada", "llen done")
	must(t, crashed.Close())
	must(t, n.Close())
}
