package raftfsm

import (
	"errors"
	"sync"
	"time"

	"rankd/raftfsm/internal/peer"
)

// readPoint is a state that holds every write answered before it was asked for.
type readPoint struct {
	Entries int // how many the engine has applied
	Time    int // the leader's clock, in Unix milliseconds
}

// rounds shares one run of work among all who asked before it began.
type rounds struct {
	work func() (readPoint, error)

	mu      sync.Mutex
	next    *round
	running bool
}

type round struct {
	done  chan struct{}
	point readPoint
	err   error
}

func (s *rounds) join() *round {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.next == nil {
		s.next = &round{done: make(chan struct{})}
	}
	if !s.running {
		s.running = true
		go s.run()
	}
	return s.next
}

func (s *rounds) run() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for s.next != nil {
		r := s.next
		s.next = nil
		s.mu.Unlock()
		r.point, r.err = s.work()
		close(r.done)
		s.mu.Lock()
	}
	s.running = false
}

func (s *rounds) wait() (readPoint, error) {
	r := s.join()
	<-r.done
	return r.point, r.err
}

// confirmLeadership commits an entry. Raft's VerifyLeader would not do: it counts
// non-voters, and answers to earlier calls.
func (n *Node) confirmLeadership(none) (readPoint, error) {
	if !n.isLeader() {
		return readPoint{}, errNotLeader
	}
	if !n.soleVoter.Load() {
		return n.confirmations.wait()
	}
	return n.presentPoint(), nil
}

func (n *Node) commitBarrier() (readPoint, error) {
	n.proposing.RLock()
	defer n.proposing.RUnlock()
	err := n.settle(n.raft.Barrier(0))
	return n.presentPoint(), err
}

func (n *Node) presentPoint() readPoint { return readPoint{n.engine.Entries(), n.now()} }

// catchUp brings this node's engine to the leader's present.
func (n *Node) catchUp() (point readPoint, err error) {
	started := time.Now()
	err = n.withLeader(func(r *route) (err error) {
		if point, err = askLeader(n, r, barrierMethod, n.confirmLeadership, none{}); err != nil {
			return peer.Refusal(err.Error()) // Whatever became of it, it is safe to repeat.
		}
		return nil
	})
	for giveUp := time.After(leaderPatience); err == nil && n.engine.Entries() < point.Entries; {
		select {
		case <-n.machine.advanced:
		case <-giveUp:
			err = errors.New("this node is behind the leader")
		case <-n.lifetime.Done():
			err = errStopping
		}
	}
	if err == nil {
		n.currentAt.Store(&started)
	}
	return point, err
}

// CatchUp returns once this node has applied every write that was answered before.
func (n *Node) CatchUp() error {
	_, err := n.leaderTime()
	return err
}

// leaderTime is CatchUp, and gives the time to read at.
func (n *Node) leaderTime() (now int, err error) {
	if n.soleVoter.Load() {
		return n.now(), nil
	}
	point, err := n.catchUps.wait()
	return point.Time, err
}

// checkLag lets a read pass if the node was current a short while ago. Contact
// alone would not do, since a follower can hear the leader and be far behind.
func (n *Node) checkLag(maxLag time.Duration) error {
	switch lag := time.Since(*n.currentAt.Load()); {
	case lag > maxLag:
		return n.CatchUp()
	case lag > maxLag/2:
		n.catchUps.join()
	}
	return nil
}
