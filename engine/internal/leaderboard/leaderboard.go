// Package leaderboard adds to sorted sets what the LB commands need: rules and their templates,
// submissions, seasons with their archives, bans, and the tokens that make a repeated submission harmless.
// The text of each error that it returns is meant for the client.
package leaderboard

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"rankd/engine/internal/board"
	"rankd/engine/internal/keyspace"
	"rankd/engine/internal/leaderboard/rules"
	"rankd/engine/internal/notify"
	"rankd/engine/internal/schedule"
	"rankd/engine/internal/value/feed"
	"rankd/engine/internal/value/sets"
)

// The errors for a write that a board or an archive does not take.
var (
	ErrSealed    = errors.New("SEALED the archive is read-only; it can only be deleted, or unsealed with LB.ALTER on its board")
	ErrBanned    = errors.New("BANNED the member is banned from the boards of this database")
	ErrHasFields = errors.New("ERR the board's scores have FIELDS; write them with LB.SUBMIT")
	ErrTooMany   = errors.New("ERR the key would hold more than 2147483647 members")
)

// SetRules makes a board of a key that is missing, or is a sorted set without rules. If it has members,
// they must have as many fields as the rules say.
func SetRules(key *keyspace.Key, chosen rules.Rules, nextReset int) {
	old, config := sets.CopyOfConfig(key), rules.BoardConfig{Rules: chosen, Season: firstFreeSeason(key, 1), NextReset: nextReset}
	if key.Exists() {
		feed.MarkStale(key) // Its rows now belong to a season.
	}
	sets.SetConfig(key, config)
	noteWindow(key.Space(), &chosen)
	Arrival(&old, &config).Rewrite(key, nil)
	key.Notify(notify.SortedSet, "lb.create")
	ApplyBans(key)
	Trim(key)
}

// Alter gives a board a config that differs in its rules and its next reset. It takes over converted,
// which is nil or else holds the members after their Alteration. The caller must call Trim afterwards.
func Alter(key *keyspace.Key, config rules.BoardConfig, converted *board.Board) {
	old := *sets.Config(key)
	sets.SetConfig(key, config)
	noteWindow(key.Space(), &config.Rules)
	Alteration(&old, &config).Rewrite(key, converted)
	key.Notify(notify.SortedSet, "lb.alter")
	if config.Archives != old.Archives {
		config.Archived = pruneArchives(key, config.Archived)
		sets.SetConfig(key, config)
	}
	if config.Sealed != old.Sealed {
		sealArchives(key, config.Sealed)
	}
}

// IsSealed reports whether the key is a read-only archive.
func IsSealed(key *keyspace.Key) bool { return sets.Config(key).IsReadOnly() }

// Excess returns the ranks [from, to) of the worst members of a board that is above a cap. A cap of 0 is none.
func Excess(members *board.Board, limit int, ascending bool) (from, to int) {
	switch n := members.Len(); {
	case limit == 0 || n <= limit:
		return 0, 0
	case ascending:
		return limit, n
	default:
		return 0, n - limit
	}
}

// Trim removes the worst members of a board that has more than its cap.
func Trim(key *keyspace.Key) {
	if config := sets.Config(key); config.Cap > 0 {
		from, to := Excess(sets.Board(key), config.Cap, config.Ascending)
		sets.RemoveRange(key, from, to)
		if from < to {
			key.Notify(notify.SortedSet, trimEvent)
		}
	}
}

// TrimTo is Trim for a caller that has a board of the members outside the Excess.
func TrimTo(key *keyspace.Key, from, to int, rest board.Board) {
	sets.KeepOnly(key, from, to, rest)
	key.Notify(notify.SortedSet, trimEvent)
}

const trimEvent = "lb.trim"

// Rewind moves the log time back. Keys and tokens that have expired stay deleted, and seasons
// that have ended stay ended. Each running season ends at its first boundary after the new time.
func (s *Seasons) Rewind(time int) {
	s.endDue(math.MaxInt)
	for more := true; more; {
		more = DeleteExpiredTokens(s.Space)
	}
	feed.BeforeRewind(s.Space)
	s.Space.RewindTime(time)
	shortenTokens(s.Space)
	rescheduleAll(s.Space, func(config *rules.BoardConfig) int { return NextReset(s.Calendar, &config.Rules, time) })
}

// PlanRewind makes the calendar compute the boundaries that Rewind will ask for.
func PlanRewind(space *keyspace.Keyspace, calendar *schedule.Calendar, time int) {
	for db := range keyspace.InternalDB + 1 {
		for _, content := range space.Timers(db) {
			NextReset(calendar, &sets.ConfigOf(content).Rules, time)
		}
	}
	for _, head := range scheduledHeads(space) {
		NextReset(calendar, &sets.Config(&head).Rules, time)
	}
}

// internalKey finds the key of keyspace.InternalDB that holds one kind of state for a database.
func internalKey(space *keyspace.Keyspace, names *[keyspace.Databases][]byte, db int) keyspace.Key {
	return space.Find(keyspace.InternalDB, names[db])
}

func namesByDatabase(prefix string) *[keyspace.Databases][]byte {
	var names [keyspace.Databases][]byte
	for db := range names {
		names[db] = slices.Clip(fmt.Appendf(nil, "%s:%d", prefix, db))
	}
	return &names
}

// setInternal gives a member of an internal sorted set a score.
func setInternal(key *keyspace.Key, member []byte, value int) {
	sets.Put(key, board.Entry{Member: member, Score: float64(value)})
}

// removeMember reports whether the member was there.
func removeMember(key *keyspace.Key, member []byte) (found bool) {
	ref := sets.Board(key).Find(member)
	if ref.Found {
		sets.Remove(key, &ref)
	}
	return ref.Found
}
