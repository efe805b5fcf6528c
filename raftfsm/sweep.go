package raftfsm

import (
	"context"
	"errors"
	"time"

	"rankd/engine"
	"rankd/raftfsm/internal/await"
	"rankd/raftfsm/internal/cluster"
)

// sweeper takes bans and erasures to the keys that no client has named since. It is safe for concurrent use.
type sweeper struct {
	lifetime context.Context
	engine   *engine.Engine
	queue    *writeQueue
	router   *cluster.Router
	wanted   chan struct{} // holds one value
}

// wakeIfNeeded does not wait.
func (s *sweeper) wakeIfNeeded() {
	if _, latest := s.engine.Backlog(); (latest != 0 || s.engine.IsRenamingArchives()) && s.router.IsLeader() {
		select {
		case s.wanted <- struct{}{}:
		default:
		}
	}
}

// run returns at the end of the node's lifetime. A sweep that fails is started again, here or on the next leader.
func (s *sweeper) run() {
	for {
		select {
		case <-s.lifetime.Done():
			return
		case <-s.wanted:
			s.engine.Sweep(s.log)
			s.engine.RenameArchives(s.log)
		}
	}
}

func (s *sweeper) log(calls engine.Request) (applied bool) {
	request := &Request{Request: calls, leaderOnly: true}
	request.cutTo(engine.Span{To: len(calls.Calls)})
	s.queue.addAndWait(request)
	return emptyRequestError(request) == nil
}

var errBacklogLeft = errors.New("a ban or an erasure has not reached every key, and there is no leader to finish it")

// awaitBacklog returns once this node has applied all of its present backlog.
func (s *sweeper) awaitBacklog() error {
	const interval = 5 * time.Millisecond
	_, awaited := s.engine.Backlog()
	for leaderSeen := time.Now(); ; {
		if oldest, _ := s.engine.Backlog(); oldest == 0 || oldest > awaited {
			return nil
		}
		if s.router.Current().Leader.ID != "" {
			leaderSeen = time.Now()
		}
		if time.Since(leaderSeen) > cluster.LeaderTimeout || !await.Sleep(s.lifetime, interval) {
			return errBacklogLeft
		}
	}
}
