package blocking

import (
	"slices"
	"testing"

	"rankd/engine"
)

func TestAQueueChoosesItsOldestWaitersThatTheKeyCanServe(t *testing.T) {
	// The two commands stand for commands of different value types.
	a, b := new(engine.Command), new(engine.Command)
	wrongType := readiness{}
	for name, test := range map[string]struct {
		ready map[*engine.Command]readiness
		want  []int
	}{
		"an empty key":             {map[*engine.Command]readiness{a: {0, true}, b: {0, true}}, nil},
		"two members":              {map[*engine.Command]readiness{a: {2, true}, b: {2, true}}, []int{0, 2}},
		"enough for all":           {map[*engine.Command]readiness{a: {9, true}, b: {9, true}}, []int{0, 2, 3, 4}},
		"the wrong type for all":   {map[*engine.Command]readiness{a: wrongType, b: wrongType}, []int{4}},
		"the wrong type for some":  {map[*engine.Command]readiness{a: {1, true}, b: wrongType}, []int{0, 4}},
		"a command is not checked": {map[*engine.Command]readiness{a: {9, true}}, []int{0, 3}},
	} {
		q := newQueue()
		for i, w := range []*Waiter{{command: a}, {command: a, submitted: true}, {command: b}, {command: a}, {command: b, unchecked: true}} {
			w.arrival = i
			q.push(w)
		}
		var got []int
		for _, w := range q.choose(test.ready, nil) {
			got = append(got, w.arrival)
		}
		if !slices.Equal(got, test.want) {
			t.Errorf("%s: chose %v, want %v", name, got, test.want)
		}
	}
}
