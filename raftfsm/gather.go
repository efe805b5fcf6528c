package raftfsm

import (
	"runtime"
	"time"
)

// Under sharding a group's writes come from the nodes of all groups, in many small bursts. If each burst got an
// entry, a busy machine would spend a third of its time on syncs and on switching threads. So a busy committer
// offers its core to other threads before it takes the next entry. A core that nobody wants comes back at once,
// so unlike a timer this never leaves the machine idle.
const (
	// A committer is busy if its last entry had so many requests.
	busyRequests = 4
	// A gathering ends after so many offers in a row have brought no request.
	maxFruitlessYields = 2
	// No offer is made after this time, which is about that of a sync.
	maxGatherTime = 250 * time.Microsecond
)

// gather waits for a request, and then lets the threads that are ready to run add theirs.
func (q *writeQueue) gather() {
	waiting := q.awaitRequests()
	started := time.Now()
	for fruitless := 0; waiting > 0 && fruitless < maxFruitlessYields && time.Since(started) < maxGatherTime; {
		yieldCore()
		runtime.Gosched()
		before := waiting
		waiting = q.awaitRequests()
		fruitless++
		if waiting > before {
			fruitless = 0
		}
	}
}
