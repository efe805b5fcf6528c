package board

import (
	"bytes"
	"slices"
)

// Journal collects the members that have changed in some boards, so that a result which was
// computed from those boards can be brought up to date. Its methods need the boards' lock, at
// least for reading. Close must be called in the end.
type Journal struct {
	changed map[string]struct{}
	sources []journalSource
}

// journalSource is a large board that reports its changes, or else a copy of a packed board.
type journalSource struct {
	live    *sharded
	entries []Entry
}

// NewJournal starts to follow some boards.
func NewJournal(boards []*Board) *Journal {
	j := &Journal{changed: map[string]struct{}{}, sources: make([]journalSource, len(boards))}
	for i, b := range boards {
		j.sources[i] = j.follow(b)
	}
	return j
}

func (j *Journal) follow(b *Board) (source journalSource) {
	if b.sharded != nil {
		b.sharded.observers.attach(j)
		return journalSource{live: b.sharded}
	}
	for entry := range b.All() {
		source.entries = append(source.entries, entry.Clone())
	}
	return source
}

// Sync takes the boards that now stand in the places of the followed ones. It returns false if a
// large board has been replaced, because the journal then cannot tell what has changed.
func (j *Journal) Sync(boards []*Board) bool {
	for i, b := range boards {
		old := j.sources[i]
		switch {
		case old.live != nil && old.live == b.sharded:
		case old.live != nil || b.Len() > maxBatchLen:
			return false
		case b.sharded != nil || !slices.EqualFunc(old.entries, slices.Collect(b.All()), isSameEntry):
			for _, entry := range slices.AppendSeq(old.entries, b.All()) {
				j.Note(entry.Member)
			}
			j.sources[i] = j.follow(b)
		}
	}
	return true
}

func isSameEntry(a, b Entry) bool {
	return a.Score == b.Score && a.Tie == b.Tie && bytes.Equal(a.Member, b.Member) && bytes.Equal(a.Detail, b.Detail)
}

// Note counts a member as changed.
func (j *Journal) Note(member []byte) { j.changed[string(member)] = struct{}{} }

func (j *Journal) added(entry Entry) { j.Note(entry.Member) }

func (j *Journal) removed(entry Entry) { j.Note(entry.Member) }

// Len is the number of changed members that have not been taken.
func (j *Journal) Len() int { return len(j.changed) }

// Take removes up to limit members, in no particular order, and returns them as entries without scores.
func (j *Journal) Take(limit int) []Entry {
	entries := make([]Entry, 0, min(limit, len(j.changed)))
	for member := range j.changed {
		if len(entries) == limit {
			break
		}
		entries = append(entries, Entry{Member: []byte(member)})
		delete(j.changed, member)
	}
	if len(j.changed) == 0 { // A map never shrinks, and ranging over it takes as long as when it was full.
		j.changed = map[string]struct{}{}
	}
	return entries
}

// Close stops following the boards.
func (j *Journal) Close() {
	for _, source := range j.sources {
		if source.live != nil {
			source.live.observers.detach(j)
		}
	}
	j.sources = nil
}
