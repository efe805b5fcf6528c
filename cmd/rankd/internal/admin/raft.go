package admin

import (
	"context"
	"encoding/json"

	"rankd/cmd/rankd/internal/groups"
	"rankd/cmd/rankd/internal/reply"
	"rankd/cmd/rankd/internal/server"
	"rankd/engine/resp"
)

func raftStatus(ctx server.Context, _ [][]byte) error {
	text, err := json.Marshal(groups.ClusterStatus{ClusterStatus: ctx.Node.LeaderStatus(), Group: ctx.Server.Groups.Local().Name})
	ctx.Out.Verbatim(string(text))
	return err
}

func raftVerify(ctx server.Context, args [][]byte) error {
	args, group := server.CutGroup(args)
	if len(args) > 2 {
		return reply.SubcommandArgsError(args)
	}
	verification, err := ctx.Server.Groups.Verify(context.Background(), group)
	if err != nil {
		return reply.Errorf("ERR %v", err)
	}
	text, err := json.Marshal(verification)
	ctx.Out.Verbatim(string(text))
	return err
}

func raftRemove(ctx server.Context, args [][]byte) error {
	args, group := server.CutGroup(args)
	if len(args) != 3 {
		return reply.SubcommandArgsError(args)
	}
	return replyOKUnlessFailed(ctx.Out, ctx.Server.Groups.RemoveNode(context.Background(), group, string(reply.Truncate(args[2]))))
}

func raftTransfer(ctx server.Context, args [][]byte) error {
	args, group := server.CutGroup(args)
	var name []byte
	if len(args) > 3 {
		return reply.SubcommandArgsError(args)
	} else if len(args) == 3 {
		name = reply.Truncate(args[2])
	}
	return replyOKUnlessFailed(ctx.Out, ctx.Server.Groups.Transfer(context.Background(), group, string(name)))
}

func replyOKUnlessFailed(out *resp.Writer, err error) error {
	if err != nil {
		return reply.Errorf("ERR %v", err)
	}
	out.OK()
	return nil
}
