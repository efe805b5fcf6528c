package router

import (
	"bytes"
	"slices"

	"rankd/cmd/rankd/internal/budget"
	"rankd/cmd/rankd/internal/groups"
	"rankd/engine"
	"rankd/raftfsm"
)

// Request is a request whose calls may belong to any group. A client keeps one and reuses it. Once some of
// its calls have been answered, the caller must submit the rest before any others, or drop the request.
type Request struct {
	raftfsm.Request
	// Redirect is set for a client of the cluster port, whose calls are never forwarded. It
	// returns the error that sends the client to a group's leader, and must not block.
	Redirect func(slot int, group string) string
	Observer Observer        // may be nil
	Account  *budget.Account // pays for calls and replies on their way; may be nil
	// Ordered has calls take effect in their order even if their slots differ.
	Ordered bool
	// IsPipeline says that the calls come from a client that may repeat them all if the first reply is an error
	// that invites a retry. Only such a reply sets Declined then. The caller must call EndPipeline between pipelines.
	IsPipeline bool
	// Verbatim sends each call to the group that serves its first key, even if that key is a spread board. What
	// stands in for a reply there is the call's reply, unless it says that the key's slot has moved.
	Verbatim bool

	plan *plan // is nil unless calls are on their way, or replies wait for their turn
	// directCalls counts the calls that are known to belong to this group. It is 0 or the number of all calls.
	directCalls  int
	reign        uint64 // of the leader that has answered, if the address asked for it
	usersVersion int    // is the highest that a group has named as newer than the request's

	hasReplied bool // a call of this pipeline has been answered
	// refusals has the error for each slot for which a call of this pipeline was not done. Later calls for
	// such a slot get the same error, so that the client can repeat them in their order.
	refusals map[int]string
	// boardRefusals is the same for spread boards, by name.
	boardRefusals map[string]boardRefusal

	wroteHere   bool
	wroteGroups []string
}

// Observer takes the place of a request's Caller for the calls that this node does not run. Its
// methods are called by whoever has the request, and must not block.
type Observer interface {
	// Forwarded is called once the reply to a call, or to a piece of one, that another group has run is in the output.
	Forwarded(group string, call *engine.Call)
	// Answered is called once for each call. The failure is empty unless the reply is an error.
	Answered(call *engine.Call, failure string)
}

// EndPipeline says that the client has had all of its replies.
func (r *Request) EndPipeline() {
	r.Declined, r.hasReplied, r.refusals, r.boardRefusals = "", false, nil, nil
}

// HoldsReplies reports whether calls have run whose replies are not in the output yet.
func (r *Request) HoldsReplies() bool { return r.plan != nil }

// IsLaterPiece reports whether a call stands for a key, other than the first, of a call that has been split.
func (r *Request) IsLaterPiece(call *engine.Call) bool {
	return r.plan != nil && r.plan.router.isLaterPiece(call)
}

// WrittenGroups names the other groups that the client has sent writes to, and says whether it has sent any to this one.
func (r *Request) WrittenGroups() (others []string, own bool) { return r.wroteGroups, r.wroteHere }

// ForgetWrites makes WrittenGroups cover only the writes from now on.
func (r *Request) ForgetWrites() { r.wroteGroups, r.wroteHere = nil, false }

func (r *Request) noteWriteTo(group *groups.Group) {
	if group.IsLocal {
		r.wroteHere = true
	} else if !slices.Contains(r.wroteGroups, group.Name) {
		r.wroteGroups = append(r.wroteGroups, group.Name)
	}
}

func (r *Request) isOnClusterPort() bool { return r.Redirect != nil }

func (r *Request) noteRefusal(slot int, message string) {
	if !r.IsPipeline || slot < 0 {
		return
	}
	if r.refusals == nil {
		r.refusals = map[int]string{}
	}
	r.refusals[slot] = message
}

// decline answers one call that was certainly not done.
func (r *Request) decline(call *engine.Call, message string) {
	one := engine.Request{Out: r.Out, Calls: []engine.Call{*call}}
	one.Decline(message)
	if !r.IsPipeline {
		r.Declined = message
	}
}

// retryCodes start the errors after which clients send a command again by themselves.
var retryCodes = [...]string{"-TRYAGAIN ", "-CLUSTERDOWN ", "-LOADING ", "-MASTERDOWN "}

func invitesRetry(reply []byte) bool {
	return isError(reply) && slices.ContainsFunc(retryCodes[:], func(code string) bool { return bytes.HasPrefix(reply, []byte(code)) })
}

// guardFirstReply keeps a client from repeating writes. It takes the offset of the pipeline's first reply, which
// ends the output. If that reply invites a retry, no write of the pipeline may be done. So it either gets a code
// that invites none, or the writes that have yet to arrive are declined.
func (r *Request) guardFirstReply(start int, writesFollow func() bool) {
	reply := r.Out.Buffer[start:]
	if !invitesRetry(reply) {
		return
	}
	message := errorText(reply)
	if r.isOnClusterPort() || !writesFollow() {
		r.Declined = message
		return
	}
	r.Out.Rewind(start)
	r.Out.Error(notDoneCode + message)
}

func anyWrites(calls []engine.Call) bool {
	return slices.ContainsFunc(calls, func(call engine.Call) bool { return call.MayWrite() })
}

// report tells the observer of a call whose reply starts at an offset and ends the output.
func (r *Request) report(call *engine.Call, start int) {
	if r.Observer != nil {
		r.Observer.Answered(call, errorText(r.Out.Buffer[start:]))
	}
}
