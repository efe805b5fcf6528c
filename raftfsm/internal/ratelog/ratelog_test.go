package ratelog

import (
	"log/slog"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func TestRepeatsAreHeldBackForEachMessageAndPeer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var out strings.Builder
		l := New(slog.New(slog.NewTextHandler(&out, nil)))
		for second := range 61 {
			l.Log(slog.LevelError, "broken", "a")
			l.Log(slog.LevelError, "broken", "b")
			l.WarnIfFrequent("often", "a")
			if second%10 == 0 {
				l.WarnIfFrequent("seldom", "a")
			}
			time.Sleep(time.Second)
		}
		for words, want := range map[string]int{"broken node=a": 2, "broken node=b": 2, "repeats=59": 2, "often": 1, "seldom": 0} {
			if got := strings.Count(out.String(), words); got != want {
				t.Errorf("%q is in %d lines, want %d:\n%s", words, got, want, &out)
			}
		}
	})
}

func TestManyPeersTakeBoundedMemoryAndLines(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var out strings.Builder
		l := New(slog.New(slog.NewTextHandler(&out, nil)))
		for peer := range 2 * maxSubjects {
			l.Log(slog.LevelWarn, "broken", strconv.Itoa(peer))
		}
		if lines := strings.Count(out.String(), "\n"); lines != maxSubjects+1 || len(l.windows) != maxSubjects+1 {
			t.Errorf("there are %d lines and %d windows", lines, len(l.windows))
		}
	})
}
