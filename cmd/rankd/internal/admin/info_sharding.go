package admin

import (
	"fmt"

	"rankd/cmd/rankd/internal/reply"
)

// writeSharding asks no other node, so it shows the other groups as this node last heard of them.
func (r *report) writeSharding() {
	table, view := r.Node.Engine().Slots(), r.Server.Groups.View()
	r.number("sharding_enabled", reply.OneIf(table != nil))
	if table == nil || view == nil {
		return
	}
	var moving, down int
	phase := "none"
	if table.Move != nil {
		phase, moving = string(table.Move.Phase), table.Move.Slots.Len()
	}
	for _, group := range view.Groups {
		down += reply.OneIf(group.Down)
	}
	r.text("sharding_installation", table.Installation)
	r.text("sharding_group", table.Group)
	r.number("sharding_slots_served", table.Served.Len())
	r.number("sharding_slots_moving", moving)
	r.text("sharding_move_phase", phase)
	r.number("sharding_groups", len(view.Groups))
	r.number("sharding_groups_down", down)
	for i, group := range view.Groups {
		r.text(fmt.Sprint("sharding_group", i), fmt.Sprintf("name=%s,state=%s,slots=%d,nodes=%d,leader=%s",
			group.Name, []string{"up", "down"}[reply.OneIf(group.Down)], group.Slots.Len(), len(group.Nodes), group.Leader.Name))
	}
}

// writeSpreadCounts shows the round trips between groups that this node's clients have needed on spread boards.
func (r *report) writeSpreadCounts() {
	if r.Node.Engine().Slots() == nil {
		return
	}
	for _, c := range r.Server.Router.SpreadCounts() {
		r.text("spread_"+c.Kind, fmt.Sprintf("queries=%d,rounds=%d,in_1=%d,in_2=%d,in_3=%d,in_more=%d",
			c.Queries, c.Rounds, c.ByRounds[0], c.ByRounds[1], c.ByRounds[2], c.ByRounds[3]))
	}
}
