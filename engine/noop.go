package engine

import "rankd/engine/internal/command"

// Workers that poll an empty queue, and players who miss their best score, send writes that change nothing.
// A dry run can answer those without the log, but a write that does change something then runs twice.

// minNoOpEntries is how many entries in a row must have changed nothing before the next is expected not to.
const minNoOpEntries = 4

// ExpectsNoChange reports whether a request is worth a dry run although it has no script. That is so if
// it has only quick writes, and the latest entries have changed nothing.
func (e *Engine) ExpectsNoChange(request *Request) bool {
	if e.noOpEntries.Load() < minNoOpEntries {
		return false
	}
	const quickWrite = command.Write | command.Fast
	for i := range request.Calls {
		call := &request.Calls[i]
		definition := call.Command.definition
		if definition.Flags&(quickWrite|command.Blocks) != quickWrite || definition.MayBeLong(call.Args) {
			return false
		}
	}
	return true
}

// countNoOpEntry is called at the end of each entry.
func (e *Engine) countNoOpEntry() {
	if e.callHasChanged {
		e.noOpEntries.Store(0)
	} else {
		e.noOpEntries.Add(1)
	}
	e.callHasChanged = false
}
