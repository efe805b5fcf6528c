package syntax

import (
	"cmp"
	"strings"
	"testing"
)

func render(arguments []Argument) string {
	var parts []string
	for _, a := range arguments {
		text := cmp.Or(a.Token, a.Name)
		if a.Children != nil {
			text = a.Type + "(" + render(a.Children) + ")"
		}
		if a.Multiple {
			text += "+"
		}
		if a.Optional {
			text += "?"
		}
		parts = append(parts, text)
	}
	return strings.Join(parts, " ")
}

func TestParse(t *testing.T) {
	for usage, want := range map[string]string{
		"": "",
		"key [NX|XX] score member [score member ...]": "key oneof(NX XX)? block(score member)+",
		"[WEIGHTS weight [weight ...]] MIN|MAX":       "block(WEIGHTS weight+)? oneof(MIN MAX)",
		"key [count [WITHSCORES]]":                    "key block(count WITHSCORES?)?",
		"[EX seconds | KEEPTTL] [section ...]":        "oneof(block(EX seconds) KEEPTTL)? section+?",
	} {
		if got := render(Parse(usage)); got != want {
			t.Errorf("%q gave %q, want %q", usage, got, want)
		}
	}
}
