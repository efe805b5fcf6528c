package engine

import (
	"fmt"

	"rankd/engine/handover"
	"rankd/engine/internal/leaderboard"
	"rankd/engine/internal/wire"
)

// carrier is state of a group, other than keys, that a move must take into account. Its functions
// run on every node as a step applies, so they must be deterministic. Each may be nil.
type carrier struct {
	name string // is stored
	// check may refuse a step that the table would take. An error that wraps handover.ErrBusy lets the sender repeat it.
	check func(x *executor, step *handover.Step) error
	// pack runs on the source at the freeze, and again at the release. It must change nothing.
	pack func(x *executor, move *handover.Move) []byte
	// unpack runs on the target, once that serves the slots.
	unpack func(x *executor, move *handover.Move, data []byte)
}

func carriers() []carrier {
	return []carrier{
		{check: refuseWhileRenaming},
		{name: "shared", pack: departShared, unpack: arriveShared},
	}
}

// refuseWhileRenaming keeps a board from leaving an archive behind, which is in another slot until it has been renamed.
func refuseWhileRenaming(x *executor, step *handover.Step) error {
	if step.Kind == handover.Begin && leaderboard.IsRenamingArchives(x.ctx.Space) {
		return fmt.Errorf("%s %w renaming its archives", x.ctx.Space.Slots.Group, handover.ErrBusy)
	}
	return nil
}

func (x *executor) checkCarriers(step *handover.Step) error {
	for _, c := range carriers() {
		if c.check == nil {
			continue
		}
		if err := c.check(x, step); err != nil {
			return err
		}
	}
	return nil
}

// packCarried gives the log time, the counter, and then the name and the data of each carrier.
func (x *executor) packCarried(move *handover.Move) []byte {
	carried := wire.AppendInt(wire.AppendInt(nil, x.ctx.Space.Time()), x.ctx.Space.NextSerial()-1)
	for _, c := range carriers() {
		if c.pack != nil {
			carried = wire.AppendBytes(wire.AppendBytes(carried, c.name), c.pack(x, move))
		}
	}
	return carried
}

func (x *executor) unpackCarried(move *handover.Move) {
	r := wire.Reader{Data: move.Carried}
	x.raiseCounters(r.Int(), r.Int())
	packed := map[string][]byte{}
	for len(r.Data) > 0 {
		name := string(r.Bytes())
		packed[name] = r.Bytes()
	}
	for _, c := range carriers() {
		if c.unpack != nil {
			c.unpack(x, move, packed[c.name])
		}
	}
}
