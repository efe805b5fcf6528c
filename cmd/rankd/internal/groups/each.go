package groups

import "context"

// Outcome is what one group has answered, or why it has not.
type Outcome[Answer any] struct {
	Group *Group
	Value Answer
	Err   error
}

// AskEach asks several groups at the same time, and returns their outcomes in the same order. The method must be harmless to repeat.
func (m Method[Question, Answer]) AskEach(ctx context.Context, g *Groups, asked []*Group, question Question) []Outcome[Answer] {
	outcomes := make([]Outcome[Answer], len(asked))
	g.forEachGroup(asked, func(i int, group *Group) {
		answer, err := m.Query(ctx, g, group.Name, question)
		outcomes[i] = Outcome[Answer]{group, answer, err}
	})
	return outcomes
}
