package server

import (
	"errors"
	"io"
)

// snapshotOpen serves `rankd backup`. The file stays readable when a newer one replaces it.
func snapshotOpen(c *client, args [][]byte) error {
	allowStale := len(args) == 3 && is(args[2], "stale")
	if len(args) > 2 && !allowStale {
		return errSyntax
	}
	c.closeSnapshot()
	if !c.sessionMayGrow(snapshotBytes) {
		return errNoMemoryForCommand
	}
	data, sizeBytes, err := c.server.node.OpenSnapshot(allowStale)
	if err != nil {
		return saveError(err)
	}
	c.snapshot = data
	c.out.Int(sizeBytes)
	return nil
}

func snapshotRead(c *client, _ [][]byte) error {
	const pieceBytes = 512 << 10 // below the least client-output-limit
	if c.snapshot == nil {
		return replyError("ERR SNAPSHOT READ without SNAPSHOT OPEN")
	}
	if !c.out.Fits(pieceBytes) { // A piece that was read and not sent would leave a hole.
		return errReplyTooLarge
	}
	piece := make([]byte, pieceBytes)
	n, err := io.ReadFull(c.snapshot, piece)
	if errors.Is(err, io.EOF) {
		c.closeSnapshot()
	} else if err != nil && !errors.Is(err, io.ErrUnexpectedEOF) {
		return errorf("ERR the snapshot cannot be read: %v", err)
	}
	c.out.Bulk(piece[:n])
	return nil
}

func (c *client) closeSnapshot() {
	if c.snapshot != nil {
		_ = c.snapshot.Close() // only read
		c.snapshot = nil
	}
}
