package raftfsm

import (
	"errors"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"rankd/engine"
	"rankd/raftfsm/internal/saver"
)

func readLog(t *testing.T, n *Node, cursor string, maxBytes int) LogPage {
	t.Helper()
	page, err := n.ReadLog(cursor, maxBytes)
	must(t, err)
	return page
}

func expectGap(t *testing.T, n *Node, cursor string) {
	t.Helper()
	if page, err := n.ReadLog(cursor, 1<<20); !errors.Is(err, ErrLogGap) {
		t.Errorf("got %+v and %v, want a gap", page, err)
	}
}

func TestASnapshotKeepsTheLogForAReaderThatIsBehind(t *testing.T) {
	n := start(t, vfs.NewMem(), saver.DefaultPolicy())
	defer func() { must(t, n.Close()) }()
	page, copied := readLog(t, n, "", 1), engine.New()
	defer copied.Close()
	const writes = 300 // This is more than a snapshot leaves in any case.
	for range writes {
		run(n, "zincrby board 1 ada")
	}
	must(t, n.Save())
	for page.IsCurrent = false; !page.IsCurrent; {
		previous := page
		page = readLog(t, n, page.Cursor, 1)
		if page.After != previous.Last || len(page.Entries) != 1 {
			t.Fatalf("%+v follows %+v", page, previous)
		}
		must(t, copied.Replay(page.Entries[0].Data))
	}
	if copied.Entries() != writes {
		t.Errorf("the reader got %d entries", copied.Entries())
	}
}

func TestALogCursorIsRefusedWhereTheLogDoesNotGoOnFromIt(t *testing.T) {
	fs := vfs.NewCrashableMem()
	restart := func(n *Node, fs vfs.FS) *Node {
		must(t, n.Close())
		return start(t, fs, saver.DefaultPolicy())
	}
	n := start(t, fs, saver.DefaultPolicy())
	early := readLog(t, n, "", 1<<20).Cursor
	run(n, "set k first")
	earlierFolder := fs.CrashClone(vfs.CrashCloneCfg{})
	n = restart(n, fs)
	run(n, "set k second")
	late := readLog(t, n, early, 1<<20).Cursor

	n = restart(n, fs) // The node forgets its readers.
	must(t, n.Save())
	expectGap(t, n, early)

	n = restart(n, earlierFolder)
	expectGap(t, n, late)
	run(n, "set k other") // This entry has the index and the term of the cursor.
	expectGap(t, n, late)
	readLog(t, n, early, 1<<20)

	n = restart(n, vfs.NewMem())
	expectGap(t, n, early)
	must(t, n.Close())
}
