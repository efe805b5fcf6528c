package server

import (
	"bytes"
	"slices"

	"rankd/cmd/rankd/internal/relay"
	"rankd/engine"
)

// registration says how far the keys of the running batch have been registered with other groups.
type registration uint8

const (
	unregistered registration = iota
	registering
	registered
)

// registerReads must precede each run of a batch while tracking is on. It returns true if the batch has to wait first.
func (c *Client) registerReads() (waits bool) {
	t, s := &c.session.tracker, c.server
	if t.registration == registered || !t.wantsForwardedReads() || !s.isSharded() {
		return false
	}
	if t.registration == unregistered {
		t.registration = registering
		var keys [][]byte
		for i := range c.batch.request.Calls {
			keys = t.appendReadKeys(keys, &c.batch.request.Calls[i])
		}
		if confirmation := t.register(keys); len(confirmation) > 0 {
			c.task = confirmation.Wait
			return true
		}
	}
	t.registration, t.ticket = registered, s.relay.Ticket()
	return false
}

// wantsForwardedReads includes a client with prefixes on the cluster port. It hears only of this
// group's changes, so it would never learn that the other parts of a spread board have changed.
func (t *tracker) wantsForwardedReads() bool { return t.wantsReads() || t.broadcast && t.groupOnly }

// register leaves out the ordinary keys on the cluster port, where only reads of spread boards are forwarded.
func (t *tracker) register(keys [][]byte) (confirmation relay.Confirmation) {
	s, ordinary := t.owner.server, keys[:0]
	for _, key := range slices.CompactFunc(keys, bytes.Equal) {
		if layout := s.Router.Layout(key); layout != nil {
			confirmation = append(confirmation, s.relay.TrackParts(key, layout)...)
		} else if !t.groupOnly {
			ordinary = append(ordinary, key)
		}
	}
	if len(ordinary) > 0 {
		confirmation = append(confirmation, s.relay.Track(ordinary)...)
	}
	return confirmation
}

// endBatch must follow the last reply of a batch.
func (t *tracker) endBatch() { t.registration, t.ticket = unregistered, 0 }

// appendReadKeys takes all keys of a script, because only the other group learns which of them it reads.
func (t *tracker) appendReadKeys(keys [][]byte, call *engine.Call) [][]byte {
	if call.Transaction != nil {
		for i := range call.Transaction.Calls {
			keys = t.appendReadKeys(keys, &call.Transaction.Calls[i])
		}
	} else if isTrackedRead(call.Command) || t.runsScript(call.Command) {
		more, _ := call.Command.KeysOf(call.Args)
		for _, key := range more {
			if !t.broadcast || slices.ContainsFunc(t.prefixes, func(prefix []byte) bool { return bytes.HasPrefix(key, prefix) }) {
				keys = append(keys, key)
			}
		}
	}
	return keys
}

// forwarded is called once the reply of a call that another group has run is in the output.
// For a spread board it is called for each group that has taken part, which may be this node's own.
func (t *tracker) forwarded(group string, call *engine.Call) {
	if !t.wantsForwardedReads() {
		return
	}
	s, keys := t.owner.server, t.appendReadKeys(nil, call)
	// A change that is reported after this point finds the reader in the table, and an earlier one has ended the registration.
	s.tracking.Remember(t.caller, keys)
	for _, key := range keys {
		if !s.relay.IsTracked(group, key, t.ticket) {
			s.tracking.Forget(t.caller, [][]byte{key})
			sendInvalidation(t.owner, t.redirect, [][]byte{key})
		}
	}
}
