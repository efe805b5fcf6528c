package feed

import (
	"bytes"
	"slices"
	"strconv"

	"rankd/engine/internal/keyspace"
	"rankd/engine/internal/leaderboard/rules"
	"rankd/engine/internal/shared"
	"rankd/engine/internal/value/sets"
	"rankd/engine/internal/wire"
	"rankd/engine/slot"
)

// The rows of a spread board raise their events in the groups of its parts, and its head raises those that concern the
// whole board. The head follows the positions of the fenced parts, and the parts then follow the head's position.
// So a reader gets the head's event after all earlier events of the rows, and before all later ones.
//
// Whatever else happens to a part has no order with the head's events. It raises a Rescan, which is right in any order.

// Position encodes how far this group's events have come, for Follow in another group.
func Position(space *keyspace.Keyspace) []byte {
	state := shared.Read(space)
	return AppendDeparture(wire.AppendInt(nil, state.FeedID), space, state.FeedPart)
}

// Follow puts this group's later events after some positions, and gives them higher versions. It sets at most one gate
// for each other group, and none that the group has already.
func Follow(space *keyspace.Keyspace, positions ...[]byte) {
	state, o := shared.Read(space), origins{needs: Places{}}
	for _, position := range positions {
		if len(position) > 0 {
			r := wire.Reader{Data: position}
			isSameFeed := r.Int() == state.FeedID
			o.add(r.Data, isSameFeed)
		}
	}
	o.arrive(space, state.FeedPart)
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

func isPart(config *rules.BoardConfig) bool { return config.Spread != nil && config.Spread.IsPart }

// observePart returns false if the change counts as it would for any sorted set.
func (r *recorder) observePart(change *keyspace.Change, content keyspace.Content, phase rules.Phase) (isDone bool) {
	if phase == rules.Dormant {
		return true
	}
	switch change.Op {
	case keyspace.ItemSet, keyspace.ItemRemoved, keyspace.RangeRemoved:
		if phase == rules.Fenced {
			r.coverLateRow(change, content)
		}
	case keyspace.Deleted, keyspace.Expired, keyspace.MovedOut, keyspace.Overwritten:
		// A part that goes without a fence may have events that a reader gets after the head's Delete.
		if phase == rules.Serving {
			r.markStale(change.DB, change.Key, content)
		}
		return true
	}
	return false
}

// coverLateRow is for a ban, an unban or an erasure that reaches a fenced part. A reader may get its event after
// the end of the season. It would then leave the archive as it was, and add an unbanned row to the next season.
func (r *recorder) coverLateRow(change *keyspace.Change, content keyspace.Content) {
	source := sourceOf(change.DB, change.Key, content)
	if change.Op == keyspace.ItemSet {
		r.markBoardStale(source)
	}
	if config := sets.ConfigOf(content); config.HasRules() && config.Archives != 0 {
		source.Key = strconv.AppendInt(slices.Concat(slot.ArchivePrefix(source.Key), []byte(rules.ArchiveInfix)), int64(source.Season), 10)
		r.markBoardStale(source)
	}
}

func (r *recorder) markBoardStale(source Source) {
	if !slices.ContainsFunc(r.staleBoards, func(s Source) bool { return s.Season == source.Season && bytes.Equal(s.Key, source.Key) }) {
		source.Key = bytes.Clone(source.Key)
		r.staleBoards = append(r.staleBoards, source)
	}
}
