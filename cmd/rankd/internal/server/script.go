package server

import (
	"context"
	"sync"
	"time"
)

const (
	errScriptKilled replyError = "ERR Script killed by user with SCRIPT KILL; it changed nothing"
	errScriptSlow   replyError = "ERR Script ran for longer than lua-time-limit; it changed nothing"
)

// runningScripts may be several, since those that only read run together.
type runningScripts struct {
	mu      sync.Mutex
	cancels map[context.Context]context.CancelCauseFunc
}

// StartScript implements engine.Host.
func (s *Server) StartScript() (_ context.Context, budgetBytes int, done func()) {
	settings, running := s.settings.Load(), &s.scripts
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

func scriptKill(c *client, _ [][]byte) error {
	if !c.server.scripts.kill() {
		return replyError("NOTBUSY No scripts in execution right now.")
	}
	c.out.OK()
	return nil
}

func scriptLoad(c *client, args [][]byte) error {
	sha, err := c.server.node.Engine().LoadScript(args[2])
	c.out.Text(sha)
	return err
}

func scriptExists(c *client, args [][]byte) error {
	c.out.Array(len(args[2:]))
	for _, sha := range args[2:] {
		c.out.Flag(c.server.node.Engine().HasScript(sha))
	}
	return nil
}

func scriptFlush(c *client, args [][]byte) error {
	if !isFlushMode(args[2:]) {
		return replyError("ERR SCRIPT FLUSH only support SYNC|ASYNC option")
	}
	c.server.node.Engine().FlushScripts()
	c.out.OK()
	return nil
}

func functionFlush(c *client, args [][]byte) error {
	if !isFlushMode(args[2:]) {
		return replyError("ERR FUNCTION FLUSH only supports SYNC|ASYNC option")
	}
	c.out.OK()
	return nil
}

func isFlushMode(args [][]byte) bool {
	return len(args) == 0 || len(args) == 1 && (is(args[0], "sync") || is(args[0], "async"))
}
