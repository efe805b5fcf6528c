package budget

import (
	"errors"
	"math"
	"time"
)

const (
	// SmallBytes is the largest charge that may evict clients which are making progress.
	// A larger charge evicts only stalled clients.
	SmallBytes = 128 << 10
	// A charge is rounded down to whole steps, so that a small request updates no shared
	// counter. The account's base amount covers what the rounding leaves out.
	stepBytes = 2 << 10

	pollInterval = 5 * time.Millisecond
)

// These errors say why a charge was refused. Waiting can cure ErrBusy, but not ErrTooLarge.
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

func roundToStep(sizeBytes int) int { return sizeBytes &^ (stepBytes - 1) }

// Bytes is the size of the charge.
func (c *Charge) Bytes() int { return c.sizeBytes }

// Set records memory that has already been allocated or freed, so it cannot fail. After
// an increase the caller should call Pool.EnforceLimit.
func (c *Charge) Set(sizeBytes int) {
	if size := roundToStep(sizeBytes); size != c.sizeBytes && c.account != nil {
		c.account.add(size-c.sizeBytes, math.MaxInt)
		c.sizeBytes = size
	}
}

// TransferFrom takes over another charge of the same account, when a buffer changes hands.
func (c *Charge) TransferFrom(other *Charge) {
	c.sizeBytes += other.sizeBytes
	other.sizeBytes = 0
}

// GrowIfSpare raises the charge to sizeBytes if the pool has memory to spare, and evicts nobody.
func (c *Charge) GrowIfSpare(sizeBytes int) bool {
	size := roundToStep(sizeBytes)
	if size <= c.sizeBytes || c.account == nil {
		return true
	}
	limit := c.account.pool.limit()
	allowed := spareLimit(limit)
	if size <= SmallBytes/2 { // A modest pipeline should keep its speed while other clients hold much memory.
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
	size := roundToStep(sizeBytes)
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

// Await is like Require, but it waits until the deadline for other clients to free memory
// or to stall, which allows evicting them.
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
