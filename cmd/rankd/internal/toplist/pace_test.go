package toplist

import (
	"testing"
	"time"
)

// timeOfRound sends a message to each subscriber on a simulated clock.
func timeOfRound(subscribers, messageBytes int, busyShare float64) time.Duration {
	start := time.Unix(1000, 0)
	now := start
	p := pacer{measuredAt: start.Add(-time.Second)}
	p.applyTime = func() time.Duration { return time.Duration(busyShare * float64(now.Sub(start)+time.Second)) }
	for range subscribers {
		now = now.Add(p.pauseAfter(messageBytes, now))
	}
	return now.Sub(start)
}

func TestMessagesGiveWayToWrites(t *testing.T) {
	if few := timeOfRound(50, 100, 1); few != 0 {
		t.Errorf("50 subscribers wait for %v", few)
	}
	idle, busy, large := timeOfRound(5000, 100, 0), timeOfRound(5000, 100, 0.8), timeOfRound(5000, 80_000, 0.8)
	if idle == 0 || idle > 3*roundPause || busy < 4*idle || large < 5*busy {
		t.Errorf("a round takes %v without writes, %v with them, and %v with large messages", idle, busy, large)
	}
}
