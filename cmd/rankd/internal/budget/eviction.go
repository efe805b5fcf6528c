package budget

import (
	"cmp"
	"slices"
	"time"
)

// An account that holds no more than this beyond its base is never evicted.
const minEvictableBytes = 8 << 10

// Holder is the client behind an account. Its methods are called on any goroutine, and must not block.
type Holder interface {
	// Assess describes the holder, whose account holds heldBytes.
	Assess(heldBytes int) Assessment
	// Evict disconnects the holder. It reports whether all of its memory is about to be freed.
	// If not, its charges keep counting until they are lowered.
	Evict(heldBytes int) (freedAll bool)
}

// Assessment says how much memory evicting a holder would free, and whether the holder is making progress.
type Assessment struct {
	FreeableBytes int           // what an eviction frees at once
	SinceProgress time.Duration // the time since the holder last made progress
	Stalled       bool          // the holder has unfinished work, and has made no progress for too long
	Transient     bool          // its memory is for work under way, and not kept indefinitely
}

type candidate struct {
	Assessment
	account *Account
}

// compareForEviction puts stalled holders first, and then weighs size by the time without progress.
func compareForEviction(a, b candidate) int {
	weight := func(c candidate) float64 {
		return float64(c.FreeableBytes) * (min(c.SinceProgress, time.Second) + 50*time.Millisecond).Seconds()
	}
	switch {
	case a.Stalled == b.Stalled:
		return cmp.Compare(weight(b), weight(a))
	case a.Stalled:
		return -1
	}
	return 1
}

// listCandidates lists the accounts that could be evicted, in the order of eviction.
// transientBytes is the memory that the requester can expect to become free if it waits.
func (p *Pool) listCandidates(requester *Account) (candidates []candidate, transientBytes int) {
	for a := range p.accounts {
		held := a.HeldBytes()
		if held-a.baseBytes <= minEvictableBytes || a == requester && a.holder == nil {
			continue
		}
		if a.holder == nil || a.evicted.Load() {
			transientBytes += held
			continue
		}
		assessment := a.holder.Assess(held)
		if assessment.Transient && a != requester {
			transientBytes += held
		}
		if assessment.FreeableBytes > minEvictableBytes {
			candidates = append(candidates, candidate{assessment, a})
		}
	}
	slices.SortFunc(candidates, compareForEviction)
	return candidates, transientBytes
}

// chooseVictims returns the first candidates that free missingBytes, or none if all of them would not.
func chooseVictims(candidates []candidate, missingBytes int) []candidate {
	for i, c := range candidates {
		missingBytes -= c.FreeableBytes
		if missingBytes <= 0 {
			return candidates[:i+1]
		}
	}
	return nil
}

func evict(victims []candidate) {
	for _, victim := range victims {
		a := victim.account
		a.evicted.Store(true)
		if a.holder.Evict(a.HeldBytes()) {
			a.release()
		}
	}
}

// grant adds deltaBytes to an account. For a small charge it may evict any client, and for
// a large one only other clients that have stalled.
func (p *Pool) grant(a *Account, deltaBytes int, isSmall bool) error {
	allowed := p.limit()
	if !isSmall {
		allowed = largeLimit(allowed)
	}
	if a.add(deltaBytes, allowed) {
		return nil
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if a.evicted.Load() {
		return ErrTooLarge
	}
	candidates, transientBytes := p.listCandidates(a)
	if !isSmall {
		candidates = slices.DeleteFunc(candidates, func(c candidate) bool { return !c.Stalled || c.account == a })
	}
	missingBytes := p.UsedBytes() + deltaBytes - allowed
	if missingBytes > 0 {
		evict(chooseVictims(candidates, missingBytes))
	}
	switch {
	case a.add(deltaBytes, allowed):
		return nil
	case missingBytes > transientBytes:
		return ErrTooLarge
	}
	return ErrBusy
}

// EnforceLimit evicts holders, stalled and large ones first, if the pool is past its limit.
func (p *Pool) EnforceLimit() {
	if p.UsedBytes() <= p.limit() {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	excessBytes := p.UsedBytes() - p.limit()
	if excessBytes <= 0 {
		return
	}
	candidates, _ := p.listCandidates(nil)
	victims := chooseVictims(candidates, excessBytes)
	if victims == nil { // Running commands hold the rest of the excess, so small active clients are spared.
		victims = slices.DeleteFunc(candidates, func(c candidate) bool { return !c.Stalled && c.FreeableBytes <= SmallBytes })
	}
	evict(victims)
}
