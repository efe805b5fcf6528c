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

func (g *Groups) answerSpreadKeys(context.Context, Caller, struct{}) ([]engine.SpreadKey, error) {
	return g.engine.SpreadKeys(), nil
}
