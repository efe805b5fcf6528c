package admin

import (
	"context"
	"encoding/json"
	"errors"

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
	if err := ctx.Server.Groups.CheckEnabled(); err != nil {
		return reply.Error(err.Error())
	}
	text, err := json.Marshal(ctx.Server.Groups.Status(context.Background()))
	ctx.Out.Verbatim(string(text))
	return err
}

func shardingRemove(ctx server.Context, args [][]byte) error {
	if err := ctx.Server.Groups.CheckEnabled(); err != nil {
		return reply.Error(err.Error())
	}
	remove := ctx.Server.Groups.Remove
	if len(args) == 4 && resp.Is(args[3], "force") {
		remove = ctx.Server.Groups.GiveUp
	} else if len(args) > 3 {
		return reply.ErrSyntax
	}
	return replyOKUnlessFailed(ctx.Out, remove(context.Background(), string(reply.Truncate(args[2]))))
}

func shardingSizes(ctx server.Context, args [][]byte) error {
	if err := ctx.Server.Groups.CheckEnabled(); err != nil {
		return reply.Error(err.Error())
	}
	sizes, err := ctx.Server.Groups.SlotSizes(context.Background(), string(reply.Truncate(args[2])))
	if err != nil {
		return groupFailure(err)
	}
	ctx.Out.Array(3 * len(sizes))
	for _, size := range sizes {
		ctx.Out.Int(size.Slot)
		ctx.Out.Int(size.Keys)
		ctx.Out.Int(size.Bytes)
	}
	return nil
}

// groupFailure words the error of a question to a group as a reply.
func groupFailure(err error) error {
	if down, isDown := errors.AsType[*groups.DownError](err); isDown {
		return reply.Error(down.Error())
	}
	return reply.Errorf("ERR %v", err)
}
