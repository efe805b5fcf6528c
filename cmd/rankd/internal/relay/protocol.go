package relay

import (
	"cmp"
	"time"

	"rankd/cmd/rankd/internal/pubsub"
)

// A stream carries slices of requests one way and slices of notices the other, in encoding/gob. The
// numbers of the kinds must not change, because the two ends may be of different versions.

type requestKind uint8

const (
	subscribe    requestKind = iota + 1 // Topic, Names, and before resume also the Age of a young subscription
	unsubscribe                         // Topic, Names
	selectEvents                        // Events
	// resume follows the first subscriptions. It asks for the messages after Position.
	resume
	track        // Names, each of which is reported once
	forget       // Names
	stopTracking // the link has no keys left
	setPrefixes  // Names
	addProbe     // ID, and in Names the arguments of a blocking call
	removeProbe  // ID
	pong         // ID
	trackParts   // Names of spread boards, each of which is reported once
)

type request struct {
	Kind     requestKind
	ID       int
	Topic    pubsub.Kind
	Names    [][]byte
	Events   string
	Position position
	Age      time.Duration
}

type noticeKind uint8

const (
	// confirmed answers each slice of requests. Every message up to Position has been sent.
	confirmed     noticeKind = iota + 1
	published                // Topic, Channel, Message, Position
	eventRaised              // Channel, Message
	keysChanged              // Names
	prefixMatched            // Names, sorted
	flushed                  // every key has changed
	probeIsReady             // ID
	ping                     // ID
)

type notice struct {
	Kind             noticeKind
	ID               int
	Topic            pubsub.Kind
	Channel, Message []byte
	Names            [][]byte
	Position         position
}

func (n *notice) sizeBytes() int {
	const noticeBytes, nameBytes = 128, 24
	sizeBytes := noticeBytes + len(n.Channel) + len(n.Message)
	for _, name := range n.Names {
		sizeBytes += nameBytes + len(name)
	}
	return sizeBytes
}

// position is a message's place in its group's log, on which all nodes of the group agree.
type position struct {
	Entry int
	Index int // counts the messages of the entry from 1
}

func (p position) compare(other position) int {
	return cmp.Or(cmp.Compare(p.Entry, other.Entry), cmp.Compare(p.Index, other.Index))
}
