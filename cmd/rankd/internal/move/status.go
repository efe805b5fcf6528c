package move

import (
	"rankd/cmd/rankd/internal/groups"
	"rankd/engine"
	"rankd/engine/handover"
)

// report is what only the driver knows of the group's present move or pause.
type report struct {
	id       handover.MoveID
	progress engine.ExportProgress
	trouble  string
}

func (d *driver) publishReport(table *handover.Table) {
	var next report
	if table.Move != nil {
		next.id = table.Move.MoveID
	}
	if last := d.report.Load(); last.id == next.id {
		next = *last // The counts outlast the copy.
	}
	if d.copy != nil {
		next.progress = d.copy.progress
	}
	next.trouble = ""
	if err := d.leader.Trouble(); err != nil {
		next.trouble = err.Error()
	}
	d.report.Store(&next)
}

// describe lists the moves that have ended lately, and then the present one.
func (m *Mover) describe() (moves []groups.MoveStatus) {
	table, latest := m.engine.Slots(), m.report.Load()
	if table == nil {
		return nil
	}
	for _, ended := range table.Ended {
		status := groups.MoveStatus{ID: ended.String(), Source: ended.Source, Target: ended.Target, Slots: ended.Slots, Step: "done"}
		if ended.Failure != "" {
			status.Step, status.Failure = "failed", ended.Failure
		}
		moves = append(moves, status)
	}
	if move := table.Move; move != nil {
		status := groups.MoveStatus{ID: move.String(), Source: move.Source, Target: move.Target, Slots: move.Slots, Step: string(move.Phase)}
		if latest.id == move.MoveID {
			// Both counts of bytes are of memory, so that they can be compared. The chunks are smaller.
			p := latest.progress
			status.Keys, status.Bytes, status.TotalKeys, status.TotalBytes = p.Keys, max(0, p.TotalBytes-p.LeftBytes), p.TotalKeys, p.TotalBytes
			status.Failure = latest.trouble
		}
		moves = append(moves, status)
	}
	if table.Paused {
		moves = append(moves, groups.MoveStatus{Step: "paused", Slots: table.Owned(), Failure: latest.trouble})
	}
	return moves
}
