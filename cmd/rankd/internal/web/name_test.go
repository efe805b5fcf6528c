package web

import (
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"
)

func TestDifferentNamesReadDifferently(t *testing.T) {
	long := strings.Repeat("€", 100)
	seen := map[string]string{}
	for _, raw := range []string{
		"", `""`, "ada", "ada ", " ada", "ada\n", `ada\n`, `"ada\n"`, "ada\u200b", "ada\u202e", "a da", "a\u00a0da", "\xff", `"\xff"`,
		"\u00e9", "e\u0301", "\ufffd", "\xe2\x82", long + "1", long + "2", "1" + long, long + "1" + long, long + "2" + long,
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
}

func TestOnlyWhatAReaderWouldMissIsEscaped(t *testing.T) {
	for _, raw := range []string{"Zoë O'Neil 李", "한글", "हिन्दी", `a"b\`, "👨\u200d👩\u200d👧", "👩🏽\u200d💻", "🏳\ufe0f\u200d🌈", "❤\ufe0f", "1\ufe0f\u20e3"} {
		if text := textOf(raw); text != raw {
			t.Errorf("%+q reads %s", raw, text)
		}
	}
	for _, want := range []string{
		`"\u2800"`, `"a\u3164"`, `"\uffa0"`, `"é e\u0301"`, `"\u212b"`, `"\u1112\u1161"`, `"a\u200db"`, `"👨\u200d"`, `"a\ufe0f"`, `"\xe2\x82é\"\\"`,
	} {
		raw, err := strconv.Unquote(want)
		if text := textOf(raw); err != nil || text != want {
			t.Errorf("%s reads %s, %v", want, text, err)
		}
	}
}
