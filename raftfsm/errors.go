package raftfsm

import (
	"errors"

	"github.com/hashicorp/raft"

	"rankd/raftfsm/internal/peer"
)

// These are error replies. Clients retry on TRYAGAIN, so a write gets that reply only if it was certainly not logged.
const (
	errNotDone  = "TRYAGAIN the command was not done: no leader took it"
	errNotRead  = "TRYAGAIN the command was not done: "
	errStale    = "MASTERDOWN this node may lag by more than replica-max-lag: "
	errUnknown  = "UNKNOWN the write may or may not have been done: the leader was lost"
	errNoMemory = "OOM command not allowed when used memory > 'maxmemory'."
	errNoDisk   = "OOM command not allowed when the disk is nearly full; see 'min-free-disk'."
	// Clients take Redis's READONLY for a failover, so they would reconnect and retry in vain.
	errFrozen = "FROZEN this server was started with --frozen, and accepts no writes"
)

// isNotDone reports whether a failure means that a write is certainly not in the log.
func isNotDone(failure error) bool {
	return peer.IsRefusal(failure) || errors.Is(failure, raft.ErrNotLeader) ||
		errors.Is(failure, raft.ErrEnqueueTimeout) || errors.Is(failure, raft.ErrLeadershipTransferInProgress)
}
