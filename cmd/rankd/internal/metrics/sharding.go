package metrics

import (
	"slices"
	"sync/atomic"

	"rankd/cmd/rankd/internal/groups"
	"rankd/cmd/rankd/internal/server"
	"rankd/engine/handover"
	"rankd/raftfsm"
)

// sharding reports on the installation as this node sees it. It calls no other node.
type sharding struct {
	server *server.Server
	node   *raftfsm.Node

	movesDone, movesFailed atomic.Int64
}

// countMoves runs until the server closes. A table keeps only its latest outcomes, so a scrape could miss some.
// Only the source's leader counts a move, so that the sum over all nodes has it once.
func (m *sharding) countMoves() {
	previous := m.node.Engine().Slots()
	for {
		table, changed := m.node.Engine().WatchSlots()
		if previous != nil && table != nil && !m.node.Status().Loading && m.node.ClusterStatus().IsLeader() {
			for _, ended := range table.Ended {
				switch {
				case ended.Source != table.Group || previous.Outcome(ended.MoveID) != nil:
				case ended.Failure == "":
					m.movesDone.Add(1)
				default:
					m.movesFailed.Add(1)
				}
			}
		}
		previous = table
		select {
		case <-changed:
		case <-m.server.Closing():
			return
		}
	}
}

// collect gives nothing without sharding, or while the node's table may be an old one from its log.
func (m *sharding) collect(s scrape, stats server.Stats) {
	all := m.server.Groups
	view, table := all.View(), m.node.Engine().Slots()
	if view == nil || table == nil || m.node.Status().Loading {
		return
	}
	for _, group := range view.Groups {
		s.gauge("sharding_group_up", "Whether this node reaches a leader of the group.", oneIf(!group.Down), "installation", view.Installation, "group", group.Name)
	}
	own := []string{"installation", view.Installation, "group", table.Group}
	s.gauge("sharding_info", "Always 1. The labels name this node's group.", 1, own...)
	s.slots(table, own)
	s.gauge("sharding_slots_unowned", "Slots that have no owner, as far as this node knows.", float64(all.Unowned().Len()), own...)

	s.counter("sharding_forwarded_calls", "Calls sent to other groups.", float64(m.server.Router.Forwarded()), own...)
	for _, c := range m.server.Router.SpreadCounts() {
		labels := slices.Concat(own, []string{"kind", c.Kind})
		s.counter("sharding_spread_queries", "Calls of this node's clients on spread boards.", float64(c.Queries), labels...)
		s.counter("sharding_spread_rounds", "Round trips to groups that those calls have taken.", float64(c.Rounds), labels...)
	}
	s.counter("sharding_redirects", "MOVED replies.", float64(stats.ErrorsByCode["MOVED"]), own...)
	s.unavailableReplies(stats, "CLUSTERDOWN", "NOTDONE")

	for outcome, count := range map[string]int64{"done": m.movesDone.Load(), "failed": m.movesFailed.Load()} {
		s.counter("sharding_moves", "Moves out of the group that ended while this node led it.", float64(count), slices.Concat(own, []string{"outcome", outcome})...)
	}
	if m.node.ClusterStatus().IsLeader() {
		s.move(table.Move, all.Moves(), own)
	}
}

func (s scrape) slots(table *handover.Table, own []string) {
	owned, staged := table.Owned(), 0
	if table.IsTarget() {
		staged = table.Move.Slots.Without(owned).Len()
	}
	s.gauge("sharding_paused", "Whether the group has come back from older data, and serves no slot yet.", oneIf(table.Paused), own...)
	s.gauge("sharding_slots_owned", "Slots that the group serves or has frozen.", float64(owned.Len()), own...)
	s.gauge("sharding_slots_frozen", "Slots that the group owns, and does not serve for now.", float64(owned.Without(table.Served).Len()), own...)
	s.gauge("sharding_slots_staged", "Slots that the group is receiving.", float64(staged), own...)
}

// move takes a nil move if the group takes part in none.
func (s scrape) move(move *handover.Move, latest []groups.MoveStatus, own []string) {
	var progress groups.MoveStatus
	if move != nil {
		id := move.String()
		s.gauge("sharding_move_info", "Always 1, while the group takes part in a move.", 1,
			slices.Concat(own, []string{"move", id, "target", move.Target, "step", string(move.Phase)})...)
		if i := slices.IndexFunc(latest, func(m groups.MoveStatus) bool { return m.ID == id }); i >= 0 {
			progress = latest[i]
		}
	}
	s.gauge("sharding_move_sent_bytes", "Memory of the data that the group's move has sent; 0 unless it is a source.", float64(progress.Bytes), own...)
	s.gauge("sharding_move_size_bytes", "Memory of all data of the group's move; 0 unless it is a source.", float64(progress.TotalBytes), own...)
}
