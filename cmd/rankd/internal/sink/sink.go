// Package sink copies the change feed of a server to another store. It runs as a client.
package sink

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strconv"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"

	"rankd/cmd/rankd/internal/reconnect"
)

// Target is a store that takes events.
type Target interface {
	// Open connects, and returns the position that the latest Write stored, or "" for a new target.
	Open(ctx context.Context) (position string, err error)
	// Write stores events in their order. It stores the position only with them or after them.
	// It is called at least once a second, with no events if need be. After an error the sink calls Close.
	Write(ctx context.Context, events []Event, position string) error
	Close()
}

func setupError(err error) error { return reconnect.SetupError{Err: err} }

// Sink follows one server or cluster.
type Sink struct {
	// Servers has the options for each node. The sink moves on to the next node after a failure.
	Servers []*redis.Options
	Target  Target
	Log     *slog.Logger
	Meter   Meter
}

const (
	// A batch is large enough that a commit or a round trip costs each event little.
	eventsPerBatch = 5000
	pollTimeout    = time.Second
	// incompleteSuffix ends a cursor if some group has not answered the read.
	incompleteSuffix = "+"
)

// Run returns nil when ctx ends. It gives up only when its user lacks a right, and on a fault of the setup that it meets before its first write.
func (s *Sink) Run(ctx context.Context) error {
	defer s.Meter.logProgress(s.Log)()
	return reconnect.Run(ctx, s.Servers, s.Log, func(client *redis.Client) (hasWritten bool, err error) {
		c := copier{Sink: s, server: source{client}, feed: changeReader{server: source{client}}, scannedAt: map[keyName]int64{}}
		err = c.run(ctx)
		s.Meter.setCaughtUp(false)
		return c.hasWritten, err
	})
}

// position is how far a target has come.
type position struct {
	cursor string // is empty before the first scan has ended
	// scannedUpTo is the feed's version at the end of the latest scan. A season that ended before then may
	// have taken its rows away from under that scan, so its archive must be read.
	scannedUpTo int64
	naming      naming // is that of the latest scan of all boards
}

const shardedSuffix = " sharded"

func (p position) String() string {
	if p.cursor == "" {
		return ""
	}
	text := fmt.Sprint(p.cursor, " ", p.scannedUpTo)
	if p.naming.isSharded {
		text += shardedSuffix
	}
	return text
}

func parsePosition(text string) (p position, err error) {
	if text == "" {
		return p, nil
	}
	cursor, version, _ := strings.Cut(text, " ")
	p.cursor = cursor
	version, p.naming.isSharded = strings.CutSuffix(version, shardedSuffix)
	p.scannedUpTo, err = strconv.ParseInt(version, 10, 64)
	if err != nil {
		return p, setupError(fmt.Errorf("the stored cursor %.80q is damaged; remove it to start with a new scan", text))
	}
	return p, nil
}

type keyName struct {
	db   int
	name string
}

// copier is a sink's state from one connection to the next failure.
type copier struct {
	*Sink
	server source
	feed   changeReader
	// stored is the target's position, and the two fields after it are what its next position gets.
	stored      position
	scannedUpTo int64
	naming      naming
	// scannedAt is the feed's version at the start of each recent scan of a key. Earlier events of the key are in that scan.
	scannedAt  map[keyName]int64
	hasWritten bool
}

func (c *copier) run(ctx context.Context) error {
	feed, err := c.server.describeFeed(ctx)
	if err == nil {
		err = c.server.checkRights(ctx, feed)
	}
	// While one group is down, a sink that has a cursor can go on with the events of the others.
	isGroupDown := redis.HasErrorPrefix(err, "CLUSTERDOWN")
	if err != nil && !isGroupDown {
		return err
	}
	defer c.Target.Close()
	text, err := c.Target.Open(ctx)
	if err == nil {
		c.stored, err = parsePosition(text)
		c.scannedUpTo, c.naming = c.stored.scannedUpTo, c.stored.naming
	}
	if err == nil && (c.stored.cursor == "" || !isGroupDown && feed.naming != c.naming) {
		err = c.scanAll(ctx)
	}
	for err == nil {
		err = c.copyBatch(ctx)
		if errors.Is(err, errRenamed) {
			err = c.scanAll(ctx)
		}
	}
	return err
}

func (c *copier) copyBatch(ctx context.Context) error {
	read := c.feed.read(ctx, c.stored.cursor)
	events, err := read.events, read.err
	if redis.HasErrorPrefix(err, "FEEDGAP") {
		c.Log.Warn("the feed has a gap", "error", err)
		return c.scanAll(ctx)
	} else if err != nil {
		return err
	}
	if len(events) > 0 {
		c.Meter.setBehindSince(events[0].Time)
	}
	c.setNaming(events)
	if err := c.server.markTwins(ctx, events); err != nil {
		return err
	}
	batch := make([]Event, 0, len(events))
	for _, event := range events {
		keys, passed := c.interpret(event)
		batch = append(batch, passed...)
		if len(keys) == 0 {
			continue
		}
		// The position stays before this batch until the scan is done, so a crash repeats the scan.
		if err := c.write(ctx, batch, c.stored); err != nil {
			return err
		}
		if err := c.rescan(ctx, keys); err != nil {
			return err
		}
		batch = nil
	}
	if err := c.write(ctx, batch, position{read.next, c.scannedUpTo, c.naming}); err != nil {
		return err
	}
	c.Meter.events.Add(int64(len(events)))
	if len(events) == 0 || events[len(events)-1].Version > c.scannedUpTo {
		clear(c.scannedAt)
	}
	// Writing many events takes time in which others arrive.
	c.Meter.setCaughtUp(read.isCaughtUp && len(events) < eventsPerBatch && !strings.HasSuffix(read.next, incompleteSuffix))
	return nil
}

// interpret returns the keys that must be read because of an event, and what the target gets of the event itself.
func (c *copier) interpret(event Event) (keys []Event, passed []Event) {
	isInScan := event.Version <= c.scannedAt[keyName{event.DB, event.Key}] && !event.AllKeys
	switch {
	case event.hasTwin && event.Type != typeRescan:
		return []Event{event}, []Event{event}
	case event.Type == typeSeason:
		archive := Event{DB: event.DB, Key: event.Archive}
		expected := c.naming.archiveName(event.Key, event.Season)
		if event.Archive != "" && c.naming.board(expected, event.Season) != event.Key {
			// The archive counts as another board's, so the rows cannot stay where they are.
			gone := event
			gone.Type, gone.Archive = typeDelete, ""
			archive.Season, archive.naming, archive.hasTwin = event.Season, c.naming, true
			return []Event{archive}, []Event{event, gone}
		} else if event.Archive != "" && event.Archive != expected {
			// Another key had the archive's name, and has shared its place in the target with the running season.
			keys = []Event{{DB: event.DB, Key: expected}, archive}
		} else if event.Archive != "" && event.Version <= c.scannedUpTo {
			keys = []Event{archive}
		}
		return keys, []Event{event}
	case isInScan:
		return nil, nil
	case event.Type != typeRescan:
		return nil, []Event{event}
	case event.Erased == "":
		return []Event{event}, nil
	default:
		event.Type = typeErase
		return nil, []Event{event}
	}
}

func (c *copier) setNaming(events []Event) {
	for i := range events {
		events[i].naming = c.naming
	}
}

func (c *copier) write(ctx context.Context, events []Event, next position) error {
	c.setNaming(events)
	if err := c.Target.Write(ctx, events, next.String()); err != nil {
		return err
	}
	c.stored, c.hasWritten = next, true
	return nil
}
