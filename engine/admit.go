package engine

import "slices"

// Applying an entry cannot fail for lack of memory, because every node has to reach the
// same result. So the leader estimates what each write needs, and refuses it before the log.

// lightBytes is the need of a batch that is not worth a wait for the entry before it.
// A write that cannot grow the data may always need this much, so that deletes go on.
const lightBytes = 8 << 20

// admit refuses the calls of a batch that do not fit in the work share.
func (e *Engine) admit(batch *Batch, view *dataView) {
	if !e.hasMemoryLimit() {
		return
	}
	needBytes, dependsOnData := 0, false
	for _, request := range batch.Requests {
		needBytes += request.EntryBytes() * entryCopies(batch, request)
		for i := range request.Calls {
			call := &request.Calls[i]
			needBytes, dependsOnData = needBytes+call.argumentsNeed(), dependsOnData || call.dependsOnData()
		}
	}
	if !dependsOnData && needBytes <= min(lightBytes, e.freeWorkBytes()) {
		return
	}
	view.open()
	e.releaseAdmitted() // An entry that failed has left its amount behind.
	plan := newEstimate(e)
	var planned *Request
	batch.refuseWhere(func(request *Request, call *Call) error {
		if request != planned {
			planned = request
			plan.selectDatabase(request.DB)
		}
		return plan.admit(call, entryCopies(batch, request), request.forwarded != nil)
	})
	e.memory.admittedBytes.Store(int64(plan.need.total()))
}

// entryCopies is how many copies of a request's entry a node may hold at once.
func entryCopies(batch *Batch, request *Request) int {
	copies := 2 // the entry as it was encoded, and as its parts are put together
	if batch.Level < partsLevel {
		copies = 6 // Pebble and each follower's link hold all of it too.
	}
	if request.forwarded != nil {
		copies++
	}
	return copies
}

// admit adds a call to the estimate, unless the total would not fit.
func (m *estimate) admit(call *Call, entryCopies int, isForwarded bool) error {
	before, db := m.need, m.db
	m.need.keep(callsBytes([]Call{*call})*entryCopies + call.argumentsNeed())
	m.follow(call)
	needBytes, replyBytes := m.need.total(), m.need.replyBytes+m.need.replyBytes/4
	if isForwarded {
		needBytes += replyBytes * forwardedReplyCopies
	}
	roomBytes := m.engine.freeWorkBytes()
	if call.flags()&enlarges == 0 {
		roomBytes = max(roomBytes, before.total()+lightBytes)
	}
	if call.flags()&Write == 0 || needBytes <= roomBytes && replyBytes <= max(lightBytes, m.engine.ClientMemoryBytes()) {
		return nil
	}
	m.need = before
	m.selectDatabase(db)
	return errNoMemory
}

// argumentsNeed bounds the memory that a call needs in proportion to its arguments:
// to be decoded on replay, and to store them.
func (c *Call) argumentsNeed() (needBytes int) {
	const (
		decodedArgBytes, decodedCallBytes = 24, 96
		storedArgBytes, newKeyBytes       = 24, 160
	)
	if c.Transaction != nil {
		for i := range c.Transaction.Calls {
			needBytes += c.Transaction.Calls[i].argumentsNeed()
		}
		return needBytes
	}
	needBytes = decodedCallBytes + len(c.Args)*decodedArgBytes
	if c.Command.Flags&Grows == 0 {
		return needBytes
	}
	keys := 1
	if c.Command.Keys.Step == 2 || c.Command.Keys.Paired {
		keys = len(c.Args) / 2
	}
	for _, arg := range c.Args[1:] {
		needBytes += storedArgBytes + len(arg) + len(arg)/8
	}
	return needBytes + keys*newKeyBytes + c.unpackingNeed()
}

// unpackingNeed is for an argument that is too long for a packed value, and so gives even a tiny one its large form.
func (c *Call) unpackingNeed() int {
	const maxPackedBytes, unpackedBytes = 64, 3 << 10
	if c.Command.Group != "string" && slices.ContainsFunc(c.Args[min(2, len(c.Args)):], func(arg []byte) bool { return len(arg) > maxPackedBytes }) {
		return unpackedBytes
	}
	return 0
}

// dependsOnData reports whether the call can need far more than argumentsNeed.
func (c *Call) dependsOnData() bool {
	if c.Transaction != nil {
		return slices.ContainsFunc(c.Transaction.Calls, func(inner Call) bool { return inner.dependsOnData() })
	}
	return c.Command.estimate != nil && len(c.Args) >= c.Command.estimateFromArgs
}

// checkTrialMemory is admit for one call of a script, which meets the data as it is by then.
func (x *execution) checkTrialMemory(call *Call) error {
	if !x.engine.hasMemoryLimit() || call.Command.Flags&Write == 0 {
		return nil
	}
	trial := x.rehearsal.trial
	if call.Command.Flags&Grows != 0 {
		// A trial counts the arguments once, and they are copied into the entry too.
		trial.HeldBytes += call.unpackingNeed()
		for _, arg := range call.Args {
			trial.HeldBytes += len(arg)
		}
	}
	if call.Command.Flags&enlarges != 0 && trial.HeldBytes >= x.engine.freeWorkBytes() {
		return errNoMemory
	}
	if !call.dependsOnData() {
		return nil
	}
	plan := newEstimate(x.engine)
	plan.db = x.db
	plan.follow(call)
	// The trial keeps what it has written and what that replaced.
	if needBytes := plan.need.total(); needBytes > lightBytes && needBytes+2*trial.HeldBytes > x.engine.freeWorkBytes() {
		return errNoMemory
	}
	return nil
}
