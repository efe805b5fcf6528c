package server

import (
	"errors"
	"io"

	"rankd/cmd/rankd/internal/reply"
	"rankd/engine"
	"rankd/engine/resp"
	"rankd/raftfsm"
)

// snapshotBytes is the memory of an open snapshot's buffer and of the piece that is being sent.
const snapshotBytes = 1 << 20

// pieceBytes is below the smallest client-output-limit.
const pieceBytes = 512 << 10

// snapshotOpen serves `rankd backup`. The file stays readable when a newer one replaces it.
func snapshotOpen(c *Client, args [][]byte) error {
	allowStale := len(args) == 3 && resp.Is(args[2], "stale")
	if len(args) > 2 && !allowStale {
		return reply.ErrSyntax
	}
	c.session.closeSnapshot()
	if !c.session.reserve(snapshotBytes) {
		return errNoMemoryForCommand
	}
	data, sizeBytes, index, err := c.server.node.OpenIndexedSnapshot(allowStale)
	if err != nil {
		return reply.SaveError(err)
	}
	c.session.snapshot, c.session.snapshotIndex = data, index
	if err := c.recheckRights(c.meter.latest, args); err != nil {
		c.session.closeSnapshot()
		return err
	}
	c.out.Int(sizeBytes)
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

// snapshotLog serves `rankd backup --follow`. The reply is the next cursor, the page's first and last
// index, the leader's time, whether the page is current, and then an index and the data for each entry.
func snapshotLog(c *Client, args [][]byte) error {
	cursor := string(args[2])
	if cursor == "$" {
		cursor = ""
	}
	page, err := c.server.node.ReadLog(cursor, pieceBytes)
	switch {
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
