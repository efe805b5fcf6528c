// Package blocking serves the clients that wait in a blocking command, such as BZPOPMIN or XREAD.
//
// Waiting is not part of the data. When the engine says that a key is ready, one
// goroutine sends the calls of the key's oldest waiters through the log, in order of arrival.
package blocking

import (
	"cmp"
	"container/list"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"rankd/engine"
	"rankd/raftfsm"
)

// Dispatcher matches waiters with the keys that can serve them. It is safe for concurrent use.
type Dispatcher struct {
	node       *raftfsm.Node
	hasWaiters atomic.Bool // lets writes skip the lock while nobody waits

	mu         sync.Mutex
	roundEnded sync.Cond
	queues     map[key]*queue
	toCheck    map[key]bool // the keys that the next round checks
	arrived    []*Waiter    // the waiters that have arrived since the last round began
	arrivals   int
	blocked    int
	running    bool
}

// NewDispatcher makes a dispatcher. It has a goroutine only while it has work.
func NewDispatcher(node *raftfsm.Node) *Dispatcher {
	d := &Dispatcher{node: node, queues: map[key]*queue{}, toCheck: map[key]bool{}}
	d.roundEnded.L = &d.mu
	return d
}

// Blocked counts the waiters whose keys were checked and could not serve them.
func (d *Dispatcher) Blocked() int {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.blocked
}

// CountBlocked adds to Blocked the clients of this node that wait through probes.
func (d *Dispatcher) CountBlocked(clients int) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.blocked += clients
}

// Add queues a waiter. The caller must call Remove later.
func (d *Dispatcher) Add(w *Waiter) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.hasWaiters.Store(true)
	d.arrivals++
	w.command = w.Request.Calls[0].Command
	w.arrival, w.unchecked, w.positions = d.arrivals, true, map[key]*list.Element{}
	w.served, w.hasTurn, w.Displaced, w.streamPositions = false, false, false, nil
	d.arrived = append(d.arrived, w)
	for i, name := range w.Keys {
		k := key{w.Request.DB, string(name)}
		if d.queues[k] == nil {
			d.queues[k] = newQueue()
		}
		if w.StreamWaits != nil {
			w.streamPositions = append(w.streamPositions, d.queues[k].streams.push(w, w.StreamWaits[i]))
		} else if w.positions[k] == nil {
			w.positions[k] = d.queues[k].push(w)
		}
		d.scheduleCheck(k)
	}
}

// Remove ends a wait, and reports whether the waiter's request holds a reply, or for a read, whether it is ready to run.
func (d *Dispatcher) Remove(w *Waiter) (served bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for w.unchecked || w.submitted {
		d.roundEnded.Wait()
	}
	if !w.served {
		d.dequeue(w)
	}
	return w.served
}

func (d *Dispatcher) dequeue(w *Waiter) {
	for k, position := range w.positions {
		d.queues[k].remove(position)
		d.afterLeaving(k, w)
	}
	for i, position := range w.streamPositions {
		k := key{w.Request.DB, string(w.Keys[i])}
		d.queues[k].streams.remove(position)
		d.afterLeaving(k, w)
	}
	if !w.unchecked && !w.IsProbe {
		d.blocked--
	}
	d.hasWaiters.Store(len(d.queues) > 0)
}

func (d *Dispatcher) afterLeaving(k key, w *Waiter) {
	if q := d.queues[k]; q.isEmpty() {
		q.streams.stopTimer()
		delete(d.queues, k)
	} else if w.served || w.hasTurn {
		d.scheduleCheck(k) // The waiter may have been chosen for this key and served from another.
	}
}

// Changed notes a write to a key.
func (d *Dispatcher) Changed(db int, name []byte) {
	if !d.hasWaiters.Load() {
		return
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.queues[key{db, string(name)}] != nil {
		d.scheduleCheck(key{db, string(name)})
	}
}

// AllChanged notes that any key may have changed.
func (d *Dispatcher) AllChanged() {
	d.mu.Lock()
	defer d.mu.Unlock()
	for k := range d.queues {
		d.scheduleCheck(k)
	}
}

func (d *Dispatcher) scheduleCheck(k key) {
	d.toCheck[k] = true
	if !d.running {
		d.running = true
		go d.run()
	}
}

// run works in rounds. Each round checks the keys that have changed, and submits the calls that they can serve.
func (d *Dispatcher) run() {
	d.mu.Lock()
	defer d.mu.Unlock()
	for len(d.toCheck) > 0 {
		keys, arrived := d.toCheck, d.arrived
		d.toCheck, d.arrived = map[key]bool{}, nil
		table := d.node.Engine().Slots()
		d.displaceStrays(keys)
		var chosen []*Waiter
		for k := range keys {
			ready := d.check(k)
			if q := d.queues[k]; q != nil {
				chosen = q.choose(ready, chosen)
			}
			chosen = d.chooseForStream(k, chosen)
		}
		consumesStream := slices.ContainsFunc(chosen, func(w *Waiter) bool { return w.StreamWaits != nil && w.writes() && !w.IsProbe })
		d.submit(chosen)
		d.displaceUnread(arrived, chosen, table)
		for _, w := range arrived {
			w.unchecked = false
			if !w.served && !w.IsProbe {
				w.FoundEmpty = true
				d.blocked++
			}
		}
		d.roundEnded.Broadcast()
		if consumesStream && len(d.toCheck) > 0 {
			d.catchUp()
		}
	}
	d.running = false
}

// catchUp lets a follower apply the calls that the leader has just answered. Until then their entries
// would still look new, and each round would send one more consumer through the log for nothing.
func (d *Dispatcher) catchUp() {
	d.mu.Unlock()
	defer d.mu.Lock()
	_ = d.node.CatchUp() // The next round is correct without it.
}

// check asks the engine how ready a key is for each command that waits for it. It releases
// the dispatcher's lock meanwhile, because the engine calls Changed under its own lock.
func (d *Dispatcher) check(k key) map[*engine.Command]readiness {
	if d.queues[k] == nil {
		return nil
	}
	commands := slices.Collect(maps.Keys(d.queues[k].commands))
	d.mu.Unlock()
	defer d.mu.Lock()
	ready := map[*engine.Command]readiness{}
	for _, command := range commands {
		calls, rightType := d.node.Engine().Ready(command, k.db, []byte(k.name))
		ready[command] = readiness{calls, rightType}
	}
	return ready
}

// submit sends the calls through the log in order of arrival, and wakes the waiters that were served.
func (d *Dispatcher) submit(chosen []*Waiter) {
	slices.SortFunc(chosen, func(a, b *Waiter) int { return cmp.Compare(a.arrival, b.arrival) })
	var writers, probes []*Waiter
	var requests []*raftfsm.Request
	for _, w := range chosen {
		switch {
		case d.spansSlots(w):
			d.displace(w)
		case !w.writes():
			w.submitted = false
			d.serve(w)
		case w.IsProbe:
			probes = append(probes, w)
		default:
			writers, requests = append(writers, w), append(requests, &w.Request)
		}
	}
	d.mu.Unlock()
	d.node.WriteInOrder(requests)
	d.mu.Lock()
	for _, w := range writers {
		w.submitted = false
		switch {
		case len(w.Request.Unserved) > 0:
			w.Request.Out.Rewind(0)
			d.displace(w)
		case w.Request.NothingReady: // Another write took the data first.
			w.Request.Out.Rewind(0)
		default:
			d.serve(w)
		}
	}
	for _, w := range probes { // They arrived after the writers of their keys, and so go after them.
		w.submitted, w.hasTurn = false, true
		w.Wake()
	}
}

func (d *Dispatcher) serve(w *Waiter) {
	w.served = true
	d.dequeue(w)
	w.Wake()
}
