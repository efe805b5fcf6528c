package move

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"rankd/cmd/rankd/internal/groups"
	"rankd/engine/handover"
	"rankd/engine/slot"
)

// This file has what an operator can ask for, on any node. The text of each error is a whole error reply.

const commandTimeout = 10 * time.Second

// Start begins to move slots to a group, and returns the move's ID. It leaves out the slots
// that the group owns already, and returns no ID if those are all.
func (m *Mover) Start(slots slot.Set, target string) (id string, err error) {
	err = m.command(func(ctx context.Context) error {
		id, err = m.start(ctx, slots, target)
		return err
	})
	return id, err
}

func (m *Mover) start(ctx context.Context, slots slot.Set, target string) (id string, err error) {
	m.groups.Refresh(ctx)
	answer, err := m.ask(ctx, target)
	if err != nil {
		return "", err
	}
	table := answer.Table
	slots = slots.Without(table.Owned())
	if slots.Len() == 0 {
		return "", nil
	}
	source, err := soleOwner(m.groups.View(), slots)
	switch move := table.Move; {
	case err != nil:
		return "", err
	case source == target && table.IsTarget(): // The source has released the slots.
		return move.String(), nil
	case source == target || table.Paused:
		return "", fmt.Errorf("TRYAGAIN the slots of %s are changing", target)
	case move != nil && move.Source != source:
		return "", fmt.Errorf("TRYAGAIN %s is busy with a move from %s to %s", target, move.Source, move.Target)
	}
	begin := handover.Step{Kind: handover.Begin, Move: handover.Move{Target: target, Slots: slots}}
	begin.Move.Number = int(time.Now().UnixMilli())
	return m.send(ctx, source, &begin)
}

func soleOwner(view *groups.View, slots slot.Set) (name string, err error) {
	var owners []string
	rest := slots
	for _, group := range view.Groups {
		if slots.Intersect(group.Slots).Len() > 0 {
			owners = append(owners, group.Name)
			rest = rest.Without(group.Slots)
		}
	}
	switch {
	case rest.Len() > 0:
		return "", fmt.Errorf("no group owns the slots %.100s; see SHARDING ADOPT", rest)
	case len(owners) > 1:
		return "", fmt.Errorf("a move takes the slots of one group, but these belong to %.200s", strings.Join(owners, ", "))
	}
	return owners[0], nil
}

// Abort ends the move of a group, which may be on either side of it. It returns false if there is none.
func (m *Mover) Abort(group string) (aborted bool, err error) {
	const reason = "SHARDING ABORT has ended the move"
	err = m.command(func(ctx context.Context) error {
		answer, err := m.ask(ctx, group)
		if err != nil || answer.Table.Move == nil {
			return err
		}
		move := answer.Table.Move
		step := handover.Step{Kind: handover.Abort, Move: handover.Move{MoveID: move.MoveID}, Reason: reason}
		_, err = m.send(ctx, move.Source, &step)
		if err != nil && move.Phase == handover.Staging { // A target that has promised nothing does not need the source.
			step.Kind, step.Move.Phase = handover.Discard, handover.Staging
			_, err = m.send(ctx, group, &step)
		}
		aborted = err == nil
		return err
	})
	return aborted, err
}

// Adopt has a group own slots that no group has, empty. It returns the name of that group.
func (m *Mover) Adopt(slots slot.Set) (group string, err error) {
	err = m.command(func(ctx context.Context) error {
		tables, err := m.gather(ctx)
		if err != nil {
			return err
		}
		var step *handover.Step
		group, step, err = handover.Adoption(tables, slots, int(time.Now().UnixMilli()))
		if err == nil {
			_, err = m.send(ctx, group, step)
			m.groups.Refresh(ctx, group)
		}
		return err
	})
	return group, err
}

func (m *Mover) command(run func(context.Context) error) error {
	if err := m.groups.CheckEnabled(); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(context.Background(), commandTimeout)
	defer cancel()
	err := run(ctx)
	if err == nil {
		return nil
	}
	switch code, _, _ := strings.Cut(err.Error(), " "); code {
	case "TRYAGAIN", "CLUSTERDOWN", "UNKNOWN":
		return err
	}
	return errors.New("ERR " + strings.TrimPrefix(err.Error(), refusedPrefix))
}
