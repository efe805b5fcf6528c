package main

import (
	"log"
	"math"
	"time"
)

const (
	// A run is repeated if other machines took more than maxStolenShare of the cores during it.
	maxStolenShare = 0.05
	maxAttempts    = 4
)

// A stealGuard repeats the runs that other machines have disturbed.
type stealGuard struct {
	// startWatching returns a function that gives the share of the cores that has been stolen since.
	startWatching func() (stolenShare func() float64)
	// repeats counts the extra attempts, and disturbed the runs in which every attempt was disturbed.
	repeats, disturbed int
}

func watchStolenShare() (stolenShare func() float64) {
	started, stolen := time.Now(), stolenTime()
	return func() float64 { return (stolenTime() - stolen).Seconds() / time.Since(started).Seconds() }
}

// undisturbed returns the result of the first attempt that was not disturbed. If all were, it returns
// that of the least disturbed.
func undisturbed[T any](g *stealGuard, run func() (T, error)) (best T, err error) {
	leastShare := math.Inf(1)
	for attempt := range maxAttempts {
		if attempt > 0 {
			g.repeats++
		}
		stolenShare := g.startWatching()
		got, err := run()
		share := stolenShare()
		if err != nil || share <= maxStolenShare {
			return got, err
		}
		log.Printf("other machines took %.0f%% of the cores in that run", 100*share)
		if share < leastShare {
			best, leastShare = got, share
		}
	}
	g.disturbed++
	return best, nil
}
