package router

import (
	"context"
	"errors"
	"net"
	"sync"
	"sync/atomic"

	"rankd/cmd/rankd/internal/groups"
)

// farewellID marks the frame with which a node says that it no longer leads. It still answers the shares that it has.
const farewellID = 0

// links keeps one link to each group that calls have been sent to.
type links struct {
	groups       *groups.Groups
	hasUnflushed atomic.Bool // lets flush skip the lock

	// mu also guards the fields of each link.
	mu        sync.Mutex
	byGroup   map[string]*link
	unflushed []*link
}

// link is a stream to one leader of a group, with the shares of all clients that wait for their answers.
type link struct {
	group  string
	sender *sender

	lastID      uint64
	waiting     map[uint64]*share
	isUnflushed bool
}

// send does not wait, not even for a new stream. The share leaves with the next flush.
func (ls *links) send(s *share) {
	ls.mu.Lock()
	defer ls.mu.Unlock()
	l := ls.byGroup[s.group.Name]
	if l == nil {
		l = &link{group: s.group.Name, sender: newSender(), waiting: map[uint64]*share{}}
		ls.byGroup[l.group] = l
		go ls.run(l)
	}
	l.lastID++
	l.waiting[l.lastID] = s
	message := s.message
	s.message = spare(message) // The sender may keep a large message for longer than the share is away.
	l.sender.add(l.lastID, message, nil)
	if !l.isUnflushed {
		l.isUnflushed, ls.unflushed = true, append(ls.unflushed, l)
		ls.hasUnflushed.Store(true)
	}
}

func (ls *links) flush() {
	if !ls.hasUnflushed.Load() {
		return
	}
	ls.mu.Lock()
	defer ls.mu.Unlock()
	for _, l := range ls.unflushed {
		l.isUnflushed = false
		l.sender.flush()
	}
	clear(ls.unflushed)
	ls.unflushed = ls.unflushed[:0]
	ls.hasUnflushed.Store(false)
}

// run serves a link until its stream ends, and then gives back the shares that are left.
func (ls *links) run(l *link) {
	refusal := ""
	stream, err := ls.groups.Dial(context.Background(), l.group, callsMethod)
	if err == nil {
		go func() {
			_ = l.sender.run(stream) // The reader learns of a failure from the closed stream.
			_ = stream.Close()
		}()
		ls.receive(l, stream)
		_ = stream.Close() // The shares that are left count as lost whether or not this works.
	} else if down, isDown := errors.AsType[*groups.DownError](err); isDown {
		refusal = down.Error()
	} else {
		refusal = errNotDone + err.Error()
	}
	ls.retire(l)
	takenID := l.sender.stop()
	for id, s := range l.waiting { // No other goroutine uses a retired link.
		if id > takenID {
			s.comeBack(notDelivered, refusal)
		} else {
			s.comeBack(lost, "")
		}
	}
}

// retire makes later shares take a new link.
func (ls *links) retire(l *link) {
	ls.mu.Lock()
	defer ls.mu.Unlock()
	if ls.byGroup[l.group] == l {
		delete(ls.byGroup, l.group)
	}
}

// receive returns once the stream has failed, or a retired link has all of its answers.
func (ls *links) receive(l *link, stream net.Conn) {
	receiver := newReceiver(stream)
	for isRetired := false; !isRetired || len(l.waiting) > 0; {
		f, err := receiver.next()
		if err != nil {
			return
		}
		if f.id == farewellID {
			ls.retire(l)
			isRetired = true
			continue
		}
		ls.mu.Lock()
		s := l.waiting[f.id]
		if s != nil && s.arrival.endsWith(f) {
			delete(l.waiting, f.id)
		}
		ls.mu.Unlock()
		if s == nil {
			return
		}
		if isWhole := s.arrival.add(f, &s.out.Buffer, &s.quota); !isWhole {
			continue
		}
		if s.arrival.isDropped {
			s.comeBack(overBudget, "")
		} else {
			s.comeBack(delivered, "")
		}
	}
}
