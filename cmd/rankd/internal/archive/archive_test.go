package archive

import (
	"log/slog"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"rankd/engine"
	"rankd/raftfsm"
)

func must(t rapid.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// history writes an archive in which the entry with the index i has the time 10*i, and its page the time 10*i+5.
type history struct {
	t rapid.TB
	*writer
	index uint64
}

func newHistory(t rapid.TB, dir string) *history {
	w, err := openWriter(dir, slog.New(slog.DiscardHandler))
	must(t, err)
	return &history{t: t, writer: w}
}

// play takes a letter for each step: an entry, a base, a new segment, or a gap of one entry.
func (h *history) play(steps string) {
	for _, step := range steps {
		switch step {
		case 'e':
			h.index++
			entry := raftfsm.LogEntry{Index: h.index, Data: (&engine.Batch{Time: 10 * int(h.index)}).Entry()}
			must(h.t, h.append(raftfsm.LogPage{
				After: h.index - 1, Last: h.index, Entries: []raftfsm.LogEntry{entry}, Cursor: "c", Time: 10*int(h.index) + 5, IsCurrent: true,
			}))
		case 'b':
			must(h.t, os.WriteFile(h.unfinishedBasePath(), nil, 0o600))
			_, err := h.addBase(h.index, time.UnixMilli(10*int64(h.index)+4))
			must(h.t, err)
		case 's':
			h.endSegment()
		case 'g':
			h.index++
			h.startRun()
		}
	}
}

// restore returns the index that a restore reaches, and fails the test if it skips or repeats an entry.
func (h *history) restore(until time.Time) (index uint64, err error) {
	plan, err := NewPlan(h.dir, until)
	if err != nil {
		return 0, err
	}
	index = plan.base.index
	_, err = plan.Replay(func(entry []byte) error {
		index++
		if got := engine.EntryTime(entry); got != 10*int(index) {
			h.t.Fatalf("the entry of the time %d comes as number %d", got, index)
		}
		return nil
	})
	return index, err
}

func TestARestoreGivesItsMomentOrNamesTheCause(t *testing.T) {
	h := newHistory(t, t.TempDir())
	defer h.close()
	h.play("ebesebe" + "g" + "eebe" + "g" + "e")
	for until, want := range map[int64]uint64{14: 1, 19: 1, 20: 2, 29: 2, 30: 3, 34: 3, 44: 4, 74: 7, 84: 8} {
		if got, err := h.restore(time.UnixMilli(until)); got != want || err != nil {
			t.Errorf("until %d: index %d and %v, want %d", until, got, err, want)
		}
	}
	for until, want := range map[time.Time]string{
		time.UnixMilli(13): "starts at 1970-01-01T00:00:00.014Z",
		time.UnixMilli(45): "gap until 1970-01-01T00:00:00.074Z; the last moment before that is --until 1970-01-01T00:00:00.044Z",
		time.UnixMilli(73): "gap until",
		time.UnixMilli(85): "no base after it",
		{}:                 "no base after it",
	} {
		if _, err := h.restore(until); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("until %d: %v, want %q", until.UnixMilli(), err, want)
		}
	}
}

func TestDamageNeverGivesAnotherMoment(t *testing.T) {
	h := newHistory(t, t.TempDir())
	defer h.close()
	h.play("ebeeseese")
	until := time.UnixMilli(10 * int64(h.index))
	expectError := func(what string, at int) {
		if index, err := h.restore(until); err == nil {
			t.Fatalf("%s at byte %d: no error, and the index %d", what, at, index)
		}
	}
	for _, segment := range slices.DeleteFunc(slices.Clone(h.files), file.isBase) {
		path := h.path(segment)
		whole, err := os.ReadFile(path)
		must(t, err)
		for at := range whole {
			flipped := slices.Clone(whole)
			flipped[at] ^= 0x10
			must(t, os.WriteFile(path, flipped, 0o600))
			expectError("a flipped bit in "+path, at)
			must(t, os.WriteFile(path, whole[:at], 0o600))
			expectError("a cut of "+path, at)
		}
		must(t, os.Remove(path))
		expectError("the loss of "+path, 0)
		must(t, os.WriteFile(path, whole, 0o600))
	}
	if index, err := h.restore(until); index != h.index || err != nil {
		t.Errorf("the repaired archive gives %d and %v", index, err)
	}
}

func TestAWriterGoesOnAfterATornPageAndStartsAgainAfterDamage(t *testing.T) {
	h := newHistory(t, t.TempDir())
	h.play("ebee")
	_, err := h.segment.Write(encodeFrame(raftfsm.LogPage{Cursor: "torn"})[:20])
	must(t, err)
	if _, err := openWriter(h.dir, nil); err == nil {
		t.Error("a second writer got the folder")
	}
	h.close()
	h.writer = newHistory(t, h.dir).writer
	h.play("e")
	if index, err := h.restore(time.Time{}); index != 4 || err != nil {
		t.Errorf("got the index %d and %v", index, err)
	}
	_, err = h.segment.Write(make([]byte, 100))
	must(t, err)
	h.close()
	next := newHistory(t, h.dir)
	defer next.close()
	if next.run == h.run || next.cursor != "" {
		t.Errorf("the writer goes on from %q", next.cursor)
	}
}

func TestPruningKeepsEveryMomentSinceItsCutoff(t *testing.T) {
	dir := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		must(t, os.RemoveAll(dir))
		h := newHistory(t, dir)
		defer h.close()
		h.play(rapid.StringMatching(`e(e|se|b|ge){0,6}`).Draw(t, "steps"))
		end := 10*int64(h.index) + 10
		cutoff := rapid.Int64Range(1, end).Draw(t, "cutoff")
		reach := func() (indexes []uint64) {
			for until := cutoff; until <= end; until += 3 {
				index, err := h.restore(time.UnixMilli(until))
				if err != nil {
					index = 0
				}
				indexes = append(indexes, index)
			}
			return indexes
		}
		before := reach()
		_, err := h.prune(time.UnixMilli(cutoff))
		must(t, err)
		if after := reach(); !slices.Equal(before, after) {
			t.Fatalf("restores reached %v, and now reach %v", before, after)
		}
		left, err := readCatalog(dir)
		must(t, err)
		if old := slices.DeleteFunc(left.files, func(f file) bool { return !f.isBase() || f.time.UnixMilli() > cutoff }); len(old) > 1 {
			t.Fatalf("%v are left", old)
		}
	})
}
