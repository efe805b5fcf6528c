package spread

import (
	"context"
	"errors"
	"math"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"rankd/engine"
	"rankd/engine/resp"
)

// loneGroup is an installation of one engine, with a hook on the calls of a copy.
type loneGroup struct {
	engine.SpreadLink // only the methods below are called

	engine *engine.Engine
	mu     sync.Mutex
	// beforeCopyCalls may answer the calls with an error instead.
	beforeCopyCalls func(calls []engine.Call) (failure string)
}

func (g *loneGroup) Run(request *engine.Request) {
	g.mu.Lock()
	defer g.mu.Unlock()
	batch := &engine.Batch{Time: 1000, Level: engine.NewestLevel, Requests: []*engine.Request{request}}
	g.engine.Prepare(batch, func() {})
	g.engine.Apply(batch)
}

func (g *loneGroup) Reach([]uint16) error { return nil }

func (g *loneGroup) Place(int) ([]uint16, error) { return []uint16{1, 2}, nil }

func (g *loneGroup) Survey([]byte) ([][]byte, error) { return nil, nil }

func (g *loneGroup) Copy(board []byte) error {
	return copyRows(context.Background(), g.engine, func(calls []engine.Call) (replies [][]byte) {
		failure := g.beforeCopyCalls(calls)
		for _, call := range calls {
			if failure != "" {
				replies = append(replies, []byte("-"+failure+"\r\n"))
			} else {
				replies = append(replies, g.send(call))
			}
		}
		return replies
	}, board)
}

func requestOf(call engine.Call) *engine.Request {
	return &engine.Request{Calls: []engine.Call{call}, Out: &resp.Writer{LimitBytes: math.MaxInt}}
}

func (g *loneGroup) send(call engine.Call) []byte {
	request := requestOf(call)
	g.Run(request)
	return request.Out.Buffer
}

func parseCall(line string) (call engine.Call) {
	for word := range strings.FieldsSeq(line) {
		call.Args = append(call.Args, []byte(word))
	}
	commands := engine.Commands()
	call.Command = commands[slices.IndexFunc(commands, func(c *engine.Command) bool { return c.Name == string(call.Args[0]) })]
	return call
}

func newLoneGroup(t *testing.T) *loneGroup {
	g := &loneGroup{engine: engine.New()}
	t.Cleanup(g.engine.Close)
	g.send(engine.StartGroupCall("installation", "g1", true, 0, 0))
	g.send(parseCall("lb.create b"))
	g.send(parseCall("zadd b 1 ada 2 bob"))
	return g
}

func (g *loneGroup) spreadOut() error {
	reply, err := engine.NewSpreadDriver(g.engine, g).Change(requestOf(parseCall("lb.alter b PARTS 2")))
	if err == nil && string(reply) != "+OK\r\n" {
		return errors.New(string(reply))
	}
	return err
}

func (g *loneGroup) isFrozen() bool { return g.engine.SpreadKeys()[0].Phase == engine.HeadFrozen }

func (g *loneGroup) rowsInParts() (rows int) {
	for _, key := range g.engine.SpreadKeys() {
		if key.Phase == engine.PartServing {
			rows += key.Rows
		}
	}
	return rows
}

func isStaging(calls []engine.Call) bool { return calls[0].Command.Name == "spread.stage" }

func TestSpreadCopyThawsWhileAGroupStalls(t *testing.T) {
	t.Parallel()
	g, hasStalled := newLoneGroup(t), false
	g.beforeCopyCalls = func(calls []engine.Call) string {
		if !isStaging(calls) || hasStalled || !g.isFrozen() {
			return ""
		}
		hasStalled = true
		for deadline := time.Now().Add(time.Minute); string(g.send(parseCall("zadd b 3 cy"))) != ":1\r\n"; time.Sleep(10 * time.Millisecond) {
			if time.Now().After(deadline) {
				t.Error("the board stays frozen")
				break
			}
		}
		return ""
	}
	if err := g.spreadOut(); err != nil || !hasStalled || g.rowsInParts() != 3 {
		t.Errorf("the spreading gives %v, and %d rows in the parts; want 3, after a stall (%v)", err, g.rowsInParts(), hasStalled)
	}
}

func TestSpreadCopyThatFailsLeavesTheBoardOrdinary(t *testing.T) {
	t.Parallel()
	for want, disturb := range map[string]func(*loneGroup) string{
		"OOM no room": func(g *loneGroup) string {
			if g.isFrozen() {
				return "OOM no room"
			}
			return ""
		},
		"CLUSTERDOWN g2": func(*loneGroup) string { return "CLUSTERDOWN g2" },
		"ERR the board was not spread, after 8 attempts: its season has ended": func(g *loneGroup) string {
			g.send(parseCall("lb.rotate b"))
			g.send(parseCall("zadd b 1 ada 2 bob"))
			return ""
		},
	} {
		g := newLoneGroup(t)
		g.beforeCopyCalls = func(calls []engine.Call) string {
			if !isStaging(calls) {
				return ""
			}
			return disturb(g)
		}
		if err := g.spreadOut(); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("the spreading gives %v, want %s", err, want)
		}
		if got := string(g.send(parseCall("zcard b"))); got != ":2\r\n" || len(g.engine.SpreadKeys()) > 0 {
			t.Errorf("after %s the board has %q rows, and these keys are left: %v", want, got, g.engine.SpreadKeys())
		}
	}
}
