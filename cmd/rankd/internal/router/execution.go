package router

import (
	"slices"
	"time"

	"rankd/cmd/rankd/internal/budget"
	"rankd/cmd/rankd/internal/groups"
	"rankd/engine"
	"rankd/engine/handover"
	"rankd/engine/resp"
	"rankd/raftfsm"
)

const (
	// enoughReplyBytes is the output after which a group runs no further step of a share, so that
	// large replies reach the client before more of them are built.
	enoughReplyBytes = 256 << 10
	// maxSpareBytes bounds a buffer that is kept for reuse. A larger message may still be with its sender.
	maxSpareBytes = maxFrameBytes
)

// execution runs calls on this node, step by step. It ends early after a step with an unserved call, because
// the group may serve that slot again by the next step, and later calls would then overtake that one.
type execution struct {
	request raftfsm.Request
	calls   []engine.Call
	out     resp.Writer
	quota   quota

	answered  int
	stepStart int // the size of the output when the latest step began
	remarks
}

// remarks is what a group has to say about a share beside the replies. Most shares have none.
type remarks struct {
	// Unserved lists the answered calls that did nothing, and Claims has what the group knows of their slots' owners.
	Unserved []engine.Unserved `json:"unserved,omitempty"`
	Claims   []handover.Claim  `json:"claims,omitempty"`
	// Declined is the error for the calls after the answered ones, which were certainly not done.
	Declined     string `json:"declined,omitempty"`
	NeedsSources bool   `json:"needs_sources,omitempty"`
	NothingReady bool   `json:"nothing_ready,omitempty"`
	// Gaps has the gaps of transactions by the index of the call.
	Gaps    map[int][]int `json:"gaps,omitempty"`
	Watches []byte        `json:"watches,omitempty"`
	Reign   uint64        `json:"reign,omitempty"`
	// UsersVersion is set if the group has newer users than the sender of calls that belong to no user.
	UsersVersion int `json:"users_version,omitempty"`
}

// quota charges a buffer to the clients' budget.
type quota struct{ budget.Charge }

// Allows implements resp.Quota.
func (q *quota) Allows(totalBytes int) bool { return q.Require(totalBytes) == nil }

// reset frees what the calls have used, and keeps small buffers.
func (x *execution) reset() {
	x.quota.Set(0)
	clear(x.calls)
	*x = execution{calls: x.calls[:0], out: resp.Writer{Buffer: spare(x.out.Buffer)}}
}

func spare(buffer []byte) []byte {
	if cap(buffer) > maxSpareBytes {
		return nil
	}
	return buffer[:0]
}

func (x *execution) isOver() bool {
	return x.answered == len(x.calls) || len(x.Unserved) > 0 || x.Declined != "" || len(x.out.Buffer) >= enoughReplyBytes
}

func (x *execution) beginStep() {
	x.request.Calls, x.stepStart = x.calls[x.answered:], len(x.out.Buffer)
}

func (x *execution) endStep(answered int) {
	if x.request.Declined != "" {
		x.Declined = x.request.Declined
		x.out.Rewind(x.stepStart)
		return
	}
	for _, mark := range x.request.Unserved {
		mark.Call += x.answered
		x.Unserved = append(x.Unserved, mark)
	}
	x.answered += answered
	x.NothingReady = x.request.NothingReady
}

// submit runs steps until the execution is over or has to wait.
func (r *Router) submit(x *execution, ready func()) raftfsm.State {
	if x.answered == 0 && r.isHeldAtGate(x) {
		return raftfsm.WouldBlock
	}
	for !x.isOver() {
		x.beginStep()
		answered, state := r.node.Submit(&x.request, ready)
		if state != raftfsm.Done {
			return state
		}
		x.endStep(answered)
	}
	return raftfsm.Done
}

// resume continues an execution that was pending.
func (r *Router) resume(x *execution, ready func()) raftfsm.State {
	answered, state := r.node.Resume(&x.request)
	if state != raftfsm.Done {
		return state
	}
	x.endStep(answered)
	if x.isOver() {
		return raftfsm.Done
	}
	return r.submit(x, ready)
}

// finish runs the remaining steps, and may block.
func (r *Router) finish(x *execution) {
	if x.answered == 0 && !x.isOver() && r.isHeldAtGate(x) {
		x.Declined = r.awaitGate()
	}
	for !x.isOver() {
		x.beginStep()
		x.endStep(r.node.Run(&x.request))
	}
}

func (r *Router) isGateOpen() bool { return r.Gate == nil || r.Gate.IsCurrent() }

func (r *Router) isHeldAtGate(x *execution) bool {
	return !r.isGateOpen() && slices.ContainsFunc(x.calls, func(call engine.Call) bool { return r.needsLeader(&call, x.request.MaxLag) })
}

// needsLeader reports whether a call fails in a group without a leader.
func (r *Router) needsLeader(call *engine.Call, maxLag time.Duration) bool {
	return !r.isInert(call) && (maxLag == 0 || call.MayWrite())
}

// awaitGate returns an error reply if the gate stays closed.
func (r *Router) awaitGate() (refusal string) {
	giveUp := time.After(patience)
	for {
		changed := r.groups.Changed()
		if own := r.groups.View().Self; own.Down {
			return errDown(own)
		}
		select {
		case <-r.Gate.Current():
			return ""
		case <-giveUp:
			return errBehind
		case <-changed:
		}
	}
}

func errDown(group *groups.Group) string { return (&groups.DownError{Group: group.Name}).Error() }
