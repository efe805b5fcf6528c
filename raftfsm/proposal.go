package raftfsm

import (
	"bytes"
	"crypto/rand"
	"encoding/binary"
	"slices"
	"sync"

	"rankd/engine"
)

// The state machine recognises this node's own proposals by an ID in raft.Log.Extensions.
// The first release stores and sends that field, and otherwise ignores it.
//
// An ordinary ID is a counter of 16 bytes, which starts at a random value whenever a node is
// opened. An entry of another node or of an earlier run therefore never matches a proposal.
// An entry that carries a digest marker uses the marker as its ID, because a marker is random
// and is logged only once. A marker is longer than 16 bytes, which tells the two kinds apart.
const proposalIDBytes = 16

func isDigestMarker(extensions []byte) bool { return len(extensions) > proposalIDBytes }

// proposal is a log entry together with the clients that wait for it.
type proposal struct {
	id        []byte
	idStorage [proposalIDBytes]byte // spares an ordinary ID an allocation
	requests  []*Request
	completed int // how many of the requests have gone back to their owners
	batch     *engine.Batch
	claimed   chan struct{} // closed when the entry starts to apply, or has failed
	finished  chan struct{}
}

// completeFirst lets the first n clients send their replies while the rest of the entry applies.
func (p *proposal) completeFirst(n int) {
	completeAll(p.requests[p.completed:n])
	p.completed = n
}

func (p *proposal) finish() {
	p.completeFirst(len(p.requests))
	close(p.finished)
}

// proposals holds the proposals that nobody has claimed yet. Whoever claims a proposal answers
// its clients: the state machine does so by applying it, and the committer after a failure.
type proposals struct {
	mu        sync.Mutex
	lastID    [proposalIDBytes]byte
	unclaimed []*proposal
}

func newProposals() *proposals {
	s := new(proposals)
	_, _ = rand.Read(s.lastID[:]) // Read never fails.
	return s
}

// add makes the proposal of a batch, and gives it its ID.
func (s *proposals) add(requests []*Request, batch *engine.Batch) *proposal {
	p := &proposal{id: digestMarkerOf(requests), requests: requests, batch: batch, claimed: make(chan struct{}), finished: make(chan struct{})}
	s.mu.Lock()
	defer s.mu.Unlock()
	if p.id == nil {
		counter := s.lastID[proposalIDBytes-8:]
		binary.BigEndian.PutUint64(counter, binary.BigEndian.Uint64(counter)+1)
		p.idStorage = s.lastID
		p.id = p.idStorage[:]
	}
	s.unclaimed = append(s.unclaimed, p)
	return p
}

// claim returns the proposal with an ID. It returns nil if there is none, or if it has been claimed already.
func (s *proposals) claim(id []byte) *proposal {
	s.mu.Lock()
	defer s.mu.Unlock()
	i := slices.IndexFunc(s.unclaimed, func(p *proposal) bool { return bytes.Equal(p.id, id) })
	if i < 0 {
		return nil
	}
	p := s.unclaimed[i]
	s.unclaimed = slices.Delete(s.unclaimed, i, i+1)
	close(p.claimed)
	return p
}

func digestMarkerOf(requests []*Request) []byte {
	for _, request := range requests {
		if request.control != nil && request.control.digestMarker != "" {
			return []byte(request.control.digestMarker)
		}
	}
	return nil
}
