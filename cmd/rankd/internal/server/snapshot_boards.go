package server

import (
	"encoding/json"

	"rankd/cmd/rankd/internal/groups"
	"rankd/cmd/rankd/internal/reply"
	"rankd/engine"
)

func snapshotBoards(c *Client, _ [][]byte) error {
	snapshot, isOpen := c.session.snapshot.(*groups.Snapshot)
	if !isOpen {
		return reply.Error("ERR SNAPSHOT BOARDS without SNAPSHOT OPEN")
	}
	text, err := json.Marshal(append([]engine.SpreadKey{}, snapshot.SpreadKeys...))
	c.out.Verbatim(string(text))
	return err
}
