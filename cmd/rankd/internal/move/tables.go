package move

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"

	"rankd/cmd/rankd/internal/groups"
	"rankd/engine/handover"
)

// tableAnswer is a group's slot table, with every step that was logged before the question.
type tableAnswer struct {
	Table *handover.Table `json:"table"`
	// Groups names all groups that the leader knows of. A node may not have heard of a new one.
	Groups []string `json:"groups"`
}

const tableMethod groups.Method[struct{}, tableAnswer] = "move.table"

func (m *Mover) answerTable(context.Context, groups.Caller, struct{}) (tableAnswer, error) {
	err := m.node.CatchUp()
	return tableAnswer{Table: m.engine.Slots(), Groups: m.groupNames()}, err
}

func (m *Mover) groupNames() (names []string) {
	if view := m.groups.View(); view != nil {
		for _, group := range view.Groups {
			names = append(names, group.Name)
		}
	}
	return names
}

func (m *Mover) ask(ctx context.Context, group string) (tableAnswer, error) {
	answer, err := tableMethod.Ask(ctx, m.groups, group, struct{}{})
	if err == nil && (answer.Table == nil || answer.Table.Group != group) {
		err = errors.New("the group " + group + " has yet to join")
	}
	return answer, err
}

// gather returns the tables of all groups as they were at one moment. It asks until two rounds
// give the same versions, because a slot can pass unseen between two answers of one round.
func (m *Mover) gather(ctx context.Context) ([]*handover.Table, error) {
	var previous []*handover.Table
	for names := m.groupNames(); len(names) > 0 && ctx.Err() == nil; {
		tables, known, err := m.askAll(ctx, names)
		if err != nil {
			return nil, err
		}
		isSame := func(a, b *handover.Table) bool { return a.Group == b.Group && a.Version == b.Version }
		if slices.Equal(names, known) && slices.EqualFunc(tables, previous, isSame) {
			return tables, nil
		}
		previous, names = tables, known
	}
	return nil, errors.New("TRYAGAIN the groups' slots keep changing")
}

// askAll also returns the names of all groups that any of them knows, sorted.
func (m *Mover) askAll(ctx context.Context, names []string) (tables []*handover.Table, known []string, err error) {
	answers, failures := make([]tableAnswer, len(names)), make([]error, len(names))
	var asking sync.WaitGroup
	for i, name := range names {
		asking.Go(func() { answers[i], failures[i] = m.ask(ctx, name) })
	}
	asking.Wait()
	for _, answer := range answers {
		tables = append(tables, answer.Table)
		known = append(known, answer.Groups...)
		slices.Sort(known)
		known = slices.Compact(known)
	}
	return tables, known, cmp.Or(failures...)
}
