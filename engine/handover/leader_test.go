package handover

import (
	"strings"
	"testing"
	"time"

	"rankd/engine/slot"
)

// runSource leads the source of a move until it ends, with a target that takes half a second for each step. leftBytes says what
// is left to copy at each read.
func runSource(t *testing.T, leftBytes func(read int) int) (table *Table, hasFrozen bool, took time.Duration) {
	t.Helper()
	table, err := NewTable("test", "g1", true).Apply(&Step{Kind: Begin, Move: Move{Target: "g2", Slots: slot.Range(0, 9)}})
	if err != nil {
		t.Fatal(err)
	}
	var leader Leader
	began := time.Unix(1, 0)
	for reads := 0; table.Move != nil; {
		if took > time.Hour {
			t.Fatal("the move does not end")
		}
		var result Result
		switch action := leader.Next(table, began.Add(took)); {
		case action.Verb == Log:
			table, result.Err = table.Apply(&action.Step)
			hasFrozen = hasFrozen || action.Step.Kind == Freeze
		case action.Verb == Read && table.Move.Phase == Copying:
			reads++
			result = Result{Chunk: []byte("keys"), Walked: true, LeftBytes: leftBytes(reads)}
		case action.Verb == Read:
			result.Checksum = []byte("sum")
		default:
			took += time.Second / 2
		}
		leader.Done(result, began.Add(took))
	}
	return table, hasFrozen, took
}

func TestAMoveIsAbortedOnlyIfWritesOutrunTheCopy(t *testing.T) {
	const backlogBytes = 100 << 20
	for name, c := range map[string]struct {
		leftBytes func(read int) int
		isAborted bool
	}{
		"growing":          {func(read int) int { return backlogBytes + read<<20 }, true},
		"steady":           {func(int) int { return backlogBytes }, true},
		"swinging":         {func(read int) int { return backlogBytes << (read % 2) }, true},
		"barely shrinking": {func(read int) int { return backlogBytes - read<<10 }, true},
		"slowly shrinking": {func(read int) int { return max(0, backlogBytes-read<<19) }, false},
	} {
		table, hasFrozen, took := runSource(t, c.leftBytes)
		failure := table.Ended[0].Failure
		switch {
		case !c.isAborted && (failure != "" || took < 2*patience || table.Serves(0)):
			t.Errorf("with a %s backlog the move ended after %v with %q, want a long one that succeeds", name, took, failure)
		case c.isAborted && (!strings.Contains(failure, "outrun the copy") || took < patience || took > 2*patience):
			t.Errorf("with a %s backlog the move ended after %v with %q, want an abort after %v", name, took, failure, patience)
		case c.isAborted && (hasFrozen || !table.Serves(0)):
			t.Errorf("with a %s backlog the source stopped serving the slots", name)
		}
	}
}
