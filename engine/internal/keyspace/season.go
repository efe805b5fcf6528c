package keyspace

import (
	"bytes"
	"math"
	"slices"
	"strconv"

	"rankd/engine/internal/schedule"
)

func (r *Rules) line() schedule.Line { return schedule.Line{Cron: r.Cron, Zone: r.Zone} }

// nextReset takes rules that LB.CREATE has checked.
func (s *Keyspace) nextReset(rules Rules) int {
	if rules.Cron == "" {
		return 0
	}
	next, _ := s.calendar.Next(rules.line(), s.time)
	return next
}

// Calendar holds the boundaries that came with the entry under way.
func (s *Keyspace) Calendar() *schedule.Calendar { return s.calendar }

// NextReset is the first time at which a season ends, or math.MaxInt.
func (s *Keyspace) NextReset() int {
	next := math.MaxInt
	for _, d := range s.databases {
		if d.nextReset != 0 {
			next = min(next, d.nextReset)
		}
	}
	return next
}

// PlanSeasons computes the boundaries that an entry of this time needs to end the
// seasons that are due. It checks their stored boundaries against the zone data, and
// with checkAll those of the other boards too.
func (s *Keyspace) PlanSeasons(calendar *schedule.Calendar, time int, checkAll bool) {
	for _, d := range s.databases {
		for board := range d.resets.All() {
			if int(board.Score) > time && !checkAll {
				break
			}
			league := d.values.Get(board.Member).league
			if calendar.Correct(league.line(), league.NextReset) <= time {
				_, _ = calendar.Next(league.line(), time) // LB.CREATE has checked the line.
			}
		}
	}
}

// rescheduleAll gives each board that has a schedule the end that boundaryOf returns.
func (s *Keyspace) rescheduleAll(boundaryOf func(*League) int) {
	for db, d := range s.databases {
		var names [][]byte // The index of resets must not change while it is walked.
		for board := range d.resets.All() {
			names = append(names, bytes.Clone(board.Member))
		}
		for _, name := range names {
			key := s.Find(db, name)
			if !key.Exists() {
				continue
			}
			league := *key.League()
			league.NextReset = boundaryOf(key.League())
			if league.NextReset != key.League().NextReset {
				key.setLeague(&league, key.value.traits)
			}
		}
	}
}

// ResetsBy reports whether moving the log's time forward would end a season in a database.
func (s *Keyspace) ResetsBy(db, time int) bool {
	next := s.databases[db].nextReset
	return next != 0 && next <= time
}

// endSeasons comes before the commands of an entry, so that each lands in the
// season of its time. A board that has missed several resets has one.
func (s *Keyspace) endSeasons() {
	if s.calendar.HasMoves() {
		s.rescheduleAll(func(league *League) int { return s.calendar.Correct(league.line(), league.NextReset) })
	}
	var next map[schedule.Line]int // Boards tend to share a schedule.
	for db, d := range s.databases {
		for s.ResetsBy(db, s.time) {
			key := s.Find(db, bytes.Clone(d.resets.At(0).Member))
			if due := key.overdue; due != nil && due.league.NextReset <= due.deadline {
				key.value, key.overdue = due, nil // It was alive at the boundary, and expires after this.
			}
			if key.reap(); !key.Exists() {
				continue
			}
			rules := key.League().Rules
			line := rules.line()
			if next == nil {
				next = map[schedule.Line]int{}
			}
			if _, known := next[line]; !known {
				next[line] = s.nextReset(rules)
			}
			key.EndSeason(next[line])
		}
	}
}

// ArchiveInfix stands between a board's name and the season's number in the name of an archive.
const ArchiveInfix = ":season:"

func (k *Key) archiveOf(season int) Key {
	name := append(bytes.Clone(k.name), ArchiveInfix...)
	return k.space.Find(k.db, strconv.AppendInt(name, int64(season), 10))
}

// freeSeason skips the numbers whose archive would overwrite a key.
func (k *Key) freeSeason(from int) int {
	for ; ; from++ {
		if taken := k.archiveOf(from); !taken.Exists() {
			return from
		}
	}
}

// EndSeason empties a board that has rules into its archive, in O(1), and returns
// that one's name, or nil if none are kept. An empty season leaves no key.
func (k *Key) EndSeason(nextReset int) (name []byte) {
	league := *k.League()
	season := k.freeSeason(league.Season)
	target := k.archiveOf(season)
	if k.Board().Len() > 0 {
		value := newValue(SortedSet, k.space.layout)
		value.traits = k.value.traits
		target.Put(value)
		k.swapBoards(&target)
		league.archived = k.pruneArchives(append(league.archived, archive{string(target.name), value.serial}))
	}
	league.Season, league.NextReset = k.freeSeason(season+1), nextReset
	if k.setLeague(&league, k.value.traits); league.Archives == 0 {
		return nil
	}
	return target.name
}

// pruneArchives deletes those past the limit. It forgets the ones that have gone by
// other means then, and otherwise only as the list doubles.
func (k *Key) pruneArchives(list []archive) []archive {
	limit := k.League().Archives
	if limit == AllArchives {
		limit = math.MaxInt
	}
	if n := len(list); n > limit || n&(n-1) == 0 {
		list = slices.DeleteFunc(slices.Clone(list), func(a archive) bool { return !k.owns(a) })
	}
	for ; len(list) > limit; list = list[1:] {
		old := k.space.Find(k.db, []byte(list[0].name))
		old.Delete()
	}
	return list
}

func (k *Key) owns(a archive) bool {
	key := k.space.Find(k.db, []byte(a.name))
	return key.Exists() && key.value.serial == a.serial && !key.HasRules()
}

// Archives lists the archives of a board that still exist, oldest first.
func (k *Key) Archives() (names [][]byte) {
	for _, a := range k.League().archived {
		if k.owns(a) {
			names = append(names, []byte(a.name))
		}
	}
	return names
}
