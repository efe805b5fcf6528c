package saver

import "time"

// Backlog is the part of the log that no snapshot covers.
type Backlog struct {
	SizeBytes int
	ApplyTime time.Duration // about how long a replay of this part would take
}

// Policy says when a snapshot starts by itself, and how often the stored one is checked.
type Policy struct {
	MinLogBytes  int
	MaxApplyTime time.Duration
	RetryDelay   time.Duration
	// CheckInterval is the shortest pause between two checks of the stored snapshot.
	// With 0 the snapshot is not checked in the background.
	CheckInterval time.Duration
}

// DefaultPolicy returns the policy of a server.
func DefaultPolicy() Policy {
	return Policy{MinLogBytes: 32 << 20, MaxApplyTime: 10 * time.Second, RetryDelay: 5 * time.Second, CheckInterval: 10 * time.Minute}
}

// isDue keeps the cost of snapshots in proportion to the writes. The log may grow to two thirds
// of the data's size. So the log, the old snapshot and the new snapshot together take less than
// three times that size.
func (p Policy) isDue(log Backlog, dataBytes int) bool {
	return log.SizeBytes > max(p.MinLogBytes, dataBytes*2/3) || log.ApplyTime > p.MaxApplyTime
}
