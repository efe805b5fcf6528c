package web

import (
	"errors"
	"fmt"
	"strings"

	"rankd/cmd/rankd/internal/groups"
	"rankd/engine"
	"rankd/engine/slot"
)

// scanGroups takes one step through the keys of each group. The router's SCAN would stop at a group that is down,
// and a walk without a filter would end before it had left a large first group.
//
// A move or an election can hide a board from one walk. The page soon starts another.
func (s *site) scanGroups(view *boardsView, cursor, pattern string) error {
	const leastKeys = 50
	places, err := parseGroupsCursor(cursor, len(s.sharding.Groups))
	if err != nil {
		return err
	}
	var next []string
	for i, group := range s.sharding.Groups {
		if places[i] == "" || group.Down && group.Slots.Len() == 0 {
			continue
		}
		step, err := s.scanGroup(group, scanCommand(places[i], pattern, max(leastKeys, scannedKeys/len(places))))
		if err != nil && !isOutage(err) {
			return err
		}
		view.Boards = append(view.Boards, step.boards...)
		if !step.isComplete {
			view.MissingGroups = append(view.MissingGroups, group.Name)
		}
		if err == nil && step.cursor != "0" {
			next = append(next, fmt.Sprint(i, "-", step.cursor))
		}
	}
	view.Cursor = strings.Join(next, ",")
	return nil
}

// parseGroupsCursor returns a cursor of SCAN for each group that has keys left, by the group's place in the view.
func parseGroupsCursor(text string, groupCount int) (map[int]string, error) {
	places := map[int]string{}
	if text == "" {
		for i := range groupCount {
			places[i] = "0"
		}
		return places, nil
	}
	for place := range strings.SplitSeq(text, ",") {
		i, cursor, err := parsePlace(place, groups.MaxGroups)
		if err != nil {
			return nil, err
		}
		places[i] = cursor
	}
	return places, nil
}

type groupStep struct {
	boards []boardEntry
	cursor string
	// isComplete says that the group has answered for all slots that it is thought to own.
	isComplete bool
}

func (s *site) scanGroup(group *groups.Group, scan []string) (groupStep, error) {
	r, err := s.run(0, group.Name, [][]string{scan}, func(calls []engine.Call) []engine.Call {
		return []engine.Call{engine.CoveringCall(calls[0])}
	})
	if err != nil {
		return groupStep{}, err
	}
	var served slot.Set
	covering := r[0].items()
	if len(covering) != 2 || served.UnmarshalText(covering[0].Data) != nil {
		return groupStep{}, errors.New("the group " + group.Name + " gave a malformed reply")
	}
	boards, cursor, err := s.boardsOfPage(0, covering[1])
	return groupStep{boards, cursor, err == nil && group.Slots.Without(served).Len() == 0}, err
}
