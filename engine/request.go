package engine

import (
	"errors"

	"rankd/engine/internal/command"
	"rankd/engine/resp"
)

// Request is a run of calls from one client, to be answered in order.
type Request struct {
	DB      int // SELECT changes it
	Calls   []Call
	Out     *resp.Writer
	Caller  Caller // may be nil
	User    User
	Stream  Stream  // may be nil, and a long reply is then built whole
	Watches Watches // WATCH adds to them
	// LogsMessages sends PUBLISH through the log, so that it reaches every node.
	LogsMessages bool
	// Declined holds the error of the last Decline, until the caller clears it.
	Declined string
	// NothingReady says that a blocking call found nothing to take, so its client should go on
	// waiting. It is meant for a request of one such call, and each attempt sets it anew.
	NothingReady bool
	// Unserved lists, in order, the calls of the latest run that did nothing because the group does not serve their slot.
	Unserved []Unserved
	// GroupOnly says that the client knows that a command without keys covers only this group's keys.
	GroupOnly bool
	// KeepsOutput has a long reply built whole although there is a Stream, because it must wait for its turn.
	KeepsOutput bool

	behind    []command.KeyName // the keys for which a read waits
	isEffects bool              // the calls are the effects of a dry run, which has already reported them to the Caller
	forwarded *forwarding       // nil unless the request came from Receive
	// stopsAtOverflow leaves a call unanswered if its reply is too large, where otherwise it would get an error.
	stopsAtOverflow bool
}

// Caller is told of a request's calls as they run. The engine is locked meanwhile.
type Caller interface {
	// Starting is called before each run of calls.
	Starting()
	// Ran is called after each call. The calls inside a transaction or a script are
	// nested, and are reported before the transaction or script itself.
	Ran(call *Call, err error, nested bool)
	// RanElsewhere replaces Starting and Ran for calls that were forwarded to the leader.
	RanElsewhere(calls []Call)
}

// Reads reports whether any of the calls looks at data.
func (r *Request) Reads() bool { return anyHasFlags(r.Calls, command.ReadOnly) }

// mayStream reports whether the output may leave before the run has ended. The stand-in
// for an unserved call's reply must stay there, so that the real reply can replace it.
func (r *Request) mayStream() bool { return r.Stream != nil && !r.KeepsOutput && len(r.Unserved) == 0 }

// Refuse replaces with an error each call that has any of the flags.
func (r *Request) Refuse(flags Flags, message string) {
	refused := command.Flags(flags)
	if flags&Write != 0 {
		refused |= command.LogsEffects
	}
	for i := range r.Calls {
		if call := &r.Calls[i]; call.flags()&refused != 0 {
			call.refuse(message)
		}
	}
}

// Fail answers the calls with an error. SELECT and ECHO still run, because the rest of a
// client's pipeline depends on them.
func (r *Request) Fail(message string) { r.fail(message, false) }

// Decline is like Fail, for calls that were certainly not done. It aborts a transaction
// with watches instead of failing it. The watches are used up, so a client that retried
// the transaction would run it without them.
func (r *Request) Decline(message string) {
	r.Declined = message
	r.fail(message, true)
}

func (r *Request) fail(message string, abortsWatched bool) {
	x := executor{ctx: command.Context{DB: r.DB, Out: r.Out}}
	for i := range r.Calls {
		switch call := &r.Calls[i]; {
		case call.Command.definition.SurvivesFailure:
			_ = x.answer(call) // The error is in the reply.
		case abortsWatched && call.Transaction != nil && call.Transaction.watches.Len() > 0:
			r.Out.NullArray()
		default:
			r.Out.Error(message)
			r.reportRefusal(message)
		}
	}
	r.DB = x.ctx.DB
	r.NothingReady, r.Unserved = false, r.Unserved[:0]
	r.forgetGaps()
}

// reportRefusal lets the caller count the error of a call that never ran.
func (r *Request) reportRefusal(message string) {
	if r.Caller != nil {
		refusal := Refusal(message)
		r.Caller.Ran(&refusal, errors.New(message), false)
	}
}

// forgetGaps clears the gaps that a dry run has noted in the request's transactions.
func (r *Request) forgetGaps() {
	for _, call := range r.Calls {
		if call.Transaction != nil {
			call.Transaction.Gaps = nil
		}
	}
}
