package engine

import (
	"encoding/json"
	"maps"
	"slices"

	"rankd/engine/internal/value/sets"
	"rankd/engine/slot"
)

// A group that adopts slots, or comes back with older data, may lack heads whose parts live on in other groups. The
// step that makes it serve those slots therefore carries the heads. If they came any later, a board would read as
// empty meanwhile, and its first write would take the name for an ordinary key.

// boardStates has the states of one board's parts.
type boardStates struct {
	Board  []byte
	States []sentConfig
}

// reclaimedHead is an item of the Data of a step of the kinds Settle and Adopt, which is JSON.
type reclaimedHead struct {
	Board []byte
	Part  sentConfig
}

// DescribeSlots is like Describe, for all boards whose heads belong in some slots.
func (d *SpreadDriver) DescribeSlots(slots slot.Set) []byte {
	var boards []boardStates
	for name, states := range d.listParts() {
		if slots.Has(slot.Of([]byte(name))) {
			boards = append(boards, boardStates{[]byte(name), states})
		}
	}
	return encodeJSON(&boards)
}

// ReclaimHeads makes the Data for a step that gains slots, from what DescribeSlots has given in every group. The time is in Unix milliseconds.
func (*SpreadDriver) ReclaimHeads(answers [][]byte, now int) (data []byte, err error) {
	byBoard := map[string][]sentConfig{}
	for _, answer := range answers {
		var boards []boardStates
		if err := json.Unmarshal(answer, &boards); err != nil {
			return nil, err
		}
		for _, b := range boards {
			byBoard[string(b.Board)] = append(byBoard[string(b.Board)], b.States...)
		}
	}
	var heads []reclaimedHead
	for _, name := range slices.Sorted(maps.Keys(byBoard)) {
		if state := newestLiveState(byBoard[name], now); state != nil {
			heads = append(heads, reclaimedHead{[]byte(name), *state})
		}
	}
	return encodeJSON(&heads), nil
}

// reclaimHeads takes the Data of a step that has made the group serve some slots.
func (x *executor) reclaimHeads(data []byte, gained slot.Set) {
	var heads []reclaimedHead
	if json.Unmarshal(data, &heads) != nil { // The steps of a restore have no Data.
		return
	}
	for _, head := range heads {
		if !gained.Has(slot.Of(head.Board)) {
			continue
		}
		key := x.ctx.Space.Find(0, head.Board)
		if old := sets.Config(&key).Spread; old.IsSpreadHead() && old.Layout.ID < head.Part.Spread.Layout.ID {
			key.Delete() // That board had been deleted before the later one was made.
			key = x.ctx.Space.Find(0, head.Board)
		}
		adoptPart(x, key, &adoption{Part: head.Part, MayCreate: true})
	}
}
