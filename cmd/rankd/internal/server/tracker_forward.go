package server

import "rankd/engine"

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
	if t.registration == registered || t.groupOnly || !t.wantsReads() || !s.isSharded() {
		return false
	}
	if t.registration == unregistered {
		t.registration = registering
		var keys [][]byte
		for i := range c.batch.request.Calls {
			keys = t.appendReadKeys(keys, &c.batch.request.Calls[i])
		}
		if confirmation := s.relay.Track(keys); len(confirmation) > 0 {
			c.task = confirmation.Wait
			return true
		}
	}
	t.registration, t.ticket = registered, s.relay.Ticket()
	return false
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
		keys = append(keys, more...)
	}
	return keys
}

// forwarded is called once the reply of a call that another group has run is in the output.
func (t *tracker) forwarded(group string, call *engine.Call) {
	if !t.wantsReads() {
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
