package raftfsm

import (
	"context"

	"rankd/engine"
	"rankd/raftfsm/internal/await"
	"rankd/raftfsm/internal/clock"
	"rankd/raftfsm/internal/cluster"
	"rankd/raftfsm/internal/peer"
)

const (
	// The first number of a frame to readPointPath is the follower's term, and the answer is
	// a readPointAnswer. A leader of level 1 may know only barrierMethod.
	readPointPath = "/readpoint"

	barrierMethod peer.Method[peer.Empty, readPoint] = "/barrier"
)

// readPoint is a state that holds every write that was answered or read before the point was
// asked for. The answer of barrierMethod is its JSON.
type readPoint struct {
	Entries int // how many entries the engine has applied
	Time    int // the leader's clock, in Unix milliseconds
}

// readPointAnswer is zero if the node could not confirm that it leads.
type readPointAnswer struct {
	term        uint64
	commitIndex uint64 // covers the entries of the point
	point       readPoint
}

func (a readPointAnswer) encode() peer.Frame {
	return peer.Frame{a.term, a.commitIndex, uint64(a.point.Entries), uint64(a.point.Time)}
}

func decodeReadPointAnswer(frame peer.Frame) readPointAnswer {
	return readPointAnswer{term: frame[0], commitIndex: frame[1], point: readPoint{Entries: int(frame[2]), Time: int(frame[3])}}
}

// readPointSource is the leader's end of a linearizable read. It is safe for concurrent use.
type readPointSource struct {
	lifetime   context.Context
	engine     *engine.Engine
	clock      *clock.Clock
	group      *cluster.Group
	router     *cluster.Router
	readIndex  *cluster.ReadIndex
	membership *cluster.Membership

	confirmations coalescer // runs confirmLeadership
}

func newReadPointSource(lifetime context.Context, e *engine.Engine, clock *clock.Clock, c *cluster.Cluster) *readPointSource {
	s := &readPointSource{
		lifetime: lifetime, engine: e, clock: clock,
		group: c.Group, router: c.Router, readIndex: c.ReadIndex, membership: c.Membership,
	}
	s.confirmations.work = s.confirmLeadership
	return s
}

func (s *readPointSource) register(link *peer.Link) {
	barrierMethod.Handle(link, s.confirmedPoint)
	link.HandleFrames(readPointPath, s.answerFollower)
}

// confirmedPoint returns a read point if this node still leads.
func (s *readPointSource) confirmedPoint(peer.Empty) (readPoint, error) {
	if !s.router.IsLeader() {
		return readPoint{}, cluster.ErrNotLeader
	}
	return s.confirmations.wait()
}

func (s *readPointSource) answerFollower(followerID string, question peer.Frame) peer.Frame {
	route := s.router.Current()
	answer := readPointAnswer{term: route.Term()}
	var err error
	if s.readIndex.ConfirmWith(route, followerID, question[0]) {
		answer.point, err = s.presentPoint()
	} else {
		answer.point, err = s.confirmedPoint(peer.Empty{})
	}
	if err == nil {
		answer.commitIndex, err = s.readIndex.CommitIndex(route)
	}
	if err != nil {
		return readPointAnswer{}.encode()
	}
	return answer.encode()
}

func (s *readPointSource) confirmLeadership() (readPoint, error) {
	var err error
	if s.engine.Level() > engine.FirstLevel || s.membership.IsSoleVoter() {
		err = s.readIndex.Confirm(s.router.Current())
	} else {
		err = s.commitBarrier() // A voter of level 1 may not know how to tell its term.
	}
	if err != nil {
		return readPoint{}, err
	}
	return s.presentPoint()
}

func (s *readPointSource) commitBarrier() error {
	s.group.BeginProposal()
	defer s.group.EndProposal()
	return s.group.Barrier()
}

// presentPoint fails on a node that is stopping, because its state machine skips entries.
func (s *readPointSource) presentPoint() (readPoint, error) {
	point := readPoint{Entries: s.engine.Entries(), Time: s.clock.Now()}
	if s.lifetime.Err() != nil {
		return readPoint{}, await.ErrStopping
	}
	return point, nil
}
