// Package clock gives the time that a leader writes into the log.
//
// That time expires keys and ends seasons, and neither can be undone. A Clock therefore
// follows the system clock only while the monotonic clock or the other voters confirm
// it. Otherwise the Clock runs on from the last confirmed time.
package clock

import (
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// Tolerance is how far two clocks may differ and still agree. A step of the
	// system clock up to this size needs no confirmation.
	Tolerance = 5 * time.Second
	// JumpProbation is how long a forward jump of the system clock must last before
	// a node that has no other voter to ask accepts the jump.
	JumpProbation = time.Minute
	// MaxUnconfirmedJump is the longest jump that such a node ever accepts.
	MaxUnconfirmedJump = 30 * 24 * time.Hour

	noJump time.Duration = -1
)

// Source reads the system clock, as the time since 1970, and the monotonic clock.
type Source func() (system, monotonic time.Duration)

// Clock is safe for concurrent use.
type Clock struct {
	read Source

	// The confirmed time is base plus the monotonic clock.
	base atomic.Int64
	// outvoted is set while the voters disagree with the system clock. Unless it is set,
	// a system clock that is behind is followed. That is harmless, because the log's
	// time stands still until the clock has caught up.
	outvoted atomic.Bool
	// confirmed is set once a majority of the voters has agreed with base.
	confirmed atomic.Bool
	// frozenAt is the time that Now always returns, or nil.
	frozenAt atomic.Pointer[int]

	mu       sync.Mutex
	jumpedAt time.Duration // when the jump on probation was first seen, on the monotonic clock, or noJump
}

// New returns a Clock that starts at the system's time. A nil source reads the real clocks.
func New(read Source) *Clock {
	if read == nil {
		started := time.Now()
		read = func() (system, monotonic time.Duration) {
			now := time.Now()
			return time.Duration(now.UnixNano()), now.Sub(started)
		}
	}
	c := &Clock{read: read, jumpedAt: noJump}
	system, monotonic := read()
	c.base.Store(int64(system - monotonic))
	return c
}

// Now returns the time to log, in Unix milliseconds.
func (c *Clock) Now() int {
	if frozen := c.frozenAt.Load(); frozen != nil {
		return *frozen
	}
	now, _ := c.NowAndSkew()
	return int(now.Milliseconds())
}

// Freeze makes Now return one time for good, in Unix milliseconds.
func (c *Clock) Freeze(at int) { c.frozenAt.Store(&at) }

// IsFrozen reports whether Freeze has been called.
func (c *Clock) IsFrozen() bool { return c.frozenAt.Load() != nil }

// NowAndSkew returns the time to log if the Clock is not frozen, and how far the system clock is
// ahead of that time. The skew is 0 while the system clock is followed.
func (c *Clock) NowAndSkew() (now, systemAhead time.Duration) {
	system, monotonic := c.read()
	confirmed := time.Duration(c.base.Load()) + monotonic
	if ahead := system - confirmed; ahead > Tolerance || ahead < -Tolerance && c.outvoted.Load() {
		return confirmed, ahead
	}
	return system, 0
}

// System returns the system clock in Unix milliseconds, whether it is followed or not.
func (c *Clock) System() int {
	system, _ := c.read()
	return int(system.Milliseconds())
}

// IsConfirmed reports whether a majority of the voters has agreed with this clock.
func (c *Clock) IsConfirmed() bool { return c.confirmed.Load() }

// Review compares this clock with the system clocks that other voters have just reported,
// in Unix milliseconds. voters counts all voters, and isVoter says whether this node is among them.
func (c *Clock) Review(others []int, voters int, isVoter bool) {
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
	c.jumpedAt = noJump
	slices.Sort(clocks)
	for i := range clocks[majority-1:] {
		if earliest, latest := clocks[i], clocks[i+majority-1]; latest-earliest <= Tolerance {
			c.adopt(earliest, system, monotonic)
			c.confirmed.Store(true)
			return
		}
	}
	// No majority agrees. A node that was never confirmed may have started with a wrong
	// clock, so it takes a time that a majority has at least reached. A time that is too
	// early is the safe error, because a key can still expire later.
	if !c.confirmed.Load() {
		reached := clocks[len(clocks)-majority]
		c.adopt(min(reached, system), system, monotonic)
	}
}

func (c *Clock) adopt(agreed, system, monotonic time.Duration) {
	outvoted := (system - agreed).Abs() > Tolerance
	if !outvoted {
		agreed = system
	}
	c.base.Store(int64(agreed - monotonic))
	c.outvoted.Store(outvoted)
}

// reviewAlone judges the system clock by the monotonic clock only.
func (c *Clock) reviewAlone(system, monotonic time.Duration) {
	switch ahead := system - monotonic - time.Duration(c.base.Load()); {
	case ahead.Abs() <= Tolerance:
		c.adopt(system, system, monotonic)
		c.jumpedAt = noJump
	case ahead < 0 || ahead > MaxUnconfirmedJump:
		c.jumpedAt = noJump
	case c.jumpedAt == noJump:
		c.jumpedAt = monotonic
	case monotonic-c.jumpedAt >= JumpProbation:
		c.adopt(system, system, monotonic)
		c.confirmed.Store(false)
	}
}
