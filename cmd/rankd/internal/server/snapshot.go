package server

import (
	"errors"
	"io"

	"rankd/cmd/rankd/internal/reply"
	"rankd/engine/resp"
)

// snapshotBytes is the memory of an open snapshot's buffer and of the piece that is being sent.
const snapshotBytes = 1 << 20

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
	data, sizeBytes, err := c.server.node.OpenSnapshot(allowStale)
	if err != nil {
		return reply.SaveError(err)
	}
	c.session.snapshot = data
	c.out.Int(sizeBytes)
	return nil
}

func snapshotRead(c *Client, _ [][]byte) error {
	const pieceBytes = 512 << 10 // This is below the smallest client-output-limit.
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
