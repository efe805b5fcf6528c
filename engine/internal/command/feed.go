package command

import (
	"cmp"
	"encoding/hex"
	"fmt"
	"time"

	"rankd/engine/internal/keyspace"
	"rankd/engine/internal/number"
	"rankd/engine/internal/value/feed"
	"rankd/engine/resp"
)

func feedCommands() []Definition {
	return []Definition{
		declare("lb.feed|on", -2, Write|Grows|NoScript, noKeys, unlessSharded(lbFeedOn), "[MATCH pattern] [MAXBYTES n]", "Starts the change feed, or changes its settings.").since(2),
		declare("lb.feed|off", 2, Write|Fast|NoScript, noKeys, unlessSharded(lbFeedOff), "", "Stops the change feed, and drops its events.").since(2),
		declare("lb.feed|info", 2, ReadOnly|Fast, noKeys, ofWholeFeed(lbFeedInfo), "", "Gives the feed's settings, its size and its latest cursor.").since(2),
		declare("lb.changes", -2, ReadOnly|NoScript, noKeys, ofWholeFeed(lbChanges),
			"cursor [MATCH pattern] [COUNT n] [BLOCK milliseconds]", "Gives the next cursor and the events after a cursor.").since(2),
	}
}

// ofWholeFeed keeps a transaction or a script from taking one group's part for the whole feed.
func ofWholeFeed(run Handler) Handler {
	return func(ctx *Context, args [][]byte) error {
		if ctx.Space.Slots != nil && ctx.Runtime.IsNested() {
			return errForAllGroups(ctx)
		}
		return run(ctx, args)
	}
}

func lbFeedOn(ctx *Context, args [][]byte) error {
	o := parseOptions(args[2:], "match", "maxbytes")
	settings := feed.Settings{Pattern: o.pattern(), MaxBytes: feed.DefaultMaxBytes}
	if value, found := o.find("maxbytes"); found {
		settings.MaxBytes, _ = number.ParseInt(value)
	}
	if settings.MaxBytes < feed.LeastMaxBytes || settings.MaxBytes > feed.MostMaxBytes {
		o.refuse("maxbytes", fmt.Sprintf("must be a number of bytes from %d to %d", feed.LeastMaxBytes, feed.MostMaxBytes))
	}
	if o.err != nil {
		return o.err
	}
	feed.Configure(ctx.Space, settings)
	ctx.Out.OK()
	return nil
}

// pattern reads MATCH, which selects all keys by default.
func (o *options) pattern() []byte {
	pattern, found := o.find("match")
	if !found {
		return feed.AllKeys
	}
	o.err = cmp.Or(o.err, checkPattern(pattern))
	return pattern
}

func lbFeedOff(ctx *Context, _ [][]byte) error {
	feed.Configure(ctx.Space, feed.Settings{})
	ctx.Out.OK()
	return nil
}

func lbFeedInfo(ctx *Context, _ [][]byte) error {
	info, out := feed.Describe(ctx.Space), ctx.Out
	out.Map(8)
	out.Text("on")
	out.Flag(info.IsOn())
	out.Text("match")
	replyFound(out, info.Pattern, info.IsOn())
	replyNumber(out, "maxbytes", info.MaxBytes, info.IsOn())
	replyNumber(out, "bytes", info.SizeBytes, true)
	replyNumber(out, "events", info.Events, true)
	replyNumber(out, "oldest-time", info.OldestTime, info.SizeBytes > 0)
	replyNumber(out, "version", info.Version, info.IsOn())
	out.Text("cursor")
	replyFound(out, info.End.AppendText(nil), info.IsOn())
	return nil
}

// ChangesQuery is a call of LB.CHANGES.
type ChangesQuery struct {
	Cursor, Pattern []byte
	Count           int
	// Blocks says that the call waits for an event, up to Timeout. A timeout of 0 is none.
	Blocks  bool
	Timeout time.Duration
}

// ParseChanges leaves the cursor to feed.Read.
func ParseChanges(args [][]byte) (ChangesQuery, error) {
	const defaultCount = 100
	o := parseOptions(args[2:], "match", "count", "block")
	query := ChangesQuery{Cursor: args[1], Pattern: o.pattern(), Count: o.number("count", 1, defaultCount), Blocks: o.has("block")}
	query.Timeout = time.Duration(o.number("block", 0, 0)) * time.Millisecond
	return query, o.err
}

// Skip moves the query's cursor past some events that do not match. It reports whether the call has an
// event or an error to answer with, and whether the cursor is at the end of the feed.
func (q *ChangesQuery) Skip(space *keyspace.Keyspace) (isReady, isAtEnd bool) {
	next, isAtEnd, err := feed.Read(space, q.Cursor, q.Pattern, func(*feed.Event) bool {
		isReady = true
		return false
	})
	// The oldest event may be dropped before the call runs, so the cursor 0 stays as it is if it has an answer.
	if err == nil && (!isReady || string(q.Cursor) != "0") {
		q.Cursor = next.AppendText(nil)
	}
	return isReady || err != nil, isAtEnd
}

// ReadPart writes the events of a group's part of the feed, without a header. It also returns their number and the version of the first.
func ReadPart(space *keyspace.Keyspace, out *resp.Writer, part string, places feed.Places, pattern []byte, count, maxBytes int) (
	page feed.Page, events, first int, err error,
) {
	page, err = feed.ReadPart(space, part, places, pattern, func(event *feed.Event) bool {
		if events == count || len(out.Buffer) >= maxBytes {
			return false
		}
		replyEvent(out, event)
		events, first = events+1, cmp.Or(first, event.Version)
		return true
	})
	return page, events, first, err
}

// lbChanges never waits. The server does the waiting for BLOCK, before it runs the call.
func lbChanges(ctx *Context, args [][]byte) error {
	// This bounds the time for which a call holds the lock, whatever the count.
	const pageBytes = 512 << 10
	query, err := ParseChanges(args)
	if err != nil {
		return err
	}
	start, events := len(ctx.Out.Buffer), 0
	next, _, err := feed.Read(ctx.Space, query.Cursor, query.Pattern, func(event *feed.Event) bool {
		if events == query.Count || len(ctx.Out.Buffer)-start >= pageBytes || ctx.Out.Overflowed() {
			return false
		}
		replyEvent(ctx.Out, event)
		events++
		return true
	})
	insertHeader(ctx.Out, start, func(out *resp.Writer) {
		out.Array(2)
		out.Bulk(next.AppendText(nil))
		out.Array(events)
	})
	return err
}

var eventTypeNames = [...]string{
	feed.Set: "set", feed.Remove: "remove", feed.SeasonEnd: "season", feed.Delete: "delete",
	// A reader that knows nothing of these two kinds still gets the right rows by a scan.
	feed.Rescan: "rescan", feed.Erased: "rescan", feed.RescanDatabase: "rescan",
}

// replyEvent sends the names of the entries already encoded, since they are half of the reply.
func replyEvent(out *resp.Writer, e *feed.Event) {
	name := func(encoded string) { out.Buffer = append(out.Buffer, encoded...) }
	hasName := e.Type != feed.Delete && e.Type != feed.Rescan && e.Type != feed.RescanDatabase
	entries := 5
	for _, applies := range [...]bool{hasName, e.Type == feed.Set, e.HasPrevious, len(e.Data) > 0, e.Season > 0, e.Tie != 0} {
		if applies {
			entries++
		}
	}
	out.Map(entries)
	name("$4\r\ntype\r\n")
	out.Text(eventTypeNames[e.Type])
	name("$2\r\ndb\r\n")
	out.Int(e.DB)
	name("$3\r\nkey\r\n")
	replyFound(out, e.Key, e.Type != feed.RescanDatabase)
	name("$4\r\ntime\r\n")
	out.Int(e.Time)
	name("$7\r\nversion\r\n")
	out.Int(e.Version)
	switch e.Type {
	case feed.Set, feed.Remove:
		name("$6\r\nmember\r\n")
		out.Bulk(e.Name)
	case feed.SeasonEnd:
		out.Text("archive")
		replyFound(out, e.Name, len(e.Name) > 0)
	case feed.Erased:
		out.Text("erased")
		out.Text(hex.EncodeToString(e.Name))
	}
	if e.Type == feed.Set {
		name("$5\r\nscore\r\n")
		replyScore(out, e.Format, &e.Score)
	}
	if e.HasPrevious {
		name("$8\r\nprevious\r\n")
		replyScore(out, e.Format, &e.Previous)
	}
	if len(e.Data) > 0 {
		name("$4\r\ndata\r\n")
		out.Bulk(e.Data)
	}
	if e.Season > 0 {
		name("$6\r\nseason\r\n")
		out.Int(e.Season)
	}
	if e.Tie != 0 {
		name("$3\r\ntie\r\n")
		out.Int(int(e.Tie))
	}
}
