package server

import (
	"context"
	"encoding/json"
	"errors"
	"io"

	"rankd/cmd/rankd/internal/groups"
	"rankd/cmd/rankd/internal/reply"
	"rankd/engine"
	"rankd/engine/resp"
	"rankd/raftfsm"
)

// snapshotBytes is the memory of an open snapshot's buffer and of the piece that is being sent.
const snapshotBytes = 1 << 20

// pieceBytes is below the smallest client-output-limit.
const pieceBytes = 512 << 10

// errSharded keeps a tool that knows nothing of groups from taking the data of one for all.
const errSharded reply.Error = "SHARDED the data is spread over groups, so the command needs GROUP name; use a newer rankd as the tool"

func snapshotCommands() []*Command {
	return []*Command{
		declare("open", -2, admin, snapshotOpen, "[STALE] [GROUP name]", "Saves a snapshot for this connection to read, and gives its size.").With(NotInMulti),
		declare("read", 2, admin, snapshotRead, "", "Gives its next piece, and an empty one at the end.").With(NotInMulti),
		declare("index", 2, admin, snapshotIndex, "", "Gives the index of the last log entry that it covers.").With(NotInMulti),
		declare("slots", 2, admin, snapshotSlots, "", "Gives its table of slots in JSON.").With(NotInMulti),
		declare("boards", 2, admin, snapshotBoards, "", "Lists its heads and parts of spread boards, in JSON.").With(NotInMulti),
		declare("log", -3, admin, snapshotLog, "cursor [GROUP name]", "Gives the committed log entries after a cursor, or with `$` a cursor for now.").With(NotInMulti),
		declare("groups", 2, admin, snapshotGroups, "", "Lists the groups that a backup must cover, in JSON.").With(NotInMulti),
	}
}

// CutGroup takes the option GROUP name off the end of a subcommand. The name is empty if there is no such option.
func CutGroup(args [][]byte) (rest [][]byte, group string) {
	if n := len(args); n >= 4 && resp.Is(args[n-2], "group") && len(args[n-1]) > 0 {
		return args[:n-2], string(reply.Truncate(args[n-1]))
	}
	return args, ""
}

// snapshotOpen serves `rankd backup`. The file stays readable when a newer one replaces it.
func snapshotOpen(c *Client, args [][]byte) error {
	options, group := CutGroup(args)
	allowStale := len(options) == 3 && resp.Is(options[2], "stale")
	if len(options) > 2 && !allowStale {
		return reply.ErrSyntax
	}
	c.session.closeSnapshot()
	if !c.session.reserve(snapshotBytes) {
		return errNoMemoryForCommand
	}
	snapshot, err := c.server.Groups.OpenSnapshot(context.Background(), group, allowStale)
	if errors.Is(err, groups.ErrNeedsGroup) {
		return errSharded
	} else if err != nil {
		return reply.SaveError(err)
	}
	c.session.snapshot, c.session.snapshotIndex = snapshot, snapshot.Index
	if err := c.recheckRights(c.meter.latest, args); err != nil {
		c.session.closeSnapshot()
		return err
	}
	c.out.Int(snapshot.SizeBytes)
	return nil
}

func snapshotRead(c *Client, _ [][]byte) error {
	if c.session.snapshot == nil {
		return reply.Error("ERR SNAPSHOT READ without SNAPSHOT OPEN")
	}
	if !c.out.Fits(pieceBytes) { // A piece that was read and not sent would leave a gap in the client's copy.
		return errReplyTooLarge
	}
	piece := make([]byte, pieceBytes)
	n, err := io.ReadFull(c.session.snapshot, piece)
	if errors.Is(err, io.EOF) {
		c.session.closeSnapshot()
	} else if err != nil && !errors.Is(err, io.ErrUnexpectedEOF) {
		return reply.Errorf("ERR the snapshot cannot be read: %v", err)
	}
	c.out.Bulk(piece[:n])
	return nil
}

func snapshotIndex(c *Client, _ [][]byte) error {
	if c.session.snapshot == nil {
		return reply.Error("ERR SNAPSHOT INDEX without SNAPSHOT OPEN")
	}
	c.out.Int(int(c.session.snapshotIndex))
	return nil
}

func snapshotSlots(c *Client, _ [][]byte) error {
	snapshot, isOpen := c.session.snapshot.(*groups.Snapshot)
	if !isOpen {
		return reply.Error("ERR SNAPSHOT SLOTS without SNAPSHOT OPEN")
	}
	text, err := json.Marshal(snapshot.Table)
	c.out.Verbatim(string(text))
	return err
}

func snapshotGroups(c *Client, _ [][]byte) error {
	if err := c.server.Groups.CheckEnabled(); err != nil {
		return reply.Error(err.Error())
	}
	text, err := json.Marshal(c.server.Groups.View().List())
	c.out.Verbatim(string(text))
	return err
}

// snapshotLog serves `rankd backup --follow`. The reply is the next cursor, the page's first and last
// index, the leader's time, whether the page is current, and then an index and the data for each entry.
func snapshotLog(c *Client, args [][]byte) error {
	options, group := CutGroup(args)
	if len(options) != 3 {
		return reply.SubcommandArgsError(args)
	}
	cursor := string(args[2])
	if cursor == "$" {
		cursor = ""
	}
	page, err := c.server.Groups.ReadLog(context.Background(), group, cursor, pieceBytes)
	switch {
	case errors.Is(err, groups.ErrNeedsGroup):
		return errSharded
	case errors.Is(err, raftfsm.ErrLogGap):
		return reply.Errorf("LOGGAP %v", err)
	case errors.Is(err, raftfsm.ErrLoading):
		return reply.Error(engine.Loading)
	case err != nil:
		return reply.Errorf("ERR the log cannot be read: %v", err)
	}
	if err := c.recheckRights(c.meter.latest, args); err != nil {
		return err
	}
	const headerItems = 5
	c.out.Array(headerItems + 2*len(page.Entries))
	c.out.Text(page.Cursor)
	c.out.Int(int(page.After))
	c.out.Int(int(page.Last))
	c.out.Int(page.Time)
	c.out.Flag(page.IsCurrent)
	for _, entry := range page.Entries {
		c.out.Int(int(entry.Index))
		c.out.Bulk(entry.Data)
	}
	return nil
}
