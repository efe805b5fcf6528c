package engine

import "slices"

// Span is the run of calls [From, To) that goes into the log next.
type Span struct {
	From, To int
	// CopiedBytes is about the most that its calls copy from key to key.
	CopiedBytes int
	// Scripted says that it must go through Rehearse.
	Scripted bool
}

// NextSpan starts at the first write. Without one, From and To are len(calls).
//
// A span is applied under one lock and with one check of memory, so it ends
// before a slow read and after much copying. Quick reads between writes ride
// along, so that a mixed pipeline needs one sync.
func (e *Engine) NextSpan(request *Request) Span {
	// The count is bounded too, since a size misses what earlier calls will do.
	const maxCopiedBytes, maxCopies = 1 << 20, 16
	calls, copies, hasSlow := request.Calls, 0, false
	span := Span{From: len(calls), To: len(calls)}
	writes := Write | rehearsed
	if request.LogsMessages {
		writes |= publishes
	}
	for i, call := range calls {
		if i > span.From && calls[i-1].maySelect() { // The check of memory has to know each call's database.
			break
		}
		flags := call.flags()
		if flags&writes == 0 {
			if flags&Fast == 0 && i > span.From {
				break
			}
			continue
		}
		// A trial has to be able to undo all that shares it, and only a script's share is bounded.
		isScript := flags&rehearsed != 0
		isSlow := !isScript && flags&Fast == 0
		if isScript && hasSlow || isSlow && span.Scripted {
			break
		}
		span.Scripted, hasSlow = span.Scripted || isScript, hasSlow || isSlow
		if span.From, span.To = min(span.From, i), i+1; flags&copying == 0 {
			continue
		}
		span.CopiedBytes += e.keyBytes(request.DB, call)
		if copies++; copies == maxCopies || span.CopiedBytes > maxCopiedBytes {
			break
		}
	}
	return span
}

// maySelect reports whether it depends on watches which database the call leaves selected.
func (c *Call) maySelect() bool {
	t := c.Transaction
	return t != nil && t.watches.Len() > 0 && slices.ContainsFunc(t.Calls, func(inner Call) bool { return inner.Command.Name == "select" })
}

func (e *Engine) keyBytes(db int, call Call) (sizeBytes int) {
	if call.Transaction != nil {
		for _, inner := range call.Transaction.Calls {
			if inner.Command.Flags&copying != 0 {
				sizeBytes += e.keyBytes(db, inner)
			}
		}
		return sizeBytes
	}
	if call.Command.Name == "setrange" { // It fills the gap up to its offset.
		offset, _ := parseInt(call.Args[2])
		return min(max(offset, 0), maxStringBytes)
	}
	names, _ := call.Command.KeysOf(call.Args)
	e.mu.RLock()
	defer e.mu.RUnlock()
	for _, name := range names {
		key := e.space.Find(db, name)
		sizeBytes += key.SizeBytes()
	}
	return sizeBytes
}
