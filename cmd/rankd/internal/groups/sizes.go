package groups

import (
	"context"

	"rankd/engine"
)

const sizesMethod Method[struct{}, []engine.SlotSize] = "groups.sizes"

// SlotSizes asks a group's leader for the keys and bytes in each slot that the group serves.
func (g *Groups) SlotSizes(ctx context.Context, group string) ([]engine.SlotSize, error) {
	return sizesMethod.Query(ctx, g, group, struct{}{})
}

func (g *Groups) answerSizes(context.Context, Caller, struct{}) ([]engine.SlotSize, error) {
	return g.engine.SlotSizes(), nil
}
