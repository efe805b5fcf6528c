package feed

import (
	"rankd/engine/internal/keyspace"
	"rankd/engine/internal/shared"
	"rankd/engine/internal/wire"
)

// The rows of a spread board raise their events in the groups of its parts, and its head raises those that concern the
// whole board. The head follows the positions of the fenced parts, and the parts then follow the head's position.
// So a reader gets the head's event after all earlier events of the rows, and before all later ones.

// Position encodes how far this group's events have come, for Follow in another group.
func Position(space *keyspace.Keyspace) []byte {
	state := shared.Read(space)
	return AppendDeparture(wire.AppendInt(nil, state.FeedID), space, state.FeedPart)
}

// Follow puts this group's later events after some positions, and gives them higher versions.
func Follow(space *keyspace.Keyspace, positions ...[]byte) {
	state := shared.Read(space)
	for _, position := range positions {
		if len(position) > 0 {
			r := wire.Reader{Data: position}
			isSameFeed := r.Int() == state.FeedID
			Arrive(space, state.FeedPart, r.Data, isSameFeed)
		}
	}
}

// Silently makes changes that raise neither an event nor a keyspace notification.
func Silently(space *keyspace.Keyspace, change func()) {
	if r := recorderOf(space); r != nil {
		defer r.pause()()
	}
	space.Quietly(change)
}

// pause may be called while the recorder is paused.
func (r *recorder) pause() (resume func()) {
	wasPaused := r.isPaused
	r.isPaused = true
	return func() { r.isPaused = wasPaused }
}
