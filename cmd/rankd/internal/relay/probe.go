package relay

import (
	"maps"
	"slices"
	"sync/atomic"

	"rankd/cmd/rankd/internal/groups"
	"rankd/engine"
)

// Probe stands for a blocking call in the queue of its keys, on their group's leader. The call itself runs
// afterwards as any other does, so no element travels on a stream that may break.
type Probe struct {
	link    *link
	id      int
	slot    int
	args    [][]byte
	wake    func()
	isReady atomic.Bool
}

// Await calls wake, which must not block, once a call is worth another attempt. The call's keys must share a slot.
// The probe must be cancelled in any case, but if it is ready, only after the attempt. It returns nil if the slot has no known owner.
func (r *Relay) Await(call engine.Call, wake func()) *Probe {
	p := &Probe{slot: call.Slot(), args: call.Args, wake: wake}
	r.mu.Lock()
	defer r.mu.Unlock()
	view := r.Groups.View() // This is read under the lock, so that followGroups sees the probe if the view changes.
	if view == nil || view.Owner(p.slot) == nil {
		return nil
	}
	r.lastProbeID++
	p.id, p.link = r.lastProbeID, r.linkTo(view.Owner(p.slot))
	p.link.probes[p.id] = p
	p.link.ask(p.request())
	return p
}

func (p *Probe) request() request { return request{Kind: addProbe, ID: p.id, Names: p.args} }

// IsReady reports whether wake has been called.
func (p *Probe) IsReady() bool { return p.isReady.Load() }

// Cancel lets the next waiter have its turn. The probe wakes nobody afterwards.
func (p *Probe) Cancel() {
	l := p.link
	l.relay.mu.Lock()
	defer l.relay.mu.Unlock()
	delete(l.probes, p.id)
	l.wasUsed = true
	l.ask(request{Kind: removeProbe, ID: p.id})
}

func (p *Probe) fire() {
	delete(p.link.probes, p.id)
	p.isReady.Store(true)
	p.wake()
}

func (l *link) probeIsReady(id int) {
	l.relay.mu.Lock()
	defer l.relay.mu.Unlock()
	if p := l.probes[id]; p != nil {
		p.fire()
	}
}

// wakeStrayProbes is for a group that has given slots away and cannot say so.
func (l *link) wakeStrayProbes(view *groups.View) {
	for _, p := range l.probes {
		if owner := view.Owner(p.slot); owner != nil && owner.Name != l.group {
			p.fire()
		}
	}
}

// probeRequests keeps the probes in their order of arrival.
func (l *link) probeRequests() (requests []request) {
	for _, id := range slices.Sorted(maps.Keys(l.probes)) {
		requests = append(requests, l.probes[id].request())
	}
	return requests
}
