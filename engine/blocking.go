package engine

import (
	"time"

	"rankd/engine/internal/command"
	"rankd/engine/internal/value/sets"
)

// A blocking command never waits inside the engine. The server keeps the waiting clients,
// and runs a client's call when Ready says that one of its keys can serve it. If another
// write takes the data first, the request comes back with NothingReady set.

// Wait returns the keys that a call with the flag Blocks waits for, and its timeout. A
// timeout of 0 is none. An error is the reply to send.
func (c *Call) Wait() (keys [][]byte, timeout time.Duration, err error) {
	return c.Command.definition.Blocking.Parse(c.Args)
}

// Ready returns the most calls of a blocking command that a key can serve now. It returns
// false if the key has the wrong type for the command.
func (e *Engine) Ready(blocking *Command, db int, name []byte) (calls int, ok bool) {
	e.mu.RLock()
	defer e.mu.RUnlock()
	key := e.space.Find(db, name)
	calls, ok = blocking.definition.Blocking.Ready(&key)
	if ok && sets.Config(&key).Spread.IsSpreadHead() {
		return 1, true // The head never gets a member, so the call must run and be refused.
	}
	return calls, ok
}

// MayWait reports whether a call with the flag Blocks has to go through the steps of a wait. XREAD without BLOCK need not.
func (c *Call) MayWait() bool {
	streams := c.Command.definition.Blocking.Streams
	return streams == nil || streams.MayWait(c.Args)
}

// StreamWait is what a call of XREAD or XREADGROUP waits for in one stream. For such a call, StreamReady
// takes the place of Ready. Equal waits get equal answers.
type StreamWait struct{ wait command.StreamWait }

// Group returns the consumer group whose entries the call takes. It returns false for a call that only reads.
func (w StreamWait) Group() (name string, ok bool) { return w.wait.Group() }

// StartStreamWait takes a call for which MayWait is true. It returns a wait for each of the call's keys, or nil if
// they are not streams, and the most entries that the call takes from one. It replaces each ID $ with the stream's last ID.
func (e *Engine) StartStreamWait(db int, call *Call) (waits []StreamWait, count int) {
	streams := call.Command.definition.Blocking.Streams
	if streams == nil {
		return nil, 0
	}
	e.mu.RLock()
	defer e.mu.RUnlock()
	started, count := streams.StartWait(e.space, db, call.Args)
	for _, wait := range started {
		waits = append(waits, StreamWait{wait})
	}
	return waits, count
}

// StreamReady counts the entries that a key has for a wait at the log time, and may stop at limit. If a pending
// entry becomes claimable later, dueAt is that time in Unix milliseconds, and else 0.
func (e *Engine) StreamReady(w StreamWait, db int, name []byte, limit int) (entries, dueAt int) {
	e.mu.RLock()
	defer e.mu.RUnlock()
	if e.restoring {
		return 0, 0 // The host is told when the restore has ended.
	}
	key := e.space.Find(db, name)
	return w.wait.Ready(&key, e.space.Time(), limit)
}
