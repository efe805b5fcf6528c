package engine

import (
	"bytes"

	"rankd/engine/internal/command"
	"rankd/engine/internal/keyspace"
	"rankd/engine/internal/leaderboard"
	"rankd/engine/internal/leaderboard/rules"
	"rankd/engine/internal/value/feed"
	"rankd/engine/internal/value/sets"
)

var inspectStep = newSpreadStep("spread.inspect", command.ReadOnly, inspectHead)

// headState is what a driver needs to know of a name. Every step checks it again, so it may be out of date.
type headState struct {
	Exists bool
	Config *sentConfig `json:",omitzero"` // nil unless the key is a head
	// Now is the clock of the head's group, and Deadline includes one that is held back.
	Now, Deadline int
	// Owner is that of the note, while it is not settled itself.
	Owner []byte `json:",omitzero"`

	// The other fields are set only in the phase Publishing.
	Position      []byte `json:",omitzero"`
	OldestArchive int    `json:",omitzero"`
	// Pieces are the heads that the change owns and has yet to settle. Excess are the archives that are past the board's
	// limit, and Reseal those that differ from it in SEALED.
	Pieces, Excess, Reseal [][]byte `json:",omitzero"`
}

// spread returns nil unless the key is a head.
func (h *headState) spread() *rules.Spread {
	if h.Config == nil {
		return nil
	}
	return h.Config.Spread
}

func (h *headState) ref() (ref headRef) {
	if spread := h.spread(); spread != nil {
		ref.ID, ref.Version = spread.Layout.ID, spread.Version
	}
	return ref
}

func inspectHead(x *executor, key keyspace.Key, _ *struct{}) headState {
	state := headState{Exists: key.Exists(), Now: x.ctx.Now, Deadline: leaderboard.Deadline(&key)}
	spread := sets.Config(&key).Spread
	if spread == nil {
		return state
	}
	state.Config, state.Owner = sentConfigOf(&key), activeOwner(&key)
	if spread.Phase == rules.Publishing {
		state.Position = feed.Position(key.Space())
		state.listPieces(&key, noteOf(spread))
	}
	return state
}

func activeOwner(key *keyspace.Key) []byte {
	spread := sets.Config(key).Spread
	if spread == nil || spread.Phase == rules.Settled {
		return nil
	}
	name := noteOf(spread).Owner
	owner := sets.Config(new(key.Space().Find(key.DB(), name))).Spread
	if name == nil || !owner.IsSpreadHead() || owner.Phase == rules.Settled {
		return nil
	}
	return name
}

func (h *headState) listPieces(head *keyspace.Key, note headNote) {
	space, config := head.Space(), sets.Config(head)
	addIfOwned := func(key *keyspace.Key) {
		if owner := activeOwner(key); owner != nil && bytes.Equal(owner, head.Name()) {
			h.Pieces = append(h.Pieces, key.Name())
		}
	}
	if note.Source != nil {
		addIfOwned(new(space.Find(head.DB(), note.Source.Name)))
	}
	if note.Rebuilt && config.Archives != 0 { // The head of the newest archive may have been lost too.
		h.OldestArchive = max(1, config.Season-1)
	}
	archives := leaderboard.Archives(head)
	for i, name := range archives {
		archive, season := space.Find(head.DB(), name), rules.SeasonInName(name)
		if note.Effect.Archived == 0 || season != note.Effect.Archived { // The newest archive settles together with its board.
			addIfOwned(&archive)
		}
		if config.Archives != rules.AllArchives && i < len(archives)-config.Archives {
			h.Excess = append(h.Excess, name)
			continue
		}
		if archived := sets.Config(&archive); archived.Spread.IsSpreadHead() {
			if h.OldestArchive == 0 || season < h.OldestArchive {
				h.OldestArchive = season
			}
			if archived.Sealed != config.Sealed {
				h.Reseal = append(h.Reseal, name)
			}
		}
	}
}

// publication is for a head in the phase Publishing.
func (h *headState) publication() publication {
	spread := h.spread()
	p := publication{
		Attempt: spread.Version, Config: *h.Config, Note: noteOf(spread), OldestArchive: h.OldestArchive,
		Deadline: h.Deadline, TieOffset: spread.TieOffset, OldTokensEnd: spread.OldTokensEnd, Staged: spread.Staged,
	}
	p.Config.Spread = nil
	if !p.Note.GaveUp && !p.Note.Effect.IsQuiet {
		p.Position = h.Position
	}
	return p
}
