package acl

import (
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"rankd/engine"
	"rankd/engine/glob"
)

func describe(name string) *Command {
	for _, c := range engine.Commands() {
		if c.Name == name {
			return Describe(c.Spec)
		}
	}
	return Describe(engine.Spec{Name: name})
}

// callOf takes a line that starts with a name such as lb.feed|on.
func callOf(line string) (*Command, [][]byte) {
	name, _, _ := strings.Cut(line, " ")
	return describe(name), words(strings.Replace(line, "|", " ", 1))
}

// Redis has none of these calls, so the comparison with it cannot cover them.
var ownCalls = []struct{ rules, call, refused string }{
	{"%R~b", "lb.top b 10", ""},
	{"%W~b", "lb.top b 10", "b"},
	{"%W~b", "lb.submit b ada 1", "b"},
	{"~a ~b", "lb.msubmit 2 a ada 1 b ada 1 ID c", ""},
	{"~a", "lb.msubmit 2 a ada 1 b ada 1", "b"},
	{"%W~a ~b", "lb.load a b", ""},
	{"~a %R~b", "lb.load a b", "b"},

	{"~b", "lb.create b KEEP SUM", ""},
	{"~b", "lb.create b RESET @daily", "b:season:*"},
	{"~b", "lb.alter b ARCHIVE 0", "b:season:*"},
	{"~b", "lb.alter b UNSEALED", "b:season:*"},
	{"~b %R~b:*", "lb.rotate b", "b:season:*"},
	{"~b ~b:season:?", "lb.rotate b", "b:season:*"},
	{"~b ~b:season:*", "lb.rotate b", ""},
	{"~b*", "lb.rotate b", ""},
	{"~s ~b", "lb.restore s b NX 0 BOARD 1 1 0", ""},
	{"~s ~b", "lb.restore s b NX 0 BOARD 1 1 0 RESET @daily", "b:season:*"},
	{"~s ~b*", "lb.restore s b NX 2 b:season:1 other BOARD 1 1 0", "other"},

	{"~a:*", "lb.erase ada", "*"},
	{"~a:*", "lb.erase MATCH", "*"},
	{"~a:*", "lb.erase ada MATCH a:b*", ""},
	{"~a:*", "lb.erase ada MATCH a*", "a*"},
	{"%R~*", "lb.ban ada", "*"},
	{"%W~*", "lb.ban ada", ""},
	{"~a*", "lb.unban ada", "*"},
	{"~a*", "lb.bans 0", "*"},
	{"~a*", "lb.tokens", ""},
	{"~a*", "lb.tokens CAP 1", "*"},
	{"~a*", "lb.feed|on MATCH a*", "*"},
	{"~a*", "lb.feed|off", "*"},
	{"~a*", "clock|rewind", "*"},
	{"~a*", "lb.template|set ab* CAP 1", ""},
	{"~a*", "lb.template|del *", "*"},
	{"~a*", "lb.template|list", ""},

	{"%R~*", "lb.changes 0", ""},
	{"%R~a*", "lb.changes 0", "*"},
	{"%R~a*", "lb.changes 0 COUNT 5 MATCH a?c", ""},
	{"%R~a*", "lb.changes MATCH COUNT MATCH", "*"},
	{"%R~a", "lb.changes 0 MATCH a", "a:season:*"},
	{"%R~a %R~a:season:*", "lb.changes 0 MATCH a", ""},
	{"%R~*:eu", "lb.changes 0 MATCH *:eu", "*:eu:season:*"},
	{"%R~*:eu %R~*:eu:season:*", "lb.changes 0 MATCH *:eu", ""},
	{"%R~*:eu*", "lb.changes 0 MATCH *:eu*", ""},
	{"(%R~* +get)", "lb.changes 0", "*"},

	{"%R~*", "snapshot|open", ""},
	{"~a*", "snapshot|log $", "*"},
	{"~* -acl|list", "snapshot|open", "acl|list"},
	{"~* nocommands +@read", "snapshot|open", "snapshot|open"},

	{"&* %R~b", "subscribe news __top@0__:10:b", ""},
	{"&* %W~b", "subscribe news __top@0__:10:b", "b"},
	{"&* %R~b", "subscribe __top@0__:10:a:b", "a:b"},
	{"~*", "subscribe __top@0__:10:b", "__top@0__:10:b"},

	{"~* &*", "later", ""},
	{"~* &* -get", "later", "later"},
}

func TestOwnCommandsNeedTheKeysThatTheyReach(t *testing.T) {
	for _, c := range ownCalls {
		refused := ""
		if denial := userWith(t, "+@all "+c.rules).Check(callOf(c.call)); denial != nil {
			refused = denial.Object
		}
		if refused != c.refused {
			t.Errorf("with %q, %q is refused for %q, want %q", c.rules, c.call, refused, c.refused)
		}
	}
}

// A new command that uses data but names no key must either get a reach, or be added here on purpose.
func TestCommandsWithoutKeysDeclareTheirReach(t *testing.T) {
	asInRedis := strings.Fields("dbsize flushall flushdb keys randomkey scan swapdb")
	showNoBoard := []string{"lb.feed|info", "lb.template|list"}
	for _, c := range engine.Commands() {
		usesData := c.Flags&(engine.Write|engine.ReadOnly) != 0
		if usesData && c.Keys == (engine.Keys{}) && reaches[c.Name] == onlyNamedKeys && !slices.Contains(slices.Concat(asInRedis, showNoBoard), c.Name) {
			t.Errorf("%s names no key and has no reach", c.Name)
		}
		if described := Describe(c.Spec); c.Flags&engine.Write != 0 && c.Keys != (engine.Keys{}) && c.Group == "leaderboard" && described.firstKey&Write == 0 {
			t.Errorf("%s writes without the right to", c.Name)
		}
	}
	for name := range reaches {
		if catalog[name] == nil {
			t.Errorf("%s has a reach but no row", name)
		}
	}
}

func TestAllowedCallsAllocateNothing(t *testing.T) {
	u := userWith(t, "-@all (+@all ~k* &k* +select|0) (+sort %R~*)")
	for _, line := range []string{
		"zadd k 1 a", "set k v GET", "mget " + numbered("k%d", 100), "zunionstore k 2 k1 k2", "xread COUNT 1 STREAMS k 0", "sort k BY w*", "sort k STORE k1",
		"lb.msubmit 1 k a 1", "lb.rotate k", "lb.changes 0 MATCH k", "subscribe k1 k2", "select 0",
	} {
		c, args := callOf(line)
		if allocations := testing.AllocsPerRun(10, func() {
			if denial := u.Check(c, args); denial != nil {
				t.Fatal(denial)
			}
		}); allocations != 0 {
			t.Errorf("%.40q took %v allocations", line, allocations)
		}
	}
}

func TestChecksSeeTheKeysThatTheEngineUses(t *testing.T) {
	arg := rapid.SampledFrom(strings.Fields("0 1 2 3 -1 a b streams group count block noack claim store by get limit alpha"))
	rapid.Check(t, func(t *rapid.T) {
		for _, c := range engine.Commands() {
			isSearched := c.Keys.CountAt > 0 || c.Keys.AfterStreams || c.Keys.AfterStore
			args := slices.Repeat(words("a"), max(c.Arity, -c.Arity))
			if isSearched || c.Keys.Last < 0 {
				args = words("name " + join(rapid.SliceOfN(arg, len(args)-1, len(args)+6).Draw(t, c.Name)))
			}
			used, ok := c.KeysOf(args)
			if !c.Accepts(len(args)) {
				continue
			}
			var checked []string
			for _, keys := range Describe(c.Spec).keySpans(args) {
				for i := range keys.count {
					checked = append(checked, string(args[keys.first+i*keys.step]))
				}
			}
			// The engine stops reading a SORT at its first error, and then does not run it.
			if c.Keys.AfterStore && !isValidSort(args) {
				continue
			}
			if ok && !slices.EqualFunc(checked, used, func(a string, b []byte) bool { return a == string(b) }) {
				t.Fatalf("%s %q: checked %q, but the engine uses %q", c.Name, args[1:], checked, used)
			}
		}
	})
}

// isValidSort relies on the engine finding a last STORE only if it has understood all options before it.
func isValidSort(args [][]byte) bool {
	spec := engine.Spec{Keys: describe("sort").keys}
	keys, _ := spec.KeysOf(slices.Concat(args, words("store last")))
	return len(keys) == 2 && string(keys[1]) == "last"
}

func TestCoveringIsNeverWrong(t *testing.T) {
	pattern := rapid.StringOfN(rapid.RuneFrom([]rune(`ab**?[]^-\`)), 0, 6, -1)
	keys := []string{""}
	for i := 0; len(keys[i]) < 3; i++ {
		for _, c := range `ab*]-\` {
			keys = append(keys, keys[i]+string(c))
		}
	}
	rapid.Check(t, func(t *rapid.T) {
		for range 20 {
			u, _ := Default().Apply(words("resetkeys %R~" + pattern.Draw(t, "own")))
			asked := []byte(pattern.Draw(t, "asked"))
			coversPattern, coversPrefix := u.selectors[0].coversPattern(asked, Read), u.selectors[0].coversPrefix(asked, Read)
			for _, key := range keys {
				if coversPattern && glob.Match(asked, []byte(key)) && !u.MayAccess([]byte(key), Read) {
					t.Fatalf("%v covers the pattern %q, but not %q", u, asked, key)
				}
				if longer := slices.Concat(asked, []byte(key)); coversPrefix && !u.MayAccess(longer, Read) {
					t.Fatalf("%v covers the prefix %q, but not %q", u, asked, longer)
				}
			}
		}
	})
}

func TestOnlyARealStarEndsAPatternOpenly(t *testing.T) {
	for pattern, want := range map[string]bool{
		`*`: true, `a[bc]*`: true, `a\\*`: true, `[]*`: true, `[a-c]*`: true,
		``: false, `*a`: false, `a\*`: false, `a[*`: false, `[\]*`: false, `[a-]*`: false, `[^a-]*`: false,
	} {
		if endsInStar(pattern) != want {
			t.Errorf("endsInStar(%q) is not %v", pattern, want)
		}
	}
}

func TestUnrestricted(t *testing.T) {
	for rules, want := range map[string]bool{
		"~* &* +@all": true, "(~* &* +@all)": true, "~* +@all": false, "%R~* &* +@all": false, "~* &* +@all -get": false, "~* &* (+@all)": false,
	} {
		if userWith(t, rules).Unrestricted() != want {
			t.Errorf("%q is unrestricted: want %v", rules, want)
		}
	}
}
