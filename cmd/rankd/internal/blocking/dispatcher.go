// Package blocking serves the clients that wait in BZPOPMIN and its kin.
//
// Waiting is not part of the data. When a key has members, one goroutine sends
// the pops of its oldest waiters through the log, in order of arrival.
package blocking

import (
	"cmp"
	"container/list"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"rankd/raftfsm"
)

// Waiter is one blocked call.
type Waiter struct {
	Request raftfsm.Request // holds the call, and in the end its reply
	Keys    [][]byte
	Wake    func() // called once it is served; must not block

	arrival int
	places  map[key]*list.Element
	// A waiter cannot leave before its keys were looked at once, nor while its pop is in the log.
	fresh, popping bool
	served         bool
}

type key struct {
	db   int
	name string
}

// Dispatcher is safe for concurrent use.
type Dispatcher struct {
	node   *raftfsm.Node
	active atomic.Bool // lets writes skip the lock while nobody waits

	mu       sync.Mutex
	settled  sync.Cond
	queues   map[key]*list.List // of *Waiter, oldest first
	changed  map[key]bool
	arrived  []*Waiter
	arrivals int
	blocked  int
	running  bool
}

// NewDispatcher makes a dispatcher. It has a goroutine only while it has work.
func NewDispatcher(node *raftfsm.Node) *Dispatcher {
	d := &Dispatcher{node: node, queues: map[key]*list.List{}, changed: map[key]bool{}}
	d.settled.L = &d.mu
	return d
}

// Blocked counts the waiters that found nothing.
func (d *Dispatcher) Blocked() int {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.blocked
}

// Add queues a waiter. Remove must follow.
func (d *Dispatcher) Add(w *Waiter) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.active.Store(true)
	d.arrivals++
	w.arrival, w.fresh, w.places = d.arrivals, true, map[key]*list.Element{}
	d.arrived = append(d.arrived, w)
	for _, name := range w.Keys {
		k := key{w.Request.DB, string(name)}
		if d.queues[k] == nil {
			d.queues[k] = list.New()
		}
		if w.places[k] == nil {
			w.places[k] = d.queues[k].PushBack(w)
		}
		d.lookAt(k)
	}
}

// Remove ends a wait, and reports whether the request holds a reply.
func (d *Dispatcher) Remove(w *Waiter) (served bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for w.fresh || w.popping {
		d.settled.Wait()
	}
	if !w.served {
		d.dequeue(w)
	}
	return w.served
}

func (d *Dispatcher) dequeue(w *Waiter) {
	for k, place := range w.places {
		if d.queues[k].Remove(place); d.queues[k].Len() == 0 {
			delete(d.queues, k)
		} else if w.served {
			d.lookAt(k) // It may have been chosen for this key and served from another.
		}
	}
	if !w.fresh {
		d.blocked--
	}
	d.active.Store(len(d.queues) > 0)
}

// Changed notes a write to a key.
func (d *Dispatcher) Changed(db int, name []byte) {
	if !d.active.Load() {
		return
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.queues[key{db, string(name)}] != nil {
		d.lookAt(key{db, string(name)})
	}
}

// AllChanged notes that any key may have changed.
func (d *Dispatcher) AllChanged() {
	d.mu.Lock()
	defer d.mu.Unlock()
	for k := range d.queues {
		d.lookAt(k)
	}
}

func (d *Dispatcher) lookAt(k key) {
	if d.changed[k] = true; !d.running {
		d.running = true
		go d.run()
	}
}

func (d *Dispatcher) run() {
	d.mu.Lock()
	defer d.mu.Unlock()
	for len(d.changed) > 0 {
		keys, arrived := slices.Collect(maps.Keys(d.changed)), d.arrived
		d.changed, d.arrived = map[key]bool{}, nil
		var chosen []*Waiter
		for _, k := range keys {
			chosen = d.choose(k, chosen)
		}
		d.pop(chosen)
		for _, w := range arrived {
			if w.fresh = false; !w.served {
				d.blocked++
			}
		}
		d.settled.Broadcast()
	}
	d.running = false
}

// choose adds as many of a key's waiters as it has members. If it is of another
// type, the newcomers go instead, to get their error.
func (d *Dispatcher) choose(k key, chosen []*Waiter) []*Waiter {
	d.mu.Unlock() // Changed is called under the engine's lock.
	members, isSortedSet := d.node.Engine().Poppable(k.db, []byte(k.name))
	d.mu.Lock()
	if d.queues[k] == nil {
		return chosen
	}
	for place := d.queues[k].Front(); place != nil && (members > 0 || !isSortedSet); place = place.Next() {
		if w := place.Value.(*Waiter); !w.popping && (isSortedSet || w.fresh) {
			w.popping, chosen = true, append(chosen, w)
			members--
		}
	}
	return chosen
}

func (d *Dispatcher) pop(chosen []*Waiter) {
	slices.SortFunc(chosen, func(a, b *Waiter) int { return cmp.Compare(a.arrival, b.arrival) })
	requests := make([]*raftfsm.Request, len(chosen))
	for i, w := range chosen {
		requests[i] = &w.Request
	}
	d.mu.Unlock()
	d.node.WriteInOrder(requests)
	d.mu.Lock()
	for _, w := range chosen {
		w.popping = false
		if reply := string(w.Request.Out.Buffer[:min(len(w.Request.Out.Buffer), 3)]); reply == "*-1" || reply == "_\r\n" {
			w.Request.Out.Rewind(0) // Another write came first.
			continue
		}
		w.served = true
		d.dequeue(w)
		w.Wake()
	}
}
