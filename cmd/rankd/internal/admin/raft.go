package admin

import (
	"encoding/json"

	"rankd/cmd/rankd/internal/reply"
	"rankd/cmd/rankd/internal/server"
	"rankd/engine/resp"
)

func raftStatus(ctx server.Context, _ [][]byte) error {
	text, err := json.Marshal(ctx.Node.LeaderStatus())
	ctx.Out.Verbatim(string(text))
	return err
}

func raftVerify(ctx server.Context, _ [][]byte) error {
	verification, err := ctx.Node.Verify()
	if err != nil {
		return reply.Errorf("ERR %v", err)
	}
	text, err := json.Marshal(verification)
	ctx.Out.Verbatim(string(text))
	return err
}

func raftRemove(ctx server.Context, args [][]byte) error {
	return replyOKUnlessFailed(ctx.Out, ctx.Node.Remove(string(reply.Truncate(args[2]))))
}

func raftTransfer(ctx server.Context, args [][]byte) error {
	var name []byte
	if len(args) > 3 {
		return reply.SubcommandArgsError(args)
	} else if len(args) == 3 {
		name = reply.Truncate(args[2])
	}
	return replyOKUnlessFailed(ctx.Out, ctx.Node.Transfer(string(name)))
}

func replyOKUnlessFailed(out *resp.Writer, err error) error {
	if err != nil {
		return reply.Errorf("ERR %v", err)
	}
	out.OK()
	return nil
}
