package admin

import (
	"rankd/cmd/rankd/internal/reply"
	"rankd/cmd/rankd/internal/server"
	"rankd/engine/slot"
)

func parseSlotList(text []byte) (slots slot.Set, err error) {
	if err := slots.UnmarshalText(text); err != nil {
		return slots, reply.Error("ERR " + err.Error())
	}
	if slots.Len() == 0 {
		return slots, reply.Error("ERR name at least one slot")
	}
	return slots, nil
}

func (a *Admin) shardingMove(ctx server.Context, args [][]byte) error {
	slots, err := parseSlotList(args[2])
	if err != nil {
		return err
	}
	id, err := a.options.Mover.Start(slots, string(reply.Truncate(args[3])))
	if err != nil {
		return reply.Error(err.Error())
	}
	ctx.Out.Text(id)
	return nil
}

func (a *Admin) shardingAbort(ctx server.Context, args [][]byte) error {
	aborted, err := a.options.Mover.Abort(string(reply.Truncate(args[2])))
	if err != nil {
		return reply.Error(err.Error())
	}
	ctx.Out.Flag(aborted)
	return nil
}

func (a *Admin) shardingAdopt(ctx server.Context, args [][]byte) error {
	slots, err := parseSlotList(args[2])
	if err != nil {
		return err
	}
	group, err := a.options.Mover.Adopt(slots)
	if err != nil {
		return reply.Error(err.Error())
	}
	ctx.Out.Text(group)
	return nil
}
