package engine

import (
	"bytes"
	"cmp"
	"encoding/json"
	"maps"
	"slices"

	"rankd/engine/internal/keyspace"
	"rankd/engine/internal/leaderboard/rules"
	"rankd/engine/internal/value/sets"
	"rankd/engine/part"
	"rankd/engine/slot"
)

// A group that adopts slots, or comes back with older data, may lack heads whose parts live on in other groups, and may
// have parts that have missed changes. The step that makes it serve those slots therefore rebuilds the heads and fences
// the parts. If that came any later, a board would read as empty and lose its name to the first write, or a write
// would land in a season that has ended.

// boardStates has the states of the heads and parts of one name.
type boardStates struct {
	Board  []byte
	States []sentConfig
}

// reclaimedBoard is an item of the Data of a step of the kinds Settle and Adopt, which is JSON.
type reclaimedBoard struct {
	// Latest is the latest attempt at a change that any group knows of, for the latest board of the name.
	Latest headRef
	// Part is set if the head belongs in a slot that the step gains.
	Part *sentConfig `json:",omitzero"`
}

// DescribeAll encodes the states of all heads and parts that this group serves, for ReclaimBoards.
func (d *SpreadDriver) DescribeAll() []byte {
	var boards []boardStates
	for key := range d.engine.walkSpreadKeys {
		name := part.Visible(key.Name())
		if len(boards) == 0 || !bytes.Equal(boards[len(boards)-1].Board, name) {
			boards = append(boards, boardStates{Board: bytes.Clone(name)})
		}
		last := &boards[len(boards)-1]
		last.States = appendPartState(last.States, key)
		if sets.Config(key).Spread.IsSpreadHead() {
			last.States = append(last.States, *sentConfigOf(key))
		}
	}
	return encodeJSON(&boards)
}

// ReclaimBoards makes the Data for a step that gains some slots, from what DescribeAll has given in every group. The time is in Unix milliseconds.
func (*SpreadDriver) ReclaimBoards(answers [][]byte, gained slot.Set, now int) (data []byte, err error) {
	byName := map[string][]sentConfig{}
	for _, answer := range answers {
		var boards []boardStates
		if err := json.Unmarshal(answer, &boards); err != nil {
			return nil, err
		}
		for _, b := range boards {
			byName[string(b.Board)] = append(byName[string(b.Board)], b.States...)
		}
	}
	var reclaimed []reclaimedBoard
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		b := reclaimedBoard{Latest: latestAttempt(byName[name])}
		b.Latest.Name = []byte(name)
		if gained.Has(slot.Of(b.Latest.Name)) { // No group serves that slot, so all the states are those of parts.
			b.Part = newestLiveState(byName[name], now)
		}
		reclaimed = append(reclaimed, b)
	}
	return encodeJSON(&reclaimed), nil
}

func latestAttempt(states []sentConfig) (latest headRef) {
	for _, state := range states {
		if own := (headRef{ID: state.Spread.Layout.ID, Version: attemptOf(state.Spread)}); state.Spread.Phase != rules.Dormant && latest.isBefore(&own) {
			latest = own
		}
	}
	return latest
}

func (r *headRef) isBefore(other *headRef) bool {
	return cmp.Or(cmp.Compare(r.ID, other.ID), cmp.Compare(r.Version, other.Version)) < 0
}

// reclaimBoards takes the Data of a step that has made the group serve some slots.
func (x *executor) reclaimBoards(data []byte, gained slot.Set) {
	var boards []reclaimedBoard
	if json.Unmarshal(data, &boards) != nil { // The steps of a restore have no Data.
		return
	}
	for _, b := range boards {
		fenceOlderParts(x.ctx.Space, &b.Latest, &gained)
		if b.Part == nil || !gained.Has(slot.Of(b.Latest.Name)) {
			continue
		}
		if key := x.ctx.Space.Find(0, b.Latest.Name); isSuperseded(&key, b.Part.Spread.Layout) {
			key.Delete()
		}
		adoptPart(x, x.ctx.Space.Find(0, b.Latest.Name), &adoption{Part: *b.Part, MayCreate: true})
	}
}

// isSuperseded reports whether a key is the head of a board that was deleted before that of a layout was
// made, or an empty head that was still being created with that layout.
func isSuperseded(key *keyspace.Key, layout *part.Layout) bool {
	old := sets.Config(key).Spread
	if old.IsSpreadHead() {
		return old.Layout.ID < layout.ID
	}
	return old != nil && old.Layout.ID <= layout.ID && sets.CountRows(key) == 0
}

// fenceOlderParts leaves it to CheckParts to have the parts brought up to date.
func fenceOlderParts(space *keyspace.Keyspace, latest *headRef, gained *slot.Set) {
	var names [][]byte
	for key := range space.SpreadKeysOf(latest.Name) {
		spread := sets.Config(key).Spread
		own := headRef{ID: spread.Layout.ID, Version: attemptOf(spread)}
		if spread.Phase == rules.Serving && own.isBefore(latest) && gained.Has(slot.Of(key.Name())) {
			names = append(names, key.Name())
		}
	}
	slices.SortFunc(names, bytes.Compare) // Every node must change the keys in the same order.
	for _, name := range names {
		key := space.Find(0, name)
		sets.SetSpread(&key, sets.Config(&key).Spread.With(rules.Fenced))
	}
}
