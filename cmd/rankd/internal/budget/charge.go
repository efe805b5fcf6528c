package budget

import (
	"errors"
	"math"
	"time"
)

const (
	// SmallBytes is the largest charge for which clients that make progress are evicted.
	SmallBytes = 128 << 10
	// A charge counts in whole steps, so that small requests touch nothing that is shared.
	// An account's base covers the remainders.
	stepBytes = 2 << 10

	pollInterval = 5 * time.Millisecond
)

// The reasons for a refusal.
var (
	ErrTooLarge = errors.New("the budget is too small")
	ErrBusy     = errors.New("others use the budget for now")
)

// Charge is one use of an account's memory, such as a buffer. It is not safe for
// concurrent use. The zero value belongs to no account and allows everything.
type Charge struct {
	account   *Account
	sizeBytes int
}

// NewCharge makes an empty charge.
func (a *Account) NewCharge() Charge { return Charge{account: a} }

func inSteps(sizeBytes int) int { return sizeBytes &^ (stepBytes - 1) }

// Bytes is the size of the charge.
func (c *Charge) Bytes() int { return c.sizeBytes }

// Set records memory that is held already, or no longer. Trim should follow a rise.
func (c *Charge) Set(sizeBytes int) {
	if size := inSteps(sizeBytes); size != c.sizeBytes && c.account != nil {
		c.account.add(size-c.sizeBytes, math.MaxInt)
		c.sizeBytes = size
	}
}

// Absorb takes over another charge of the same account, when a buffer changes hands.
func (c *Charge) Absorb(other *Charge) {
	c.sizeBytes += other.sizeBytes
	other.sizeBytes = 0
}

// Prefer raises the charge to sizeBytes if the pool has memory to spare, and evicts nobody.
func (c *Charge) Prefer(sizeBytes int) bool {
	size := inSteps(sizeBytes)
	if size <= c.sizeBytes || c.account == nil {
		return true
	}
	limit := c.account.pool.limit()
	allowed := spareLimit(limit)
	if size <= SmallBytes/2 { // A modest pipeline keeps its speed beside large holders.
		allowed = limit - limit/32
	}
	if !c.account.add(size-c.sizeBytes, allowed) {
		return false
	}
	c.sizeBytes = size
	return true
}

// Require raises the charge to sizeBytes, and evicts others if that makes room.
func (c *Charge) Require(sizeBytes int) error {
	size := inSteps(sizeBytes)
	if size <= c.sizeBytes || c.account == nil {
		return nil
	}
	if !c.CouldHold(size) {
		return ErrTooLarge
	}
	if err := c.account.pool.grant(c.account, size-c.sizeBytes, size <= SmallBytes); err != nil {
		return err
	}
	c.sizeBytes = size
	return nil
}

// Await is Require, but waits until a deadline for others to finish or to stall.
func (c *Charge) Await(sizeBytes int, deadline time.Time) error {
	for {
		if err := c.Require(sizeBytes); !errors.Is(err, ErrBusy) || time.Now().After(deadline) {
			return err
		}
		time.Sleep(pollInterval)
	}
}

// CouldHold reports whether the charge could reach sizeBytes if it were the only one.
func (c *Charge) CouldHold(sizeBytes int) bool {
	return sizeBytes <= SmallBytes || c.account == nil || sizeBytes <= largeLimit(c.account.pool.limit())
}
