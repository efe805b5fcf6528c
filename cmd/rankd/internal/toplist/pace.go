package toplist

import (
	"runtime"
	"time"
)

// A message costs the node as much as five to ten pipelined writes, nearly all of it in the kernel. Sent at full
// speed, the messages for some thousand subscribers would take most of the time that the writes have.
const (
	// These are the pauses for one short message on two cores, in a node that applies no writes and in one that does nothing else.
	idlePause, busyPause = 50 * time.Microsecond, 320 * time.Microsecond
	// A message counts once more for each so many bytes.
	bytesPerPause = 8 << 10
	// The pauses are saved up, because the system cannot sleep for microseconds. This bounds
	// the messages that an event loop sends before it serves its other clients again.
	maxBurstMessages = 64
)

// pacer spreads messages over time, the more so the busier the node is with writes. Changes
// are merged meanwhile, so a subscriber gets fewer messages and loses nothing.
type pacer struct {
	applyTime func() time.Duration // is the total time that the node has spent applying writes

	unpaidBytes int
	// busyShare is the share of time that went to writes before measuredAt.
	busyShare         float64
	measuredAt        time.Time
	measuredApplyTime time.Duration
}

// pauseAfter returns how long to wait after a message, which is mostly not at all.
func (p *pacer) pauseAfter(messageBytes int, now time.Time) time.Duration {
	p.unpaidBytes += bytesPerPause + messageBytes
	if p.unpaidBytes < maxBurstMessages*bytesPerPause {
		return 0
	}
	p.measure(now)
	messages, corePairs := float64(p.unpaidBytes)/bytesPerPause, float64(max(1, runtime.GOMAXPROCS(0)/2))
	p.unpaidBytes = 0
	return time.Duration(messages * (float64(idlePause) + p.busyShare*float64(busyPause-idlePause)) / corePairs)
}

// measure looks at a span that is long enough to hold several log entries.
func (p *pacer) measure(now time.Time) {
	if span := now.Sub(p.measuredAt); span >= roundPause/2 {
		applyTime := p.applyTime()
		p.busyShare = min(1, float64(applyTime-p.measuredApplyTime)/float64(span))
		p.measuredAt, p.measuredApplyTime = now, applyTime
	}
}
