package tool

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
)

func (m *migration) copyStreams(ctx context.Context, page []*transfer, advance func(int)) error {
	writer := newCopyWriter(m.target)
	var finished []*transfer
	for _, t := range page {
		c := streamCopy{transfer: t, source: m.source, writer: writer, progress: advance}
		err := c.run(ctx)
		switch {
		case writer.err != nil:
			return writer.err
		case isStreamGone(err):
			writer.write(ctx, t, "DEL", t.staging)
			m.reportGoneStream(ctx, t)
		case err != nil:
			return fmt.Errorf("%q: %w", t.key, err)
		default:
			if tracked := numberIn(c.state.fields["iids-tracked"]); tracked > 0 {
				m.say("changed", t.key, fmt.Sprintf("its %d idempotent IDs cannot be read, so an XADD that is resent here adds its entry again", tracked))
			}
			finished = append(finished, t)
		}
	}
	if err := writer.flush(ctx); err != nil {
		return err
	}
	return m.moveIntoPlace(ctx, finished)
}

func (m *migration) reportGoneStream(ctx context.Context, t *transfer) {
	if m.source.Type(ctx, t.key).Val() == "none" {
		m.report(&m.skipped, "skipped", t.key, reasonVanished)
	} else {
		m.report(&m.differing, "missed", t.key, "it was replaced or lost a group during the copy")
	}
}

// A streamCopy rebuilds a stream with ordinary commands. It merges the entries with the pending entries of all groups, in the
// order of their IDs, because an entry that is pending but deleted has to be added at its place before XCLAIM accepts it.
type streamCopy struct {
	*transfer
	source   *openDatabase
	writer   *copyWriter
	progress func(int)

	state   streamState
	pending []*pendingReader
	unsent  []keyItem // the entries that were read but not yet added
	added   int
}

func (c *streamCopy) run(ctx context.Context) (err error) {
	c.state, err = c.source.readStreamState(ctx, c.key)
	if err != nil {
		return err
	}
	c.lastID = c.state.lastID() // Later entries are left out, so that they cannot contradict the counters.
	if err := c.createGroups(ctx); err != nil {
		return err
	}
	for step := 1; c.writer.err == nil; step++ {
		id, err := c.nextPendingID(ctx)
		if err != nil {
			return err
		}
		hasEntry, err := c.addEntriesThrough(ctx, cmp.Or(id, largestStreamID))
		if err != nil {
			return err
		} else if id == "" {
			break
		}
		c.addPending(ctx, id, hasEntry)
		if step%itemsPerPiece == 0 {
			c.writer.keepAlive(ctx, c.transfer)
		}
	}
	c.setCounters(ctx)
	c.setIdempotence(ctx)
	// The range of a deleted stream is empty, so it would pass for the end of the entries.
	return c.source.Do(ctx, "XINFO", "GROUPS", c.key).Err()
}

func (c *streamCopy) write(ctx context.Context, command ...string) {
	c.writer.write(ctx, c.transfer, command...)
}

func (c *streamCopy) createGroups(ctx context.Context) error {
	// Only the creation of a group makes an empty stream whose last ID is still 0-0.
	c.write(ctx, "XGROUP", "CREATE", c.staging, "import", "0", "MKSTREAM")
	c.writer.keepAlive(ctx, c.transfer)
	c.write(ctx, "XGROUP", "DESTROY", c.staging, "import")
	for _, group := range c.state.groups {
		name := group["name"]
		consumers, err := c.source.readConsumers(ctx, c.key, name)
		if err != nil {
			return err
		}
		c.write(ctx, "XGROUP", "CREATE", c.staging, name, group["last-delivered-id"])
		for _, consumer := range consumers {
			c.write(ctx, "XGROUP", "CREATECONSUMER", c.staging, name, consumer)
		}
		if group["pending"] != "0" {
			pageSize := max(16, itemsPerPiece/len(c.state.groups))
			c.pending = append(c.pending, &pendingReader{from: c.source, key: c.key, group: name, lastID: c.lastID, pageSize: pageSize})
		}
	}
	return nil
}

// nextPendingID returns the lowest ID that is still to be claimed in any group, or "". It drops the groups that are done.
func (c *streamCopy) nextPendingID(ctx context.Context) (lowest string, err error) {
	for _, reader := range c.pending {
		next, err := reader.peek(ctx)
		if err != nil {
			return "", err
		}
		if next != nil && (lowest == "" || compareStreamIDs(next.id, lowest) < 0) {
			lowest = next.id
		}
	}
	c.pending = slices.DeleteFunc(c.pending, func(reader *pendingReader) bool { return len(reader.page) == 0 })
	return lowest, nil
}

// addEntriesThrough adds the entries up to an ID, and reports whether one has that ID.
func (c *streamCopy) addEntriesThrough(ctx context.Context, id string) (hasEntry bool, err error) {
	for c.writer.err == nil {
		if len(c.unsent) == 0 && !c.isDone {
			c.unsent, err = c.advance(c.source.Do(ctx, c.command(c.source.level)...))
			c.progress(len(c.unsent))
			c.writer.keepAlive(ctx, c.transfer)
		}
		if err != nil || len(c.unsent) == 0 || compareStreamIDs(c.unsent[0].name, id) > 0 {
			break
		}
		entry := c.unsent[0]
		c.write(ctx, append([]string{"XADD", c.staging, entry.name}, entry.value...)...)
		c.unsent, c.added, hasEntry = c.unsent[1:], c.added+1, entry.name == id
	}
	return hasEntry, err
}

// addPending makes an ID pending in each group that has it next.
func (c *streamCopy) addPending(ctx context.Context, id string, hasEntry bool) {
	if !hasEntry {
		c.write(ctx, "XADD", c.staging, id, "deleted", "")
	}
	for _, reader := range c.pending {
		switch next := reader.page[0]; {
		case next.id != id:
			continue
		case next.isReleased():
			c.write(ctx, "XNACK", c.staging, reader.group, "FAIL", "IDS", "1", id, "RETRYCOUNT", next.deliveries, "FORCE")
		default:
			c.write(ctx, "XCLAIM", c.staging, reader.group, next.consumer, "0", id, "IDLE", next.idleMilliseconds, "RETRYCOUNT", next.deliveries, "FORCE", "JUSTID")
		}
		reader.skip()
	}
	switch {
	case hasEntry:
	case c.added == 0: // XDEL would raise the highest deleted ID, which XSETID cannot set back to 0-0.
		c.write(ctx, "XTRIM", c.staging, "MAXLEN", "0")
	default:
		c.write(ctx, "XDEL", c.staging, id)
	}
}

// setIdempotence leaves out the defaults, so that a server without XCFGSET can take an ordinary stream.
func (c *streamCopy) setIdempotence(ctx context.Context) {
	const byDefault = "100"
	seconds, size := cmp.Or(c.state.fields["idmp-duration"], byDefault), cmp.Or(c.state.fields["idmp-maxsize"], byDefault)
	if seconds != byDefault || size != byDefault {
		c.write(ctx, "XCFGSET", c.staging, "IDMP-DURATION", seconds, "IDMP-MAXSIZE", size)
	}
}

func (c *streamCopy) setCounters(ctx context.Context) {
	if !c.writer.target.hasStreamCounters() {
		c.write(ctx, "XSETID", c.staging, c.lastID)
		return
	}
	added, deleted := cmp.Or(c.state.fields["entries-added"], strconv.Itoa(c.added)), cmp.Or(c.state.fields["max-deleted-entry-id"], "0-0")
	c.write(ctx, "XSETID", c.staging, c.lastID, "ENTRIESADDED", added, "MAXDELETEDID", deleted)
	// A group's counter comes last, because a server limits it to the stream's.
	for _, group := range c.state.groups {
		if read := group["entries-read"]; read != "" {
			c.write(ctx, "XGROUP", "SETID", c.staging, group["name"], group["last-delivered-id"], "ENTRIESREAD", read)
		}
	}
}
