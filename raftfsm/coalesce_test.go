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
