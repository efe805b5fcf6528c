package saver

import (
	"context"
	"time"

	"rankd/raftfsm/internal/await"
)

const (
	// A background check reads at most this fast.
	checkBytesPerSecond = 32 << 20
	// The pause after a check is at least this many times as long as the check took, so
	// that even a huge snapshot is being read only a tenth of the time.
	checkPauseFactor = 9
)

// CheckStored reads the stored snapshot again and again until ctx ends, to find damage
// while memory still holds the data to replace the file. It begins with a pause, because
// the start of the node has just checked the snapshot by loading it.
func (s *Saver) CheckStored(ctx context.Context) {
	if s.policy.CheckInterval <= 0 {
		return
	}
	pause := s.policy.CheckInterval
	for await.Sleep(ctx, pause) {
		started := time.Now()
		checksBefore := s.store.CheckStatus().Checks
		err := s.store.Check(func(readBytes int) bool {
			return await.Sleep(ctx, time.Duration(readBytes)*time.Second/checkBytesPerSecond)
		})
		// The store counts a check that finds damage, and has already reported the damage.
		if err != nil && s.store.CheckStatus().Checks == checksBefore {
			s.logger.Warn("the stored snapshot cannot be checked", "error", err)
		}
		pause = max(s.policy.CheckInterval, checkPauseFactor*time.Since(started))
	}
}
