package acl

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func words(line string) (args [][]byte) {
	for word := range strings.FieldsSeq(line) {
		args = append(args, []byte(word))
	}
	return args
}

func userWith(t testing.TB, rules string) *User {
	t.Helper()
	u, _ := NewUser("ada")
	u, err := u.Apply(words(rules))
	if err != nil {
		t.Fatal(err)
	}
	return u
}

func TestPasswords(t *testing.T) {
	const hashOfOld = "cba06b5736faf67e54b07b561eae94395e774c517a7d910a54369e1263ccfbd4"
	for rules, want := range map[string]string{
		"on":                           "",
		"on >old >new":                 "old new",
		"on >old >old <old":            "",
		"on >old >new <old":            "new",
		"on #" + hashOfOld:             "old",
		"on >old >new !" + hashOfOld:   "new",
		"on >old nopass":               "old new other",
		"on nopass >new":               "new",
		"on nopass resetpass":          "",
		"on >old off":                  "",
		"nopass":                       "",
		"on >old reset on >new":        "new",
		"on >" + hashOfOld + " >OTHER": "",
	} {
		u := userWith(t, rules)
		accepted := slices.DeleteFunc([]string{"old", "new", "other"}, func(p string) bool { return !u.Accepts([]byte(p)) })
		if got := join(accepted); got != want {
			t.Errorf("%q accepts %q, want %q", rules, got, want)
		}
	}
	guarded := Default().WithPassword("old")
	if !guarded.Accepts([]byte("old")) || guarded.Accepts([]byte("new")) || !guarded.Unrestricted() {
		t.Errorf("with a password, the default user is %v", guarded)
	}
}

func TestNoTextRepeatsAPassword(t *testing.T) {
	u := userWith(t, "on >sesame")
	texts := []string{u.String(), u.Encode()}
	for _, rules := range []string{"<sesame2", "(>sesame)", "(+get >sesame)", "(>sesame", "(+nosuch <sesame )"} {
		_, err := u.Apply(words(rules))
		if err == nil {
			t.Fatalf("%q was accepted", rules)
		}
		texts = append(texts, err.Error())
	}
	for _, text := range texts {
		if strings.Contains(text, "sesame") {
			t.Errorf("%q has the password", text)
		}
	}
}

func numbered(format string, n int) string {
	var text strings.Builder
	for i := range n {
		fmt.Fprintf(&text, format+" ", i)
	}
	return text.String()
}

func TestLimits(t *testing.T) {
	empty := userWith(t, "")
	for _, limit := range []struct {
		format string
		most   int
		want   string
	}{
		{">%d", maxPasswords, "at most 64 passwords"},
		{"(~%d)", maxSelectors, "at most 64 selectors"},
		{"~%d &%[1]d", maxPatterns / 2, "at most 1024 patterns"},
		{"+select|%d", maxRules, "at most 4096 rules"},
		{"~%01000d", 65, "at most 65536 bytes"},
		{">%08000d", 16, "131072 bytes in all"},
	} {
		userWith(t, numbered(limit.format, limit.most))
		if _, err := empty.Apply(words(numbered(limit.format, limit.most+1))); err == nil || !strings.Contains(err.Error(), limit.want) {
			t.Errorf("one %q too many gave %v, want %q", limit.format, err, limit.want)
		}
	}
	if _, err := empty.Apply([][]byte{[]byte("(" + numbered("~%d", maxRules) + ")")}); err == nil || !strings.Contains(err.Error(), "4096 rules") {
		t.Errorf("too many rules in one selector gave %v", err)
	}
	longest := ">" + strings.Repeat("p", maxPasswordBytes)
	userWith(t, longest)
	if _, err := empty.Apply(words(longest + "p")); err == nil || !strings.Contains(err.Error(), "at most 8192 bytes") {
		t.Errorf("a password that is too long gave %v", err)
	}
	for name, isValid := range map[string]bool{strings.Repeat("n", MaxNameBytes): true, strings.Repeat("n", MaxNameBytes+1): false, "a b": false, "a\x00": false} {
		if _, err := NewUser(name); (err == nil) != isValid {
			t.Errorf("the name %q gave %v", name, err)
		}
	}
}

func TestRulesFromRedisAreAcceptedButTypingErrorsAreNot(t *testing.T) {
	const foreign = "+@geo -debug -replicaof +cluster|info -client|pause +@search -ft.dropindex +json.get"
	if got := userWith(t, foreign).Rights()[0].Commands; got != "-@all "+foreign {
		t.Errorf("the rules are shown as %q", got)
	}
	for _, rule := range []string{"+@raed", "-flushal", "+lb.sumbit", "+config|gte", "-lb.feed|of", "+lb.feed|of", "+select|a\nb", `(~"a")`, "+ft.a\n+@all"} {
		if _, err := Default().Apply([][]byte{[]byte(rule)}); err == nil {
			t.Errorf("%q was accepted", rule)
		}
	}
}

// These texts are part of the data format, so every later version must read them in the same way.
func TestStoredForm(t *testing.T) {
	const stored = "on sanitize-payload #ca978112ca1bbdcafac231b39a23dc4da786eff8147c4e72b9807785afee48bb %RW~* %R~b) resetchannels &c -@all +@read -keys\n" +
		"~* &* +@all -@write"
	u := userWith(t, "on >a %RW~* %R~b) &c +@read -keys (allkeys allchannels allcommands -@write)")
	decoded, err := Decode("ada", stored)
	if u.Encode() != stored || err != nil || decoded.String() != u.String() {
		t.Errorf("the user is stored as %q, and read back as %v, %v", u.Encode(), decoded, err)
	}
	for _, damaged := range []string{"on what", "on (", "on #12", "on\n%X~a"} {
		if _, err := Decode("ada", damaged); err == nil {
			t.Errorf("%q was read", damaged)
		}
	}
}

func TestNamesOfALaterVersionGiveNoRights(t *testing.T) {
	for stored, mayGet := range map[string]bool{"-@all +later +@later": false, "+@all -later": true, "+@all -@later": false, "+@all -@later +get": true} {
		u, err := Decode("ada", stored)
		if err != nil || u.MayRun(describe("get")) != mayGet || !strings.HasSuffix(u.Encode(), stored) {
			t.Errorf("%q was read as %v, %v", stored, u, err)
		}
	}
}

var someRules = strings.Fields(`on off nopass resetpass >a >b <a reset clearselectors skip-sanitize-payload allkeys resetkeys ~* %RW~* %R~* ~a) %W~a) %R~(
	~ %R ~"' allchannels resetchannels &a & +@all -@all +@read -@read +@slow -@dangerous +get -get +get|a +get|b) +config -config +config|get -config|set
	+@json +ft.info (~a) (+get ~b) () ) nonsense` + " ~\xff +get|\xff")

func TestApplyingChangesNoOtherUserAndSurvivesStorage(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		u := Default()
		for _, rules := range rapid.SliceOf(rapid.SliceOfN(rapid.SampledFrom(someRules), 0, 6)).Draw(t, "calls") {
			before := u.Encode()
			changed, err := u.Apply(words(join(rules)))
			if u.Encode() != before {
				t.Fatalf("%q changed the old user from %q to %q", rules, before, u.Encode())
			}
			if err == nil {
				u = changed
			}
			decoded, err := Decode(u.name, u.Encode())
			if err != nil || stateOf(decoded) != stateOf(u) {
				t.Fatalf("%q was read back as %v, %v", u.Encode(), decoded, err)
			}
		}
	})
}

// stateOf prints every field, and does not tell a nil slice from an empty one.
func stateOf(u *User) string {
	type fields User
	return fmt.Sprint(fields(*u))
}
