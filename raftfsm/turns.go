package raftfsm

import (
	"sync"
	"time"

	"rankd/engine"
	"rankd/raftfsm/internal/await"
	"rankd/raftfsm/internal/clock"
)

// turnSearchInterval is well below the least time by which the engine announces a turn.
const turnSearchInterval = 2 * time.Second

// precomputeTurns builds the next state of each large window ahead of its scheduled reset, until the node's
// lifetime ends. Every node does so by its own clock. If a result is lost, as when the board is
// replaced, the next search starts it again.
func (p *precomputer) precomputeTurns(clock *clock.Clock) {
	type boardName struct {
		db   int
		name string
	}
	var working sync.WaitGroup
	defer working.Wait()
	running := map[boardName]<-chan struct{}{}
	for await.Sleep(p.lifetime, turnSearchInterval) {
		for name, done := range running {
			select {
			case <-done:
				delete(running, name)
			default:
			}
		}
		for _, turn := range p.engine.NearTurns(clock.Now()) {
			if name := (boardName{turn.DB, string(turn.Call.Args[1])}); running[name] == nil {
				done := make(chan struct{})
				running[name] = done
				working.Go(func() {
					defer close(done)
					p.precomputeTurn(turn, clock)
				})
			}
		}
	}
}

func (p *precomputer) precomputeTurn(turn engine.Turn, clock *clock.Clock) {
	result, took := p.build(turn.DB, turn.Call, func() {})
	if result == nil {
		return
	}
	untilTurn := time.Duration(max(0, turn.Time-clock.Now())) * time.Millisecond
	done, _ := p.keep(result, turn.Call, took, untilTurn+leastResultLifetime)
	<-done
}
