package engine

import "testing"

var blockingLines = []string{"BZPOPMIN k 0", "BZPOPMAX k 0", "BZMPOP 0 1 k MIN"}

func TestABlockingCommandSaysWhetherAKeyCanServeIt(t *testing.T) {
	for _, line := range blockingLines {
		c := newClient(t, tinyLayout())
		blocking := c.request(parseLine(line)).Calls[0].Command
		expect := func(wantCalls int, wantOK bool) {
			t.Helper()
			if calls, ok := c.engine.Ready(blocking, 0, []byte("k")); calls != wantCalls || ok != wantOK {
				t.Errorf("%s: Ready gave %d and %t, want %d and %t", line, calls, ok, wantCalls, wantOK)
			}
		}
		expect(0, true)
		c.fill("k", 3)
		expect(3, true)
		c.runAll("SET k text")
		expect(0, false)
	}
}

func TestNothingReadyIsSetOnlyWhenTheClientShouldGoOnWaiting(t *testing.T) {
	for _, line := range blockingLines {
		for setup, want := range map[string]bool{"DEL k": true, "ZADD k 1 m": false, "SET k text": false} {
			for _, resp3 := range []bool{false, true} {
				c := newClient(t, tinyLayout())
				c.resp3 = resp3
				c.runAll(setup)
				request := c.request(parseLine(line))
				request.NothingReady = !want // An earlier attempt must leave no mark.
				c.send(request)
				if request.NothingReady != want {
					t.Errorf("%s; %s: NothingReady is %t", setup, line, request.NothingReady)
				}

				c.runAll(setup)
				request = c.request(parseLine(line))
				request.NothingReady = !want
				c.forward(request)
				if request.NothingReady != want {
					t.Errorf("%s; %s, forwarded: NothingReady is %t", setup, line, request.NothingReady)
				}
			}
		}
	}
}

// forward sends a write through the encoding that a follower and its leader use.
func (c *client) forward(request *Request) {
	c.t.Helper()
	received, err := ReadForwarded(c.engine.AppendForwarded(nil, request))
	if err != nil {
		c.t.Fatalf("ReadForwarded: %v", err)
	}
	c.apply(c.prepare(&Batch{Requests: []*Request{&received[0]}, Time: c.time}))
	if _, done, err := request.TakeAnswer(received[0].AppendAnswer(nil, true)); !done || err != nil {
		c.t.Fatalf("TakeAnswer gave %t and %v", done, err)
	}
}
