package feed

import (
	"bytes"

	"rankd/engine/glob"
	"rankd/engine/internal/keyspace"
	"rankd/engine/internal/leaderboard/rules"
	"rankd/engine/internal/leaderboard/score"
	"rankd/engine/slot"
)

// EventType says what an Event reports. Snapshots store the numbers.
type EventType uint8

// The comment on each type names the fields that it sets, beside the Source, the Time and the Version.
const (
	// blank stands in for an event that an erasure has cleared, so that a cursor can still refer to it.
	blank EventType = iota
	// Set adds or changes a row. It sets Name to the member, Score, Data, Tie and perhaps Previous.
	Set
	// Remove removes a row. It sets Name to the member, and Previous.
	Remove
	// SeasonEnd moves all rows to an archive. It sets Name to the archive's key, or to nothing if the board keeps none.
	SeasonEnd
	// Delete removes the key.
	Delete
	// Rescan says that any row of the key may have changed.
	Rescan
	// Erased removes the row of an erased member. It sets Name to the SHA-256 of the member.
	Erased
	// RescanDatabase says that any key of the database may have changed. Its Source has only the DB.
	RescanDatabase
)

// Source is the sorted set that an event is about.
type Source struct {
	DB  int
	Key []byte
	// Season is the running season of a board, the number in the name of an archive, or else 0.
	Season int
	Format score.Format // only its Len is set
}

// Event is one change. Its slices belong to the feed.
type Event struct {
	Type EventType
	Source
	Time    int // the log time, in Unix milliseconds
	Version int

	Name, Data      []byte
	Score, Previous score.Score
	HasPrevious     bool
	Tie             int64
}

// versionAfter gives each event a higher version than the last, and at least its time in microseconds. So
// versions also keep rising after a restore of older data, and no version from the lost history is used again.
func versionAfter(last, time int) int { return max(last+1, time*versionsPerMillisecond) }

const versionsPerMillisecond = 1000

// Matches reports whether the event concerns a key that a pattern selects.
func (e *Event) Matches(space *keyspace.Keyspace, pattern []byte) bool {
	return e.Type == RescanDatabase || selects(space, pattern, e.Key) || e.Type == SeasonEnd && len(e.Name) > 0 && selects(space, pattern, e.Name)
}

// selects also takes the archives of a board that matches, because their rows were once the board's.
func selects(space *keyspace.Keyspace, pattern, key []byte) bool {
	if bytes.Equal(pattern, AllKeys) || glob.Match(pattern, key) {
		return true
	}
	boardName, namesArchive := rules.CutSeason(key)
	if !namesArchive || glob.Match(pattern, boardName) {
		return namesArchive
	}
	if space.Slots == nil {
		return false
	}
	plain := slot.PlainArchiveName(key)
	return plain != nil && selects(space, pattern, plain)
}

// AllKeys is the pattern that selects every key.
var AllKeys = []byte("*")
