package raftfsm

import "sync"

// waitResult is the outcome of the wait of a read.
type waitResult struct {
	point readPoint
	err   error
}

// coalescer shares one run of work among all callers that asked before the run began.
// A caller that arrives during a run gets the next run, so a result is never older than
// the request for it. Runs do not overlap. A coalescer is safe for concurrent use.
type coalescer struct {
	work func() (readPoint, error)

	mu      sync.Mutex
	running bool
	wanted  bool              // another run is to follow
	waiting []coalescedWaiter // the callers of the next run
	spare   []coalescedWaiter // the emptied list of an earlier run, kept so that a caller needs no allocation
}

type coalescedWaiter struct {
	result *waitResult
	done   *completion
}

// join does not wait. The next run stores its outcome in result, and then signals done.
func (c *coalescer) join(result *waitResult, done *completion) {
	done.arm()
	c.mu.Lock()
	defer c.mu.Unlock()
	c.waiting = append(c.waiting, coalescedWaiter{result, done})
	c.scheduleLocked()
}

// wait returns the outcome of the next run. If no run is under way, the caller does the work
// itself, which saves waking two goroutines.
func (c *coalescer) wait() (readPoint, error) {
	if c.tryStart() {
		defer c.handOver()
		return c.work()
	}
	var caller struct {
		result waitResult
		done   completion
	}
	c.join(&caller.result, &caller.done)
	caller.done.wait()
	return caller.result.point, caller.result.err
}

func (c *coalescer) tryStart() (started bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	started = !c.running
	c.running = true
	return started
}

// handOver ends the run of a caller, and leaves the next run to a goroutine.
func (c *coalescer) handOver() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.running = c.wanted
	if c.wanted {
		go c.run()
	}
}

// schedule asks for a run whose outcome the caller does not need.
func (c *coalescer) schedule() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.scheduleLocked()
}

func (c *coalescer) scheduleLocked() {
	c.wanted = true
	if !c.running {
		c.running = true
		go c.run()
	}
}

func (c *coalescer) run() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for c.wanted {
		c.wanted = false
		waiters := c.waiting
		c.waiting = c.spare
		c.mu.Unlock()
		point, err := c.work()
		for _, waiter := range waiters {
			*waiter.result = waitResult{point, err}
			waiter.done.signal()
		}
		clear(waiters)
		c.mu.Lock()
		c.spare = waiters[:0]
	}
	c.running = false
}
