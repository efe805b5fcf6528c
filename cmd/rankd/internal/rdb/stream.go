package rdb

import (
	"cmp"
	"encoding/binary"
	"slices"
	"strconv"
)

// ID identifies an entry of a stream.
type ID struct{ Milliseconds, Sequence uint64 }

// Compare orders IDs as a stream does.
func (id ID) Compare(other ID) int {
	return cmp.Or(cmp.Compare(id.Milliseconds, other.Milliseconds), cmp.Compare(id.Sequence, other.Sequence))
}

// Bytes returns the ID as a command takes it.
func (id ID) Bytes() []byte {
	return strconv.AppendUint(append(strconv.AppendUint(nil, id.Milliseconds, 10), '-'), id.Sequence, 10)
}

// StreamState is what a stream has beside its entries and groups.
type StreamState struct {
	LastID, MaxDeletedID ID
	EntriesAdded         uint64
	// The stream keeps each producer's tokens for TokenSeconds, up to MaxTokens. Both are 0 before Redis 8.6.
	TokenSeconds, MaxTokens uint64
	Tokens                  []Token
}

// Token lets a stream recognize an XADD that an idempotent producer repeats.
type Token struct {
	Producer, Name []byte
	ID             ID
}

// Group is a consumer group.
type Group struct {
	Name        []byte
	LastID      ID
	EntriesRead int64 // -1 if unknown
	Consumers   [][]byte
	Pending     []Pending // in the order of the IDs
}

// Pending is an entry that was delivered and not acknowledged. The stream may have lost the entry itself.
type Pending struct {
	ID          ID
	DeliveredAt int64
	Deliveries  uint64
	Consumer    int // an index of Consumers, or Released
}

// Released is the consumer of an entry that XNACK has given back.
const Released = -1

func (in *input) id() ID    { return ID{in.length(), in.length()} }
func (in *input) rawID() ID { return ID{in.bigEndian(8), in.bigEndian(8)} }

// streamReader reads one stream. Version 2 added the counters, 3 the consumers' active times, 4 the tokens and 5 the
// released entries.
type streamReader struct {
	*Reader
	visitor       Visitor
	streamVersion int
	entries       uint64
	topID         ID
}

func streamOfVersion(version int) func(*Reader, Visitor) {
	return func(r *Reader, v Visitor) { (&streamReader{Reader: r, visitor: v, streamVersion: version}).read() }
}

func (s *streamReader) read() {
	in := &s.in
	in.repeat(s.readNode)
	length := in.length()
	state := StreamState{LastID: in.id(), EntriesAdded: length}
	if s.streamVersion >= 2 {
		in.id() // This is the ID of the first entry.
		state.MaxDeletedID, state.EntriesAdded = in.id(), in.length()
	}
	if length != s.entries || state.EntriesAdded < length || state.LastID.Compare(s.topID) < 0 {
		in.damaged("the counters of a stream disagree with its entries")
	}
	in.repeat(s.readGroup)
	if s.streamVersion >= 4 {
		state.TokenSeconds, state.MaxTokens = in.length(), in.length()
		in.repeat(func() {
			producer := in.string()
			in.repeat(func() { state.Tokens = append(state.Tokens, Token{producer, in.string(), in.id()}) })
		})
		in.skipLengths(2) // These are statistics.
	}
	s.visit(func() error { return s.visitor.StreamEnd(state) })
}

// readNode reads a listpack of entries. Their IDs count from the node's, and they may share the fields of its header.
func (s *streamReader) readNode() {
	const isDeleted, sharesFields = 1, 2
	nodeID := s.in.string()
	if len(nodeID) != 16 {
		s.in.damaged("a stream has a node without an ID")
		return
	}
	base := ID{binary.BigEndian.Uint64(nodeID), binary.BigEndian.Uint64(nodeID[8:])}
	node := streamNode{&s.in, s.in.packed(unpackListpack, 1)}
	node.take(2) // These count the live and the deleted entries.
	sharedFields := node.take(node.number())
	node.take(1)
	for len(node.items) > 0 && s.in.err == nil {
		flags := node.number()
		id := ID{base.Milliseconds + uint64(node.number()), base.Sequence + uint64(node.number())}
		var pairs [][]byte
		if flags&sharesFields != 0 {
			for i, value := range node.take(int64(len(sharedFields))) {
				pairs = append(pairs, sharedFields[i], value)
			}
		} else {
			pairs = node.take(2 * node.number())
		}
		node.take(1) // This counts the entry's items, for a walk backwards.
		if flags&isDeleted != 0 {
			continue
		}
		if len(pairs) == 0 || id.Compare(s.topID) <= 0 {
			s.in.damaged("an entry of a stream is empty or out of order")
		}
		s.entries, s.topID = s.entries+1, id
		s.visit(func() error { return s.visitor.Entry(id, pairs) })
	}
}

// streamNode has the unread items of a node.
type streamNode struct {
	in    *input
	items [][]byte
}

func (n *streamNode) take(count int64) (taken [][]byte) {
	if count < 0 || count > int64(len(n.items)) {
		n.in.damaged("a node of a stream ends too early")
		return nil
	}
	taken, n.items = n.items[:count:count], n.items[count:]
	return taken
}

func (n *streamNode) number() int64 {
	if taken := n.take(1); taken != nil {
		return n.in.parseInt(taken[0])
	}
	return 0
}

func (s *streamReader) readGroup() {
	in := &s.in
	group := &Group{Name: in.string(), LastID: in.id(), EntriesRead: -1}
	if s.streamVersion >= 2 {
		group.EntriesRead = max(int64(in.length()), -1)
	}
	var previous ID
	in.repeat(func() {
		pending := Pending{in.rawID(), in.time(), in.length(), Released}
		if pending.ID.Compare(previous) <= 0 {
			in.damaged("the pending entries of a group are out of order")
		}
		group.Pending, previous = append(group.Pending, pending), pending.ID
	})
	unassigned := len(group.Pending)
	assignTo := func(consumer int) {
		in.repeat(func() {
			i, found := slices.BinarySearchFunc(group.Pending, in.rawID(), func(p Pending, id ID) int { return p.ID.Compare(id) })
			if !found || group.Pending[i].Consumer != Released {
				in.damaged("a consumer has an entry that is not pending for it")
				return
			}
			group.Pending[i].Consumer = consumer
			unassigned--
		})
	}
	in.repeat(func() {
		group.Consumers = append(group.Consumers, in.string())
		in.time() // This is when the consumer was last seen.
		if s.streamVersion >= 3 {
			in.time() // This is when it was last active.
		}
		assignTo(len(group.Consumers) - 1)
	})
	if s.streamVersion >= 5 {
		assignTo(Released)
	}
	if unassigned != 0 {
		in.damaged("a pending entry has no consumer")
	}
	s.visit(func() error { return s.visitor.Group(group) })
}
