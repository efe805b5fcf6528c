package slot

import (
	"bytes"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func TestEveryKeyHasArchiveNamesInItsSlot(t *testing.T) {
	pieces := rapid.SampledFrom([]string{"{", "}", "k", "7", ":season:"})
	rapid.Check(t, func(t *rapid.T) {
		var board []byte
		for _, piece := range rapid.SliceOfN(pieces, 0, 6).Draw(t, "board") {
			board = append(board, piece...)
		}
		prefix := ArchivePrefix(board)
		name := slices.Concat(prefix, []byte(":season:12"))
		if Of(name) != Of(board) {
			t.Fatalf("%q is not in the slot of %q", name, board)
		}
		if !slices.ContainsFunc(Boards(prefix), func(b []byte) bool { return bytes.Equal(b, board) }) {
			t.Fatalf("the boards of %q are %q, without %q", prefix, Boards(prefix), board)
		}
		if got := PlainArchiveName(name); Tag(board) == nil && string(got) != string(board)+":season:12" {
			t.Fatalf("the plain name of %q is %q", name, got)
		}
	})
}

func TestOnlyTheArchivesOfUntaggedBoardsHavePlainNames(t *testing.T) {
	for name, want := range map[string]string{
		"{k}:season:3": "k:season:3", "{k}:season:3:season:3": "k:season:3:season:3",
		"k:season:3": "", "{k}x:season:3": "", "{k}:season:": "", "{k}": "", "{k}:season:3x": "", "{1}a}:season:3": "",
	} {
		if got := PlainArchiveName([]byte(name)); string(got) != want {
			t.Errorf("the plain name of %q is %q, want %q", name, got, want)
		}
	}
}
