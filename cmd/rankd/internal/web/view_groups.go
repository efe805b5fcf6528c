package web

import (
	"context"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	"rankd/cmd/rankd/internal/groups"
	"rankd/engine/slot"
)

// groupsTimeout is how long a view waits for a group that is silent. The page takes a longer wait for a stall of this node.
const groupsTimeout = time.Second

type groupsView struct {
	Groups  []groupView `json:"groups"`
	Moves   []moveView  `json:"moves"` // those under way, and then the latest that have ended
	Unowned slotsView   `json:"unowned"`
}

type groupView struct {
	Name string `json:"name"`
	// State is "up", "paused", "silent" or "down". In the last two only Slots and the nodes' names and addresses are known.
	State      string       `json:"state"`
	Trouble    string       `json:"trouble"` // what a paused group waits for
	IsHome     bool         `json:"isHome"`
	Slots      slotsView    `json:"slots"`
	Frozen     int          `json:"frozen"`
	Keys       int          `json:"keys"`
	UsedBytes  int          `json:"usedBytes"`
	LimitBytes int          `json:"limitBytes"` // 0 for none
	Nodes      []memberView `json:"nodes"`
}

type slotsView struct {
	Count  int    `json:"count"`
	Ranges string `json:"ranges"` // shortened
}

type moveView struct {
	ID         string    `json:"id"`
	Source     string    `json:"source"`
	Target     string    `json:"target"`
	Step       string    `json:"step"`
	Slots      slotsView `json:"slots"`
	SentBytes  int       `json:"sentBytes"`
	TotalBytes int       `json:"totalBytes"` // 0 if it is not known
	Failure    string    `json:"failure"`
}

func slotsViewOf(slots slot.Set) slotsView {
	const listedRanges = 6
	ranges := strings.SplitN(slots.String(), ",", listedRanges+1)
	if len(ranges) > listedRanges {
		ranges[listedRanges] = "…"
	}
	return slotsView{slots.Len(), strings.Join(ranges, ", ")}
}

// groups asks the leaders of all groups.
func (s *site) groups(url.Values) (groupsView, error) {
	if !s.user.may("sharding", "status") {
		return groupsView{}, fmt.Errorf("%w: SHARDING STATUS", errNotAllowed)
	}
	if s.sharding == nil {
		return groupsView{}, groups.ErrNotEnabled
	}
	ctx, cancel := context.WithTimeout(context.Background(), groupsTimeout)
	defer cancel()
	status := s.server.Groups.Status(ctx)
	view := groupsView{Moves: movesOf(status), Unowned: slotsViewOf(status.Unowned)}
	for _, group := range status.Groups {
		shown := groupViewOf(group)
		if known := s.server.Groups.View().Group(group.Name); group.Error != "" && known != nil && known.Down {
			shown.State = "down"
		}
		view.Groups = append(view.Groups, shown)
	}
	return view, nil
}

func groupViewOf(group groups.GroupStatus) groupView {
	view := groupView{
		Name: group.Name, State: "up", IsHome: group.Slots.Has(0), Slots: slotsViewOf(group.Slots), Frozen: group.Frozen.Len(),
		Keys: group.Keys, UsedBytes: group.Bytes, LimitBytes: group.MaxMemory, Nodes: membersOf(group.Raft),
	}
	switch {
	case group.Error != "":
		view.State = "silent"
		for _, n := range group.Nodes {
			view.Nodes = append(view.Nodes, memberView{Name: n.Name, Address: n.ClientAddress})
		}
	case group.Paused:
		view.State = "paused"
		if i := slices.IndexFunc(group.Moves, func(m groups.MoveStatus) bool { return m.Step == "paused" }); i >= 0 {
			view.Trouble = group.Moves[i].Failure
		}
	}
	return view
}

// movesOf lists each move once. Both sides know of it, and the source has the last word.
func movesOf(status groups.Status) []moveView {
	const listedEnded = 5
	byID := map[string]groups.MoveStatus{}
	for _, group := range status.Groups {
		for _, move := range group.Moves {
			if _, isKnown := byID[move.ID]; move.Step != "paused" && (!isKnown || move.Source == group.Name) {
				byID[move.ID] = move
			}
		}
	}
	var running, ended []moveView
	for _, m := range byID {
		view := moveView{m.ID, m.Source, m.Target, m.Step, slotsViewOf(m.Slots), m.Bytes, m.TotalBytes, m.Failure}
		if m.Step == "done" || m.Step == "failed" {
			ended = append(ended, view)
		} else {
			running = append(running, view)
		}
	}
	slices.SortFunc(running, newestFirst)
	slices.SortFunc(ended, newestFirst)
	return append(append([]moveView{}, running...), ended[:min(len(ended), listedEnded)]...)
}

// newestFirst goes by the IDs, which have the time of a move's start after the name of its source.
func newestFirst(a, b moveView) int {
	return strings.Compare(strings.TrimPrefix(b.ID, b.Source)+b.Source, strings.TrimPrefix(a.ID, a.Source)+a.Source)
}

// groupOf returns the name of the group that is thought to own a key. It is empty without sharding.
func (s *site) groupOf(key string) string { return s.ownerOf(slot.Of([]byte(key))) }

func (s *site) ownerOf(n int) string {
	if s.sharding != nil {
		if owner := s.sharding.Owner(n); owner != nil {
			return owner.Name
		}
	}
	return ""
}

// groupWarnings lists the faults of the installation that this node knows of without asking.
func (s *site) groupWarnings() (warnings []string) {
	if s.sharding == nil {
		return nil
	}
	var down []string
	for _, group := range s.sharding.Groups {
		if group.Down && !group.IsLocal { // The node's readiness covers its own group.
			down = append(down, group.Name)
		}
	}
	if len(down) == 1 {
		warnings = append(warnings, "This node cannot reach the group "+down[0]+", so that group's keys are not available.")
	} else if len(down) > 1 {
		warnings = append(warnings, "This node cannot reach the groups "+strings.Join(down, ", ")+", so their keys are not available.")
	}
	if n := s.server.Groups.Unowned().Len(); n > 0 {
		warnings = append(warnings, fmt.Sprintf("No group owns %d of the slots, so their keys are not available.", n))
	}
	return warnings
}
