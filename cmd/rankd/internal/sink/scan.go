package sink

import (
	"context"
	"errors"
	"slices"

	"rankd/engine"
	"rankd/engine/glob"
	"rankd/engine/slot"
)

// scan reads sorted sets into the target. Their rows get the version that the feed had at its start,
// and any later change to them is an event after that version.
type scan struct {
	*copier
	feed feedInfo
	// seasons holds the seasons in which each key has been met.
	seasons map[keyName][]int
}

// errRenamed says that sharding has been enabled, after which some archives belong in other places of the target.
var errRenamed = errors.New("the server has changed how it names archives")

func (c *copier) startScan(ctx context.Context) (*scan, error) {
	c.Meter.setCaughtUp(false)
	feed, err := c.server.describeFeed(ctx)
	return &scan{copier: c, feed: feed}, err
}

func (s *scan) finish(ctx context.Context) error {
	end, err := s.server.describeFeed(ctx)
	s.scannedUpTo = end.version
	s.Meter.scans.Add(1)
	return err
}

// scanAll makes the target a copy of the server, and moves its position to the start of the scan.
func (c *copier) scanAll(ctx context.Context) error {
	c.Log.Info("scanning all boards")
	clear(c.scannedAt)
	s, err := c.startScan(ctx)
	c.naming = s.feed.naming
	for db := 0; db < engine.Databases && err == nil; db++ {
		err = s.copyDatabase(ctx, db)
	}
	if err == nil {
		err = s.finish(ctx)
	}
	if err != nil {
		return err
	}
	c.Log.Info("the scan is done; following the feed")
	return c.write(ctx, nil, position{s.feed.cursor, c.scannedUpTo, c.naming})
}

// rescan reads the keys of some events again.
func (c *copier) rescan(ctx context.Context, keys []Event) error {
	s, err := c.startScan(ctx)
	if err == nil && s.feed.naming != c.naming {
		return errRenamed
	}
	for _, key := range keys {
		switch {
		case err != nil:
		case key.AllKeys:
			err = s.copyDatabase(ctx, key.DB)
			for k := range c.scannedAt { // The events that this scan makes stale are replayed, so all that follow them must be too.
				if k.db == key.DB {
					delete(c.scannedAt, k)
				}
			}
		default:
			err = s.copyKey(ctx, key)
		}
	}
	if err != nil {
		return err
	}
	return s.finish(ctx)
}

func (s *scan) copyDatabase(ctx context.Context, db int) error {
	// With sharding only database 0 can be selected. The others are empty, which the target must still hear.
	for cursor, isDone := uint64(0), db > 0 && s.naming.isSharded; !isDone; isDone = cursor == 0 {
		keys, next, err := s.server.listSortedSets(ctx, db, cursor)
		if err == nil {
			err = s.copyRows(ctx, db, slices.DeleteFunc(keys, func(key string) bool { return !s.isInFeed(key) }))
		}
		if err != nil {
			return err
		}
		cursor = next
	}
	return s.write(ctx, []Event{{Type: typeScanned, DB: db, AllKeys: true, Time: s.feed.time(), Version: s.feed.version}}, s.stored)
}

func (s *scan) isInFeed(key string) bool {
	board, _ := cutSeason(key)
	if glob.Match([]byte(s.feed.pattern), []byte(key)) || glob.Match([]byte(s.feed.pattern), []byte(board)) {
		return true
	}
	plain := slot.PlainArchiveName([]byte(key))
	return s.naming.isSharded && plain != nil && s.isInFeed(string(plain))
}

func (s *scan) copyKey(ctx context.Context, key Event) error {
	name := keyName{key.DB, key.Key}
	// Before a sorted set gets rules, its rows are under the season in its name, which is 0 unless it is an archive.
	_, formerSeason := cutSeason(key.Key)
	s.seasons = map[keyName][]int{name: {formerSeason}}
	if key.Season != 0 {
		s.noteSeason(name, key.Season)
	}
	for _, source := range s.keysOfPlace(key) {
		if err := s.copyRows(ctx, key.DB, []string{source}); err != nil {
			return err
		}
	}
	var ends []Event
	for _, season := range s.seasons[name] {
		ends = append(ends, Event{Type: typeScanned, DB: key.DB, Key: key.Key, Season: season, Time: s.feed.time(), Version: s.feed.version})
	}
	s.scannedAt[name] = s.feed.version
	return s.write(ctx, ends, s.stored)
}

func (s *scan) noteSeason(name keyName, season int) {
	if seasons, isWanted := s.seasons[name]; isWanted && !slices.Contains(seasons, season) {
		s.seasons[name] = append(seasons, season)
	}
}

// copyRows reads a page of every key in each round trip.
func (s *scan) copyRows(ctx context.Context, db int, keys []string) error {
	for walks := newWalks(keys); len(walks) > 0; {
		rows, err := s.server.readRows(ctx, db, walks, max(eventsPerBatch/len(walks), 1))
		for i := range rows {
			rows[i].Time, rows[i].Version = s.feed.time(), s.feed.version
			s.noteSeason(keyName{db, rows[i].Key}, rows[i].Season)
		}
		if err == nil {
			err = s.write(ctx, rows, s.stored)
		}
		if err != nil {
			return err
		}
		s.Meter.scannedRows.Add(int64(len(rows)))
		walks = slices.DeleteFunc(walks, func(w walk) bool { return w.isDone })
	}
	return nil
}
