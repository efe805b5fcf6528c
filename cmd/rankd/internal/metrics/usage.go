package metrics

import (
	"sync"
	"time"

	"rankd/engine"
)

// usageWait is how long a scrape waits for the engine's lock, which a script can hold for seconds.
const usageWait = 100 * time.Millisecond

// usageReader reads the engine's usage in the background, so that a busy engine does not make the node look down.
// It is safe for concurrent use.
type usageReader struct {
	read func() (engine.Usage, bool)

	mu      sync.Mutex
	running chan struct{} // is closed when the running read ends, and is nil while none runs
	latest  engine.Usage
	isKnown bool
}

// get returns the result of an earlier read if a new one takes too long.
func (r *usageReader) get() (usage engine.Usage, isKnown bool) {
	select {
	case <-r.refresh():
	case <-time.After(usageWait):
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.latest, r.isKnown
}

func (r *usageReader) refresh() (done <-chan struct{}) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.running == nil {
		r.running = make(chan struct{})
		go func() {
			usage, isKnown := r.read()
			r.mu.Lock()
			defer r.mu.Unlock()
			close(r.running)
			r.running, r.latest, r.isKnown = nil, usage, isKnown
		}()
	}
	return r.running
}

func (s scrape) usage(usage engine.Usage) {
	s.gauge("tokens", "Tokens of submits that are within their window.", float64(usage.Tokens))
	s.gauge("tokens_limit", "The cap of LB.TOKENS.", float64(usage.TokenCap))
	s.gauge("feed_bytes", "Size of the events that the change feed keeps.", float64(usage.FeedBytes))
	s.gauge("feed_limit_bytes", "The change feed's MAXBYTES; 0 while the feed is off.", float64(usage.FeedLimitBytes))
	s.gauge("feed_events", "Events that the change feed keeps.", float64(usage.FeedEvents))
	if usage.FeedEvents > 0 {
		s.gauge("feed_oldest_timestamp_seconds", "When the oldest event of the change feed happened.", float64(usage.FeedOldestTime)/1000)
	}
}

// UsageOf returns a function that reads an engine's usage without waiting for a long script.
func UsageOf(e *engine.Engine) func() (usage engine.Usage, isKnown bool) {
	return (&usageReader{read: e.Usage}).get
}
