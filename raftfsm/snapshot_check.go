package raftfsm

import (
	"errors"
	"fmt"
	"time"
)

const (
	// A background check reads at most this fast.
	checkBytesPerSecond = 32 << 20
	// It then rests at least this many times as long as it took, so that a huge
	// snapshot is being read a tenth of the time.
	checkRestFactor = 9
)

// checkSnapshots finds damage to the stored snapshot while memory still holds the
// data to replace it. Loading has just checked it, so a rest comes first.
func (n *Node) checkSnapshots() {
	interval := n.saver.policy.checkInterval
	for rest := interval; interval > 0 && n.pause(rest); {
		started, checks := time.Now(), n.snapshots.CheckStatus().Checks
		err := n.snapshots.Check(func(readBytes int) bool {
			return n.pause(time.Duration(readBytes) * time.Second / checkBytesPerSecond)
		})
		// A check that found damage is counted, and has been reported already.
		if err != nil && n.snapshots.CheckStatus().Checks == checks {
			n.Logger.Warn("the stored snapshot cannot be checked", "error", err)
		}
		rest = max(interval, checkRestFactor*time.Since(started))
	}
}

// replaceDamagedSnapshot is called by whichever reader has met the damage.
func (n *Node) replaceDamagedSnapshot(path string, cause error) {
	if !n.snapshotLoaded.Load() {
		return // Memory holds no copy, and the start is refused with the same error.
	}
	n.Logger.Error("the stored snapshot is damaged or missing; saving a new one from memory", "file", path, "error", cause)
	n.saver.noteDamage()
}

// noteRefusedSnapshot is called when a snapshot fails its check before it is published.
func (n *Node) noteRefusedSnapshot(cause error) {
	if errors.Is(cause, errors.ErrUnsupported) {
		// The leader would send the same again for ever.
		n.Fatal(fmt.Errorf("the cluster needs a newer rankd: %w", cause))
	}
	n.Logger.Error("refused a damaged snapshot; this node keeps the data that it has", "error", cause)
}
