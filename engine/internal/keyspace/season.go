package keyspace

import (
	"bytes"
	"math"
	"slices"
	"strconv"

	"rankd/engine/internal/schedule"
)

// nextReset takes rules that LB.CREATE has checked.
func nextReset(rules Rules, after int) int {
	if rules.Cron == "" {
		return 0
	}
	zone, err := schedule.Zone(rules.Zone)
	if err != nil {
		return 0
	}
	times, err := schedule.Parse(rules.Cron, zone)
	if err != nil {
		return 0
	}
	return times.Next(after)
}

// ResetsBy reports whether moving the log's time forward would end a season in a database.
func (s *Keyspace) ResetsBy(db, time int) bool {
	next := s.databases[db].nextReset
	return next != 0 && next <= time
}

// endSeasons comes before the commands of an entry, so that each lands in the
// season of its time. A board that has missed several resets has one.
func (s *Keyspace) endSeasons() {
	var next map[[2]string]int // Boards tend to share a schedule.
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
			line := [2]string{rules.Cron, rules.Zone}
			if next == nil {
				next = map[[2]string]int{}
			}
			if _, known := next[line]; !known {
				next[line] = nextReset(rules, s.time)
			}
			key.EndSeason(next[line])
		}
	}
}

func (k *Key) archiveOf(season int) Key {
	name := append(bytes.Clone(k.name), ":season:"...)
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
