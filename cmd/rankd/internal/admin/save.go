package admin

import (
	"rankd/cmd/rankd/internal/reply"
	"rankd/cmd/rankd/internal/server"
	"rankd/engine/resp"
)

func save(ctx server.Context, _ [][]byte) error {
	if err := ctx.Node.SaveWithPurge(); err != nil {
		return reply.SaveError(err)
	}
	ctx.Out.OK()
	return nil
}

func bgsave(ctx server.Context, args [][]byte) error {
	if len(args) > 2 || len(args) == 2 && !resp.Is(args[1], "schedule") {
		return reply.ErrSyntax
	}
	if err := ctx.Node.StartSaveWithPurge(); err != nil {
		return reply.SaveError(err)
	}
	ctx.Out.Status("Background saving started")
	return nil
}

func lastsave(ctx server.Context, _ [][]byte) error {
	ctx.Out.Int(int(ctx.Node.Status().LastSave.Unix()))
	return nil
}

// shutdown sends no reply when it works, as in Redis.
func (a *Admin) shutdown(ctx server.Context, args [][]byte) error {
	var saves, skips, forced, aborts bool
	for _, arg := range args[1:] {
		switch {
		case resp.Is(arg, "save"):
			saves = true
		case resp.Is(arg, "nosave"):
			skips = true
		case resp.Is(arg, "force"):
			forced = true
		case resp.Is(arg, "abort"):
			aborts = true
		case !resp.Is(arg, "now"):
			return reply.ErrSyntax
		}
	}
	switch {
	case saves && skips, aborts && len(args) > 2:
		return reply.ErrSyntax
	case aborts:
		return reply.Error("ERR No shutdown in progress.")
	}
	if saves {
		if err := ctx.Node.Save(); err != nil && !forced {
			return reply.Error("ERR Errors trying to SHUTDOWN. Check logs.")
		}
	}
	ctx.CloseClient()
	a.options.Shutdown()
	return nil
}
