package admin

import (
	"math"

	"rankd/cmd/rankd/internal/reply"
	"rankd/cmd/rankd/internal/server"
	"rankd/engine/resp"
)

func slowlogGet(ctx server.Context, args [][]byte) error {
	n, ok := 10, true
	if len(args) > 3 {
		return reply.SubcommandArgsError(args)
	} else if len(args) == 3 {
		n, ok = resp.ParseInt(args[2])
	}
	if !ok || n < -1 {
		return reply.Error("ERR count should be greater than or equal to -1")
	} else if n == -1 {
		n = math.MaxInt
	}
	entries := ctx.Server.SlowLog().Newest(n)
	ctx.Out.Array(len(entries))
	for _, entry := range entries {
		ctx.Out.Array(6)
		ctx.Out.Int(entry.ID)
		ctx.Out.Int(int(entry.At.Unix()))
		ctx.Out.Int(int(entry.Took.Microseconds()))
		reply.Texts(ctx.Out, entry.Args)
		ctx.Out.Text(entry.Address)
		ctx.Out.Text(entry.ClientName)
	}
	return nil
}

func slowlogLen(ctx server.Context, _ [][]byte) error {
	ctx.Out.Int(ctx.Server.SlowLog().Len())
	return nil
}

func slowlogReset(ctx server.Context, _ [][]byte) error {
	ctx.Server.SlowLog().Reset()
	ctx.Out.OK()
	return nil
}

func latencyLatest(ctx server.Context, _ [][]byte) error {
	ctx.Out.Array(0)
	return nil
}

func latencyHistogram(ctx server.Context, _ [][]byte) error {
	ctx.Out.Map(0)
	return nil
}
