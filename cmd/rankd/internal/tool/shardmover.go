package tool

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"

	"rankd/cmd/rankd/internal/balance"
	"rankd/cmd/rankd/internal/groups"
	"rankd/cmd/rankd/internal/memory"
	"rankd/engine/slot"
)

const (
	// maxMoveBytes bounds the work that a failed move loses, and the data that both groups hold at once.
	maxMoveBytes = 1 << 30
	// A group may be unreachable or busy for groupPatience before a subcommand gives up.
	groupPatience = 15 * time.Second
)

// slotMover carries out moves through any one node. The servers keep all the state, so it can stop at any time.
type slotMover struct {
	client   *redis.Client
	isDryRun bool

	// survey fills in these fields.
	groups   []balance.Group
	sizes    balance.Sizes
	keys     balance.Sizes
	statuses []groups.GroupStatus
}

func withoutErrorCode(err error) error { return errors.New(strings.TrimPrefix(err.Error(), "ERR ")) }

// survey reads the slots and sizes of the groups that matter, once the moves that they take part in have ended.
func (m *slotMover) survey(ctx context.Context, matters func(groups.GroupStatus) bool) ([]balance.Group, error) {
	chosen, err := m.awaitIdle(ctx, matters)
	if err != nil {
		return nil, err
	}
	m.statuses = chosen
	for _, group := range chosen {
		numbers, err := m.client.Do(ctx, "SHARDING", "SIZES", group.Name).Int64Slice()
		if err != nil {
			return nil, withoutErrorCode(err)
		}
		for row := range slices.Chunk(numbers, 3) {
			m.keys[row[0]], m.sizes[row[0]] = int(row[1]), int(row[2])
		}
		m.groups = append(m.groups, balance.Group{Name: group.Name, Slots: group.Slots})
	}
	return m.groups, nil
}

// surveyLayouts returns the slots of the parts of each spread board. It must follow survey.
func (m *slotMover) surveyLayouts(ctx context.Context) (layouts []slot.Set, err error) {
	boards, err := surveyBoards(ctx, m.client, namesOfGroupsUp(groups.Status{Groups: m.statuses}))
	for _, board := range boards {
		layouts = append(layouts, board.slots())
	}
	return layouts, err
}

// awaitIdle follows the moves that are under way, such as the last one of an interrupted run. It also waits for groups that do not answer.
func (m *slotMover) awaitIdle(ctx context.Context, matters func(groups.GroupStatus) bool) ([]groups.GroupStatus, error) {
	for wait := newPoll(); ; {
		status, err := askGroups(ctx, m.client)
		if err != nil {
			return nil, err
		}
		chosen := slices.DeleteFunc(status.Groups, func(g groups.GroupStatus) bool { return !matters(g) })
		if i := slices.IndexFunc(chosen, func(g groups.GroupStatus) bool { return g.Error != "" }); i >= 0 {
			if err := wait.next(ctx, "", fmt.Errorf("%s does not answer: %s", chosen[i].Name, chosen[i].Error)); err != nil {
				return nil, err
			}
			continue
		}
		i := slices.IndexFunc(chosen, func(g groups.GroupStatus) bool { return g.Moving && len(g.Moves) > 0 })
		if i < 0 {
			return chosen, nil
		}
		running := chosen[i].Moves[len(chosen[i].Moves)-1]
		if running.Step == "paused" {
			return nil, fmt.Errorf("%s has yet to compare its slots with the other groups: %s", chosen[i].Name, running.Failure)
		}
		if m.isDryRun {
			return nil, fmt.Errorf("%s is moving to %s, and the plan depends on how that ends", describeSlots(running.Slots), running.Target)
		}
		ended, err := m.follow(ctx, running.Source, running.ID, fmt.Sprintf("An earlier move from %s to %s", running.Source, running.Target))
		if err != nil {
			return nil, err
		}
		// A target hears of an abort a little after its source has logged it.
		if err := wait.next(ctx, ended.ID, fmt.Errorf("%s is still busy with an earlier move", chosen[i].Name)); err != nil {
			return nil, err
		}
	}
}

func (m *slotMover) run(ctx context.Context, plan []balance.Move) error {
	var moves []balance.Move
	for _, move := range plan {
		moves = append(moves, move.Split(&m.sizes, maxMoveBytes)...)
	}
	if err := m.checkRoom(moves); err != nil {
		return err
	}
	if len(moves) == 0 {
		fmt.Println("No slot needs to move.")
	}
	for i, move := range moves {
		fmt.Printf("%d/%d: %s to %s, %s with %s\n", i+1, len(moves), move.Source, move.Target, describeSlots(move.Slots), m.describeData(move.Slots))
		if !m.isDryRun {
			if err := m.move(ctx, move); err != nil {
				return err
			}
		}
		for g, group := range m.groups {
			m.groups[g].Slots = group.Slots.Without(move.Slots)
			if group.Name == move.Target {
				m.groups[g].Slots = group.Slots.Union(move.Slots)
			}
		}
	}
	verb := "has"
	if m.isDryRun {
		verb = "would have"
	}
	for _, group := range m.groups {
		fmt.Printf("%s %s %s with %s.\n", group.Name, verb, countOf(group.Slots.Len(), "slot"), m.describeData(group.Slots))
	}
	return nil
}

// checkRoom goes through the moves in order, because a target may give slots away before or after it gets others.
func (m *slotMover) checkRoom(moves []balance.Move) error {
	for _, group := range m.statuses {
		sizeBytes := group.Bytes
		for _, move := range moves {
			switch group.Name {
			case move.Source:
				sizeBytes -= m.sizes.Of(move.Slots)
			case move.Target:
				movedBytes := m.sizes.Of(move.Slots)
				sizeBytes += movedBytes
				if movedBytes > 0 && group.MaxMemory > 0 && sizeBytes > group.MaxMemory {
					return fmt.Errorf("the plan would bring %s to %s, above its maxmemory of %s; raise that, or choose fewer slots with rankd cluster move",
						group.Name, memory.Format(sizeBytes), memory.Format(group.MaxMemory))
				}
			}
		}
	}
	return nil
}

func (m *slotMover) move(ctx context.Context, move balance.Move) error {
	id, err := m.begin(ctx, move)
	if err != nil || id == "" {
		return err
	}
	ended, err := m.follow(ctx, move.Source, id, "  Moving")
	if err == nil && ended.Failure != "" {
		return fmt.Errorf("the move failed, and %s keeps its slots: %s", move.Source, ended.Failure)
	}
	return err
}

// begin returns the move's ID, or "" if the target has the slots already. The command is harmless to repeat.
func (m *slotMover) begin(ctx context.Context, move balance.Move) (id string, err error) {
	for wait := newPoll(); ; {
		id, err = m.client.Do(ctx, "SHARDING", "MOVE", move.Slots.String(), move.Target).Text()
		if err == nil {
			return id, nil
		}
		if !slices.ContainsFunc([]string{"TRYAGAIN", "CLUSTERDOWN", "UNKNOWN"}, func(code string) bool { return redis.HasErrorPrefix(err, code) }) {
			return "", withoutErrorCode(err)
		}
		if err := wait.next(ctx, "", err); err != nil {
			return "", err
		}
	}
}

// follow shows a move's progress until its source says that it has ended.
func (m *slotMover) follow(ctx context.Context, source, id, label string) (groups.MoveStatus, error) {
	progress := newMoveProgress(label)
	for wait := newPoll(); ; {
		status, err := askGroups(ctx, m.client)
		if err != nil {
			return groups.MoveStatus{}, fmt.Errorf("%w; the move goes on, and the same command does the rest", err)
		}
		move, trouble := findMove(status, source, id)
		if move.Step == "done" || move.Step == "failed" {
			return move, nil
		}
		progress.show(move)
		// The servers abort a copy that stalls, so only a move that reports trouble can hang.
		if trouble == "" {
			wait.since = time.Now()
		}
		if err := wait.next(ctx, "", fmt.Errorf("the move is held up, and goes on when it can: %s", trouble)); err != nil {
			return move, err
		}
	}
}

func findMove(status groups.Status, source, id string) (move groups.MoveStatus, trouble string) {
	for _, group := range status.Groups {
		if group.Name != source {
			continue
		}
		if i := slices.IndexFunc(group.Moves, func(m groups.MoveStatus) bool { return m.ID == id }); i >= 0 {
			return group.Moves[i], group.Moves[i].Failure
		}
		trouble = group.Error
	}
	return move, cmp.Or(trouble, source+" does not list it")
}

func (m *slotMover) describeData(slots slot.Set) string {
	return fmt.Sprintf("%s in %s", countOf(m.keys.Of(slots), "key"), memory.Format(m.sizes.Of(slots)))
}

// describeSlots lists the slots if that is short.
func describeSlots(slots slot.Set) string {
	const maxListBytes = 40
	if list := slots.String(); len(list) <= maxListBytes {
		return fmt.Sprintf("%s (%s)", countOf(slots.Len(), "slot"), list)
	}
	return countOf(slots.Len(), "slot")
}
