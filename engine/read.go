package engine

import "slices"

// enoughReplyBytes is the output after which a run of reads stops, so that a pipeline of long
// replies neither piles up nor blocks writers.
const enoughReplyBytes = 64 << 10

// Read answers calls that do not write, from the first on, and returns how many.
// It stops early once there is enough output to send.
//
// Keys expire by the log time only, so that an expired key can never come back. Read
// stops at a call that meets a key whose deadline lies between the log time and now,
// in Unix milliseconds. If that is the first call, Read returns 0, and the caller must
// log an entry before it tries again.
func (e *Engine) Read(request *Request, now int) (answered int) {
	// Calls that read no data, such as PING, take no lock. They are answered even while a script runs.
	locks := request.Reads()
	if locks {
		e.mu.RLock()
		defer e.mu.RUnlock()
	}
	answered, _ = e.read(request, now, locks)
	return answered
}

// TryRead is Read for a caller that serves other clients too. It never waits for the engine's
// lock, and it stops before a call that could take long or whose reply is large. It returns
// false if that keeps it from answering the first call. The caller must then use Read.
func (e *Engine) TryRead(request *Request, now int) (answered int, ok bool) {
	calls, out, limitBytes := request.Calls, request.Out, request.Out.LimitBytes
	brief := calls
	if i := slices.IndexFunc(calls, mayTakeLong); i >= 0 {
		brief = calls[:i]
	}
	if len(brief) == 0 {
		return 0, false
	}
	locks := request.Reads()
	if locks {
		if !e.mu.TryRLock() {
			return 0, false
		}
		defer e.mu.RUnlock()
	}
	request.Calls, request.stopsAtOverflow = brief, true
	out.LimitBytes = min(limitBytes, len(out.Buffer)+2*enoughReplyBytes)
	answered, overflowed := e.read(request, now, locks)
	request.Calls, request.stopsAtOverflow, out.LimitBytes = calls, false, limitBytes
	return answered, answered > 0 || !overflowed
}

func mayTakeLong(call Call) bool { return !call.Command.definition.IsBrief }

// read must be called with the shared lock if readsData is set.
func (e *Engine) read(request *Request, now int, readsData bool) (answered int, overflowed bool) {
	x := e.readers.Get().(*executor)
	defer e.readers.Put(x)
	x.level = e.Level()
	if e.isOutdated(request.User) {
		e.recheck(request)
	}
	if readsData {
		e.refusePartialTransactions(request)
		if e.restoring {
			request.Decline(Loading)
			return len(request.Calls), false
		}
		x.ctx.Space, x.ctx.Now = e.space, max(now, e.space.Time())
		x.prefetch(request.DB, request.Calls)
	}
	answered = x.run(request, len(request.Out.Buffer)+enoughReplyBytes)
	x.ctx.Space = nil
	return answered, x.stoppedAtOverflow
}
