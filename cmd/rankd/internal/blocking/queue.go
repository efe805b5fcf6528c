package blocking

import (
	"container/list"

	"rankd/engine"
	"rankd/raftfsm"
)

// Waiter is one blocked call.
type Waiter struct {
	Request raftfsm.Request // holds the call, and in the end its reply
	Keys    [][]byte
	Wake    func() // is called once the waiter is served, and must not block
	// StreamWaits has an item for each key if the keys are streams. Such a call must have run once
	// before it waits. If it is a read, the dispatcher only wakes it, and its owner then runs it.
	StreamWaits []engine.StreamWait
	Count       int // the most entries that the call takes from a stream
	// IsProbe says that the client is on another node, or waits in other groups too. The dispatcher only wakes
	// such a waiter, and its owner then runs the call. If that takes data, the later waiters of
	// its keys are held back until the probe is removed, so that they keep their order.
	IsProbe bool
	// Displaced says that the waiter was woken without a reply, because this group cannot serve all of its keys.
	Displaced bool
	// FoundEmpty says that the keys have been read and had nothing for the call. Until then it must not time out.
	FoundEmpty bool

	command   *engine.Command // kept here, because a refusal replaces the call in the request
	arrival   int
	positions map[key]*list.Element // the waiter's element in the queue of each of its keys
	// streamPositions has its element for each of StreamWaits.
	streamPositions []*list.Element
	// A waiter cannot leave while it is unchecked or submitted.
	unchecked bool // its keys have not been checked since it arrived
	submitted bool // its call is on the way through the log
	served    bool
	hasTurn   bool // it is a probe that has been woken and holds back the others
}

func (w *Waiter) writes() bool { return w.command.Flags&engine.Write != 0 }

type key struct {
	db   int
	name string
}

// queue holds the waiters of one key.
type queue struct {
	waiters list.List // of *Waiter, oldest first
	// commands counts the waiters by command, so that finding the commands takes no walk of a long queue.
	commands map[*engine.Command]int
	streams  streamQueue
}

func newQueue() *queue { return &queue{commands: map[*engine.Command]int{}} }

func (q *queue) isEmpty() bool { return q.waiters.Len() == 0 && q.streams.waiters.Len() == 0 }

func (q *queue) push(w *Waiter) *list.Element {
	q.commands[w.command]++
	return q.waiters.PushBack(w)
}

func (q *queue) remove(position *list.Element) {
	command := q.waiters.Remove(position).(*Waiter).command
	q.commands[command]--
	if q.commands[command] == 0 {
		delete(q.commands, command)
	}
}

// readiness is the answer of Engine.Ready for one key and one command.
type readiness struct {
	calls     int
	rightType bool
}

// choose marks as submitted the oldest waiters that the key can serve, and appends them to
// chosen. If the key has the wrong type for a waiter that has just arrived, that waiter is
// chosen too, so that it gets its error. A waiter whose command is not in ready arrived
// after the key was checked, and is left for the next check.
func (q *queue) choose(ready map[*engine.Command]readiness, chosen []*Waiter) []*Waiter {
	mostCalls, anyWrongType := 0, false
	for _, r := range ready {
		mostCalls, anyWrongType = max(mostCalls, r.calls), anyWrongType || !r.rightType
	}
	calls := 0
	for position := q.waiters.Front(); position != nil && (calls < mostCalls || anyWrongType); position = position.Next() {
		w := position.Value.(*Waiter)
		r, checked := ready[w.command]
		switch {
		case w.hasTurn, w.IsProbe && w.submitted:
			calls = mostCalls
			continue
		case w.submitted || !checked:
			continue
		case r.rightType && calls < r.calls && w.IsProbe:
			calls = mostCalls
		case r.rightType && calls < r.calls:
			calls++
		case r.rightType || !w.unchecked || w.IsProbe:
			continue
		}
		w.submitted = true
		chosen = append(chosen, w)
	}
	return chosen
}
