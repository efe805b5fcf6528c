package engine

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"strconv"

	"rankd/engine/handover"
	"rankd/engine/internal/command"
	"rankd/engine/internal/leaderboard"
	"rankd/engine/internal/shared"
	"rankd/engine/internal/users"
	"rankd/engine/internal/value/feed"
	"rankd/engine/internal/wire"
)

// With sharding, the users, templates, bans, erasures, feed settings and token limits are shared by all groups.
// The group that serves slot 0 numbers their changes, and the other groups apply them in that order.

// SharedState says how far a group has come with the shared changes. It can be sent as JSON.
type SharedState struct {
	Number  int // of the latest change that the group has applied
	Trimmed int // the group keeps the changes after this number for other groups
	// IsComplete is false for a new group, until it has copied the state of another.
	IsComplete bool
	// IsCopying says that the group is copying the state as of CopyNumber, and has come to CopyCursor.
	IsCopying              bool
	CopyNumber, CopyCursor int
	UsersVersion           int

	// Backlog measures what SharedDeparture would return.
	Backlog int
	// IsSweepingArrival says that the boards of the latest move may lack bans, so that no further move can end yet.
	IsSweepingArrival bool

	TokenWindowSeconds, TokenCap, Tokens int
}

// The errors of an OrderSharedCall that has done nothing, and may succeed later or in another group.
const (
	SharedNotHome      = string(command.ErrNotHome)
	SharedUsersChanged = string(command.ErrUsersChanged)
)

var (
	orderChangeCommand, applyUpdateCommand = register(command.OrderChange), register(command.ApplyUpdate)
	trimChangesCommand, inheritCommand     = register(command.TrimChanges), register(command.InheritBacklog)
)

// OrderSharedCall makes the call with which the home runs a shared change and gives it a number. The arguments are
// those of the change's own call, and so is the reply. The version is that of the users against which the change was checked.
func OrderSharedCall(usersVersion int, args [][]byte) Call {
	return orderChangeCommand.call(append([][]byte{strconv.AppendInt(nil, int64(usersVersion), 10)}, args...)...)
}

// ApplySharedCall makes the call that applies a SharedUpdate. It is harmless to repeat.
func ApplySharedCall(update []byte) Call { return applyUpdateCommand.call(update) }

// TrimSharedCall makes the call that drops the changes up to a number. Every group must have them.
func TrimSharedCall(number int) Call {
	return trimChangesCommand.call(strconv.AppendInt(nil, int64(number), 10))
}

// InheritSharedCall makes the call that gives the target of a move one piece of the source's SharedDeparture.
func InheritSharedCall(piece []byte) Call { return inheritCommand.call(piece) }

// SharedState returns the zero value while sharding is off or a snapshot loads.
func (e *Engine) SharedState() SharedState {
	e.mu.RLock()
	defer e.mu.RUnlock()
	if e.restoring || e.space.Slots == nil {
		return SharedState{}
	}
	s, limits := shared.Read(e.space), leaderboard.CurrentTokenLimits(e.space)
	return SharedState{
		Number: s.Number, Trimmed: s.Trimmed, IsComplete: s.IsComplete, IsCopying: s.IsCopying, CopyNumber: s.CopyNumber, CopyCursor: s.CopyCursor,
		UsersVersion: users.Version(e.space), Backlog: leaderboard.BacklogLen(e.space), IsSweepingArrival: leaderboard.IsSweepingArrival(e.space),
		TokenWindowSeconds: limits.WindowSeconds, TokenCap: limits.Cap, Tokens: leaderboard.CountTokens(e.space),
	}
}

// SharedUpdate returns the next step that brings another group closer to this one, or nil if there is none.
func (e *Engine) SharedUpdate(other *SharedState) []byte {
	e.mu.RLock()
	defer e.mu.RUnlock()
	if e.restoring {
		return nil
	}
	state := shared.State{
		Number: other.Number, IsComplete: other.IsComplete, IsCopying: other.IsCopying, CopyNumber: other.CopyNumber, CopyCursor: other.CopyCursor,
	}
	return command.MakeUpdate(e.space, &state, other.UsersVersion)
}

// SharedDeparture returns the bans and erasures that the frozen keys of a move may have missed. The target must reach
// the number, and then log every piece, before it is ready.
func (e *Engine) SharedDeparture() (pieces [][]byte, number int, err error) {
	e.mu.RLock()
	defer e.mu.RUnlock()
	if e.restoring {
		return nil, 0, errors.New(Loading)
	}
	return command.MakeDeparture(e.space)
}

// followSlots must be called whenever a call has replaced the slot table.
func (x *executor) followSlots(old *handover.Table) {
	space, table := x.ctx.Space, x.ctx.Space.Slots
	if old == nil {
		x.startShared(table)
		return
	}
	if table.Served.Intersect(old.Owned().Without(old.Served)).Len() > 0 {
		leaderboard.RestartSweep(space)
	}
	// An arrival that is still expected after the takeover belongs to arriveShared, which may run later.
	if table.IsTarget() {
		leaderboard.ForgetArrival(space, command.AttemptName(table.Move))
	} else if table.Owned().Without(old.Owned()).Len() == 0 {
		leaderboard.ForgetArrival(space, nil)
	}
}

// startShared lets the first group keep its feed's ID and an empty name for its part, so that earlier cursors stay valid.
func (x *executor) startShared(table *handover.Table) {
	space := x.ctx.Space
	state := shared.State{IsComplete: table.Served.Len() > 0}
	if state.IsComplete {
		state.FeedID, _, _ = feed.Bounds(space)
	} else {
		const partBytes = 5
		digest := sha256.Sum256(fmt.Append(nil, table.Group, " ", space.Time(), " ", space.NextSerial()))
		state.FeedPart = hex.EncodeToString(digest[:partBytes])
	}
	state.Write(space)
	x.engine.feedWaits.wakeAll()
}

// departShared returns what travels with the slots as the source releases them.
func departShared(x *executor) []byte {
	state := shared.Read(x.ctx.Space)
	return feed.AppendDeparture(wire.AppendInt(nil, state.FeedID), x.ctx.Space, state.FeedPart)
}

// arriveShared runs as the target takes the slots over. The feed comes first, because the bans may cause events at once.
func arriveShared(x *executor, move *handover.Move, departure []byte) {
	space, r := x.ctx.Space, wire.Reader{Data: departure}
	state, feedID := shared.Read(space), r.Int()
	feed.Arrive(space, state.FeedPart, r.Data, feedID == state.FeedID)
	leaderboard.Arrive(space, &move.Slots)
}

// noteLostKeys tells the feed's readers if the group takes slots whose latest owner cannot hand them over. They
// come empty, or as they were when this group released them.
func (x *executor) noteLostKeys(before, after *handover.Table, step *handover.Step) {
	isTakenBack := step.Kind == handover.Settle && before.IsSource() && after.Owned().Without(before.Owned()).Len() > 0
	if step.Kind == handover.Adopt || isTakenBack {
		feed.MarkLoss(x.ctx.Space, shared.Read(x.ctx.Space).FeedPart)
	}
}
