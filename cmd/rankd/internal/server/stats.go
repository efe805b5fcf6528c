package server

import (
	"crypto/rand"
	"encoding/hex"
	"sync/atomic"
	"time"
)

// stats are the counters behind INFO.
type stats struct {
	started time.Time
	runID   string

	commands, inputBytes, outputBytes              atomic.Int64
	rejectedConnections, outputLimitDisconnections atomic.Int64
}

func newStats() stats {
	var id [20]byte
	_, _ = rand.Read(id[:]) // It never fails.
	return stats{started: time.Now(), runID: hex.EncodeToString(id[:])}
}
