package feed

import (
	"bytes"
	"slices"
	"sort"

	"rankd/engine/internal/keyspace"
	"rankd/engine/internal/leaderboard/rules"
)

// A large feed takes too long to rewrite in one entry. So an erasure only joins a list, which every
// read applies to its events. A pass then rewrites a few chunks in each entry, and finally drops
// the erasures that were listed at its start.

// chunksScrubbedPerEntry takes about a millisecond. It is part of the log's format.
const chunksScrubbedPerEntry = 16

type erasure struct {
	serial          int
	db              int
	member, pattern []byte // the pattern is empty if the erasure is for all keys
	upTo            int    // the latest version that it clears
}

type erasures struct {
	list      []erasure
	byMember  map[string][]int // holds positions in list
	sizeBytes int
	// The running pass is for the first passLen erasures, and has rewritten the events up to the version scrubbed.
	passLen, scrubbed int
}

func (s *erasures) add(e erasure) {
	const overheadBytes = 160
	if s.byMember == nil {
		s.byMember = map[string][]int{}
	}
	s.byMember[string(e.member)] = append(s.byMember[string(e.member)], len(s.list))
	s.list = append(s.list, e)
	s.sizeBytes += overheadBytes + 2*len(e.member) + len(e.pattern)
}

// Erase clears a member from the events that are kept. A nil pattern stands for all keys of the database.
// The serial is the erasure's number for Backlog.
func Erase(space *keyspace.Keyspace, serial, db int, member, pattern []byte) {
	if r := recorderOf(space); r != nil {
		r.log.seal() // A pass rewrites only sealed chunks.
		r.log.erasures.add(erasure{serial, db, bytes.Clone(member), bytes.Clone(pattern), r.log.last})
	}
}

// Backlog returns the serials of the oldest and the latest erasure whose member the feed may still hold, or
// zeros. Only further entries make progress with them.
func Backlog(space *keyspace.Keyspace) (oldest, latest int) {
	_, l := find(space)
	if list := l.erasures.list; len(list) > 0 {
		return list[0].serial, list[len(list)-1].serial
	}
	return 0, 0
}

// apply takes an erased member out of an event, and reports whether it did. A reader that has not seen the
// event yet must still end up with the right rows.
func (s *erasures) apply(space *keyspace.Keyspace, event *Event) (changed bool) {
	if len(s.list) == 0 || event.Type != Set && event.Type != Remove {
		return false
	}
	for _, position := range s.byMember[string(event.Name)] {
		e := &s.list[position]
		if e.db != event.DB || event.Version > e.upTo || len(e.pattern) > 0 && !rules.MatchesKey(e.pattern, event.Key, space.Slots != nil) {
			continue
		}
		cleared := Event{Type: blank, Source: event.Source, Time: event.Time, Version: event.Version}
		switch {
		case event.Type == Remove: // The reader may hold the row, and no later event would remove it.
			event.hideMember()
			return true
		case len(e.pattern) > 0 && event.Season > 0: // The row may live on, in an archive that the pattern leaves out.
			cleared.Type = Rescan
		}
		*event = cleared
		return true
	}
	return false
}

func (l *log) scrub(space *keyspace.Keyspace) {
	s := &l.erasures
	if len(s.list) == 0 {
		return
	}
	if s.passLen == 0 {
		s.passLen = len(s.list)
	}
	from := sort.Search(len(l.sealed), func(i int) bool { return l.sealed[i].after >= s.scrubbed })
	end := sort.Search(len(l.sealed), func(i int) bool { return l.sealed[i].after >= s.list[s.passLen-1].upTo })
	to := min(from+chunksScrubbedPerEntry, end)
	var d decoder
	for i := from; i < to; i++ {
		l.scrubChunk(space, &l.sealed[i], &d)
	}
	s.scrubbed = l.chunkAt(to).after
	if to == end {
		later := slices.Clone(s.list[s.passLen:])
		*s = erasures{}
		for _, e := range later {
			s.add(e)
		}
	}
}

func (l *log) scrubChunk(space *keyspace.Keyspace, c *chunk, d *decoder) {
	isAffected := false
	for d.reset(c); !isAffected && d.next(); {
		isAffected = l.erasures.apply(space, &d.event)
	}
	if !isAffected {
		return
	}
	rewritten := encoder{chunk: chunk{after: c.after}}
	for d.reset(c); d.next(); {
		l.erasures.apply(space, &d.event)
		rewritten.append(&d.event)
	}
	space.CountRetained(l, c.sizeBytes())
	l.sealedBytes += rewritten.sizeBytes() - c.sizeBytes()
	l.sealedCount += rewritten.count - c.count
	*c = rewritten.copyOfChunk()
}
