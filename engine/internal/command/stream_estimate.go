package command

import (
	"slices"

	"rankd/engine/internal/value/streams"
)

// A call with fewer than manyIDs arguments makes too few entries pending to need an estimate.
const manyIDs = 32

// estimateForcedDeliveries is for the commands whose option FORCE makes each of their IDs pending.
func estimateForcedDeliveries(e *Estimate, args [][]byte) {
	if slices.ContainsFunc(args, func(arg []byte) bool { return is(arg, "force") }) {
		e.growStream(args[1], len(args)*streams.DeliveryBytes)
	}
}

// estimateGroupRead counts the entries that XREADGROUP makes pending.
func estimateGroupRead(e *Estimate, args [][]byte) {
	q, err := parseStreamRead(args, true)
	if err != nil {
		return
	}
	for i, name := range q.keys {
		entries := 0
		if after, _ := parseGroupReadID(q.ids[i]); after == newEntries && !q.noAck {
			entries = min(q.count, e.unreadBound(name, q.group))
		}
		e.growStream(name, streams.ConsumerBytes+len(q.consumer)+entries*streams.DeliveryBytes)
	}
}

// unreadBound bounds the number of entries that a group has yet to read.
func (e *Estimate) unreadBound(name, groupName []byte) int {
	key := e.space.Find(e.db, name)
	stream := streams.Of(&key)
	unread := stream.Len()
	if g := stream.Group(groupName); g != nil {
		unread = stream.BoundAfter(g.Position().LastID)
	}
	written := e.written[string(name)]
	if !key.Exists() { // An earlier call may have copied or renamed a stream to this key.
		const minEntryBytes = 5
		return written.sizeBytes / minEntryBytes
	}
	return unread + written.members
}

// estimateGroupMove notes that a later XREADGROUP may find any of the stream's entries unread.
func estimateGroupMove(e *Estimate, args [][]byte) {
	key := e.space.Find(e.db, args[2])
	e.write(args[2], e.sizeBoundOf(args[2]).plus(sizeBound{members: streams.Of(&key).Len()}))
}

func (e *Estimate) growStream(name []byte, sizeBytes int) {
	e.Need.Keep(sizeBytes)
	e.write(name, e.sizeBoundOf(name).plus(sizeBound{sizeBytes: sizeBytes}))
}
