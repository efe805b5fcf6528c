package leaderboard

import (
	"bytes"
	"iter"
	"math"

	"rankd/engine/internal/board"
	"rankd/engine/internal/keyspace"
	"rankd/engine/internal/leaderboard/rules"
	"rankd/engine/internal/notify"
	"rankd/engine/internal/schedule"
	"rankd/engine/internal/value/feed"
	"rankd/engine/internal/value/sets"
	"rankd/engine/internal/value/texts"
)

// deferredLevel is the first feature level at which a season may end some entries after its boundary,
// and at which archives are marked.
const deferredLevel = 2

// An entry ends seasons until their cost reaches seasonCostPerEntry, which takes a few milliseconds. A
// board costs 1, plus 1 for every windowRowsPerCost rows of a window. Both are part of the log's format.
const seasonCostPerEntry, windowRowsPerCost = 256, 8

// Seasons ends seasons during one log entry.
//
// Many boards may share a boundary, so an entry ends only some of the seasons that are due. Any other
// board that is due catches up just before a call that names it, so each command still lands in the
// season of its time.
type Seasons struct {
	Space    *keyspace.Keyspace
	Calendar *schedule.Calendar
	Level    int // the feature level of the entry
	// Turned returns a board's members after its window has moved on by one period, or nil if they have not been precomputed.
	Turned func(key *keyspace.Key) *board.Board

	// Many boards tend to share one schedule, and a calendar of level 1 computes each boundary anew.
	boundaries map[schedule.Line]int
}

// NextReset returns the first boundary after a time, or 0 if there is none.
func NextReset(calendar *schedule.Calendar, r *rules.Rules, after int) int {
	line := r.Schedule()
	if line.Cron == "" {
		return 0
	}
	next, _ := calendar.Next(line, after) // The schedule was checked when it was set.
	return next
}

// periodsPassed counts the boundaries from the end of a board's season up to a time, as far as they matter to its window.
func periodsPassed(calendar *schedule.Calendar, r *rules.Rules, boundary, time int) (periods int) {
	for periods = 1; periods < int(r.Window); periods++ {
		boundary = NextReset(calendar, r, boundary)
		if boundary == 0 || boundary > time {
			break
		}
	}
	return periods
}

// PlanSeasons makes the calendar compute the boundaries that an entry of this time needs for
// EndDue. It checks the stored boundaries of those boards against the zone data. With checkAll it
// checks those of all other boards too.
func PlanSeasons(space *keyspace.Keyspace, calendar *schedule.Calendar, time int, checkAll bool) {
	for db := range keyspace.InternalDB + 1 {
		planned := 0
		for _, content := range space.Timers(db) {
			config := sets.ConfigOf(content)
			if !checkAll && (config.NextReset > time || planned == seasonCostPerEntry && db != keyspace.InternalDB) {
				break
			}
			planEnd(calendar, config, time)
			planned++
		}
	}
	if checkAll {
		for _, head := range scheduledHeads(space) {
			planEnd(calendar, sets.Config(&head), time)
		}
	}
}

// PlanCatchUp is like PlanSeasons, for a CatchUp of a name in any database.
func PlanCatchUp(space *keyspace.Keyspace, calendar *schedule.Calendar, time int, name []byte) {
	for db := range keyspace.Databases {
		for key := range dueBoards(space, db, name, time) {
			planEnd(calendar, sets.ConfigOf(key.StoredContent()), time)
		}
	}
}

func planEnd(calendar *schedule.Calendar, config *rules.BoardConfig, time int) {
	if corrected := calendar.Correct(config.Schedule(), config.NextReset); corrected <= time {
		NextReset(calendar, &config.Rules, time)
		periodsPassed(calendar, &config.Rules, corrected, time)
	}
}

// dueBoards yields the boards that a name depends on and whose seasons are due by a time: the key of
// that name, and the boards whose archive it would be.
func dueBoards(space *keyspace.Keyspace, db int, name []byte, time int) iter.Seq[*keyspace.Key] {
	return func(yield func(*keyspace.Key) bool) {
		visit := func(name []byte) (more bool) {
			key := space.Find(db, name)
			return !key.IsDueBy(time) || yield(&key)
		}
		for space.HasTimerDueBy(db, time) && visit(name) {
			prefix, isArchive := rules.CutSeason(name)
			if !isArchive {
				return
			}
			if untagged, found := UntaggedBoard(space, prefix); found && !visit(untagged) {
				return
			}
			name = prefix
		}
	}
}

// EndDue must be called before the commands of an entry.
func (s *Seasons) EndDue() {
	if s.Calendar.HasCorrections() {
		rescheduleAll(s.Space, func(config *rules.BoardConfig) int { return s.Calendar.Correct(config.Schedule(), config.NextReset) })
	}
	if s.Level < deferredLevel {
		s.endDue(math.MaxInt)
	} else {
		s.endDue(seasonCostPerEntry)
	}
}

// endDue always includes the templates, because any write may copy the next reset from one.
func (s *Seasons) endDue(budget int) {
	for db := range keyspace.InternalDB + 1 {
		for budget > 0 || db == keyspace.InternalDB {
			name, found := s.Space.FirstDue(db)
			if !found {
				break
			}
			key := s.Space.Find(db, name)
			budget--
			if sets.Config(&key).Window > 0 {
				budget -= sets.Board(&key).Len() / windowRowsPerCost
			}
			s.endOnTime(&key)
		}
	}
}

// endOnTime ends a season that is due. A board that has missed several boundaries ends only one season,
// but its window moves on by all of them.
func (s *Seasons) endOnTime(key *keyspace.Key) {
	exists := key.StartDueWork()
	if !exists {
		return
	}
	config := sets.Config(key)
	next, known := s.boundaries[config.Schedule()]
	if !known {
		next = NextReset(s.Calendar, &config.Rules, s.Space.Time())
		if s.boundaries == nil {
			s.boundaries = map[schedule.Line]int{}
		}
		s.boundaries[config.Schedule()] = next
	}
	periods := periodsPassed(s.Calendar, &config.Rules, config.NextReset, s.Space.Time())
	Sweep(key, false) // The archive will be newer than the backlog, so no sweep would reach it.
	var turned *board.Board
	if config.Window > 0 && periods == 1 {
		turned = s.Turned(key)
	}
	s.end(key, next, periods, turned)
}

// Rotate ends the season of a board early. It takes over turned, which is nil or else holds the members
// of a board with a window after its Turn. It returns the archive's name, or nil if the board keeps no archives.
func (s *Seasons) Rotate(key *keyspace.Key, turned *board.Board) (archiveName []byte) {
	return s.end(key, sets.Config(key).NextReset, 1, turned)
}

// end moves the members to an archive, in O(1). An empty season creates no key. A board with a window
// then gets the rows that are left in it.
func (s *Seasons) end(key *keyspace.Key, nextReset, periods int, turned *board.Board) (archiveName []byte) {
	left := turnRows(key, periods, turned)
	archiveName, _ = endSeason(key, nextReset, periods, func(archive *keyspace.Key, _ int) {
		if sets.CountRows(key) > 0 {
			sets.MoveMembers(key, archive, s.Level >= deferredLevel)
		}
	})
	left.putInto(key)
	return archiveName
}

// windowRows are the rows that are left in a window after its turn.
type windowRows struct {
	visible *board.Board // nil for a board without a window
	hidden  []board.Entry
}

// turnRows takes over turned, which is nil or else the result for the visible rows.
func turnRows(key *keyspace.Key, periods int, turned *board.Board) windowRows {
	config := sets.Config(key)
	if config.Window == 0 {
		return windowRows{}
	}
	turn := Turn(config, periods)
	if turned == nil {
		turned = new(turn.Build(key.Space().Layout(), sets.Board(key).Batches()))
	}
	return windowRows{turned, turn.HiddenRows(key)}
}

func (w windowRows) putInto(key *keyspace.Key) {
	if w.visible != nil {
		sets.ReplaceMembers(key, *w.visible)
	}
	for _, entry := range w.hidden {
		sets.PutHidden(key, entry)
	}
}

// endSeason starts the next season. It has fill create the archive, unless the season was empty. The
// season that it returns is that of the archive, or 0 if none is left.
func endSeason(key *keyspace.Key, nextReset, periods int, fill func(archive *keyspace.Key, season int)) (archiveName []byte, archived int) {
	config := *sets.Config(key)
	if config.Window > 0 {
		config.Period += periods
	}
	season := firstFreeSeason(key, config.Season)
	archive := findArchive(key, season)
	if config.Archives != 0 {
		archiveName = archive.Name()
	}
	feed.EndSeason(key, archiveName, func() {
		key.Space().Quietly(func() { fill(&archive, season) })
		if archiveName == nil {
			archive.Delete()
		}
	})
	key.Notify(notify.SortedSet, "lb.rotate")
	if archive.Exists() {
		archive.Notify(notify.New, "new")
		archive.Notify(notify.SortedSet, "lb.archive")
		newest := rules.Archive{Name: string(archive.Name()), Serial: sets.Serial(&archive)}
		config.Archived = pruneArchives(key, append(config.Archived, newest))
		archived = season
	}
	config.Season, config.NextReset = firstFreeSeason(key, season+1), nextReset
	sets.SetConfig(key, config)
	return archiveName, archived
}

// rescheduleAll sets the end of the running season of every board that has a schedule.
func rescheduleAll(space *keyspace.Keyspace, boundaryOf func(*rules.BoardConfig) int) {
	for db := range keyspace.InternalDB + 1 {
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
				sets.SetConfig(&key, config)
			}
		}
	}
	rescheduleHeads(space, boundaryOf)
}

// windowsKey exists in keyspace.InternalDB once any board has had a window.
var windowsKey = []byte("has-windows")

func noteWindow(space *keyspace.Keyspace, r *rules.Rules) {
	if r.Window > 0 && !MayHaveWindows(space) {
		key := space.Find(keyspace.InternalDB, windowsKey)
		texts.Set(&key, nil)
	}
}

// MayHaveWindows spares a server without windows the search for boards whose turn is near.
func MayHaveWindows(space *keyspace.Keyspace) bool {
	key := space.Find(keyspace.InternalDB, windowsKey)
	return key.Exists()
}
