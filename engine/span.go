package engine

// Span is the run of calls [From, To) that goes into the log next.
type Span struct {
	From, To int
	// CopiedBytes is about the most that its calls copy from key to key.
	CopiedBytes int
}

// NextSpan starts at the first write. Without one, From and To are len(calls).
//
// A span is applied under one lock and with one check of memory, so it ends
// before a slow read and after much copying. Quick reads between writes ride
// along, so that a mixed pipeline needs one sync.
func (e *Engine) NextSpan(request *Request) Span {
	// The count is bounded too, since a size misses what earlier calls will do.
	const maxCopiedBytes, maxCopies = 1 << 20, 16
	calls, copies := request.Calls, 0
	span := Span{From: len(calls), To: len(calls)}
	for i, call := range calls {
		flags := call.Command.Flags
		if flags&Write == 0 {
			if flags&Fast == 0 && i > span.From {
				break
			}
			continue
		}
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

func (e *Engine) keyBytes(db int, call Call) (sizeBytes int) {
	names, _ := call.Command.KeysOf(call.Args)
	e.mu.RLock()
	defer e.mu.RUnlock()
	for _, name := range names {
		key := e.space.Find(db, name)
		sizeBytes += key.Board().SizeBytes()
	}
	return sizeBytes
}
