package engine

import "testing"

func TestTryReadStopsBeforeACallThatCouldTakeLong(t *testing.T) {
	c := newClient(t, tinyLayout())
	c.fill("board", 20_000)
	c.runAll("SETRANGE text 200000 x")
	for line, isBrief := range map[string]bool{
		"ZREVRANK board m1": true, "ZREVRANGE board 500 599 WITHSCORES": true, "GETRANGE text 0 99": true, "LB.TOP board 100": true,
		"ZRANGE board 0 -1": false, "LB.TOP board 20000": false, "GET text": false, "DIGEST text": false, "KEYS *": false, "ZUNION 1 board": false,
	} {
		want := c.run(line).String()
		hits := c.engine.Stats().Hits
		request := c.request(parseLines("PING; " + line)...)
		answered, ok := c.engine.TryRead(request, 0)
		if !ok || (answered == 2) != isBrief {
			t.Errorf("%s: TryRead gave %d and %t", line, answered, ok)
		}
		request.Calls = request.Calls[answered:]
		if !isBrief {
			if answered, ok := c.engine.TryRead(request, 0); ok || answered != 0 || c.engine.Stats().Hits != hits {
				t.Errorf("%s: TryRead gave %d and %t, or counted a hit", line, answered, ok)
			}
			c.engine.Read(request, 0)
		}
		if got := decodeReplies(request.Out.Buffer); len(got) != 2 || got[1].String() != want {
			t.Errorf("%s: got %.80q", line, request.Out.Buffer)
		}
	}
}

func TestTryReadDoesNotWaitForTheLock(t *testing.T) {
	c := newClient(t, tinyLayout())
	c.engine.mu.Lock()
	defer c.engine.mu.Unlock()
	for line, want := range map[string]bool{"PING": true, "GET k": false} {
		if _, ok := c.engine.TryRead(c.request(parseLine(line)), 0); ok != want {
			t.Errorf("%s: TryRead gave %t", line, ok)
		}
	}
}
