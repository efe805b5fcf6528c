package admin

import (
	"context"
	"encoding/json"

	"rankd/cmd/rankd/internal/groups"
	"rankd/cmd/rankd/internal/reply"
	"rankd/cmd/rankd/internal/server"
	"rankd/engine/resp"
)

func shardingEnable(ctx server.Context, _ [][]byte) error {
	if err := ctx.Server.Groups.Enable(); err != nil {
		return reply.Error(err.Error())
	}
	ctx.Out.OK()
	return nil
}

func shardingStatus(ctx server.Context, _ [][]byte) error {
	if ctx.Server.Groups.View() == nil {
		return reply.Error(groups.ErrNotEnabled.Error())
	}
	text, err := json.Marshal(ctx.Server.Groups.Status(context.Background()))
	ctx.Out.Verbatim(string(text))
	return err
}

func shardingRemove(ctx server.Context, args [][]byte) error {
	if ctx.Server.Groups.View() == nil {
		return reply.Error(groups.ErrNotEnabled.Error())
	}
	remove := ctx.Server.Groups.Remove
	if len(args) == 4 && resp.Is(args[3], "force") {
		remove = ctx.Server.Groups.GiveUp
	} else if len(args) > 3 {
		return reply.ErrSyntax
	}
	return replyOKUnlessFailed(ctx.Out, remove(context.Background(), string(reply.Truncate(args[2]))))
}
