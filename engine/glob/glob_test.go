package glob

import (
	"math"
	"math/rand/v2"
	"strings"
	"testing"
)

func TestMatch(t *testing.T) {
	for _, c := range []struct {
		pattern, text string
		want          bool
	}{
		{"*", "", true}, {"", "", true}, {"", "a", false}, {"a*", "a/b", true}, {"*b*c", "abxbc", true},
		{"a?c", "abc", true}, {"a?c", "ac", false}, {"[a-c]x", "bx", true}, {"[c-a]", "b", true},
		{"[^a]", "a", false}, {"[^a]", "b", true}, {"[]", "a", false}, {"[ab", "b", true},
		{`\*`, "*", true}, {`\*`, "a", false}, {`a\`, `a\`, true}, {`[\]]`, "]", true}, {"?", "é", false},
		{strings.Repeat("a*", 200) + "b", strings.Repeat("a", 500), false},
	} {
		if got := Match([]byte(c.pattern), []byte(c.text)); got != c.want {
			t.Errorf("Match(%q, %q) = %v", c.pattern, c.text, got)
		}
	}
}

func TestBothAlgorithmsAgree(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	draw := func(pieces []string, most int) (text []byte) {
		for range random.IntN(most) {
			text = append(text, strings.Repeat(pieces[random.IntN(len(pieces))], 1+random.IntN(8)/7*70)...)
		}
		return text
	}
	matches := 0
	for range 5000 {
		m := Matcher{Pattern: draw([]string{"a", "b", "*", "*", "?", "[ab]", "[^a]", `\*`, "[", `\`}, 7)}
		text := draw([]string{"a", "a", "b", "*"}, 9)
		want, _ := m.backtrack(text, math.MaxInt)
		got := m.matchSegments(text)
		if got != want {
			t.Fatalf("%q on %q: got %v", m.Pattern, text, got)
		}
		if got {
			matches++
		}
	}
	if matches < 300 {
		t.Errorf("only %d cases matched", matches)
	}
}

func TestLongPatternsAreDecidedWithinTheBudget(t *testing.T) {
	text := strings.Repeat("a", 20_000)
	for _, element := range []string{"a", "?", "[a-c]"} {
		for _, end := range []string{"b", "b*"} {
			m := Matcher{Pattern: []byte("*" + strings.Repeat(element, 10_000) + end)}
			if m.Match([]byte(text)) || !m.Match([]byte(text+"b")) || m.GaveUp() {
				t.Errorf("*%s...%s: wrong, or gave up (%v)", element, end, m.GaveUp())
			}
		}
	}
}

func TestAPatternThatIsSlowOnEveryTextIsGivenUp(t *testing.T) {
	m := Matcher{Pattern: []byte(strings.Repeat("*", 100_000) + "b")}
	for range 1000 {
		m.Match([]byte("a"))
	}
	if !m.GaveUp() {
		t.Error("it went on")
	}
}
