package admin

import (
	"context"
	"encoding/json"
	"errors"

	"rankd/cmd/rankd/internal/groups"
	"rankd/cmd/rankd/internal/reply"
	"rankd/cmd/rankd/internal/server"
	"rankd/engine"
)

func shardingBoards(ctx server.Context, args [][]byte) error {
	if err := ctx.Server.Groups.CheckEnabled(); err != nil {
		return reply.Error(err.Error())
	}
	keys, err := ctx.Server.Groups.SpreadKeys(context.Background(), string(reply.Truncate(args[2])))
	if down, isDown := errors.AsType[*groups.DownError](err); isDown {
		return reply.Error(down.Error())
	} else if err != nil {
		return reply.Errorf("ERR %v", err)
	}
	text, err := json.Marshal(append([]engine.SpreadKey{}, keys...))
	ctx.Out.Verbatim(string(text))
	return err
}
