package tool

import (
	"fmt"
	"strings"
	"testing"

	"rankd/engine"
)

// parseKeys reads a head and its parts, each as its phase, attempt, version and last chunk, or as - if it is missing.
func parseKeys(board, text string) (keys []engine.SpreadKey) {
	states := strings.Split(text, ";")
	for i, state := range states {
		key := engine.SpreadKey{Board: []byte(board), Parts: len(states) - 1, Index: i - 1}
		if n, _ := fmt.Sscan(state, &key.Phase, &key.Attempt, &key.Version, &key.Staged, &key.Deadline); n > 1 {
			keys = append(keys, key)
		}
	}
	return keys
}

func TestSpreadBoardIsDamagedOnlyIfTheServersCannotFinishItsChange(t *testing.T) {
	const now = 100
	for text, want := range map[string]string{
		"settled 3 3; serving 3 3; serving 3 3":        "",
		"fencing 4 3; fenced 4 3; serving 3 3":         "",
		"publishing 4 4; fenced 4 3; serving 4 4":      "",
		"publishing 4 3; serving 3 3; fenced 4 3":      "", // given up
		"deleting 4 4; -; fenced 4 3":                  "",
		"copying 2 0; dormant 2 2 5; -":                "",
		"publishing 2 2 9; dormant 2 2 9; serving 2 2": "",
		"-; dormant 2 2 9; -":                          "",
		"-; serving 2 2 0 99; -":                       "", // expired
		"publishing 2 2 9; dormant 2 2 8; serving 2 2": "part 0 of 2 from different moments",
		"settled 2 2; serving 2 2; dormant 2 2 9":      "part 1 of 2 from different moments",
		"settled 4 4; fenced 4 3; serving 3 3":         "the parts 0-1 of 2 from different moments",
		"publishing 4 4; serving 3 3; serving 4 4":     "part 0 of 2 from different moments",
		"fencing 4 3; fenced 4 3; serving 4 4":         "part 1 of 2 from different moments",
		"deleting 4 4; serving 3 3; -":                 "part 0 of 2 from different moments",
		"settled 3 3; serving 3 3; -":                  "lacks part 1 of 2",
		"-; fenced 4 3; -":                             "has no head",
		"frozen 2 0; dormant 2 2 9; serving 2 2":       "is still being spread",
	} {
		if got := gatherBoards(parseKeys("b", text))[0].damage(now); !strings.Contains(got, want) || want == "" && got != "" {
			t.Errorf("%s gives %q, want %q", text, got, want)
		}
	}
}

func TestSpreadArchiveMayLackThePartsThatItsBoardHasYetToGiveIt(t *testing.T) {
	for board, want := range map[string]string{"publishing 4 4; serving 4 4; fenced 4 3": "", "publishing 4 4; serving 4 4; serving 4 4": "lacks part 1 of 2"} {
		archive := parseKeys("archive", "publishing 1 1; serving 1 1; -")
		archive[0].Owner = []byte("b")
		if got := gatherBoards(append(archive, parseKeys("b", board)...))[0].damage(0); got != want {
			t.Errorf("with the board at %s the archive gives %q, want %q", board, got, want)
		}
	}
}
