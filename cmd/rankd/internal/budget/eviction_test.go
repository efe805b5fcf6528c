package budget

import (
	"errors"
	"testing"
	"time"
)

const megabyte = 1 << 20

type fakeHolder struct {
	sinceProgress   time.Duration
	isBusy, evicted bool
	charge          Charge
}

func (h *fakeHolder) Assess(heldBytes int) Assessment {
	if h.isBusy {
		return Assessment{Transient: true}
	}
	return Assessment{FreeableBytes: heldBytes, SinceProgress: h.sinceProgress, Stalled: h.sinceProgress >= time.Second, Transient: true}
}

func (h *fakeHolder) Evict(int) bool {
	h.evicted = true
	return !h.isBusy
}

func hold(p *Pool, sizeBytes int, h fakeHolder) *fakeHolder {
	h.charge = p.Open(&h, 0).NewCharge()
	h.charge.Set(sizeBytes)
	return &h
}

func TestALargeChargeEvictsOnlyTheStalled(t *testing.T) {
	p := NewPool(func() int { return 64 * megabyte })
	reading, stalled := hold(p, 40*megabyte, fakeHolder{}), hold(p, 15*megabyte, fakeHolder{sinceProgress: time.Minute})
	requester := hold(p, 0, fakeHolder{isBusy: true})
	if err := requester.charge.Require(64 * megabyte); !errors.Is(err, ErrTooLarge) || stalled.evicted {
		t.Errorf("asking for everything gave %v; evicted: %v", err, stalled.evicted)
	}
	if err := requester.charge.Require(30 * megabyte); !errors.Is(err, ErrBusy) || stalled.evicted {
		t.Errorf("asking for more than the stalled hold gave %v; evicted: %v", err, stalled.evicted)
	}
	if err := requester.charge.Require(18 * megabyte); err != nil || !stalled.evicted || reading.evicted || p.UsedBytes() != 58*megabyte {
		t.Errorf("got %v, with %d bytes in use", err, p.UsedBytes())
	}
}

func TestTheWorstHolderMakesRoomForSmallOnes(t *testing.T) {
	limit := 64 * megabyte
	p := NewPool(func() int { return limit })
	large, slower := hold(p, 33*megabyte, fakeHolder{}), hold(p, 30*megabyte, fakeHolder{sinceProgress: time.Second / 2})
	hold(p, megabyte, fakeHolder{isBusy: true})
	small := hold(p, 0, fakeHolder{})
	if small.charge.GrowIfSpare(SmallBytes) || slower.evicted {
		t.Error("GrowIfSpare succeeded in a full pool")
	}
	if err := small.charge.Require(SmallBytes); err != nil || !slower.evicted || large.evicted {
		t.Errorf("got %v; evicted: %v and %v", err, slower.evicted, large.evicted)
	}
	limit = megabyte / 2
	p.EnforceLimit()
	if !large.evicted || small.evicted {
		t.Errorf("under a lower limit, evicted: %v and %v", large.evicted, small.evicted)
	}
}
