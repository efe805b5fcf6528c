package main

import "testing"

func TestDisturbedRunsAreRepeated(t *testing.T) {
	for _, test := range []struct {
		shares                   []float64
		kept, repeats, disturbed int
	}{
		{[]float64{0.05}, 0, 0, 0},
		{[]float64{0.06, 0.3, 0.01}, 2, 2, 0},
		{[]float64{0.2, 0.1, 0.3, 0.4}, 1, 3, 1},
	} {
		attempt := -1
		guard := stealGuard{startWatching: func() func() float64 {
			attempt++
			return func() float64 { return test.shares[attempt] }
		}}
		kept, err := undisturbed(&guard, func() (int, error) { return attempt, nil })
		if err != nil || kept != test.kept || guard.repeats != test.repeats || guard.disturbed != test.disturbed {
			t.Errorf("%v: kept attempt %d with %+v and error %v", test.shares, kept, guard, err)
		}
	}
}
