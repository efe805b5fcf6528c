package raftfsm

import (
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// Clocks that are this close agree, and a step of this size needs no confirmation.
	clockTolerance = 5 * time.Second
	// A node that has no other voter to ask believes a jump once it has lasted for
	// jumpPatience, unless the jump is longer than maxUnconfirmedJump.
	jumpPatience       = time.Minute
	maxUnconfirmedJump = 30 * 24 * time.Hour
)

// clock gives the time that goes into the log. That time expires keys and ends seasons
// for good, so the clock follows the system's only while the monotonic clock or the
// other voters confirm it. Otherwise it runs on from the last confirmed time.
type clock struct {
	// read gives the system's time since 1970, and the monotonic clock.
	read func() (system, monotonic time.Duration)

	// base plus the monotonic clock is the confirmed time.
	base atomic.Int64
	// outvoted says that the voters disagree with the system's clock. Otherwise one that
	// is behind is followed, which is harmless: the log's time just waits for it.
	outvoted atomic.Bool
	// confirmed says that a majority of the voters has agreed with base.
	confirmed atomic.Bool

	mu       sync.Mutex
	jumpedAt time.Duration // on the monotonic clock; negative unless a jump waits to be believed
}

func newClock(read func() (system, monotonic time.Duration)) *clock {
	if read == nil {
		started := time.Now()
		read = func() (system, monotonic time.Duration) {
			now := time.Now()
			return time.Duration(now.UnixNano()), now.Sub(started)
		}
	}
	c := &clock{read: read, jumpedAt: -1}
	system, monotonic := read()
	c.base.Store(int64(system - monotonic))
	return c
}

// now is in Unix milliseconds.
func (c *clock) now() int {
	now, _ := c.nowAndError()
	return int(now.Milliseconds())
}

// nowAndError also says by how much the system's clock is ahead, if it is not followed.
func (c *clock) nowAndError() (now, systemError time.Duration) {
	system, monotonic := c.read()
	confirmed := time.Duration(c.base.Load()) + monotonic
	if lead := system - confirmed; lead > clockTolerance || lead < -clockTolerance && c.outvoted.Load() {
		return confirmed, lead
	}
	return system, 0
}

func (c *clock) systemMilliseconds() int {
	system, _ := c.read()
	return int(system.Milliseconds())
}

// review takes the system clocks that other voters have just reported, in Unix
// milliseconds, and the number of all voters. isVoter says whether this node is one.
func (c *clock) review(others []int, voters int, isVoter bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	system, monotonic := c.read()
	var clocks []time.Duration
	for _, other := range others {
		clocks = append(clocks, time.Duration(other)*time.Millisecond)
	}
	if isVoter {
		clocks = append(clocks, system)
	}
	majority := voters/2 + 1
	if voters <= 1 || len(clocks) < majority {
		c.reviewAlone(system, monotonic)
		return
	}
	c.jumpedAt = -1
	slices.Sort(clocks)
	for i := range clocks[majority-1:] {
		if earliest, latest := clocks[i], clocks[i+majority-1]; latest-earliest <= clockTolerance {
			c.adopt(earliest, system, monotonic)
			c.confirmed.Store(true)
			return
		}
	}
	// No majority agrees. A node that may have started with a wrong clock takes a time
	// that a majority has at least reached, since late expiry can be made up for.
	if reached := clocks[len(clocks)-majority]; !c.confirmed.Load() {
		c.adopt(min(reached, system), system, monotonic)
	}
}

func (c *clock) adopt(agreed, system, monotonic time.Duration) {
	outvoted := (system - agreed).Abs() > clockTolerance
	if !outvoted {
		agreed = system
	}
	c.base.Store(int64(agreed - monotonic))
	c.outvoted.Store(outvoted)
}

func (c *clock) reviewAlone(system, monotonic time.Duration) {
	switch lead := system - monotonic - time.Duration(c.base.Load()); {
	case lead.Abs() <= clockTolerance:
		c.adopt(system, system, monotonic)
		c.jumpedAt = -1
	case lead < 0 || lead > maxUnconfirmedJump:
		c.jumpedAt = -1
	case c.jumpedAt < 0:
		c.jumpedAt = monotonic
	case monotonic-c.jumpedAt >= jumpPatience:
		c.adopt(system, system, monotonic)
		c.confirmed.Store(false)
	}
}
