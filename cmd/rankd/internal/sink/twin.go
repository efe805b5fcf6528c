package sink

import (
	"context"
	"maps"
	"slices"
)

// A board in season 3 and a key with the name of its archive of season 3 are twins: a target has one place
// for the rows of both. That happens when an earlier state of a board is put back beside its archives.
// Whatever clears that place for one twin must fill it again from the other.

// twinNames returns the keys that would share the place of an event that can clear it.
func (e *Event) twinNames() []string {
	clears := e.Type == typeDelete || e.Type == typeRescan && e.Erased == "" || e.Type == typeSeason && e.Archive == ""
	if !clears || e.Season == 0 {
		return nil
	}
	return slices.DeleteFunc(e.naming.keysOf(e.Board(), e.Season), func(key string) bool { return key == e.Key })
}

type keyInSeason struct {
	keyName
	season int
}

// markTwins sets hasTwin in the events whose twin has rows now. If a twin has gone since its event, its deletion is a later event.
func (s source) markTwins(ctx context.Context, events []Event) error {
	wanted := map[int]map[string]bool{}
	for i := range events {
		db := events[i].DB
		for _, name := range events[i].twinNames() {
			if wanted[db] == nil {
				wanted[db] = map[string]bool{}
			}
			wanted[db][name] = true
		}
	}
	if len(wanted) == 0 {
		return nil
	}
	found := map[keyInSeason]bool{}
	for db, names := range wanted {
		rows, err := s.readRows(ctx, db, newWalks(slices.Collect(maps.Keys(names))), 1)
		if err != nil {
			return err
		}
		for _, row := range rows {
			found[keyInSeason{keyName{db, row.Key}, row.Season}] = true
		}
	}
	for i := range events {
		e := &events[i]
		e.hasTwin = slices.ContainsFunc(e.twinNames(), func(name string) bool { return found[keyInSeason{keyName{e.DB, name}, e.Season}] })
	}
	return nil
}

// keysOfPlace lists the keys whose rows belong where an event's are. The board comes last, so that its row counts where both have the member.
func (s *scan) keysOfPlace(e Event) []string {
	if !e.hasTwin {
		return []string{e.Key}
	}
	keys := slices.DeleteFunc(s.naming.keysOf(e.Board(), e.Season), func(key string) bool { return !s.isInFeed(key) })
	if e.Type == typeRescan && len(keys) > 1 {
		s.Log.Warn("two keys have the same board and season, so their rows are mixed until one is renamed or deleted", "archive", keys[len(keys)-2], "board", keys[len(keys)-1])
	}
	return keys
}
