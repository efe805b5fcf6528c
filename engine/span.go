package engine

import "rankd/engine/internal/command"

// Span is the run of a request's calls [From, To) that goes into the log next.
type Span struct {
	From, To int
	// CopiedBytes is about the most that the span's calls copy from key to key.
	CopiedBytes int
	// Scripted says that the span must go through DryRunScripts.
	Scripted bool
	// MayBeLong says that the span must be checked with FirstLongWrite.
	MayBeLong bool
}

// NextSpan returns the span that starts at the request's first write. If there is no
// write, From and To are the number of calls.
//
// A span is applied under one lock and with one check of memory, so it ends before a slow
// read and after much copying. It includes quick reads between its writes, so that a mixed
// pipeline needs only one sync.
func (e *Engine) NextSpan(request *Request) Span {
	// The number of copies is bounded too, because the sizes of the keys do not show what earlier calls will add.
	const maxCopiedBytes, maxCopies = 1 << 20, 16
	calls, copies, hasSlow := request.Calls, 0, false
	span := Span{From: len(calls), To: len(calls)}
	writes := command.Write | command.LogsEffects | command.Upkeep
	if request.LogsMessages {
		writes |= command.Publishes
	}
	for i := range calls {
		if i > span.From && calls[i-1].selectsUnlessAborted() { // The check of memory has to know each call's database.
			break
		}
		flags := calls[i].flags()
		if flags&writes == 0 {
			if flags&command.Fast == 0 && i > span.From {
				break
			}
			continue
		}
		// A dry run must be able to undo every call in it. A script's undo log has a bound, but a
		// slow command's has none, so the two never share a span.
		isScript := flags&command.LogsEffects != 0
		isSlow := !isScript && flags&command.Fast == 0
		if isScript && hasSlow || isSlow && span.Scripted {
			break
		}
		span.Scripted = span.Scripted || isScript
		span.MayBeLong = span.MayBeLong || calls[i].Command.definition.MayBeLong(calls[i].Args)
		hasSlow = hasSlow || isSlow
		span.From, span.To = min(span.From, i), i+1
		if flags&command.Copies == 0 {
			continue
		}
		calls[i].each(func(call *Call) { span.CopiedBytes += e.copiedBytes(request.DB, call) })
		copies++
		if copies == maxCopies || span.CopiedBytes > maxCopiedBytes {
			break
		}
	}
	return span
}

// Copies reports whether a call may copy from key to key. Only then does NextSpan take the engine's lock.
func (r *Request) Copies() bool { return anyHasFlags(r.Calls, command.Copies) }

// selectsUnlessAborted reports whether the call is a transaction with watches and a SELECT. Such a
// transaction may abort, so the database of the later calls is unknown until it has run.
func (c *Call) selectsUnlessAborted() bool {
	t := c.Transaction
	return t != nil && t.watches.Len() > 0 && t.flags&command.Selects != 0
}

func (e *Engine) copiedBytes(db int, call *Call) (sizeBytes int) {
	definition := call.Command.definition
	if definition.Flags&command.Copies == 0 {
		return 0
	}
	if definition.CopiedBytes != nil {
		return definition.CopiedBytes(call.Args)
	}
	names, _ := definition.KeysOf(call.Args)
	e.mu.RLock()
	defer e.mu.RUnlock()
	for _, name := range names {
		key := e.space.Find(db, name)
		sizeBytes += key.SizeBytes()
	}
	return sizeBytes
}
