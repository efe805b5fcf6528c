package relay

import (
	"slices"
	"sync"
	"time"

	"rankd/cmd/rankd/internal/blocking"
	"rankd/engine"
	"rankd/engine/resp"
)

// maxTurn is how long a probe that is ready holds back the later waiters. A node that is slow must not stall them.
const maxTurn = 250 * time.Millisecond

var blockingCommands = slices.DeleteFunc(engine.Commands(), func(c *engine.Command) bool { return c.Flags&engine.Blocks == 0 })

// queuedProbe is another node's Probe in this node's dispatcher.
type queuedProbe struct {
	waiter blocking.Waiter
	remove func()
	turn   *time.Timer // is set by the dispatcher, under its lock
}

func (l *listener) addProbe(id int, args [][]byte) error {
	i := slices.IndexFunc(blockingCommands, func(c *engine.Command) bool { return c.Accepts(len(args)) && resp.Is(args[0], c.Name) })
	if i < 0 || l.probes[id] != nil {
		return errBadRequest
	}
	call := engine.Call{Command: blockingCommands[i], Args: args}
	keys, _, err := call.Wait()
	if err != nil || !call.MayWait() {
		return errBadRequest
	}
	dispatcher := l.relay.Blocking
	p := &queuedProbe{waiter: blocking.Waiter{Keys: keys, IsProbe: true}}
	p.waiter.StreamWaits, p.waiter.Count = l.relay.Node.Engine().StartStreamWait(0, &call)
	p.waiter.Request.Calls = []engine.Call{call}
	p.remove = sync.OnceFunc(func() { dispatcher.Remove(&p.waiter) })
	p.waiter.Wake = func() {
		if p.turn == nil { // A probe that has its turn is woken again if its slot leaves.
			p.turn = time.AfterFunc(maxTurn, p.remove)
			l.outbox.add(notice{Kind: probeIsReady, ID: id})
		}
	}
	l.probes[id] = p
	dispatcher.Add(&p.waiter)
	return nil
}

func (l *listener) removeProbe(id int) {
	p := l.probes[id]
	if p == nil {
		return
	}
	delete(l.probes, id)
	p.remove()
	if p.turn != nil {
		p.turn.Stop()
	}
}
