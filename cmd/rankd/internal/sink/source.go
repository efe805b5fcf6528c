package sink

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/redis/go-redis/v9"

	"rankd/cmd/rankd/internal/reconnect"
	"rankd/cmd/rankd/internal/rights"
)

// source sends a sink's commands to one node.
type source struct{ client *redis.Client }

func (s source) explain(err error) error {
	return reconnect.Explain(s.client, err, "FEEDOFF", "'lb.feed", "invalid cursor")
}

type feedInfo struct {
	pattern, cursor string
	version         int64
	naming          naming
}

// time relies on a version being about its time in microseconds.
func (f feedInfo) time() int64 { return f.version / 1000 }

func (s source) describeFeed(ctx context.Context) (info feedInfo, err error) {
	entries, err := s.client.Do(ctx, "LB.FEED", "INFO").Slice()
	if err != nil {
		return info, s.explain(err)
	}
	for i := 0; i+1 < len(entries); i += 2 {
		switch entries[i] {
		case "match":
			info.pattern, _ = entries[i+1].(string)
		case "cursor":
			info.cursor, _ = entries[i+1].(string)
		case "groups":
			info.naming.isSharded = true
		case "version":
			info.version, _ = entries[i+1].(int64)
		}
	}
	if info.cursor == "" {
		return info, setupError(s.explain(errors.New("the change feed is off; start it with LB.FEED ON")))
	}
	return info, nil
}

// checkRights keeps a sink from starting a copy that it could not complete or keep up to date.
func (s source) checkRights(ctx context.Context, feed feedInfo) error {
	return s.explain(rights.Require(ctx, s.client,
		[]string{"LB.CHANGES", feed.cursor, "COUNT", "1"}, []string{"SELECT", "0"}, []string{"SCAN", "0", "COUNT", "1"}, []string{"LB.DUMP", "rankd:sink", "0", "1"}))
}

func (s source) listSortedSets(ctx context.Context, db int, cursor uint64) (keys []string, next uint64, err error) {
	const keysPerPage = 500
	pipeline := s.client.Pipeline()
	pipeline.Do(ctx, "SELECT", db) // Every command of a sink that depends on the database comes with its SELECT.
	page := pipeline.ScanType(ctx, cursor, "", keysPerPage, "zset")
	_, err = pipeline.Exec(ctx)
	keys, next = page.Val()
	return keys, next, s.explain(err)
}

// walk is the progress through one sorted set.
type walk struct {
	key, cursor string
	isDone      bool
}

func newWalks(keys []string) []walk {
	walks := make([]walk, len(keys))
	for i, key := range keys {
		walks[i] = walk{key: key, cursor: "0"}
	}
	return walks
}

// readRows returns about count further rows of each walk, without their time and version.
func (s source) readRows(ctx context.Context, db int, walks []walk, count int) (rows []Event, err error) {
	pipeline := s.client.Pipeline()
	selected := pipeline.Do(ctx, "SELECT", db)
	pages := make([]*redis.Cmd, len(walks))
	for i, w := range walks {
		pages[i] = pipeline.Do(ctx, "LB.DUMP", w.key, w.cursor, count)
	}
	_, _ = pipeline.Exec(ctx) // Each reply carries its own error.
	err = selected.Err()
	for i := 0; i < len(walks) && err == nil; i++ {
		rows, err = walks[i].appendRows(rows, db, pages[i])
	}
	return rows, s.explain(err)
}

// appendRows ends the walk of a key that has gone or has changed its type. The feed has an event for that.
func (w *walk) appendRows(rows []Event, db int, page *redis.Cmd) ([]Event, error) {
	const headerItems, cellsPerRow, hiddenCursorPrefix = 2, 5, "h"
	reply, err := page.Slice()
	if errors.Is(err, redis.Nil) || redis.HasErrorPrefix(err, "WRONGTYPE") {
		w.isDone = true
		return rows, nil
	} else if err != nil {
		return nil, err
	}
	if len(reply) != 3 || len(texts(reply[0])) < headerItems {
		return nil, fmt.Errorf("LB.DUMP gave %v", reply)
	}
	season, _ := strconv.Atoi(texts(reply[0])[1])
	if season == 0 {
		_, season = cutSeason(w.key)
	}
	cells := texts(reply[1])
	for row := range slices.Chunk(cells[:len(cells)-len(cells)%cellsPerRow], cellsPerRow) {
		tie, _ := strconv.ParseInt(row[2], 10, 64)
		rows = append(rows, Event{Type: typeSet, DB: db, Key: w.key, Season: season, Member: row[0], Score: row[1], Tie: tie, Data: row[4]})
	}
	w.cursor, _ = reply[2].(string)
	w.isDone = w.cursor == "0" || strings.HasPrefix(w.cursor, hiddenCursorPrefix) // The rows of banned members are no part of a copy.
	return rows, nil
}

func texts(reply any) []string {
	items, _ := reply.([]any)
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i], _ = item.(string)
	}
	return texts
}
