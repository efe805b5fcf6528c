package admin

import (
	"context"
	"encoding/json"

	"rankd/cmd/rankd/internal/reply"
	"rankd/cmd/rankd/internal/server"
	"rankd/engine"
)

func shardingBoards(ctx server.Context, args [][]byte) error {
	if err := ctx.Server.Groups.CheckEnabled(); err != nil {
		return reply.Error(err.Error())
	}
	keys, err := ctx.Server.Groups.SpreadKeys(context.Background(), string(reply.Truncate(args[2])))
	if err != nil {
		return groupFailure(err)
	}
	text, err := json.Marshal(append([]engine.SpreadKey{}, keys...))
	ctx.Out.Verbatim(string(text))
	return err
}
