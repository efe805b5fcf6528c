package keyspace

import (
	"bytes"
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
	archive := k.archiveOf(season)
	if k.Board().Len() > 0 {
		value := newValue(SortedSet, k.space.layout)
		value.traits = k.value.traits | archived
		archive.Put(value)
		k.swapBoards(&archive)
		league.Archived = append(league.Archived, string(archive.name))
	}
	for ; league.Archives != AllArchives && len(league.Archived) > league.Archives; league.Archived = league.Archived[1:] {
		// Whatever else has taken the name since is not ours to delete.
		if old := k.space.Find(k.db, []byte(league.Archived[0])); old.has(archived) {
			old.Delete()
		}
	}
	league.Season, league.NextReset = k.freeSeason(season+1), nextReset
	if k.setLeague(&league, k.value.traits); league.Archives == 0 {
		return nil
	}
	return archive.name
}

// Archives lists the archives of a board that still exist, oldest first.
func (k *Key) Archives() (names [][]byte) {
	for _, name := range k.League().Archived {
		if archive := k.space.Find(k.db, []byte(name)); archive.has(archived) {
			names = append(names, archive.name)
		}
	}
	return names
}
