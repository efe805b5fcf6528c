package engine

import (
	"rankd/engine/internal/leaderboard"
	"rankd/engine/internal/value/feed"
)

// Usage says how full the stores are that have a limit of their own.
type Usage struct {
	Tokens, TokenCap int
	// FeedLimitBytes is 0 while the change feed is off.
	FeedBytes, FeedLimitBytes, FeedEvents int
	// FeedOldestTime is the time of the oldest event that is kept, in Unix milliseconds, or 0.
	FeedOldestTime int
}

// Usage waits for the engine's lock. It returns false while a snapshot loads.
func (e *Engine) Usage() (usage Usage, ok bool) {
	e.mu.RLock()
	defer e.mu.RUnlock()
	if e.restoring {
		return Usage{}, false
	}
	events := feed.Describe(e.space)
	return Usage{
		Tokens: leaderboard.CountTokens(e.space), TokenCap: leaderboard.CurrentTokenLimits(e.space).Cap,
		FeedBytes: events.SizeBytes, FeedLimitBytes: events.MaxBytes, FeedEvents: events.Events, FeedOldestTime: events.OldestTime,
	}, true
}
