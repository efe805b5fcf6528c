package acl

import "testing"

func TestPatternsFollowArchivesOnlyUnderSharding(t *testing.T) {
	for _, test := range []struct {
		rules, call   string
		before, after bool
	}{
		{"~game:*", "lb.top {game:1}:season:3 10", false, true},
		{"~b ~b:season:*", "del {b}:season:3", false, true},
		{"%R~game:*", "del {game:1}:season:3", false, false},
		{"~game:*", "get {game:1}", false, false},
		{"~game:*", "lb.top {game:1}x:season:3 10", false, false},
		{"~game:*", "lb.top {other}:season:3 10", false, false},
		{"~b", "lb.top {b}:season:3 10", false, false},
		{"~b ~b:season:*", "lb.rotate b", true, true},
		{"~b ~{b}:season:*", "lb.rotate b", false, true},
		{"~b ~{b}:season:?", "lb.rotate b", false, false},
		{"~x (+@all ~game:*)", "lb.top {game:1}:season:3 10", false, true},
	} {
		isSharded := false
		user := userWith(t, "+@all "+test.rules).FollowSharding(func() bool { return isSharded })
		before := user.Check(callOf(test.call)) == nil
		isSharded = true
		if after := user.Check(callOf(test.call)) == nil; before != test.before || after != test.after {
			t.Errorf("%s: %q is allowed %v without sharding and %v with it", test.rules, test.call, before, after)
		}
	}
}
