package cluster

import (
	"cmp"
	"context"
	"errors"
	"math"
	"os"
	"slices"
	"time"

	"github.com/hashicorp/raft"

	"rankd/raftfsm/internal/peer"
)

const (
	// A frame to termPath is empty, and the first number of its answer is the node's current term.
	termPath = "/term"
	// unknownTerm is the answer of a node whose Raft has yet to load its term. It confirms no leader.
	unknownTerm = math.MaxUint64

	// hedgeDelay is how long the fastest voters may take before all the others are asked too.
	hedgeDelay = 2 * time.Millisecond
	// raceInterval is the time between two rounds that ask all voters at once, to find the fastest.
	raceInterval = time.Second
	// termTimeout is how long a voter may be silent before its stream is replaced.
	termTimeout = 5 * time.Second

	errNoMajority peer.Refusal = "no majority of the voters confirms the leader"
)

// termPoll asks the other voters for their terms, in rounds. A round normally asks only as many
// voters as it needs, and reads their answers on the caller's goroutine, because a round costs
// little more than the threads that it wakes. One goroutine uses a termPoll at a time.
type termPoll struct {
	lifetime context.Context
	selfID   raft.ServerID
	link     *peer.Link

	servers []raft.Server // the configuration that voters was made from
	voters  []*voter      // those that won the last race come first
	racedAt time.Time
}

// voter is another node that has a vote.
type voter struct {
	member Member
	// turn holds a token from before a question is sent until its answer has been read, even if the
	// round is over by then. A round thus never takes the answer to an earlier question for its own.
	turn   chan struct{}
	stream *peer.FrameStream // nil until it is dialed; belongs to the holder of the turn

	state voterState // belongs to the goroutine that runs the rounds
}

// voterState is how far the current round has got with a voter.
type voterState uint8

const (
	unasked   voterState = iota
	asked                // The round holds the turn, and has yet to read the answer.
	confirmed            // The voter knows no later term.
)

// setVoters starts afresh if the configuration has changed.
func (p *termPoll) setVoters(servers []raft.Server) {
	if slices.Equal(servers, p.servers) {
		return
	}
	for _, v := range p.voters {
		go v.retire()
	}
	p.servers, p.voters = servers, nil
	for _, server := range servers {
		if server.Suffrage == raft.Voter && server.ID != p.selfID {
			p.voters = append(p.voters, &voter{member: peer.MemberAt(server.Address), turn: make(chan struct{}, 1)})
		}
	}
}

// run returns once the needed number of voters have said, after the call began, that they know no
// term later than the route's.
func (p *termPoll) run(route *Route, needed int) error {
	for _, v := range p.voters {
		v.state = unasked
	}
	if now := time.Now(); now.Sub(p.racedAt) < raceInterval {
		needed -= askDirectly(p.voters[:needed], route.term, now.Add(hedgeDelay))
	}
	if needed == 0 {
		return nil
	}
	return p.race(route, needed)
}

// askDirectly asks those of the voters that have an idle stream, and counts the confirmations that arrive by the deadline.
func askDirectly(voters []*voter, term uint64, deadline time.Time) (confirmations int) {
	for _, v := range voters {
		if v.trySend() {
			v.state = asked
		}
	}
	for _, v := range voters {
		if v.state != asked {
			continue
		}
		answer, err := v.stream.Receive(deadline)
		if errors.Is(err, os.ErrDeadlineExceeded) {
			continue
		}
		v.state = unasked
		if err != nil {
			v.disconnect()
		} else if answer[0] <= term {
			v.state = confirmed
			confirmations++
		}
		<-v.turn
	}
	return confirmations
}

// race waits for all voters that have not confirmed yet, each on a goroutine of its own.
func (p *termPoll) race(route *Route, needed int) error {
	p.racedAt = time.Now()
	over := make(chan struct{})
	defer close(over)
	results := make(chan *voter, len(p.voters)) // nil stands for a voter that did not confirm
	running := 0
	for _, v := range p.voters {
		if v.state == confirmed {
			continue
		}
		running++
		wasAsked := v.state == asked
		go func() {
			if p.awaitTerm(v, wasAsked, over) <= route.term {
				results <- v
			} else {
				results <- nil
			}
		}()
	}
	for ; needed > 0; running-- {
		if running < needed {
			return errNoMajority
		}
		select {
		case v := <-results:
			if v != nil {
				v.state = confirmed
				needed--
			}
		case <-route.changed:
			return ErrNotLeader
		}
	}
	slices.SortStableFunc(p.voters, func(a, b *voter) int { return cmp.Compare(b.state, a.state) })
	return nil
}

// awaitTerm returns unknownTerm if the voter does not answer, or if the round is over before the voter's turn is free.
func (p *termPoll) awaitTerm(v *voter, wasAsked bool, over <-chan struct{}) uint64 {
	if !wasAsked {
		select {
		case v.turn <- struct{}{}:
		case <-over:
			return unknownTerm
		}
	}
	defer func() { <-v.turn }()
	// A stream dies unnoticed when the voter restarts, so a failure on an old stream is worth another try.
	if v.stream != nil {
		if term, err := v.ask(wasAsked); err == nil {
			return term
		}
	}
	stream, err := p.link.DialFrames(p.lifetime, v.member, termPath)
	if err != nil {
		return unknownTerm
	}
	v.stream = stream
	term, _ := v.ask(false) // The term is unknownTerm after a failure.
	return term
}

// trySend takes the turn and sends a question, if it can do both without waiting.
func (v *voter) trySend() (sent bool) {
	select {
	case v.turn <- struct{}{}:
	default:
		return false
	}
	if v.stream != nil && v.stream.Send(peer.Frame{}) == nil {
		return true
	}
	v.disconnect()
	<-v.turn
	return false
}

// ask needs the turn and a stream.
func (v *voter) ask(alreadySent bool) (term uint64, err error) {
	if !alreadySent {
		err = v.stream.Send(peer.Frame{})
	}
	var answer peer.Frame
	if err == nil {
		answer, err = v.stream.Receive(time.Now().Add(termTimeout))
	}
	if err != nil {
		v.disconnect()
		return unknownTerm, err
	}
	return answer[0], nil
}

func (v *voter) disconnect() {
	if v.stream != nil {
		v.stream.Close()
		v.stream = nil
	}
}

// retire keeps the turn for good, so that no goroutine of an earlier round dials again.
func (v *voter) retire() {
	v.turn <- struct{}{}
	v.disconnect()
}
