package web

import (
	"strings"
	"testing"
	"unicode/utf8"
)

func TestDifferentNamesReadDifferently(t *testing.T) {
	long := strings.Repeat("€", 100)
	seen := map[string]string{}
	for _, raw := range []string{
		"", `""`, "ada", "ada ", " ada", "ada\n", `ada\n`, `"ada\n"`, "ada\u200b", "ada\u202e", "a da", "a\u00a0da", "\xff", `"\xff"`,
		long + "1", long + "2", "1" + long, long + "1" + long, long + "2" + long,
	} {
		text := textOf(raw)
		if other, isTaken := seen[text]; isTaken {
			t.Errorf("%q and %q both read %s", raw, other, text)
		}
		seen[text] = raw
		if len(text) > 200 || !utf8.ValidString(text) || text != strings.TrimSpace(text) || strings.ContainsAny(text, "\n\u200b\u202e\u00a0") {
			t.Errorf("%q reads %q", raw, text)
		}
	}
	if text := textOf("Zoë O'Neil 李"); text != "Zoë O'Neil 李" {
		t.Errorf("an ordinary name reads %s", text)
	}
}
