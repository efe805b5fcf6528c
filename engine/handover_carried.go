package engine

import (
	"fmt"

	"rankd/engine/handover"
	"rankd/engine/internal/leaderboard"
	"rankd/engine/internal/wire"
)

// refuseWhileRenaming keeps a board from leaving an archive behind, which is in another slot until it has been renamed.
func refuseWhileRenaming(x *executor, step *handover.Step) error {
	if step.Kind == handover.Begin && leaderboard.IsRenamingArchives(x.ctx.Space) {
		return fmt.Errorf("%s %w renaming its archives", x.ctx.Space.Slots.Group, handover.ErrBusy)
	}
	return nil
}

// packCarried gives what a move carries besides keys: the log time, the counter and the shared settings' part.
// It runs on every node of the source at the freeze and again at the release, so it must change nothing.
func (x *executor) packCarried() []byte {
	carried := wire.AppendInt(wire.AppendInt(nil, x.ctx.Space.Time()), x.ctx.Space.NextSerial()-1)
	return wire.AppendBytes(carried, departShared(x))
}

// unpackCarried runs on every node of the target, once that serves the slots.
func (x *executor) unpackCarried(move *handover.Move) {
	r := wire.Reader{Data: move.Carried}
	x.raiseCounters(r.Int(), r.Int())
	arriveShared(x, move, r.Bytes())
}
