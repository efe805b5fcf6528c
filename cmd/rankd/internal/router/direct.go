package router

import (
	"rankd/cmd/rankd/internal/groups"
	"rankd/engine"
	"rankd/raftfsm"
)

// isDirect reports whether the node can take the request as it is. On the cluster port it looks
// only for spread boards, because the engine checks the slots anyway.
func (r *Router) isDirect(request *Request, view *groups.View) bool {
	if view.Self.Down || request.refusals != nil || !r.isGateOpen() {
		return false
	}
	known := r.layoutsFor(request)
	if request.isOnClusterPort() {
		for i := 0; known != nil && i < len(request.Calls); i++ {
			if known.boardOf(&request.Calls[i]) != nil {
				return false
			}
		}
		return true
	}
	if request.Declined != "" {
		return false
	}
	var run run
	writes := false
	for i := range request.Calls {
		call := &request.Calls[i]
		if r.isInert(call) {
			continue
		}
		if known.boardOf(call) != nil {
			return false
		}
		n := call.Slot()
		if n == engine.ManySlots || n >= 0 && view.Owner(n) != view.Self || !run.takes(n, request.Ordered) || r.gathererOf(request, call) != nil {
			return false
		}
		writes = writes || call.MayWrite()
	}
	request.wroteHere = request.wroteHere || writes
	return true
}

// run is a sequence of calls that may be under way together. A call without keys waits for all calls with keys before it.
type run struct {
	hasBegun  bool
	firstSlot int
}

// takes reports whether the next call, which has the given result of Call.Slot, belongs to the run.
func (r *run) takes(slot int, ordered bool) bool {
	switch {
	case !r.hasBegun:
		r.hasBegun, r.firstSlot = true, slot
		return true
	case ordered:
		// Two slots of one group are not enough, because the group may turn out to serve only the second.
		return slot == r.firstSlot && slot != engine.ManySlots
	}
	return (slot == engine.NoSlot) == (r.firstSlot == engine.NoSlot)
}

func (r *Router) runDirectly(request *Request, ready func()) (answered int, state raftfsm.State) {
	request.directCalls, request.Unserved = len(request.Calls), request.Unserved[:0]
	if ready == nil {
		answered = r.node.Run(&request.Request)
	} else {
		answered, state = r.node.Submit(&request.Request, ready)
	}
	if state == raftfsm.Done {
		answered = r.endDirectStep(request, answered)
	}
	return answered, state
}

// endDirectStep returns how many of the calls that the node has answered have their final replies.
func (r *Router) endDirectStep(request *Request, answered int) int {
	request.directCalls -= answered
	if len(request.Unserved) > 0 {
		answered = r.takeOverUnserved(request, answered)
	} else if request.Declined != "" && request.IsPipeline && request.hasReplied && !request.isOnClusterPort() {
		// This group's trouble must not stop the pipeline's calls for other groups.
		for i := range answered {
			request.noteRefusal(request.Calls[i].Slot(), request.Declined)
			r.noteHeadRefusal(request, &request.Calls[i], request.Declined)
		}
		request.Declined = ""
		request.leaveDirectPath()
	}
	request.hasReplied = request.hasReplied || answered > 0
	return answered
}

// leaveDirectPath makes the node forget its progress with the calls. It could otherwise
// let later reads share a barrier that is older than they are.
func (r *Request) leaveDirectPath() {
	r.Request = raftfsm.Request{Request: r.Request.Request, MaxLag: r.MaxLag}
	r.directCalls = 0
}

// takeOverUnserved moves a direct step's replies, from the first unserved call on, into a plan that
// will complete them. It returns the number of calls before that one.
func (r *Router) takeOverUnserved(request *Request, answered int) (final int) {
	first := request.Unserved[0]
	p := r.newPlanFor(request)
	local := p.newShare(r.groups.View().Self, false)
	for i := first.Call; i < answered; i++ {
		call := request.Calls[i]
		p.pieces = append(p.pieces, p.wholePiece(&call, call.Slot()))
		local.add(p, i-first.Call)
		shiftGaps(&call, -first.Start)
	}
	for _, mark := range request.Unserved {
		mark.Call -= first.Call
		local.Unserved = append(local.Unserved, mark)
	}
	p.calls, local.answered = len(p.pieces), len(p.pieces)
	local.out.Raw(request.Out.Buffer[first.Start:])
	local.quota.Set(cap(local.out.Buffer))
	request.Out.Rewind(first.Start)
	request.Unserved = request.Unserved[:0]
	request.leaveDirectPath()
	p.collect()
	return first.Call
}

// shiftGaps follows a transaction's reply to another offset.
func shiftGaps(call *engine.Call, byBytes int) {
	if t := call.Transaction; t != nil {
		for i := range t.Gaps {
			t.Gaps[i] += byBytes
		}
	}
}
