package raftlog

import (
	"maps"
	"sync"
	"time"
)

// maxReaders bounds what a node remembers. A further reader is served, but no entry is kept for it.
const maxReaders = 64

// Readers are the clients that copy the committed log. The log keeps entries for them as it does for
// followers. The zero value is ready, and is safe for concurrent use.
type Readers struct {
	mu   sync.Mutex
	byID map[uint64]reader
}

type reader struct {
	index  uint64
	seenAt time.Time
}

// Note records that a reader has the log up to an index.
func (r *Readers) Note(id, index uint64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.byID == nil {
		r.byID = map[uint64]reader{}
	}
	maps.DeleteFunc(r.byID, func(_ uint64, known reader) bool { return time.Since(known.seenAt) >= maxSilence })
	if _, isKnown := r.byID[id]; isKnown || len(r.byID) < maxReaders {
		r.byID[id] = reader{index, time.Now()}
	}
}

// Progress describes each reader as a member.
func (r *Readers) Progress() (members []Member) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, known := range r.byID {
		members = append(members, Member{MatchIndex: known.index, Silence: time.Since(known.seenAt)})
	}
	return members
}
