package raftfsm

import "testing"

func TestCallersThatArriveDuringARunShareTheNextRun(t *testing.T) {
	began, release := make(chan struct{}), make(chan struct{})
	runs := 0
	c := &coalescer{work: func() (readPoint, error) {
		runs++
		began <- struct{}{}
		<-release
		return readPoint{Entries: runs}, nil
	}}
	var results [4]waitResult
	var done [4]completion
	c.join(&results[0], &done[0])
	<-began
	for i := 1; i < len(results); i++ {
		c.join(&results[i], &done[i])
	}
	close(release)
	<-began
	for i, wantRun := range []int{1, 2, 2, 2} {
		done[i].wait()
		if got := results[i].point.Entries; got != wantRun {
			t.Errorf("caller %d got the result of run %d, want run %d", i, got, wantRun)
		}
	}
}

func TestCallerThatArrivesDuringAnotherCallersRunGetsTheNextRun(t *testing.T) {
	var c coalescer
	var result waitResult
	var done completion
	runs := 0
	c.work = func() (readPoint, error) {
		runs++
		if runs == 1 {
			c.join(&result, &done)
		}
		return readPoint{Entries: runs}, nil
	}
	first, err := c.wait()
	must(t, err)
	done.wait()
	if first.Entries != 1 || result.point.Entries != 2 {
		t.Errorf("the callers got the results of runs %d and %d", first.Entries, result.point.Entries)
	}
}
