package sets

import (
	"math"
	"slices"

	"rankd/engine/internal/board"
	"rankd/engine/internal/keyspace"
	"rankd/engine/internal/names"
	"rankd/engine/internal/wire"
)

// A run holds the members that one step of a snapshot has passed on a large board, in ascending order.
// It stores their names as the board does, so it is short, and quick to write and to load. Each member is:
//
//   - a head: twice the number of the name's coding, plus 1 if the member has a tie. Codings are numbered
//     from 1 as they first occur in the run, and the first use of a number is followed by the coding.
//   - the name's code, after its length if the coding is plain
//   - the rise from the previous score plus 1, if that rise is a whole number; otherwise 0 and the score.
//     The first score rises from 0.
//   - the tie, if there is one
//   - in a detailed run, the detail after its length
//
// A head of 0 ends the run.
const (
	runLevel = 2 // the feature level from which snapshots have runs
	endOfRun = 0
	maxRise  = 1 << 48 // A larger rise would be no shorter than the score.
)

type runWriter struct {
	isDetailed bool
	records    []byte
	codings    []names.Coding
	latest     int // the index of the previous member's coding
	score      float64
}

func startRun(records []byte, isDetailed bool) runWriter {
	tag := byte(tagRun)
	if isDetailed {
		tag = tagDetailedRun
	}
	return runWriter{records: append(records, tag), isDetailed: isDetailed}
}

func (w *runWriter) finish() []byte { return wire.AppendInt(w.records, endOfRun) }

func (w *runWriter) add(entry *board.CodedEntry) {
	knownCodings := len(w.codings)
	if knownCodings == 0 || w.codings[w.latest] != *entry.Coding {
		w.selectCoding(entry.Coding)
	}
	head := 2 * (w.latest + 1)
	if entry.Tie != 0 {
		head++
	}
	records := wire.AppendInt(w.records, head)
	if w.latest == knownCodings {
		records = wire.AppendBytes(records, entry.Coding.Bytes())
	}
	if entry.Coding.IsPlain() {
		records = wire.AppendInt(records, len(entry.Code))
	}
	records = appendRise(append(records, entry.Code...), w.score, entry.Score)
	if entry.Tie != 0 {
		records = wire.AppendUint64(records, uint64(entry.Tie))
	}
	if w.isDetailed {
		records = wire.AppendBytes(records, []byte(entry.Detail))
	}
	w.records, w.score = records, entry.Score
}

func (w *runWriter) selectCoding(coding *names.Coding) {
	w.latest = slices.Index(w.codings, *coding)
	if w.latest < 0 {
		w.latest = len(w.codings)
		w.codings = append(w.codings, *coding)
	}
}

func appendRise(records []byte, previous, score float64) []byte {
	// The sum is checked, because the subtraction may have rounded.
	if rise := math.Floor(score - previous); rise >= 0 && rise < maxRise && previous+rise == score {
		return wire.AppendInt(records, int(rise)+1)
	}
	return wire.AppendScore(wire.AppendInt(records, 0), score)
}

// readRun appends the members of the next record, if that is a run. It leaves out a malformed member.
func readRun(r *wire.Reader, entries []board.CodedEntry) []board.CodedEntry {
	if run, ok := openRun(r); ok {
		return run.read(entries, math.MaxInt)
	}
	return entries
}

type runReader struct {
	*wire.Reader
	isDetailed, ended bool
	codings           []*names.Coding
	score             float64
}

// openRun reports false if the next record is not a run.
func openRun(r *wire.Reader) (run runReader, ok bool) {
	isDetailed := keyspace.TakeTag(r, tagDetailedRun)
	return runReader{Reader: r, isDetailed: isDetailed}, isDetailed || keyspace.TakeTag(r, tagRun)
}

// read appends members until there are maxLen, or the run ends.
func (run *runReader) read(entries []board.CodedEntry, maxLen int) []board.CodedEntry {
	r, entry := run.Reader, board.CodedEntry{Score: run.score}
	for len(entries) < maxLen {
		head := r.Int()
		index := head/2 - 1
		if index == len(run.codings) {
			if coding, ok := names.ParseCoding(r.Bytes()); ok {
				run.codings = append(run.codings, &coding)
			}
		}
		if index < 0 || index >= len(run.codings) {
			if head != endOfRun {
				r.Fail()
			}
			run.ended = true
			break
		}
		entry.Coding, entry.Tie = run.codings[index], 0
		if entry.Coding.IsPlain() {
			entry.Code = r.Bytes()
		} else {
			entry.Code = r.Take(entry.Coding.CodeBytes())
		}
		if rise := r.Int(); rise > 0 {
			entry.Score += float64(rise - 1)
		} else {
			entry.Score = r.Score()
		}
		if head%2 == 1 {
			entry.Tie = int64(r.Uint64())
		}
		if run.isDetailed {
			entry.Detail = readDetail(r)
		}
		if r.Err == nil {
			entries = append(entries, entry)
		}
	}
	run.score = entry.Score
	return entries
}
