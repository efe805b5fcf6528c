package engine

import "time"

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
	return blocking.definition.Blocking.Ready(&key)
}
