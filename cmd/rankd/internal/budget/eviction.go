package budget

import (
	"cmp"
	"slices"
	"time"
)

// An account that holds no more than this beyond its base is never evicted.
const harmlessBytes = 8 << 10

// Holder is the client behind an account. Its methods are called on any goroutine, and must not block.
type Holder interface {
	// Assess describes a holder of heldBytes.
	Assess(heldBytes int) Standing
	// Evict disconnects the holder. It reports whether all of its memory is as good as free.
	// If not, the charges count until they are lowered.
	Evict(heldBytes int) (freedAll bool)
}

// Standing says what evicting a holder would gain, and how much it deserves that.
type Standing struct {
	FreeableBytes int           // what an eviction frees at once
	Quiet         time.Duration // since it last made progress
	Stalled       bool          // it has been quiet for too long, with work unfinished
	Transient     bool          // its memory is for work under way, and not kept indefinitely
}

type candidate struct {
	Standing
	account *Account
}

// worseFirst puts stalled holders first, and then weighs size by the time without progress.
func worseFirst(a, b candidate) int {
	weight := func(c candidate) float64 {
		return float64(c.FreeableBytes) * (min(c.Quiet, time.Second) + 50*time.Millisecond).Seconds()
	}
	switch {
	case a.Stalled == b.Stalled:
		return cmp.Compare(weight(b), weight(a))
	case a.Stalled:
		return -1
	}
	return 1
}

// survey lists the accounts that could be evicted, worst first. transientBytes is what
// the asker can expect to become free if it waits.
func (p *Pool) survey(asker *Account) (candidates []candidate, transientBytes int) {
	for a := range p.accounts {
		held := a.HeldBytes()
		if held-a.baseBytes <= harmlessBytes || a == asker && a.holder == nil {
			continue
		}
		if a.holder == nil || a.evicted.Load() {
			transientBytes += held
			continue
		}
		standing := a.holder.Assess(held)
		if standing.Transient && a != asker {
			transientBytes += held
		}
		if standing.FreeableBytes > harmlessBytes {
			candidates = append(candidates, candidate{standing, a})
		}
	}
	slices.SortFunc(candidates, worseFirst)
	return candidates, transientBytes
}

// enoughOf returns the first candidates that free lackingBytes, or none if all of them would not.
func enoughOf(candidates []candidate, lackingBytes int) []candidate {
	for i, c := range candidates {
		if lackingBytes -= c.FreeableBytes; lackingBytes <= 0 {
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

// grant evicts anyone for a small charge, and only stalled others for a large one.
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
	candidates, transientBytes := p.survey(a)
	if !isSmall {
		candidates = slices.DeleteFunc(candidates, func(c candidate) bool { return !c.Stalled || c.account == a })
	}
	lackingBytes := p.UsedBytes() + deltaBytes - allowed
	if lackingBytes > 0 {
		evict(enoughOf(candidates, lackingBytes))
	}
	switch {
	case a.add(deltaBytes, allowed):
		return nil
	case lackingBytes > transientBytes:
		return ErrTooLarge
	}
	return ErrBusy
}

// Trim evicts the worst holders if the pool is past its limit.
func (p *Pool) Trim() {
	if p.UsedBytes() <= p.limit() {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	excessBytes := p.UsedBytes() - p.limit()
	if excessBytes <= 0 {
		return
	}
	candidates, _ := p.survey(nil)
	victims := enoughOf(candidates, excessBytes)
	if victims == nil { // Commands that are running hold the rest, which is no fault of small clients.
		victims = slices.DeleteFunc(candidates, func(c candidate) bool { return !c.Stalled && c.FreeableBytes <= SmallBytes })
	}
	evict(victims)
}
