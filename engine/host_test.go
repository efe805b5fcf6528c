package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
)

var errKilled = errors.New("ERR the script was killed")

// fakeHost notes what it hears. Looking up its command KILL ends the running
// script's context, so that tests need no timer.
type fakeHost struct {
	noHost
	heard       []string
	budgetBytes int
	cancel      context.CancelCauseFunc
}

func (c *client) attachHost() *fakeHost {
	h := &fakeHost{budgetBytes: 64 << 20}
	c.engine.SetHost(h)
	return h
}

func (h *fakeHost) KeyChanged(db int, name []byte, _ Caller) {
	h.heard = append(h.heard, fmt.Sprintf("%d:%s", db, name))
}

func (h *fakeHost) Flushed() { h.heard = append(h.heard, "flush") }

func (h *fakeHost) Publish(channel, message []byte) int {
	h.heard = append(h.heard, fmt.Sprintf("%s<%s", channel, message))
	return h.Audience(channel)
}

func (h *fakeHost) Audience([]byte) int { return 3 }

func (h *fakeHost) StartScript() (ctx context.Context, budgetBytes int, done func()) {
	ctx, h.cancel = context.WithCancelCause(context.Background())
	return ctx, h.budgetBytes, func() { h.cancel(nil) }
}

func (h *fakeHost) Runs(name []byte) bool {
	if string(name) == "KILL" {
		h.cancel(errKilled)
	}
	return false
}

// expectHeard checks the calls that the host has recorded, and clears them.
func (h *fakeHost) expectHeard(t failer, want string) {
	t.Helper()
	if got := strings.Join(slices.Compact(h.heard), " "); got != want {
		t.Fatalf("the host heard %q, want %q", got, want)
	}
	h.heard = nil
}

func TestHostHearsOfEveryChange(t *testing.T) {
	c := newClient(t, tinyLayout())
	h := c.attachHost()
	for _, step := range [][2]string{
		{"SADD a 1 2 3", "0:a"}, {"SADD a 1; DEL b", ""}, {"RENAME a b", "0:a 0:b"}, {"MOVE b 1", "0:b 1:b"},
		{"SET due 1 PX 5", "0:due"}, {"FLUSHDB", "flush"}, {"SET due 1 PX 5", "0:due"},
	} {
		c.runAll(step[0])
		h.expectHeard(t, step[1])
	}
	c.advance(6)
	h.expectHeard(t, "0:due")
	c.restore(c.save(100))
	h.expectHeard(t, "flush")
}

func TestMessageIsDeliveredOnceAndOnlyOnApply(t *testing.T) {
	c, follower := newClient(t, tinyLayout()), newClient(t, tinyLayout())
	h, followerHost := c.attachHost(), follower.attachHost()
	request := c.request(asScript(parseLines("PUBLISH news 1; SET k 1; PUBLISH news 2")), parseLine("PUBLISH news 3"))
	effects := c.dryRun(request)
	if got := fmt.Sprint(decodeReplies(request.Out.Buffer)); got != "[[3 +OK 3] 3]" {
		t.Errorf("got %s", got)
	}
	h.expectHeard(t, "")
	c.apply(effects)
	c.exec(parseLine("PUBLISH news 4"))
	c.call(asScript(parseLines("PUBLISH news 5"))...)
	c.runAll("WATCH k; DEL k")
	c.exec(parseLine("PUBLISH news aborted"))
	c.call("EVAL", "redis.call('PUBLISH', 'news', 'killed') "+killSelf, "0")
	follower.replay(c.log...)
	for _, h := range []*fakeHost{h, followerHost} {
		if got := strings.Join(h.heard, " "); got != "news<1 0:k news<2 news<3 news<4 news<5 0:k" {
			t.Errorf("the host heard %q", got)
		}
	}
}
