// Package leaderboard adds to sorted sets what the LB commands need: rules, seasons with
// their archives, and the tokens that make a repeated submission harmless.
package leaderboard

import (
	"rankd/engine/internal/keyspace"
	"rankd/engine/internal/leaderboard/rules"
	"rankd/engine/internal/schedule"
	"rankd/engine/internal/value/sets"
)

// SetRules makes a board of a key that is missing or a sorted set. A sorted set that is tied must stay tied.
func SetRules(key *keyspace.Key, chosen rules.Rules, calendar *schedule.Calendar) {
	sets.SetConfig(key, &rules.BoardConfig{
		Rules:     chosen,
		Season:    firstFreeSeason(key, 1),
		NextReset: nextReset(calendar, &chosen, key.Space().Time()),
	})
	Trim(key)
}

// Trim removes the worst members of a board that has more than its cap.
func Trim(key *keyspace.Key) {
	limit := sets.Config(key).Cap
	if limit == 0 {
		return
	}
	n := sets.Board(key).Len()
	switch {
	case n <= limit:
	case sets.IsAscending(key):
		sets.RemoveRange(key, limit, n)
	default:
		sets.RemoveRange(key, 0, n-limit)
	}
}

// Rewind moves the log time back. Keys and tokens that have expired stay deleted, and seasons
// that have ended stay ended. Each running season ends at its first boundary after the new time.
func Rewind(space *keyspace.Keyspace, calendar *schedule.Calendar, time int) {
	for more := true; more; {
		more = DeleteExpiredTokens(space)
	}
	space.RewindTime(time)
	shortenTokens(space)
	rescheduleAll(space, func(config *rules.BoardConfig) int { return nextReset(calendar, &config.Rules, time) })
}

// PlanRewind makes the calendar compute the boundaries that Rewind will ask for.
func PlanRewind(space *keyspace.Keyspace, calendar *schedule.Calendar, time int) {
	for db := range keyspace.Databases {
		for _, content := range space.Timers(db) {
			nextReset(calendar, &sets.ConfigOf(content).Rules, time)
		}
	}
}
