// Package budget shares one amount of memory among all clients, and evicts clients
// when it runs out. Stalled clients and those that hold the most go first.
//
// Locks are taken in this order: the pool's, a holder's, an account's. So Require, Await
// and EnforceLimit must not be called under a lock that Assess or Evict takes.
package budget

import (
	"math"
	"sync"
	"sync/atomic"
)

// Pool is safe for concurrent use.
type Pool struct {
	limit     func() int
	usedBytes atomic.Int64

	mu        sync.Mutex
	accounts  map[*Account]bool
	baseBytes int // of all accounts
}

// NewPool makes a pool whose limit may change. The limit function must not block,
// and returns math.MaxInt if there is no limit.
func NewPool(limit func() int) *Pool { return &Pool{limit: limit, accounts: map[*Account]bool{}} }

// UsedBytes is what all accounts hold.
func (p *Pool) UsedBytes() int { return int(p.usedBytes.Load()) }

// LimitBytes is what all accounts may hold now.
func (p *Pool) LimitBytes() int { return p.limit() }

// HasSpare reports whether there is so much room that buffers may be kept for speed alone.
func (p *Pool) HasSpare() bool { return p.UsedBytes() <= spareLimit(p.limit()) }

func spareLimit(limitBytes int) int { return limitBytes / 2 }

// largeLimit keeps some room for small charges, so that large ones cannot starve them.
func largeLimit(limitBytes int) int { return limitBytes - limitBytes/16 }

// Open adds an account that holds baseBytes for as long as it is open. It returns nil if
// such fixed costs would leave too little for work. A nil holder is never evicted.
func (p *Pool) Open(holder Holder, baseBytes int) *Account {
	p.mu.Lock()
	defer p.mu.Unlock()
	if limit := p.limit(); baseBytes > 0 && limit != math.MaxInt && p.baseBytes+baseBytes > limit/8*5 {
		return nil
	}
	a := &Account{pool: p, holder: holder, baseBytes: baseBytes}
	p.accounts[a] = true
	p.baseBytes += baseBytes
	a.add(baseBytes, math.MaxInt)
	return a
}

// Account is the memory of one client, which is the sum of its charges.
type Account struct {
	pool      *Pool
	holder    Holder
	baseBytes int
	evicted   atomic.Bool

	mu        sync.Mutex
	heldBytes int
	released  bool // its memory no longer counts
}

// Close gives back all that the account holds.
func (a *Account) Close() {
	a.release()
	a.pool.mu.Lock()
	defer a.pool.mu.Unlock()
	delete(a.pool.accounts, a)
	a.pool.baseBytes -= a.baseBytes
}

// HeldBytes is what the account holds.
func (a *Account) HeldBytes() int {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.heldBytes
}

// add changes what the account holds. It fails if the pool would grow past allowedBytes.
func (a *Account) add(deltaBytes, allowedBytes int) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	for !a.released {
		used := a.pool.usedBytes.Load()
		if int(used)+deltaBytes > allowedBytes {
			return false
		}
		if a.pool.usedBytes.CompareAndSwap(used, used+int64(deltaBytes)) {
			a.heldBytes += deltaBytes
			return true
		}
	}
	return false
}

func (a *Account) release() {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.pool.usedBytes.Add(-int64(a.heldBytes))
	a.heldBytes, a.released = 0, true
}
