package groups

import (
	"context"

	"rankd/engine"
)

const spreadKeysMethod Method[struct{}, []engine.SpreadKey] = "groups.boards"

// SpreadKeys asks a group's leader for the heads and parts of spread boards that the group serves.
func (g *Groups) SpreadKeys(ctx context.Context, group string) ([]engine.SpreadKey, error) {
	return spreadKeysMethod.Query(ctx, g, group, struct{}{})
}

// answerSpreadKeys catches up first, because a backup takes the answer for later than its snapshots.
func (g *Groups) answerSpreadKeys(context.Context, Caller, struct{}) ([]engine.SpreadKey, error) {
	if err := g.node.CatchUp(); err != nil {
		return nil, err
	}
	return g.engine.SpreadKeys(), nil
}
