package server

import (
	"context"
	"sync"
	"time"

	"rankd/cmd/rankd/internal/reply"
	"rankd/engine/resp"
)

const (
	errScriptKilled reply.Error = "ERR Script killed by user with SCRIPT KILL; it changed nothing"
	errScriptSlow   reply.Error = "ERR Script ran for longer than lua-time-limit; it changed nothing"
)

// runningScripts can hold several scripts, since those that only read run concurrently.
type runningScripts struct {
	mu      sync.Mutex
	cancels map[context.Context]context.CancelCauseFunc
}

// StartScript implements engine.Host.
func (s *Server) StartScript() (_ context.Context, budgetBytes int, done func()) {
	settings, running := s.Settings(), &s.scripts
	ctx, cancel := context.WithCancelCause(context.Background())
	timer := time.AfterFunc(time.Duration(settings.ScriptMilliseconds)*time.Millisecond, func() { cancel(errScriptSlow) })
	running.mu.Lock()
	defer running.mu.Unlock()
	if running.cancels == nil {
		running.cancels = map[context.Context]context.CancelCauseFunc{}
	}
	running.cancels[ctx] = cancel
	return ctx, settings.ScriptBytes, func() {
		timer.Stop()
		running.mu.Lock()
		defer running.mu.Unlock()
		delete(running.cancels, ctx)
	}
}

func (r *runningScripts) kill() (killed bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, cancel := range r.cancels {
		cancel(errScriptKilled)
	}
	return len(r.cancels) > 0
}

func scriptKill(c *Client, _ [][]byte) error {
	if !c.server.scripts.kill() {
		return reply.Error("NOTBUSY No scripts in execution right now.")
	}
	c.out.OK()
	return nil
}

func scriptLoad(c *Client, args [][]byte) error {
	sha, err := c.server.node.Engine().LoadScript(args[2])
	c.out.Text(sha)
	return err
}

// scriptLoadEarly caches a script as soon as it is queued, since an EVALSHA later in the transaction needs it.
func scriptLoadEarly(c *Client, args [][]byte) {
	_, _ = c.server.node.Engine().LoadScript(args[2]) // EXEC loads it again, and reports any error.
}

func scriptExists(c *Client, args [][]byte) error {
	c.out.Array(len(args[2:]))
	for _, sha := range args[2:] {
		c.out.Flag(c.server.node.Engine().HasScript(sha))
	}
	return nil
}

func scriptFlush(c *Client, args [][]byte) error {
	if !isFlushMode(args[2:]) {
		return reply.Error("ERR SCRIPT FLUSH only support SYNC|ASYNC option")
	}
	c.server.node.Engine().FlushScripts()
	c.out.OK()
	return nil
}

func functionFlush(c *Client, args [][]byte) error {
	if !isFlushMode(args[2:]) {
		return reply.Error("ERR FUNCTION FLUSH only supports SYNC|ASYNC option")
	}
	c.out.OK()
	return nil
}

func isFlushMode(args [][]byte) bool {
	return len(args) == 0 || len(args) == 1 && (resp.Is(args[0], "sync") || resp.Is(args[0], "async"))
}
