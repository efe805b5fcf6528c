package engine

import (
	"slices"
	"strings"
	"testing"
)

// eventHost notes each keyspace event of database 0 as "event key".
type eventHost struct {
	noHost
	events []string
}

func (c *client) attachEventHost() *eventHost {
	h := new(eventHost)
	events, err := ParseKeyspaceEvents("EAnoc")
	if err != nil {
		c.t.Fatalf("%v", err)
	}
	c.engine.SetHost(h)
	c.engine.SetKeyspaceEvents(events)
	return h
}

func (h *eventHost) Publish(channel, message []byte) int {
	h.events = append(h.events, strings.TrimPrefix(string(channel), "__keyevent@0__:")+" "+string(message))
	return 0
}

func (h *eventHost) expectEvents(t *testing.T, after, want string) {
	t.Helper()
	if got := strings.Join(h.events, "; "); got != want {
		t.Errorf("%s\n got %s\nwant %s", after, got, want)
	}
	h.events = nil
}

func TestBoardsRaiseKeyspaceEvents(t *testing.T) {
	const hour = 3_600_000
	c := newLevel2Client(t)
	h := c.attachEventHost()
	for _, step := range [][2]string{
		{"LB.TEMPLATE SET b CAP 2 RESET @hourly ARCHIVE 1; LB.FEED ON", ""},
		{"LB.SUBMIT b x 5 ID t; LB.SUBMIT b x 5 ID t; LB.SUBMIT b x 1", "new b; lb.create b; lb.submit b"},
		{"LB.MSUBMIT 2 b y 6 b z 7", "lb.submit b; lb.submit b; lb.trim b"},
		{"ZADD b 8 x; LB.SETDATA b x d; LB.SETDATA b x d", "zadd b; lb.trim b; lb.setdata b"},
		{"LB.BAN x; LB.BAN nobody; LB.UNBAN x", "lb.ban b; lb.unban b"},
		{"LB.ALTER b CAP 1; LB.ALTER b CAP 1", "lb.alter b; lb.trim b"},
		{"LB.ROTATE b", "lb.rotate b; new b:season:1; lb.archive b:season:1"},
		{"ZADD from 1 x 2 y; LB.LOAD b from", "new from; zadd from; lb.load b; del from; lb.trim b"},
		{"ZADD plain 1 gone; LB.ERASE gone", "new plain; zadd plain; lb.erase plain; del plain"},
		{"LB.STAGE s NEW 1 x 1 0 \"\" \"\" PLAIN 0 0 0; LB.RESTORE s r NX 0 PLAIN 0 0 0", "new s; lb.stage s; new r; rename_from s; rename_to r"},
		{"PEXPIRE r 5", "expire r"},
	} {
		c.runAll(step[0])
		h.expectEvents(t, step[0], step[1])
	}
	c.advance(hour)
	h.expectEvents(t, "the boundary", "lb.rotate b; new b:season:2; lb.archive b:season:2; del b:season:1; expired r")
	c.runAll("ZPOPMIN b; ZADD b 1 x; ZPOPMIN b")
	h.expectEvents(t, "emptying a board", "zadd b; zpopmin b")
}

func TestAScriptRaisesItsEventsOnlyWhenItsEffectsApply(t *testing.T) {
	c := newLevel2Client(t)
	c.runAll("SET due 1 PX 5")
	h := c.attachEventHost()
	c.time = 10
	effects := c.dryRun(c.request(asScript(parseLines("SET due 2; INCR due; DEL due"))))
	h.expectEvents(t, "the dry run", "")
	c.apply(effects)
	h.expectEvents(t, "the effects", "expired due; new due; set due; incrby due; del due")
}

func TestPrecomputedWritesRaiseTheEventsOfTheirReplay(t *testing.T) {
	for seed, write := range longWrites {
		s, replica := newLongScenario(t, seed), newClient(t, tinyLayout())
		replica.replay(s.log...)
		before, h, replicaHost := len(s.log), s.attachEventHost(), replica.attachEventHost()
		p := s.engine.Precompute(0, s.request(write).Calls[0])
		p.Build()
		s.call(write...)
		wasTaken := p.Close()
		replica.replay(s.log[before:]...)
		if !wasTaken || len(h.events) == 0 || !slices.Equal(h.events, replicaHost.events) {
			t.Errorf("%q (taken: %v) raised %q, and its replay %q", write, wasTaken, h.events, replicaHost.events)
		}
	}
}
