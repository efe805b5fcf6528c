package command

import (
	"bytes"

	"rankd/engine/handover"
	"rankd/engine/internal/keyspace"
	"rankd/engine/internal/leaderboard"
	"rankd/engine/internal/shared"
	"rankd/engine/internal/value/feed"
	"rankd/engine/internal/wire"
)

// InheritBacklog gives the target of a move one piece that MakeDeparture has made on the source.
var InheritBacklog = declare("shared.inherit", 2, Upkeep, noKeys, inheritBacklog, "piece", "").since(2)

// AttemptName tells one attempt of a move from every other. The keys are frozen only once in an attempt.
func AttemptName(move *handover.Move) []byte {
	return wire.AppendInt(wire.AppendInt(wire.AppendBytes(nil, move.Source), move.Number), move.Attempt)
}

// MakeDeparture returns the bans and erasures that the frozen keys may have missed, up to the group's present number.
func MakeDeparture(space *keyspace.Keyspace) (pieces [][]byte, number int, err error) {
	table, state := space.Slots, shared.Read(space)
	switch {
	case table == nil || !table.IsSource() || table.Move.Phase != handover.Freezing:
		return nil, 0, Error("ERR the source has no frozen slots")
	case !state.IsSettled() || leaderboard.IsSweepingArrival(space):
		return nil, 0, Error("ERR the source is still catching up with bans and erasures")
	}
	header := wire.AppendInt(wire.AppendBytes(nil, AttemptName(table.Move)), state.Number)
	for _, piece := range leaderboard.Departure(space, &table.Move.Slots, maxUpdateBytes) {
		pieces = append(pieces, append(bytes.Clone(header), piece...))
	}
	return pieces, state.Number, nil
}

func inheritBacklog(ctx *Context, args [][]byte) error {
	space, r := ctx.Space, wire.Reader{Data: args[1]}
	attempt, number, state := r.Bytes(), r.Int(), shared.Read(space)
	switch table := space.Slots; {
	case r.Err != nil || table == nil || !table.IsTarget() || !bytes.Equal(AttemptName(table.Move), attempt):
		return Error("ERR the group is not receiving these slots")
	case !state.IsSettled() || state.Number < number:
		return Error("ERR the target lacks changes of the shared settings that the source has")
	}
	isNew, err := leaderboard.ExpectArrival(space, attempt)
	if isNew {
		err = expectChangesAfter(space, number, &state)
		if err != nil {
			leaderboard.ForgetArrival(space, nil)
		}
	}
	if err != nil {
		return err
	}
	ctx.Out.OK()
	return leaderboard.Inherit(space, r.Data)
}

// expectChangesAfter adds the changes that this group has applied and the source had not.
func expectChangesAfter(space *keyspace.Keyspace, number int, state *shared.State) error {
	if state.Trimmed > number {
		return Error("ERR the source has applied further changes since it listed its backlog")
	}
	for change := range shared.ChangesAfter(space, number) {
		var pattern []byte
		switch kind, _ := findShared(change.Args); kind {
		case sharedErase:
			pattern = (&options{args: change.Args[2:]}).pattern()
		case sharedBan, sharedUnban:
		default:
			continue
		}
		if err := leaderboard.ExpectChange(space, change.Args[1], pattern); err != nil {
			return err
		}
	}
	return nil
}

// RaiseFeedVersion gives every later event of this group a higher version than its argument.
var RaiseFeedVersion = declare("shared.raise", 2, Upkeep, noKeys, raiseFeedVersion, "version", "").since(2)

func raiseFeedVersion(ctx *Context, args [][]byte) error {
	version, err := parseInt(args[1])
	if err == nil {
		feed.RaiseVersion(ctx.Space, version)
	}
	ctx.Out.OK()
	return err
}
