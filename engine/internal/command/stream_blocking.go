package command

import (
	"time"

	"rankd/engine/internal/keyspace"
	"rankd/engine/internal/value/streams"
)

// StreamWait is what a call of XREAD or XREADGROUP waits for in one stream. Calls with equal
// waits need only one look at the stream.
type StreamWait struct {
	after streams.ID

	hasGroup bool
	group    string
	claims   bool
	minIdle  int
}

// streamBlocking declares XREAD, or with takesGroup XREADGROUP.
func streamBlocking(takesGroup bool) Blocking {
	return Blocking{
		Parse: func(args [][]byte) (keys [][]byte, timeout time.Duration, err error) {
			q, err := parseStreamRead(args, takesGroup)
			return q.keys, q.timeout, err
		},
		// Whether a stream can serve a call depends on the call, so only StreamWait can tell.
		Ready:   func(key *keyspace.Key) (calls int, ok bool) { return 0, checkKind(key, streams.Stream) == nil },
		Streams: &StreamBlocking{takesGroup},
	}
}

// StreamBlocking has the further steps of a blocking command that reads streams.
type StreamBlocking struct{ takesGroup bool }

// MayWait reports whether a call has the option BLOCK, and no argument that makes it answer at once.
func (b *StreamBlocking) MayWait(args [][]byte) bool {
	q, err := parseStreamRead(args, b.takesGroup)
	if err != nil || !q.blocks {
		return false
	}
	for _, arg := range q.ids {
		if b.takesGroup {
			if after, _ := parseGroupReadID(arg); after != newEntries {
				return false
			}
		} else if _, err := parseReadID(arg, streams.Of(new(keyspace.Key))); err != nil {
			return false
		}
	}
	return true
}

// StartWait takes a call that may wait. It returns a wait for each key, and the most entries that the call
// takes from one. It replaces each $ in the arguments with the stream's last ID.
func (b *StreamBlocking) StartWait(space *keyspace.Keyspace, db int, args [][]byte) (waits []StreamWait, count int) {
	q, _ := parseStreamRead(args, b.takesGroup)
	waits = make([]StreamWait, len(q.keys))
	group := string(q.group)
	for i, name := range q.keys {
		waits[i] = StreamWait{hasGroup: q.hasGroup, group: group, claims: q.claims, minIdle: q.minIdle}
		if q.hasGroup || is(q.ids[i], "+") { // Any entry serves a +.
			continue
		}
		key := space.Find(db, name)
		waits[i].after, _ = parseReadID(q.ids[i], streams.Of(&key))
		if is(q.ids[i], "$") {
			q.ids[i] = waits[i].after.Append(nil)
		}
	}
	return waits, q.count
}

// Group returns the consumer group whose entries the call takes. It returns false for a call that takes none.
func (w StreamWait) Group() (name string, ok bool) { return w.group, w.hasGroup }

// Ready counts the entries that a key has for the wait, up to limit. A group that is gone is ready for any number
// of calls, which then get their error. If a pending entry becomes claimable later, dueAt is that time, and else 0.
func (w StreamWait) Ready(key *keyspace.Key, now, limit int) (entries, dueAt int) {
	stream := streams.Of(key)
	if !w.hasGroup {
		return stream.CountAfter(w.after, 1), 0
	}
	g := stream.Group([]byte(w.group))
	if g == nil {
		return noLimit, 0
	}
	entries = stream.CountAfter(g.Position().LastID, limit)
	if !w.claims {
		return entries, 0
	}
	for _, d := range stream.Claimable(g) {
		if entries == limit {
			break
		} else if idleTime(d, now) < w.minIdle {
			return entries, saturatingSum(d.Time, min(w.minIdle, noLimit/2))
		}
		entries++
	}
	return entries, 0
}
