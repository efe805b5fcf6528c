package server

import (
	"rankd/cmd/rankd/internal/relay"
	"rankd/cmd/rankd/internal/tracking"
	"rankd/engine"
)

// tracker is a client's state of CLIENT TRACKING.
type tracker struct {
	owner  *handle
	caller engine.Caller // identifies the client in the tracking table, and in the changes that it makes
	trackingMode
	// These fields are for a batch that may read keys of other groups.
	registration registration
	ticket       relay.Ticket
}

// trackingMode is what CLIENT TRACKING and CLIENT CACHING have asked for.
type trackingMode struct {
	on, broadcast, optIn, optOut, noLoop bool
	groupOnly                            bool // the client is on the cluster port
	prefixes                             [][]byte
	prefixBytes                          int
	redirect                             *handle
	cachingChosen                        bool // CLIENT CACHING has reversed the default for one command
}

func (t *tracker) start(mode trackingMode) {
	t.trackingMode = mode
	// The table calls this on other goroutines, so it must not read the tracker.
	owner, redirect := t.owner, mode.redirect
	invalidate := func(keys [][]byte) { sendInvalidation(owner, redirect, keys) }
	owner.server.tracking.Start(t.caller, tracking.Options{Prefixes: mode.prefixes, NoLoop: mode.noLoop, GroupOnly: mode.groupOnly, Invalidate: invalidate})
}

func (t *tracker) stop() {
	if t.on {
		t.owner.server.tracking.Stop(t.caller)
		if server := t.owner.server; t.broadcast && server.isSharded() {
			server.relay.PrefixesChanged()
		}
		t.trackingMode = trackingMode{}
	}
}

func sendInvalidation(owner, redirect *handle, keys [][]byte) {
	switch {
	case redirect == nil:
		owner.mailbox.pushInvalidation(keys, false)
	case redirect.disconnected.Load():
		owner.mailbox.pushBrokenRedirect(redirect.id)
	default:
		redirect.mailbox.pushInvalidation(keys, true)
	}
}

func (t *tracker) wantsReads() bool { return t.on && !t.broadcast && t.optIn == t.cachingChosen }

// isTrackedRead leaves out WATCH, and a script, whose calls count on their own.
func isTrackedRead(command *engine.Command) bool {
	return command.Flags&(engine.ReadOnly|engine.NoScript) == engine.ReadOnly
}

// trackRead is called under the engine's lock, so no write can apply between the read and its record.
func (t *tracker) trackRead(call *engine.Call) {
	if t.wantsReads() && isTrackedRead(call.Command) {
		keys, _ := call.Command.KeysOf(call.Args)
		t.owner.server.tracking.Remember(t.caller, keys)
	}
}

// invalidateUntrackedReads invalidates the keys that calls have read without being tracked. That
// happens when they ran on the leader, or before a CLIENT command of their own transaction. It
// must be called after their replies have been written.
func (t *tracker) invalidateUntrackedReads(calls []engine.Call) {
	if !t.on || t.broadcast {
		return
	}
	for _, call := range calls {
		if call.Transaction != nil {
			t.invalidateUntrackedReads(call.Transaction.Calls)
		} else if t.mayRead(call.Command) {
			keys, _ := call.Command.KeysOf(call.Args)
			for _, key := range keys {
				sendInvalidation(t.owner, t.redirect, [][]byte{key})
			}
		}
	}
}

func (t *tracker) mayRead(command *engine.Command) bool {
	return command.Flags&engine.ReadOnly != 0 || t.runsScript(command)
}

func (t *tracker) runsScript(command *engine.Command) bool {
	return command.Index >= 0 && t.owner.server.Commands.byIndex[command.Index].Has(RunsScript)
}

// redirectID is -1 while tracking is off, and 0 if the invalidations are not redirected.
func (t *tracker) redirectID() int {
	switch {
	case !t.on:
		return -1
	case t.redirect == nil:
		return 0
	}
	return t.redirect.id
}
