package engine

import (
	"math"

	"rankd/engine/internal/command"
	"rankd/engine/internal/leaderboard"
	"rankd/engine/internal/value/feed"
	"rankd/engine/internal/value/sets"
	"rankd/engine/resp"
)

// These functions let a restore put spread boards together on one node. They bypass the log, so
// they are only for data that no node serves yet.

// CopySpreadKeys copies the chosen heads and parts that another engine serves. This engine must serve their slots.
func (e *Engine) CopySpreadKeys(source *Engine, isChosen func(*SpreadKey) bool) {
	source.editSpreadKeys(isChosen, func(from *command.Context, name []byte) {
		leaderboard.Sweep(new(from.Space.Find(0, name)), false)
		e.edit(func(to *command.Context) {
			original, key := from.Space.Find(0, name), to.Space.Find(0, name)
			leaderboard.StartPart(&key, sets.CopyOfConfig(&original))
			sets.ReplaceMembers(&key, sets.Board(&original).Clone())
			for entry := range sets.Hidden(&original).All() {
				sets.PutHidden(&key, entry)
			}
			leaderboard.ApplyBans(&key) // The two groups may be from different moments.
		})
	})
}

// DropSpreadKeys deletes the chosen heads and parts.
func (e *Engine) DropSpreadKeys(isChosen func(*SpreadKey) bool) {
	e.editSpreadKeys(isChosen, func(ctx *command.Context, name []byte) { new(ctx.Space.Find(0, name)).Delete() })
}

func (e *Engine) editSpreadKeys(isChosen func(*SpreadKey) bool, change func(ctx *command.Context, name []byte)) {
	e.edit(func(ctx *command.Context) {
		var names [][]byte
		for key := range ctx.Space.SpreadKeys() {
			if spread := sets.Config(key).Spread; spread != nil && isChosen(new(describeSpreadKey(key.Name(), spread, 0))) {
				names = append(names, key.Name())
			}
		}
		for _, name := range names {
			change(ctx, name)
		}
	})
}

// edit applies an entry of the data's own log time, so that nothing expires.
func (e *Engine) edit(change func(*command.Context)) {
	run := func(ctx *command.Context, _ [][]byte) error {
		feed.Silently(ctx.Space, func() { change(ctx) })
		return nil
	}
	call := unlisted(command.Definition{Spec: command.Spec{Flags: command.Upkeep}, Run: run}).call()
	batch := &Batch{Time: e.Time(), Requests: []*Request{{Calls: []Call{call}, Out: &resp.Writer{LimitBytes: math.MaxInt}}}}
	e.Prepare(batch, func() {})
	e.Apply(batch)
}
