package engine

import (
	"bytes"

	"rankd/engine/internal/leaderboard/rules"
	"rankd/engine/internal/value/sets"
	"rankd/engine/part"
)

// SpreadBoard is what a node needs to reach the parts of a board. It never changes.
type SpreadBoard struct {
	Name   []byte
	Layout *part.Layout
	Keys   [][]byte // the key of each part

	oldTokensEnd int
}

// newSpreadBoard copies the name. Its result knows of no tokens from before the spreading.
func newSpreadBoard(name []byte, layout *part.Layout) *SpreadBoard {
	board := &SpreadBoard{Name: bytes.Clone(name), Layout: layout, Keys: make([][]byte, len(layout.Slots))}
	for i := range board.Keys {
		board.Keys[i] = layout.Key(name, i)
	}
	return board
}

// SpreadBoard describes a board whose head this group has, or one of whose parts serves here. It returns nil
// for any other name, and also instead of waiting for the lock. The result may be outdated.
func (e *Engine) SpreadBoard(name []byte) *SpreadBoard {
	if !e.hasSpreadKeys.Load() || !e.mu.TryRLock() {
		return nil
	}
	var found *rules.Spread
	for key := range e.space.SpreadKeysOf(name) {
		spread := sets.Config(key).Spread
		isExpired := spread.Deadline != 0 && spread.Deadline < e.space.Time()
		if spread.Phase == rules.Settled || spread.Phase == rules.Serving && !isExpired {
			found = spread
			break
		}
	}
	e.mu.RUnlock()
	if found == nil {
		return nil
	}
	return StandIn{layout: found.Layout, oldTokensEnd: found.OldTokensEnd}.Board(name)
}
