package server

import "rankd/engine"

// forwarding returns the note that has another group track the reads among calls.
func (t *tracker) forwarding(string, []engine.Call) (note []byte) { return nil }

// forwarded is called once the replies of calls that another group has run are in the output.
func (t *tracker) forwarded(_ string, calls []engine.Call, _ []byte) {
	t.invalidateUntrackedReads(calls)
}
