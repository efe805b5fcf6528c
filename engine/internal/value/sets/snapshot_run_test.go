package sets

import (
	"bytes"
	"encoding/hex"
	"math"
	"reflect"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"rankd/engine/internal/board"
	"rankd/engine/internal/names"
	"rankd/engine/internal/wire"
)

func membersOf(records []byte) (entries []board.Entry, err error) {
	r := &wire.Reader{Data: records}
	ReadMembers(r, func(entry board.Entry) {
		entry.Member = bytes.Clone(entry.Member)
		entries = append(entries, entry)
	})
	return entries, r.Err
}

// storedRun has a plain name, and then two numbered names of which the second has a tie.
const storedRun = "20" + "02" + "0400000000" + "03616461" + "00000000000000e0bf" +
	"04" + "0601000304753a" + "07000000" + "03" +
	"05" + "2a000000" + "01" + "0900000000000000" + "00"

func TestAStoredRunKeepsItsMeaning(t *testing.T) {
	records, _ := hex.DecodeString(storedRun)
	want := []board.Entry{
		{Member: []byte("ada"), Score: -0.5}, {Member: []byte("u:007"), Score: 1.5}, {Member: []byte("u:042"), Score: 1.5, Tie: 9},
	}
	if got, err := membersOf(records); err != nil || !reflect.DeepEqual(got, want) {
		t.Fatalf("got %v, %v", got, err)
	}
	for length := 1; length < len(records); length++ {
		if _, err := membersOf(records[:length]); err == nil {
			t.Errorf("a run that is cut after %d bytes is accepted", length)
		}
	}
}

func TestARunKeepsEveryScoreExactly(t *testing.T) {
	score := rapid.OneOf(rapid.Float64(), rapid.Map(rapid.Int64(), func(n int64) float64 { return float64(n) }),
		rapid.SampledFrom([]float64{math.Inf(-1), math.Inf(1), 0.1, 1.1, 1e-300, 1, maxRise, 1 << 53, 1<<53 + 2}))
	rapid.Check(t, func(t *rapid.T) {
		scores := rapid.SliceOf(score).Draw(t, "scores")
		slices.Sort(scores)
		run := runWriter{records: []byte{tagRun}}
		for _, score := range scores {
			run.add(&board.CodedEntry{Coding: new(names.Coding), Score: score})
		}
		got, err := membersOf(append(run.records, endOfRun))
		if err != nil || !slices.EqualFunc(got, scores, func(entry board.Entry, score float64) bool { return entry.Score == score }) {
			t.Fatalf("got %v, %v", got, err)
		}
	})
}
