package engine

import (
	"bytes"
	"cmp"
	"io"
	"slices"

	"rankd/engine/internal/keyspace"
	"rankd/engine/internal/leaderboard/rules"
	"rankd/engine/internal/value"
	"rankd/engine/internal/value/sets"
	"rankd/engine/internal/wire"
	"rankd/engine/part"
	"rankd/engine/slot"
)

// SpreadPhase is the state of a spread board's head, or of one of its parts.
type SpreadPhase string

// The phases of a head, and then those of a part.
const (
	HeadCopying    SpreadPhase = "copying"
	HeadFrozen     SpreadPhase = "frozen"
	HeadFencing    SpreadPhase = "fencing"
	HeadPublishing SpreadPhase = "publishing"
	HeadSettled    SpreadPhase = "settled"
	HeadDeleting   SpreadPhase = "deleting"
	PartDormant    SpreadPhase = "dormant"
	PartServing    SpreadPhase = "serving"
	PartFenced     SpreadPhase = "fenced"
)

var spreadPhases = map[rules.Phase]SpreadPhase{
	rules.Copying: HeadCopying, rules.Frozen: HeadFrozen, rules.Fencing: HeadFencing, rules.Publishing: HeadPublishing,
	rules.Settled: HeadSettled, rules.Deleting: HeadDeleting, rules.Dormant: PartDormant, rules.Serving: PartServing, rules.Fenced: PartFenced,
}

// SpreadKey describes the head or a part of a spread board. It can be sent as JSON.
type SpreadKey struct {
	Board []byte `json:"board"`
	// Layout tells the board from others that have had its name.
	Layout uint64 `json:"layout,string"`
	Parts  int    `json:"parts"`
	// Index is that of a part, or -1 for the head.
	Index int `json:"index"`
	Slot  int `json:"slot"`
	// PartSlots is set only for a head.
	PartSlots []uint16    `json:"part_slots,omitempty"`
	Phase     SpreadPhase `json:"phase"`
	// Attempt is the latest attempt at a change that the key has taken part in, and Version the latest that it knows to be committed.
	Attempt int `json:"attempt"`
	Version int `json:"version"`
	// Owner names the board of whose change the change of this head is a piece.
	Owner []byte `json:"owner,omitempty"`
	// Staged is the latest chunk of the copy that a dormant part has. For a head it is the last chunk of the copy.
	Staged int `json:"staged,omitempty"`
	// Deadline is when a part stops serving, in Unix milliseconds, or 0.
	Deadline int `json:"deadline,omitempty"`
	// Rows includes hidden rows. ReadSpreadKeys leaves it 0.
	Rows int `json:"rows,omitempty"`
}

// IsInStateOf reports whether both describe one key at one step of the protocol, whatever its rows.
func (k *SpreadKey) IsInStateOf(other *SpreadKey) bool {
	return compareSpreadKeys(*k, *other) == 0 && k.Phase == other.Phase && k.Attempt == other.Attempt && k.Staged == other.Staged
}

func compareSpreadKeys(a, b SpreadKey) int {
	return cmp.Or(bytes.Compare(a.Board, b.Board), cmp.Compare(a.Layout, b.Layout), cmp.Compare(a.Index, b.Index))
}

func describeSpreadKey(name []byte, spread *rules.Spread, rows int) SpreadKey {
	k := SpreadKey{
		Board: bytes.Clone(part.Visible(name)), Layout: spread.Layout.ID, Parts: len(spread.Layout.Slots), Index: -1, Slot: slot.Of(name),
		Phase: spreadPhases[spread.Phase], Version: spread.Version, Staged: spread.Staged, Rows: rows,
	}
	if parsed, isPart := part.Parse(name); isPart {
		k.Index, k.Deadline, k.Attempt = parsed.Index, spread.Deadline, attemptOf(spread)
	} else {
		note := noteOf(spread)
		k.PartSlots, k.Attempt, k.Version, k.Owner = slices.Clone(spread.Layout.Slots), spread.Version, note.Committed, note.Owner
	}
	return k
}

// SpreadKeys lists the heads and parts that the group serves, by board and then by index.
func (e *Engine) SpreadKeys() (keys []SpreadKey) {
	e.mu.RLock()
	for key := range e.space.SpreadKeys() {
		if spread := sets.Config(key).Spread; spread != nil {
			keys = append(keys, describeSpreadKey(key.Name(), spread, sets.CountRows(key)))
		}
	}
	e.mu.RUnlock()
	slices.SortFunc(keys, compareSpreadKeys)
	return keys
}

// walkSpreadKeys yields the served heads and parts under the shared lock, which it lets go between some boards.
// Archives add keys for as long as a board lives, so the walks of background work would otherwise hold up writes.
func (e *Engine) walkSpreadKeys(yield func(*keyspace.Key) bool) {
	const keysPerStep = 1024
	e.stepLock.Lock()
	defer e.stepLock.Unlock()
	keys := 0
	for _, board := range e.space.SpreadBoards() {
		if keys >= keysPerStep {
			e.stepLock.Unlock()
			e.stepLock.Lock()
			keys = 0
		}
		for key := range e.space.SpreadKeysOf([]byte(board)) {
			if !yield(key) {
				return
			}
			keys++
		}
	}
}

// ReadSpreadKeys parses a whole snapshot, and lists its heads and parts as SpreadKeys does. It includes those in slots that are moving.
func ReadSpreadKeys(snapshot io.Reader) (keys []SpreadKey, err error) {
	e := keyspace.NewExtractor(value.Types())
	e.SelectEach(func(_ int, name []byte, content keyspace.Content) func(*wire.Reader) {
		if spread := sets.ConfigOf(content).Spread; spread != nil {
			keys = append(keys, describeSpreadKey(name, spread, 0))
		}
		return nil
	})
	_, err = readSnapshot(snapshot, nil, e.Load)
	slices.SortFunc(keys, compareSpreadKeys)
	return keys, err
}
