package leaderboard

import (
	"bytes"

	"rankd/engine/internal/keyspace"
	"rankd/engine/internal/leaderboard/rules"
	"rankd/engine/internal/schedule"
	"rankd/engine/internal/value/sets"
)

// nextReset returns the first boundary after a time, or 0 if there is none.
func nextReset(calendar *schedule.Calendar, r *rules.Rules, after int) int {
	if r.Cron == "" {
		return 0
	}
	next, _ := calendar.Next(r.Schedule(), after) // LB.CREATE has checked the schedule.
	return next
}

// PlanSeasons makes the calendar compute the boundaries that an entry of this time needs to end
// the seasons that are due. It checks the stored boundaries of those boards against the zone
// data. With checkAll it checks those of all other boards too.
func PlanSeasons(space *keyspace.Keyspace, calendar *schedule.Calendar, time int, checkAll bool) {
	for db := range keyspace.Databases {
		for _, content := range space.Timers(db) {
			config := sets.ConfigOf(content)
			if config.NextReset > time && !checkAll {
				break
			}
			corrected := calendar.Correct(config.Schedule(), config.NextReset)
			if corrected <= time {
				nextReset(calendar, &config.Rules, time)
			}
		}
	}
}

// EndDueSeasons must be called before the commands of an entry, so that each command lands in the
// season of its time. A board that has missed several boundaries ends only one season.
func EndDueSeasons(space *keyspace.Keyspace, calendar *schedule.Calendar) {
	if calendar.HasCorrections() {
		rescheduleAll(space, func(config *rules.BoardConfig) int { return calendar.Correct(config.Schedule(), config.NextReset) })
	}
	var boundaries map[schedule.Line]int // Many boards tend to share one schedule.
	for key := range space.DueTimers {
		config := sets.Config(&key)
		next, known := boundaries[config.Schedule()]
		if !known {
			next = nextReset(calendar, &config.Rules, space.Time())
			if boundaries == nil {
				boundaries = map[schedule.Line]int{}
			}
			boundaries[config.Schedule()] = next
		}
		EndSeason(&key, next)
	}
}

// EndSeason moves the members of a board that has rules to an archive, in O(1). It returns the
// archive's name, or nil if the board keeps no archives. An empty season creates no key.
func EndSeason(key *keyspace.Key, nextReset int) (archiveName []byte) {
	config := *sets.Config(key)
	season := firstFreeSeason(key, config.Season)
	archive := findArchive(key, season)
	if sets.Board(key).Len() > 0 {
		sets.MoveMembers(key, &archive)
		newest := rules.Archive{Name: string(archive.Name()), Serial: sets.Serial(&archive)}
		config.Archived = pruneArchives(key, append(config.Archived, newest))
	}
	config.Season, config.NextReset = firstFreeSeason(key, season+1), nextReset
	sets.SetConfig(key, &config)
	if config.Archives == 0 {
		return nil
	}
	return archive.Name()
}

// rescheduleAll sets the end of the running season of every board that has a schedule.
func rescheduleAll(space *keyspace.Keyspace, boundaryOf func(*rules.BoardConfig) int) {
	for db := range keyspace.Databases {
		var names [][]byte // The timers must not change while they are being listed.
		for name := range space.Timers(db) {
			names = append(names, bytes.Clone(name))
		}
		for _, name := range names {
			key := space.Find(db, name)
			if !key.Exists() {
				continue
			}
			old := sets.Config(&key)
			config := *old
			config.NextReset = boundaryOf(old)
			if config.NextReset != old.NextReset {
				sets.SetConfig(&key, &config)
			}
		}
	}
}
